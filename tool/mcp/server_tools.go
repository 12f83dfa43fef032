package mcp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/errand/errand"
	"github.com/errand/errand/event"
	"github.com/errand/errand/internal/form"
	"github.com/errand/errand/internal/result"
	"github.com/errand/errand/internal/script"
	"github.com/errand/errand/model"
	"github.com/errand/errand/tool"
)

// This file has the tools that a client sees.

const undoName = "undo"

type searchQuery struct {
	Query string `json:"query"`
	Limit int    `json:"limit"`
}

// searchMatch is an operation as the client's model reads it.
type searchMatch struct {
	Name        string         `json:"name"`
	Description string         `json:"description,omitempty"`
	Parameters  jsontext.Value `json:"parameters,omitzero"`
	Returns     string         `json:"returns,omitempty"`
	Confirm     bool           `json:"needs_confirmation,omitzero"`
	Unusable    string         `json:"unusable,omitempty"`
}

func (s *Server) search(ctx context.Context, _ *sdk.CallToolRequest, q searchQuery) (*sdk.CallToolResult, error) {
	matches, err := s.agent.Search(ctx, q.Query, cmp.Or(q.Limit, 5))
	if err != nil {
		return nil, err
	}
	if len(matches) == 0 {
		return success("No operation matches. Try other words."), nil
	}
	var found []searchMatch
	for _, m := range matches {
		match := searchMatch{Name: m.Tool.Name, Description: m.Tool.Description, Confirm: tool.Decide(m.Tool, s.config.Autonomy) != tool.Runs}
		if fields, err := form.New(m.Tool, s.config.Personal); err != nil {
			match.Unusable = err.Error()
		} else {
			match.Parameters = fields.Parameters()
		}
		if m.Tool.Returns != nil {
			match.Returns = m.Tool.Returns()
		}
		found = append(found, match)
	}
	text, err := json.Marshal(found, jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))
	return success(string(text)), err
}

type callRequest struct {
	Name      string         `json:"name"`
	Arguments jsontext.Value `json:"arguments"`
}

func (s *Server) call(ctx context.Context, req *sdk.CallToolRequest, in callRequest) (*sdk.CallToolResult, error) {
	// The agent has tools of these names too, but they would see only a new session.
	if in.Name == model.SearchTools || in.Name == result.ReadName || in.Name == undoName && !s.hasOperation(ctx, undoName) {
		return nil, fmt.Errorf("%s is a tool of its own: call it directly", in.Name)
	}
	t := s.newTask(req)
	t.session = errand.New(t, s.runtimeConfig()).Session(errand.NewID("mcp_"))
	var err error
	t.callID, t.cursor, err = t.session.Call(ctx, in.Name, in.Arguments, "")
	if err != nil {
		return nil, err
	}
	return t.proceed(ctx, req)
}

func (s *Server) hasOperation(ctx context.Context, name string) bool {
	tools, _ := s.agent.Tools.Tools(tool.WithCaller(ctx, tool.CallerOf(ctx))) // a call reports the error
	return slices.ContainsFunc(tools, func(t *tool.Tool) bool { return t.Name == name })
}

func (s *Server) runProgram(ctx context.Context, req *sdk.CallToolRequest, arguments jsontext.Value) (*sdk.CallToolResult, error) {
	return s.call(ctx, req, callRequest{s.config.Program.Name, arguments})
}

// withClientsData lets a program read its client's earlier results and the
// operator's files, neither of which is in the program's own session.
func withClientsData(program *tool.Tool) *tool.Tool {
	hosted := *program
	hosted.Script = func(ctx context.Context, setup script.Setup) (script.Script, error) {
		setup.Host = programHost{setup.Host, ctx.Value(taskKey{}).(*task)}
		return program.Script(ctx, setup)
	}
	return &hosted
}

type programHost struct {
	script.Host
	task *task
}

func (h programHost) Result(_ context.Context, callID string) (jsontext.Value, error) {
	return h.task.server.result(h.task.client, callID)
}

func (h programHost) File(ctx context.Context, name string) (event.Attachment, error) {
	if file, err := h.Host.File(ctx, name); err == nil { // one that an earlier call of the program gave
		return file, nil
	}
	return h.task.server.file(name)
}

// file returns one of the operator's files. A name is never read as a path.
func (s *Server) file(name string) (event.Attachment, error) {
	var known []string
	for _, f := range s.config.Files {
		if f.Name == name {
			return f, nil
		}
		known = append(known, f.Name)
	}
	if known == nil {
		return event.Attachment{}, errors.New("the operator has given no file with --attach")
	}
	return event.Attachment{}, fmt.Errorf("a file's name must be one of %q", known)
}

// keptResult is the whole result of a client's call.
type keptResult struct {
	client client
	value  jsontext.Value
}

func (s *Server) result(asker client, callID string) (jsontext.Value, error) {
	kept, ok := s.results.get(callID)
	if !ok || kept.client != asker {
		return nil, fmt.Errorf("no result is kept for the call %.80q; only the latest are", callID)
	}
	return kept.value, nil
}

func (s *Server) read(_ context.Context, req *sdk.CallToolRequest, q result.Query) (*sdk.CallToolResult, error) {
	value, err := s.result(clientOf(req), q.Call)
	if err != nil {
		return nil, err
	}
	page, err := result.Read(value, q, 0)
	return success(page), err
}

// writes is a session in which something was changed, or may have been.
type writes struct {
	client  client
	session *errand.Session
	// sets lists the ids of its change sets in which that is so, and size estimates its memory.
	sets []string
	size int
}

type undoRequest struct {
	Set string `json:"set"`
}

// undo goes on in the session that made the changes, whose log has their inverses.
func (s *Server) undo(ctx context.Context, req *sdk.CallToolRequest, in undoRequest) (*sdk.CallToolResult, error) {
	t := s.newTask(req)
	if t.client == nil && in.Set == "" {
		return nil, errors.New("give the id of the set, which is in the result of the call that made the changes")
	}
	var found bool
	t.writes, found = s.written.newest(func(w writes) bool {
		return w.client == t.client && (in.Set == "" || slices.Contains(w.sets, in.Set))
	})
	if !found {
		return nil, errors.New("there is nothing to undo: this client has made no such change, or it is no longer kept")
	}
	err := t.withdrawQuestion(ctx)
	if err == nil {
		t.callID, t.cursor, err = t.session.Undo(ctx, in.Set, "")
	}
	if errors.Is(err, errand.ErrBusy) {
		err = errors.New("those changes are still being made or undone: wait for that call's result")
	}
	if err != nil {
		return nil, err
	}
	return t.proceed(ctx, req)
}
