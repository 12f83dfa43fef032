package memory

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand/event"
	"github.com/errand/errand/internal/jsonptr"
	"github.com/errand/errand/internal/live"
	"github.com/errand/errand/tool"
)

const (
	rememberName = "remember"
	forgetName   = "forget"
)

var errNobody = errors.New("this conversation is not one known person's alone, so it has no notes. The person can ask in a private chat, or once signed in")

type rememberArguments struct {
	Text string `json:"text" jsonschema:"One fact that makes sense alone, in up to 500 bytes"`
}

type forgetArguments struct {
	ID string `json:"id"`
}

func (b *Book) rememberTool() *tool.Tool {
	const description = "Keep a note about the person for their later conversations: a lasting fact or preference, never a secret. " +
		"To correct a note, forget it too."
	t := b.write(tool.New(rememberName, description, b.remember))
	t.Preview = func(_ context.Context, call tool.Call) (string, error) {
		text, err := oneLine(argument(call, "text"))
		return "Remember: " + text, err
	}
	t.Change = b.describeRemember
	return t
}

func (b *Book) forgetTool() *tool.Tool {
	t := b.write(tool.New(forgetName, "Delete one of the person's notes, by its id.", b.forget))
	t.Preview = func(ctx context.Context, call tool.Call) (string, error) {
		id := argument(call, "id")
		p, err := b.pageFor(ctx, call)
		if err == nil && !slices.Contains(p.Deleted, id) {
			_, err = p.find(id)
		}
		return "Forget " + id, err
	}
	t.Change = b.describeForget
	return t
}

// write makes t a low-risk write, whose approval is bound to whose notes it changes.
func (b *Book) write(t *tool.Tool) *tool.Tool {
	t.Risk, t.Idempotent = event.RiskLow, true
	t.Target = func(ctx context.Context, call tool.Call) (tool.Target, error) {
		owner, err := b.caller(ctx, call)
		return tool.Target{Target: event.Target{Name: "your notes", Identity: owner}, Fingerprint: b.Name}, err
	}
	return t
}

// caller returns whose notes a call is about.
func (b *Book) caller(ctx context.Context, call tool.Call) (string, error) {
	session, err := live.Describe(ctx, b.Store, call.Session)
	if err != nil {
		return "", err
	}
	owner, root, err := b.person(ctx, session)
	if err != nil || owner == "" || session.Owner != call.Owner { // its id may be somebody else's by now
		return "", cmp.Or(err, errNobody)
	}
	if heard, err := b.heardStranger(ctx, root); heard || err != nil {
		return "", cmp.Or(err, errNobody)
	}
	return owner, nil
}

func (b *Book) pageFor(ctx context.Context, call tool.Call) (page, error) {
	owner, err := b.caller(ctx, call)
	if err != nil {
		return page{}, err
	}
	p, _, err := b.read(ctx, owner)
	return p, err
}

// kept is the result of either tool.
type kept struct {
	ID string `json:"id"`
}

// change applies a call to its owner's notes. Apply returns the note's id and line.
func (b *Book) change(ctx context.Context, apply func(*page, tool.Call) (id, line string, err error)) (res tool.Result, err error) {
	call, _ := tool.CallFrom(ctx)
	owner, err := b.caller(ctx, call)
	if err != nil {
		return res, err
	}
	var id string
	err = b.update(ctx, owner, func(p *page) error {
		// An erasure takes the session with the notes, and they must not come back.
		session, err := live.Describe(ctx, b.Store, call.Session)
		if err == nil && session.ID == "" {
			err = live.Deleted(call.Session)
		}
		if err == nil {
			id, res.Note, err = apply(p, call)
		}
		return err
	})
	res.Value = encode(kept{id})
	return res, err
}

func (b *Book) remember(ctx context.Context, in rememberArguments) (tool.Result, error) {
	return b.change(ctx, func(p *page, call tool.Call) (string, string, error) {
		id := noteID(call.ID)
		if slices.Contains(p.Deleted, id) {
			return id, deletedLine(id), nil
		}
		note, err := p.add(id, in.Text)
		return note.ID, line(note), err
	})
}

func (b *Book) forget(ctx context.Context, in forgetArguments) (tool.Result, error) {
	return b.change(ctx, func(p *page, _ tool.Call) (id, line string, err error) {
		if !slices.Contains(p.Deleted, in.ID) {
			err = p.remove(in.ID)
		}
		return in.ID, deletedLine(in.ID), err
	})
}

func (b *Book) describeRemember(ctx context.Context, call tool.Call, _ tool.Look) (tool.Change, error) {
	text, err := oneLine(argument(call, "text"))
	if err != nil {
		return tool.Change{}, err
	}
	id, quoted := noteID(call.ID), jsonptr.Quote(text)
	change := tool.Change{Summary: "Remember", Fields: []tool.FieldChange{{Name: "text", Title: "note", New: quoted}}}
	p, err := b.pageFor(ctx, call)
	if slices.ContainsFunc(p.Notes, func(n Note) bool { return n.Text == text && n.ID != id }) {
		change.NoUndo = "you have this note already"
		return change, err
	}
	// Should another call keep the same text first, no note has this id, and an undo leaves that one alone.
	change.UndoTool = forgetName
	change.Undo = func(*tool.Result) *tool.Inverse {
		return &tool.Inverse{Tool: forgetName, Arguments: encode(forgetArguments{id}), Expect: map[string]jsontext.Value{"text": quoted}}
	}
	return change, err
}

func (b *Book) describeForget(ctx context.Context, call tool.Call, _ tool.Look) (tool.Change, error) {
	id := argument(call, "id")
	p, err := b.pageFor(ctx, call)
	i, unknown := p.find(id)
	change := tool.Change{Summary: "Forget", Subject: id, Thing: "memory/" + id, Missing: unknown != nil}
	if change.Missing {
		change.NoUndo = "it is deleted already"
		return change, err
	}
	text := p.Notes[i].Text
	change.Fields = []tool.FieldChange{{Name: "text", Title: "note", Old: jsonptr.Quote(text), NewLabel: deleted}}
	change.UndoTool = rememberName
	change.Undo = func(*tool.Result) *tool.Inverse {
		return &tool.Inverse{Tool: rememberName, Arguments: encode(rememberArguments{text})}
	}
	return change, nil
}

func argument(call tool.Call, name string) string {
	value, _ := jsonptr.Get(call.Arguments, "/"+name)
	return jsonptr.Text(value)
}

func encode(v any) jsontext.Value {
	value, _ := json.Marshal(v) // a struct of valid strings always encodes
	return value
}
