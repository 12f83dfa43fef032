package result

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand/internal/jsonptr"
	"github.com/errand/errand/internal/jsontree"
	"github.com/errand/errand/internal/tokens"
)

// Sizes in tokens.
const (
	// smallReply is the most that one write's reply, or a group of like results,
	// costs while it is left as it is.
	smallReply = 200
	// leastShare is what a result gets however many others the step has.
	leastShare = 8
)

// manyRows is the fewest replies whose like links are written once.
const manyRows = 10

// The columns that a table of results adds to their own fields.
const (
	rowColumn  = "#"
	noteColumn = "#note"
)

// StepResult is what one call of a step came to.
type StepResult struct {
	// Call is the call's id as the model sees it.
	Call string
	Tool string
	// Note goes before the value, as in "HTTP 200 OK".
	Note string
	// Value is the whole result, if there is one.
	Value  jsontext.Value
	Failed bool
	// Write says that the tool may have changed something.
	Write bool
	// Makes says that the write may have made something, so that its reply has news
	// beyond its ids, such as a price.
	Makes bool
	// Arguments are those that were sent.
	Arguments jsontext.Value
}

// ShortenStep returns the text that the model reads for each result, note
// included, all within view.Budget. Like results become one table, which the
// first of them carries; the others get a stub. view.Call is not used.
func ShortenStep(results []StepResult, view View) []string {
	view.Budget = max(cmp.Or(view.Budget, defaultBudget), leastBudget)
	s := step{results: results, view: view, texts: make([]string, len(results))}
	for _, group := range s.groups() {
		if results[group[0]].Failed {
			s.addFailures(group)
		} else if !s.addTable(group) {
			for _, i := range group {
				s.addAlone(i)
			}
		}
	}
	s.share()
	return s.texts
}

// step gathers the texts of one step's results.
type step struct {
	results []StepResult
	view    View
	texts   []string
	// flexible lists the texts that can be written again in fewer tokens.
	flexible []flexible
}

type flexible struct {
	at    int
	cost  int
	write func(budget int) string
}

func (s *step) add(at int, write func(budget int) string) {
	s.texts[at] = write(s.view.Budget)
	s.flexible = append(s.flexible, flexible{at, tokens.Estimate(s.texts[at]), write})
}

// share fits the texts into the budget. The small ones stay as they are, and the
// large ones divide the rest equally.
func (s *step) share() {
	left := s.view.Budget
	for _, text := range s.texts {
		left -= tokens.Estimate(text)
	}
	if left >= 0 {
		return
	}
	for _, f := range s.flexible {
		left += f.cost
	}
	slices.SortStableFunc(s.flexible, func(a, b flexible) int { return a.cost - b.cost })
	for i, f := range s.flexible {
		if share := max(left/(len(s.flexible)-i), leastShare); f.cost > share {
			s.texts[f.at] = cut(f.write(share), share, s.results[f.at])
		}
		left -= tokens.Estimate(s.texts[f.at])
	}
}

// cut is the last resort, for a share that is too small for any view.
func cut(text string, budget int, r StepResult) string {
	if tokens.Estimate(text) <= budget {
		return text
	}
	const mark = "…[cut: use " + ReadName + "]"
	return fit(r.with(jsonptr.Text(r.Value)), max(budget-tokens.Estimate(mark), 4)) + mark
}

// groups returns the indexes of like results, in the order of the first of each.
func (s *step) groups() (groups [][]int) {
	type kind struct {
		tool, failure string
		failed, write bool
	}
	places := map[kind]int{}
	for i, r := range s.results {
		k := kind{tool: r.Tool, failed: r.Failed, write: r.Write}
		if r.Failed {
			k.failure = r.Note + string(r.Value)
		}
		if _, seen := places[k]; !seen {
			places[k] = len(groups)
			groups = append(groups, nil)
		}
		groups[places[k]] = append(groups[places[k]], i)
	}
	return groups
}

// with puts the result's note before what is shown of its value.
func (r StepResult) with(shown string) string {
	note := r.Note
	if r.Failed && note == "" {
		note = "Failed:"
	}
	if note != "" && r.isEmpty() {
		return note
	}
	return strings.TrimPrefix(note+"\n"+shown, "\n")
}

func (r StepResult) isEmpty() bool { return len(r.Value) == 0 || r.Value.Kind() == 'n' }

// addFailures shows once a failure that several calls share word for word.
func (s *step) addFailures(group []int) {
	s.addAlone(group[0])
	stub := "Failed like " + s.results[group[0]].Call
	for _, i := range group[1:] {
		s.texts[i] = stub
		if len(s.texts[group[0]]) < 4*len(stub) {
			s.texts[i] = s.texts[group[0]]
		}
	}
}

func (s *step) addAlone(at int) {
	r := s.results[at]
	value, heading := r.Value, ""
	if r.Write && !r.Failed && !s.view.Plain && !fits([]byte(value), smallReply) {
		if shorter, notice := r.withoutEcho(); notice != "" {
			value, heading = shorter, fmt.Sprintf("[%s %s returns the rest.]\n", notice, reader(r.Call))
		}
	}
	s.add(at, func(budget int) string {
		budget = max(budget-tokens.Estimate(r.Note+heading), 1)
		return r.with(heading + Shorten(value, View{Call: r.Call, Request: s.view.Request, Budget: budget, Plain: s.view.Plain}))
	})
}

const (
	replyNotice = "Only ids, status, links and what differs from what was sent are shown."
	madeNotice  = "The things that were sent by id are shown in brief."
)

