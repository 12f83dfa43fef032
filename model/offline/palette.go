package offline

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand/internal/clip"
	"github.com/errand/errand/internal/jsonptr"
	"github.com/errand/errand/internal/jsontree"
	"github.com/errand/errand/internal/lazy"
	"github.com/errand/errand/internal/result"
	"github.com/errand/errand/model"
)

const (
	notice    = "This is errand's offline mode, not a language model. It matches your words to operations, and you pick one and fill it in."
	invite    = "Say in a few words what you want to do."
	mostShown = 8
)

var (
	// refusal matches a failure that other arguments may cure: the API's or the loop's.
	refusal = lazy.Regexp(`^(HTTP (400|422)\b|Not run: )`)
	// route matches the start of the description of a tool from OpenAPI.
	route = lazy.Regexp(`^[A-Z]+ /\S*[\s:—-]*`)
	// notes matches what the runtime tells a model ahead of a person's words.
	notes = lazy.Regexp(`(?s)^\[(Today is|The user ran) .*\]\n`)
)

// A turn is what has happened since the person last wrote. Its results are, in
// order, of the search, the choice, and then questions for arguments and calls.
type turn struct {
	req     *model.Request
	words   string
	first   bool
	results []model.Message
}

func readTurn(req *model.Request) turn {
	t := turn{req: req, first: true}
	for _, m := range req.Messages {
		switch m.Role {
		case model.RoleUser:
			t.words, t.results = strings.TrimSpace(notes().ReplaceAllString(m.Text, "")), nil
		case model.RoleAssistant:
			t.first = false
		case model.RoleTool:
			t.results = append(t.results, m)
		}
	}
	return t
}

func (t turn) next() (model.Reply, error) {
	if len(t.results) == 0 {
		return t.search()
	}
	last := t.results[len(t.results)-1]
	switch {
	case last.Tool == model.SearchTools:
		return t.offer(last)
	case last.Tool == model.AskPerson && last.Failed:
		return say("All right, I will leave that. " + invite)
	}
	chosen, ok := t.chosen()
	switch {
	case last.Tool != model.AskPerson:
		if ok && last.Failed && hasArguments(chosen) && refusal().MatchString(last.Text) {
			return t.ask("That was refused:\n"+last.Text+"\n\nTry again: "+summary(chosen), chosen.Parameters)
		}
		return say(report(last))
	case !ok:
		return say("That operation is not available. " + invite)
	case len(t.results) > 2:
		_, arguments := split(last.Text)
		return t.call(chosen.Name, cmp.Or(string(arguments), last.Text)), nil
	case hasArguments(chosen):
		return t.ask(summary(chosen), chosen.Parameters)
	default:
		return t.call(chosen.Name, "{}"), nil
	}
}

func (t turn) search() (model.Reply, error) {
	if t.words == "" {
		return say(notice + " " + invite)
	}
	for _, name := range []string{"errand_undo", "undo"} { // the first is its name beside an API's own undo
		if undo, ok := t.tool(name); ok && !hasArguments(undo) && strings.EqualFold(t.words, "undo") {
			return t.call(name, "{}"), nil
		}
	}
	reply, err := t.builtin(model.SearchTools, map[string]any{"query": t.words})
	if t.first {
		reply.Text = notice
	}
	return reply, err
}

// offer asks the person to pick one of the tools that a search found.
func (t turn) offer(search model.Message) (model.Reply, error) {
	if search.Failed {
		return say(report(search))
	}
	_, value := split(search.Text)
	names, _ := jsonptr.Get(value, "/tools")
	var choices []map[string]string
	for _, name := range jsonptr.Children(names) {
		if found, ok := t.tool(jsonptr.Text(name)); ok && len(choices) < mostShown {
			choices = append(choices, map[string]string{"const": found.Name, "title": summary(found)})
		}
	}
	if choices == nil {
		return say(t.noMatch())
	}
	return t.ask("Which operation do you want?", map[string]any{
		"type":       "object",
		"required":   []string{"operation"},
		"properties": map[string]any{"operation": map[string]any{"type": "string", "title": "Operation", "oneOf": choices}},
	})
}

// notOperations are errand's own tools, which a search does not find.
var notOperations = []string{model.SearchTools, model.AskPerson, result.ReadName, "run_program", "undo", "wait"}

func (t turn) noMatch() string {
	answer := "No operation matches those words, and I am not a language model, so I cannot guess. Try the words that the API uses."
	var examples []string
	for _, tool := range t.req.Tools {
		if !slices.Contains(notOperations, tool.Name) {
			examples = append(examples, "\n- "+escape(summary(tool)))
		}
	}
	if examples == nil {
		return answer + " `errand tools list` shows them all."
	}
	return answer + " For example:\n" + strings.Join(examples[:min(len(examples), mostShown)], "")
}

func (t turn) chosen() (model.Tool, bool) {
	if len(t.results) < 2 || t.results[0].Tool != model.SearchTools {
		return model.Tool{}, false
	}
	_, choice := split(t.results[1].Text)
	name, _ := jsonptr.Get(choice, "/operation")
	return t.tool(jsonptr.Text(name))
}

func (t turn) tool(name string) (model.Tool, bool) {
	i := slices.IndexFunc(t.req.Tools, func(tool model.Tool) bool { return tool.Name == name })
	if i < 0 {
		return model.Tool{}, false
	}
	return t.req.Tools[i], true
}

func (t turn) ask(message string, schema any) (model.Reply, error) {
	return t.builtin(model.AskPerson, map[string]any{"message": message, "schema": schema})
}

func (t turn) builtin(name string, arguments map[string]any) (model.Reply, error) {
	data, err := json.Marshal(arguments, json.Deterministic(true), jsontext.AllowInvalidUTF8(true))
	return t.call(name, string(data)), err
}

func (t turn) call(name, arguments string) model.Reply {
	return model.Reply{Calls: []model.Call{{ID: fmt.Sprint("call_", len(t.req.Messages)), Name: name, Arguments: arguments}}}
}

func hasArguments(tool model.Tool) bool {
	return len(jsontree.Parse(tool.Parameters).Get("properties").Members()) > 0
}

// summary is the first sentence of a tool's description, and its name.
func summary(tool model.Tool) string {
	line, _, _ := strings.Cut(route().ReplaceAllString(tool.Description, ""), "\n")
	line, _, _ = strings.Cut(line, ". ")
	line = strings.TrimSuffix(oneLine(line), ".")
	if line == "" {
		return tool.Name
	}
	return clip.Text(line, 80) + " (" + tool.Name + ")"
}

func report(m model.Message) string {
	if m.Failed {
		return "That did not go through.\n\n" + markdown(m.Text) + "\n\nAsk again, or for something else."
	}
	return markdown(m.Text) + "\n\nAsk for the next step in a few words."
}
