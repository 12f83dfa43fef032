package mcp

import (
	"bytes"
	"context"
	"crypto/rand"
	stdjson "encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/errand/errand/event"
	"github.com/errand/errand/internal/jsonptr"
	"github.com/errand/errand/internal/result"
	"github.com/errand/errand/internal/schema"
	"github.com/errand/errand/tool"
)

// answerKey names the one input request in a result that asks the user.
const answerKey = "answer"

type callRequest struct {
	Name      string         `json:"name"`
	Arguments jsontext.Value `json:"arguments"`
}

// waitingCall is a call for which the client's user is being asked.
type waitingCall struct {
	call    tool.Call
	expires time.Time
	// question is the tool's own. If it is nil, the user is asked to confirm.
	question *tool.Question
}

func (s *Server) call(ctx context.Context, req *sdk.CallToolRequest, in callRequest) (*sdk.CallToolResult, error) {
	call, err := s.prepare(ctx, in)
	if err != nil {
		return nil, err
	}
	if req.Params.RequestState != "" {
		if call, err = s.answered(req.Params, call); err != nil {
			return nil, err
		}
		return s.run(ctx, req, call)
	}
	preview := string(call.Arguments)
	if call.Tool.Preview != nil {
		if preview, err = call.Tool.Preview(ctx, call); err != nil {
			return nil, err
		}
	}
	if tool.Decide(call.Tool, "").Permission() == tool.Allow {
		return s.run(ctx, req, call)
	}
	if !canAsk(req) {
		return nil, fmt.Errorf("%s was not run: it needs confirmation, which this client cannot ask for; the operator can allow it in errand's policy", call.Tool.Name)
	}
	message := fmt.Sprintf("Allow %s? The risk is %s.\n\n%s", call.Tool.Name, call.Tool.RiskClass(), preview)
	return s.ask(waitingCall{call: call}, message, nil), nil
}

// prepare finds the tool and checks the arguments.
func (s *Server) prepare(ctx context.Context, in callRequest) (tool.Call, error) {
	c, err := s.catalogue(ctx)
	if err != nil {
		return tool.Call{}, err
	}
	t, err := c.find(in.Name)
	if err != nil {
		return tool.Call{}, err
	}
	form, err := t.form()
	if err != nil {
		return tool.Call{}, err
	}
	args, err := tool.ParseArguments(string(in.Arguments))
	if err != nil {
		return tool.Call{}, err
	}
	call := tool.Call{ID: rand.Text(), Tool: t.Tool, Arguments: form.FromModel(args), Files: map[string]event.Attachment{}}
	for _, field := range form.Fields(call.Arguments) {
		named, given := jsonptr.Get(args, field.Pointer)
		switch {
		case field.Kind == tool.FileField && (given || field.Required):
			err = s.attach(&call, field, named)
		case field.Required: // elicitation must not carry secrets
			err = fmt.Errorf("%s needs a %s in %s, which a person cannot supply over MCP", t.Name, field.Kind, field.Name)
		}
		if err != nil {
			return tool.Call{}, err
		}
	}
	return call, refusal(form.Check(call.Arguments))
}

// attach fills a field with the operator's files that the client named. A name is
// never read as a path.
func (s *Server) attach(call *tool.Call, field tool.Field, named jsontext.Value) (err error) {
	var names, known []string
	if named.Kind() == '"' {
		named = slices.Concat([]byte("["), named, []byte("]"))
	}
	_ = json.Unmarshal(named, &names) // anything else names no file
	for _, f := range s.config.Files {
		if known = append(known, f.Name); slices.Contains(names, f.Name) {
			call.Files[f.Name] = f
		}
	}
	_, many := jsonptr.Get(field.Schema, "/items")
	switch {
	case len(known) == 0:
		return fmt.Errorf("%s needs a file in %s, and the operator has given none with --attach", call.Tool.Name, field.Name)
	case len(names) == 0, len(names) > 1 && !many, slices.ContainsFunc(names, func(name string) bool { return !slices.Contains(known, name) }):
		return fmt.Errorf("%s needs a file: set %s to one of %q", call.Tool.Name, field.Name, known)
	}
	value, _ := json.Marshal(names[0])
	if many {
		value, _ = json.Marshal(names)
	}
	call.Arguments, err = jsonptr.Set(call.Arguments, field.Pointer, value)
	return err
}