// withoutEcho returns a write's reply without what the model knows already, and a
// notice that says so. The notice is empty if the reply is better left as it is.
func (r StepResult) withoutEcho() (shorter jsontext.Value, notice string) {
	reply, echoes := readReply(r.Value, r.Arguments)
	if !echoes {
		return nil, ""
	}
	if !r.Makes {
		return reply.news.JSON(), replyNotice
	}
	shorter = briefKnown(jsontree.Parse(asJSON(r.Value)), scalarsOf(jsontree.Parse(r.Arguments), map[string]bool{})).JSON()
	if tokens.Estimate(r.Value)-tokens.Estimate(shorter) < smallReply {
		return nil, ""
	}
	return shorter, madeNotice
}

// addTable reports false, having added nothing, if the results are better shown one by one.
func (s *step) addTable(group []int) bool {
	if len(group) < minRows {
		return false
	}
	first := s.results[group[0]]
	cost, hasProse := 0, false
	for _, i := range group {
		r := s.results[i]
		cost += tokens.Estimate(r.Note) + len(r.Value)/4
		hasProse = hasProse || len(r.Value) > longValue && !isContainer(asJSON(r.Value))
	}
	if cost <= smallReply || hasProse {
		return false
	}
	t := s.replies(group)
	if t.rows == nil {
		t = s.rows(group)
	}
	heading := fmt.Sprintf("[The results of this and the next %d calls of %s. ", len(group)-1, first.Tool)
	if t.numbered {
		heading += "This one is #1, and each of the others gives its number. "
	}
	if t.sifted {
		heading += fmt.Sprintf("%s %s returns the rest.", replyNotice, reader(""))
	}
	heading = strings.TrimSpace(heading) + "]\n"

	value, decoded := decodeBase64(t.rows.JSON())
	if decoded {
		heading += base64Notice
	}
	about := newTopic(s.view.Request)
	// write returns "" if the table would lose rows, whose stubs would then point at nothing.
	write := func(budget int) string {
		budget -= tokens.Estimate(heading)
		most := min(wholeSize, budget)
		if t.sifted {
			most = budget
		}
		if len(value) <= maxReply {
			if text := inRows(value); fits(text, most) {
				return heading + text
			}
		}
		if budget < leastBudget {
			return ""
		}
		text := shortener{usual: min(usualSize*2, budget), budget: budget}.json(value, about)
		if !strings.Contains(text, fmt.Sprintf("[%d items", len(group))) {
			return ""
		}
		return heading + text
	}
	// A table gets its results' part of the budget at once, so it never has to shrink.
	stubs := len(group) * tokens.Estimate(rowColumn+strconv.Itoa(len(group)))
	text := write(s.view.Budget*len(group)/len(s.results) - stubs)
	if text == "" {
		return false
	}
	for row, i := range group {
		s.texts[i] = "above"
		if t.numbered {
			s.texts[i] = rowColumn + strconv.Itoa(row+1)
		}
	}
	s.texts[group[0]] = text
	return true
}

// table holds a row for each of a group's results.
type table struct {
	rows *node
	// numbered is false if each row has an id that its call gave.
	numbered bool
	// sifted says that the rows hold only the news of writes' replies.
	sifted bool
}

func (t table) add(r StepResult, fields ...*node) {
	row := jsontree.Object()
	if t.numbered {
		row.Set(rowColumn, &node{Raw: jsontext.Value(strconv.Itoa(t.rows.Len() + 1))})
	}
	if r.Note != "" {
		row.Set(noteColumn, jsontree.String(r.Note))
	}
	row.Children = append(row.Children, fields...)
	t.rows.Children = append(t.rows.Children, row)
}

// rows returns the results' whole values as a table.
func (s *step) rows(group []int) table {
	t := table{rows: jsontree.Array(), numbered: true}
	for _, i := range group {
		r := s.results[i]
		if r.isEmpty() {
			t.add(r)
			continue
		}
		value := &node{Key: "result", Raw: asJSON(r.Value)}
		if value.Is('{') {
			open(value, maxMembers, &topic{})
		}
		if isRecord(value) && value.Get(rowColumn) == nil && value.Get(noteColumn) == nil {
			t.add(r, value.Children...)
		} else {
			t.add(r, &node{Key: value.Key, Raw: value.Raw})
		}
	}
	return t
}

// replies returns the news of writes' replies, or no rows unless all echo their writes.
func (s *step) replies(group []int) table {
	replies := make([]reply, len(group))
	for row, i := range group {
		r, ok := s.results[i], false
		if r.Write {
			replies[row], ok = readReply(r.Value, r.Arguments)
		}
		if !ok {
			return table{}
		}
	}
	// An id may equal an argument by chance, so the target is one that does in every row.
	target, seen := replies[0].target, map[string]bool{}
	for _, reply := range replies {
		id := string(reply.news.Get(target).JSON())
		if reply.target == "" || id == "" || seen[id] {
			target = ""
		}
		seen[id] = true
	}
	t := table{rows: jsontree.Array(), numbered: target == "", sifted: true}
	for row, reply := range replies {
		if len(group) >= manyRows {
			if !t.numbered { // the model knows these things by the id that it gave
				reply.news.Children = slices.DeleteFunc(reply.news.Children, func(m *node) bool { return m.Key == "id" && target != "id" })
			}
			reply.shareLinks(reply.news)
		}
		t.add(s.results[group[row]], reply.news.Children...)
	}
	return t
}
