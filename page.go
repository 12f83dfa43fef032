package errand

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand/event"
	"github.com/errand/errand/internal/calls"
	"github.com/errand/errand/internal/catalog"
	"github.com/errand/errand/internal/clip"
	"github.com/errand/errand/internal/fold"
	"github.com/errand/errand/internal/jsonptr"
	"github.com/errand/errand/internal/names"
	"github.com/errand/errand/internal/schema"
	"github.com/errand/errand/model"
	"github.com/errand/errand/tool"
)

// This file joins an agent to the [event.Page] that a person writes from. A page's
// tool is a read that asks a question, so its call is checked, intercepted and
// logged like any other, and the run rests until the page answers.

// The limits on a page. Sizes are in bytes of JSON.
const (
	maxPageTools    = 64
	maxPageToolSize = 64 << 10 // all its tools together
	maxPageContext  = 32 << 10
	maxPageState    = 32 << 10
	maxPageResult   = 1 << 20
	// maxPageSchemas counts the values in all its tools' schemas, with references written out.
	maxPageSchemas = 20_000
)

// checkPage refuses a page that is past a limit, or has a tool that cannot be offered.
func (rt *Runtime) checkPage(ctx context.Context, page *event.Page) error {
	if page == nil {
		return nil
	}
	if len(page.Tools) > maxPageTools {
		return invalid("a page may have up to %d tools, not %d", maxPageTools, len(page.Tools))
	}
	err := cmp.Or(checkPagePart("tools", page.Tools, maxPageToolSize),
		checkPagePart("context", page.Context, maxPageContext), checkPagePart("state", page.State, maxPageState))
	if err != nil {
		return err
	}
	var toolNames []string
	taken, room := map[string]bool{}, maxPageSchemas
	for _, t := range page.Tools {
		if err := checkPageTool(t, taken, &room); err != nil {
			return invalid("the page's tool %.100q %w", t.Name, err)
		}
		toolNames = append(toolNames, t.Name)
	}
	return rt.checkPageNames(ctx, toolNames)
}

func checkPagePart(what string, part any, limit int) error {
	data, err := json.Marshal(part)
	switch {
	case err != nil || jsonptr.TooDeep(data):
		return invalid("the page's %s must be valid JSON, of valid text and not too deep", what)
	case len(data) > limit:
		return invalid("the page's %s may take up to %d KiB, not %d: send less, and let a tool fetch the rest", what, limit>>10, len(data)>>10+1)
	}
	return nil
}

func checkPageTool(t event.PageTool, taken map[string]bool, room *int) error {
	if strings.TrimSpace(t.Name) == "" || len(t.Name) > 100 || strings.HasPrefix(t.Name, catalog.OwnName("")) {
		return fmt.Errorf("needs a name of 1 to 100 bytes that does not begin with %q", catalog.OwnName(""))
	}
	if taken[names.Legal(t.Name)] {
		return errors.New("is listed twice")
	}
	taken[names.Legal(t.Name)] = true
	if t.Parameters == nil {
		return nil
	}
	if kind, typed := jsonptr.Get(t.Parameters, "/type"); t.Parameters.Kind() != '{' || typed && jsonptr.Text(kind) != "object" {
		return errors.New("needs parameters that are the JSON Schema of an object")
	}
	size, err := schema.Expanded(t.Parameters, *room)
	*room -= size
	if *room < 0 {
		return errors.New("has parameters that are recursive, or too large with their references written out")
	}
	if err == nil {
		err = schema.Verify(t.Parameters)
	}
	if err != nil {
		return fmt.Errorf("has parameters that cannot be used: %w", err)
	}
	if len(schema.Split(t.Parameters, nil).Person) > 0 {
		return errors.New("cannot take a file or a secret: have the page ask for it")
	}
	return nil
}

// checkPageNames tells a page early what a run would do in silence: keep the agent's own tool.
func (rt *Runtime) checkPageNames(ctx context.Context, toolNames []string) error {
	agent, ok := HandlerAs[*Agent](rt.handler)
	if !ok || toolNames == nil {
		return nil
	}
	own, _ := agent.loadCatalog(ctx, nil) // the run reports a failure
	if own == nil {
		return nil
	}
	if name, taken := own.Resembled(toolNames); taken {
		return invalid("the page's tool %.100q has the name of one of the server's: rename it", name)
	}
	return nil
}

// checkPageAnswer checks what a page adds to an answer, and its result.
func (rt *Runtime) checkPageAnswer(ctx context.Context, a Answer, open []fold.Request) error {
	for _, r := range open {
		if asked, _ := r.Event.(event.InputRequested); asked.ForPage && r.ID == cmp.Or(a.RequestID, r.ID) && len(a.Value) > maxPageResult {
			return invalid("the result of a page's tool may take up to %d MiB", maxPageResult>>20)
		}
	}
	return rt.checkPage(ctx, a.Page)
}

// withPage puts a page on the first of an answer's events.
func withPage(events []event.Event, page *event.Page) []event.Event {
	if first, ok := events[0].(event.Answered); ok {
		first.Page = page
		events[0] = first
	}
	return events
}

// preparedPage holds a page's tools, so that their schemas are read once in a run.
type preparedPage struct {
	of      *event.Page
	entries []*catalog.Entry
}