func canAsk(req *sdk.CallToolRequest) bool {
	c := req.ClientCapabilities()
	return c != nil && c.Elicitation != nil && (c.Elicitation.Form != nil || c.Elicitation.URL == nil)
}

// ask returns a result that has the client ask its user and repeat the request.
// For an older client, the SDK does both.
func (s *Server) ask(w waitingCall, message string, wanted jsontext.Value) *sdk.CallToolResult {
	if wanted == nil {
		wanted = jsontext.Value(`{"type":"object","properties":{}}`)
	}
	state := rand.Text()
	w.expires = time.Now().Add(s.config.Patience)
	s.waiting.put(state, w, len(w.call.Arguments))
	return &sdk.CallToolResult{
		RequestState:  state,
		InputRequests: sdk.InputRequestMap{answerKey: &sdk.ElicitParams{Mode: "form", Message: message, RequestedSchema: stdjson.RawMessage(wanted)}},
	}
}

// answered uses up an answer, and returns the call if it may go on. An answer
// counts only for the very tool and arguments that the user was shown.
func (s *Server) answered(params *sdk.CallToolParamsRaw, call tool.Call) (tool.Call, error) {
	w, ok := s.waiting.take(params.RequestState)
	if !ok || time.Now().After(w.expires) {
		return call, errors.New("nothing was run now: this confirmation has expired or was used already")
	}
	if w.call.Tool.Name != call.Tool.Name || !jsonptr.Equal(w.call.Arguments, call.Arguments) {
		return call, errors.New("nothing was run: the confirmation was for another call")
	}
	answer, _ := params.InputResponses[answerKey].(*sdk.ElicitResult)
	accepted := answer != nil && answer.Action == "accept"
	if w.question == nil {
		if !accepted {
			return call, fmt.Errorf("%s was not run: the user did not allow it", call.Tool.Name)
		}
		return w.call, nil
	}
	var err error
	w.call.Reply = &tool.Reply{Declined: !accepted, State: w.question.State}
	if accepted {
		w.call.Reply.Value, err = replyValue(answer, w.question.Schema)
	}
	return w.call, err
}

func replyValue(answer *sdk.ElicitResult, wanted jsontext.Value) (jsontext.Value, error) {
	v, err := stdjson.Marshal(answer.Content)
	if answer.Content == nil {
		v = []byte("{}")
	}
	if err != nil || wanted == nil {
		return v, err
	}
	validator, err := schema.Compile(wanted)
	if err != nil {
		return nil, err
	}
	return v, refusal(validator.Validate(v))
}

func (s *Server) run(ctx context.Context, req *sdk.CallToolRequest, call tool.Call) (*sdk.CallToolResult, error) {
	out, err := call.Tool.Run(withProgress(ctx, req), call)
	if q, ok := errors.AsType[*tool.Question](err); ok && canAsk(req) {
		return s.ask(waitingCall{call: call, question: q}, q.Message, q.Schema), nil
	}
	if err != nil {
		return nil, err
	}
	text := out.Note
	if len(out.Value) > 0 {
		id := call.ID[:12] // short, since a model copies it, yet too long to guess
		s.results.put(id, bytes.Clone(out.Value), len(out.Value))
		text += "\n" + result.Shorten(out.Value, result.View{Call: id, Budget: s.config.ResultTokens})
	}
	reply := success(strings.TrimPrefix(text, "\n"))
	reply.IsError = out.Failed
	for _, file := range out.Files {
		reply.Content = append(reply.Content, fileContent(file))
	}
	return reply, nil
}

// withProgress passes a tool's status reports on to a client that wants them.
func withProgress(ctx context.Context, req *sdk.CallToolRequest) context.Context {
	token := req.Params.GetProgressToken()
	if token == nil {
		return ctx
	}
	var mu sync.Mutex
	var progress float64
	return tool.WithReporter(ctx, func(e event.Event) error {
		status, ok := e.(event.Status)
		if !ok {
			return nil
		}
		mu.Lock()
		defer mu.Unlock()
		if status.Progress > progress {
			progress = status.Progress
		} else { // the protocol wants each report to count higher
			progress, status.Total = math.Nextafter(progress, math.Inf(1)), 0
		}
		return req.Session.NotifyProgress(ctx, &sdk.ProgressNotificationParams{ProgressToken: token, Message: status.Text, Progress: progress, Total: status.Total})
	})
}
