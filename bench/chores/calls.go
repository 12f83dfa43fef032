package main

import (
	"encoding/base64"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand/internal/jsonptr"
	"github.com/errand/errand/internal/scenario"
)

// caller is the scripted model without programs. It makes in one reply all the calls
// that it can. It takes a value from the server itself, but goes on only once a result
// has shown it that value.
type caller struct {
	*scenario.Actor
	server *server
	// send makes calls in one reply, as the agent wants them.
	send func(calls []call, rereads []scenario.Call)

	// early and rereads wait for the next reply.
	early   []call
	rereads []reread
	// seen holds all the results so far.
	seen string
}

// reread is a call of read_result for values that a shortened result left out.
type reread struct {
	scenario.Call
	items  []jsontext.Value
	fields []string
}

// step sends one reply, and returns the text of its results.
func (m *caller) step(calls []call) string {
	calls, rereads := slices.Concat(calls, m.early), m.rereads
	m.early, m.rereads = nil, nil
	var own []scenario.Call
	for _, r := range rereads {
		own = append(own, r.Call)
	}
	m.send(calls, own)
	var results []string
	for _, message := range m.Request.Messages {
		if message.Role == "tool" {
			results = append(results, message.Text())
		}
	}
	text := strings.Join(results[max(0, len(results)-len(calls)-len(own)):], "\n")
	m.seen += text
	for _, r := range rereads {
		if lacking := lacks(text, r.items, r.fields); lacking != "" {
			m.Failf("read_result does not show %s: %s", lacking, text)
		}
	}
	return text
}

// lacks returns a needed value that the text does not show, or "".
func lacks(text string, items []jsontext.Value, fields []string) string {
	for _, pointer := range fields {
		for _, value := range column(items, pointer) {
			decoded, _ := base64.StdEncoding.DecodeString(value)
			asText := len(decoded) > 0 && strings.Contains(text, strings.Trim(string(jsonptr.Quote(string(decoded))), `"`))
			if value != "" && (!scenario.Shows(text, lastName(pointer)) || !scenario.Shows(text, value) && !asText) {
				return pointer + " " + value
			}
		}
	}
	return ""
}

func lastName(pointer string) string { return pointer[strings.LastIndex(pointer, "/")+1:] }

// expect asks for what the result of the reply's call at an index has left out.
func (m *caller) expect(text string, index int, items []jsontext.Value, fields []string) {
	lacking := lacks(text, items, fields)
	if lacking == "" {
		return
	}
	if m.Request.Tool("read_result") == nil {
		m.Failf("no result shows %s: %s", lacking, text)
	}
	var dotted []string
	for _, pointer := range fields {
		dotted = append(dotted, strings.NewReplacer("/0/", ".", "/", ".").Replace(pointer[1:]))
	}
	ids, _ := m.Request.LastCalls()
	arguments := map[string]any{"call": ids[index], "fields": dotted}
	if m.server.items != "" {
		arguments["pointer"] = m.server.items
	}
	m.rereads = append(m.rereads, reread{scenario.Call{Tool: "read_result", Arguments: encode(arguments)}, items, fields})
}

func encode(v any) jsontext.Value {
	data, _ := json.Marshal(v, json.Deterministic(true)) // only maps, slices and strings come here
	return data
}

// get reads single things.
func (m *caller) get(reads ...read) (things []jsontext.Value) {
	var calls []call
	for _, r := range reads {
		calls, things = append(calls, r.call), append(things, m.server.get(r.call))
	}
	text := m.step(calls)
	for i, r := range reads {
		m.expect(text, i, things[i:i+1], r.fields)
	}
	if m.rereads != nil {
		m.step(nil)
	}
	return things
}

// lists reads every page of some lists, side by side.
func (m *caller) lists(reads ...read) (items [][]jsontext.Value) {
	type page struct {
		call
		list, number int
	}
	var pages [][][]jsontext.Value
	var due []page
	counted := map[int]bool{}
	for i, r := range reads {
		pages = append(pages, m.server.pages(r.call))
		items, due = append(items, slices.Concat(pages[i]...)), append(due, page{r.call, i, 1})
	}
	for due != nil || m.rereads != nil {
		var calls []call
		for _, p := range due {
			calls = append(calls, p.call)
		}
		text, asked := m.step(calls), due
		due = nil
		for i, p := range asked {
			m.expect(text, i, pages[p.list][p.number-1], reads[p.list].fields)
			if p.number == len(pages[p.list]) {
				continue
			}
			then := func(number int, name string, value any) {
				arguments, _ := jsonptr.Set(p.arguments, "/"+name, encode(value))
				due = append(due, page{call{p.op, arguments}, p.list, number})
			}
			switch {
			case p.op == listRecords:
				then(p.number+1, "_token", m.nextToken(text, field(p.arguments, "/collection_id")))
			case p.number > 1 && counted[p.list]:
			case regexp.MustCompile(fmt.Sprintf(`(?i)total-count\W+%d\b`, len(items[p.list]))).MatchString(text):
				counted[p.list] = true
				for number := 2; number <= len(pages[p.list]); number++ {
					then(number, "page", number)
				}
			default: // Without a total, only a full page says that there may be more.
				then(p.number+1, "page", p.number+1)
			}
		}
	}
	return items
}

func (m *caller) nextToken(text, collection string) string {
	found := regexp.MustCompile(collection + `/records\?\S*_token=([\w%-]+)`).FindStringSubmatch(text)
	if found == nil {
		m.Failf("no result shows the next page of %s", collection)
	}
	token, _ := url.QueryUnescape(found[1])
	return token
}

func (m *caller) write(calls ...call) { m.step(calls) }

// alongWithNext saves a round trip for a write that depends on nothing.
func (m *caller) alongWithNext(c call) { m.early = append(m.early, c) }

// recall returns a field of the one thing that an earlier write has made.
func (m *caller) recall(made []jsontext.Value, pointer string) string {
	if len(made) != 1 || lacks(m.seen, made, []string{pointer}) != "" {
		m.Failf("%d things were made, or no result shows the new %s", len(made), pointer)
	}
	return field(made[0], pointer)
}

// find makes sure that errand offers the operations, with the arguments that the scripts use.
func find(a *scenario.Actor, operations []*operation) {
	var wanted []scenario.Operation
	for _, op := range operations {
		wanted = append(wanted, op.Operation)
	}
	a.Find(wanted...)
	for _, op := range operations {
		if path := a.Request.Offered(op.Name).Unnamed([]byte(op.sample)); path != "" {
			a.Failf("the definition of %s does not name %s", op.Name, path)
		}
	}
}

func sendToErrand(a *scenario.Actor, calls []call, own []scenario.Call) {
	var made []scenario.Call
	for _, c := range calls {
		a.Find(c.op.Operation) // It may have been withdrawn since.
		made = append(made, scenario.Call{Tool: a.Request.Offered(c.op.Name).Name, Arguments: c.arguments})
	}
	a.Send(scenario.Calling(append(made, own...)...))
}

func callErrand(a *scenario.Actor, c chore, s *server) string {
	find(a, c.uses)
	return c.byCalls(&caller{Actor: a, server: s, send: func(calls []call, own []scenario.Call) { sendToErrand(a, calls, own) }})
}