// pageEntries returns the tools of the present page. A sub-agent has none.
func (r *run) pageEntries() []*catalog.Entry {
	page := r.state.Page()
	if page == nil || r.task != nil {
		return nil
	}
	if page != r.page.of {
		r.page = preparedPage{of: page}
		for _, t := range page.Tools {
			r.page.entries = append(r.page.entries, pageEntry(t))
		}
		if page.State != nil {
			update := ownTool(event.UpdateState, updateStateDescription, updateStateSchema)
			update.Display = true
			r.page.entries = append(r.page.entries, catalog.PageEntry(update))
		}
	}
	return r.page.entries
}

func pageEntry(described event.PageTool) *catalog.Entry {
	t := &tool.Tool{Name: described.Name, Description: described.Description, ReadOnly: true, Run: askPage}
	if described.Parameters != nil {
		t.Schema = func() (jsontext.Value, error) { return described.Parameters, nil }
	}
	return catalog.PageEntry(t)
}

// pageTool returns what a model's call means, if that is one of the page's tools.
func (r *run) pageTool(ctx context.Context, c *fold.Call) (t calls.Tool, found bool) {
	if r.catalog == nil || c.Requested != nil {
		return t, false
	}
	if c.Asked != nil && c.Asked.ForPage || c.PageAnswer != nil {
		return askedPageTool(c), true
	}
	entry := r.selector().PageTool(c.Tool)
	if entry == nil {
		return t, false
	}
	t = calls.Tool{Tool: entry.Tool, Form: entry.Form, ForPage: true}
	t.Verdict, t.Views = r.verdict(ctx, r.agent, entry)
	if t.Name == event.UpdateState {
		t.Own, t.Alone = decoded(r.updateState), true
	}
	if entry.Err != nil || t.Verdict == tool.Refused {
		t.Refusal = "this agent may not use " + t.Name + " now."
	}
	return t, true
}

// askedPageTool is the tool of a call that has gone to the page. It may have led to a page
// that lacks it, and its answer holds even if the run that first took that was cut short.
func askedPageTool(c *fold.Call) calls.Tool {
	entry := pageEntry(event.PageTool{Name: c.Tool})
	if c.Asked != nil {
		entry.Tool.Name = c.Asked.Tool // the model may have had to call it otherwise
	}
	if answer := c.PageAnswer; answer != nil {
		entry.Tool.Run = func(ctx context.Context, call tool.Call) (tool.Result, error) {
			call.Reply = &tool.Reply{Value: answer.Value, Declined: answer.Decision == event.Deny}
			return askPage(ctx, call)
		}
	}
	return calls.Tool{Tool: entry.Tool, Form: entry.Form, Verdict: tool.Runs, ForPage: true}
}

const pageAnswerSchema = `{"type":"object","additionalProperties":false,"properties":{"result":{},"error":{"type":"string"}}}`

// askPage is the work of every tool of a page's.
func askPage(_ context.Context, call tool.Call) (tool.Result, error) {
	if call.Reply == nil {
		return tool.Result{}, &tool.Question{Message: "The page is asked to run " + call.Tool.Name + ".", Schema: jsontext.Value(pageAnswerSchema)}
	}
	if call.Reply.Declined {
		return tool.Result{Failed: true, Note: "The page did not run the tool."}, nil
	}
	result, _ := jsonptr.Get(call.Reply.Value, "/result")
	if cause, failed := jsonptr.Get(call.Reply.Value, "/error"); failed {
		return tool.Result{Value: result, Failed: true, Note: "The page's tool failed: " + clip.Text(jsonptr.Text(cause), 4000)}, nil
	}
	return tool.Result{Value: result}, nil
}

const (
	updateStateDescription = "Change the state of the user's page, which they see at once. It changes nothing on any server."
	updateStateSchema      = `{"type":"object","properties":{` +
		`"path":{"type":"string","description":"A JSON Pointer, as in /form/title. End it with /- to append to a list"},` +
		`"value":{"description":"The new value. Leave it out to remove what is there"}},"required":["path"]}`
)

type stateChange struct {
	Path  string         `json:"path"`
	Value jsontext.Value `json:"value"`
}

func (r *run) updateState(_ context.Context, _ tool.Call, change stateChange) (res tool.Result, err error) {
	state := r.state.Page().State
	if change.Value != nil {
		state, err = jsonptr.Set(state, change.Path, change.Value)
	} else if _, found := jsonptr.Get(state, change.Path); found && change.Path != "" {
		state = jsonptr.Delete(state, change.Path)
	} else {
		err = fmt.Errorf("the state has nothing to remove at %q", change.Path)
	}
	return tool.Result{Value: state}, cmp.Or(err, checkPagePart("state", state, maxPageState))
}

// notePage tells the model what is new about the page. The note ends the next
// request, so the earlier ones stay as they were.
func (r *run) notePage() {
	// The offline model would take a note for the person's words.
	if news := r.state.PageNews(); news != "" && r.task == nil && !model.InfoOf(r.agent.Model).AsksPerson {
		r.calls.Emit(event.Status{Text: news, Note: true, From: fold.FromPage})
	}
}
