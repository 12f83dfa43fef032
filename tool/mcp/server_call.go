package mcp

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"sync"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/errand/errand/event"
	"github.com/errand/errand/internal/form"
	"github.com/errand/errand/internal/jsonptr"
	"github.com/errand/errand/internal/report"
	"github.com/errand/errand/internal/result"
	"github.com/errand/errand/tool"
)

// callRequest is the input of call_tool.
type callRequest struct {
	Name      string         `json:"name"`
	Arguments jsontext.Value `json:"arguments"`
}

// call takes a call one step on: from the user's fields, through confirmation,
// to running it. After each question, the client repeats its request.
func (s *Server) call(ctx context.Context, req *sdk.CallToolRequest, in callRequest) (*sdk.CallToolResult, error) {
	call, personal, err := s.prepare(ctx, in, canAsk(req))
	if err != nil {
		return nil, err
	}
	w := waitingCall{call: call, requested: call.Arguments, fields: personal}
	if req.Params.RequestState != "" {
		w, err = s.answered(req.Params, call)
		if err != nil {
			return nil, err
		}
	}
	if len(w.fields) > 0 {
		return s.askForFields(w), nil
	}
	now, err := describe(ctx, w.call)
	switch {
	case err != nil:
		return nil, err
	case w.shown != nil && *w.shown != now:
		return nil, fmt.Errorf("%s was not run: its request, address or account changed while the user was asked; call it again", call.Tool.Name)
	case w.confirmed || s.decide(call.Tool) == tool.Runs:
		w.shown = &now
		return s.run(ctx, req, w)
	case !canAsk(req):
		return nil, fmt.Errorf("%s was not run: it needs confirmation, which this client cannot ask for; the operator can allow it in errand's policy", call.Tool.Name)
	}
	w.shown, w.question = &now, nil
	return s.ask(w, now.prompt(call.Tool.Name), nil), nil
}

// prepare finds the tool and checks the arguments. It also returns the fields
// for which the user is to be asked.
func (s *Server) prepare(ctx context.Context, in callRequest, mayAsk bool) (call tool.Call, personal []tool.Field, err error) {
	c, err := s.catalogue(ctx)
	if err != nil {
		return call, nil, err
	}
	t, err := c.find(in.Name)
	if err != nil {
		return call, nil, err
	}
	fields, err := t.form()
	if err != nil {
		return call, nil, err
	}
	args, err := form.Parse(string(in.Arguments))
	if err != nil {
		return call, nil, err
	}
	call = tool.Call{ID: rand.Text(), Tool: t.Tool, Arguments: fields.FromModel(args), Files: map[string]event.Attachment{}}
	for _, field := range fields.Fields(call.Arguments) {
		named, given := jsonptr.Get(args, field.Pointer)
		switch {
		case field.Kind == tool.FileField && (given || field.Required):
			err = s.attach(&call, field, named)
		case field.Kind == tool.PlainField && mayAsk && formField(field) != nil:
			personal = append(personal, field)
		case field.Kind == tool.PlainField && (given || field.Required):
			err = fmt.Errorf("%s was not run: only a person may fill %s, and this client cannot ask for it", t.Name, field.Name)
		case field.Required: // elicitation must not carry secrets
			err = fmt.Errorf("%s needs a %s in %s, which a person cannot supply over MCP", t.Name, field.Kind, field.Name)
		}
		if err != nil {
			return call, nil, err
		}
	}
	return call, personal, refusal(fields.Check(call.Arguments))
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
		known = append(known, f.Name)
		if slices.Contains(names, f.Name) {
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

func (s *Server) run(ctx context.Context, req *sdk.CallToolRequest, w waitingCall) (*sdk.CallToolResult, error) {
	call := w.call
	out, err := call.Tool.Run(withProgress(ctx, req), call)
	if q, ok := errors.AsType[*tool.Question](err); ok && canAsk(req) {
		w.question = q
		return s.ask(w, q.Message, q.Schema), nil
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
	return report.To(ctx, func(e event.Event) error {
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
