// Package memory keeps notes about a person from one session to the next. The model
// writes them with the tools remember and forget, which the person approves, and
// reads them after a message in that person's later sessions.
package memory

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/go-json-experiment/json"

	"github.com/errand/errand"
	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/ids"
	"github.com/errand/errand/store"
)

// The limits on one owner's notes.
const (
	MaxNotes = 200
	MaxBytes = 500
)

// ErrNoNote says that the owner has no note with an id.
var ErrNoNote = fault.Invalid("there is no such note")

// Note is one thing to remember.
type Note struct {
	ID string `json:"id"`
	// Text is one line.
	Text    string    `json:"text"`
	Updated time.Time `json:"updated"`
}

// Book holds the notes of every owner. It is safe for concurrent use, on any nodes.
type Book struct {
	// Store is the runtime's store. It is required.
	Store store.Store
	// Name keeps this book apart from others on the store. Agents whose books have
	// the same name share each person's notes.
	Name string
	// Owner says whose notes a session reads and writes, or "" for nobody's. It
	// defaults to [OwnerOf]. It is never given a sub-agent's session, but its root.
	Owner func(store.Info) string
}

// AddTo gives an agent remember and forget, and has it read the notes.
func (b *Book) AddTo(agent *errand.Agent) {
	agent.Builtins = append(slices.Clip(agent.Builtins), b.rememberTool(), b.forgetTool())
	agent.Notes = append(slices.Clip(agent.Notes), errand.NoteSource{Name: "memory", Write: b.recall})
}

// List returns an owner's notes, oldest first.
func (b *Book) List(ctx context.Context, owner string) ([]Note, error) {
	p, _, err := b.read(ctx, owner)
	return p.Notes, err
}

// Add keeps a note. If the owner has one with that text, it returns that one.
func (b *Book) Add(ctx context.Context, owner, text string) (note Note, err error) {
	id := noteID(errand.NewID(""))
	err = b.update(ctx, owner, func(p *page) (err error) {
		note, err = p.add(id, text)
		return err
	})
	return note, err
}

// Correct replaces a note's text.
func (b *Book) Correct(ctx context.Context, owner, id, text string) (Note, error) {
	text, err := oneLine(text)
	if err != nil {
		return Note{}, err
	}
	note := Note{ID: id, Text: text, Updated: time.Now().UTC()}
	err = b.update(ctx, owner, func(p *page) error {
		i, err := p.find(id)
		if err == nil {
			p.Notes[i] = note
		}
		return err
	})
	if err != nil {
		return Note{}, err
	}
	return note, b.scrub(ctx)
}

// Delete deletes all the named notes, or none if one is unknown. The logs of
// sessions that wrote or read them still hold their text: see [Book.Erase].
func (b *Book) Delete(ctx context.Context, owner string, ids ...string) error {
	err := b.update(ctx, owner, func(p *page) error {
		for _, id := range slices.Compact(slices.Sorted(slices.Values(ids))) {
			if err := p.remove(id); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	return b.scrub(ctx)
}

// scrub removes replaced text from the disk, in a store that can.
func (b *Book) scrub(ctx context.Context) error {
	if file, ok := b.Store.(interface{ Scrub(context.Context) error }); ok {
		return file.Scrub(ctx)
	}
	return nil
}

// A page is all of one owner's notes. It is one stored value, so a compare-and-set
// keeps the limits under concurrent writes. Its JSON is a stored format.
type page struct {
	Notes []Note `json:"notes"`
	// Deleted holds the ids of the last notes to go, so that a call which is
	// repeated after a crash neither brings one back nor fails for the lack of it.
	Deleted []string `json:"deleted,omitempty"`
}

func (b *Book) key(owner string) store.Key {
	return store.Key{Owner: owner, Name: strings.TrimSuffix("memory:"+b.Name, ":")}
}

func (b *Book) read(ctx context.Context, owner string) (p page, version int64, err error) {
	if owner == "" {
		return p, 0, fault.Invalid("notes belong to an owner: name one")
	}
	data, version, err := b.Store.Value(ctx, b.key(owner))
	if err == nil && version != 0 {
		err = json.Unmarshal(data, &p)
	}
	if err != nil {
		return page{}, 0, fmt.Errorf("read the notes: %w", err)
	}
	return p, version, nil
}

// update stores what change leaves, and starts again if somebody else wrote first.
func (b *Book) update(ctx context.Context, owner string, change func(*page) error) error {
	for {
		p, version, err := b.read(ctx, owner)
		if err != nil {
			return err
		}
		if err := change(&p); err != nil {
			return err
		}
		data, err := json.Marshal(p)
		if err == nil {
			err = b.Store.SetValue(ctx, b.key(owner), data, version)
		}
		if !errors.Is(err, store.ErrConflict) {
			return err
		}
	}
}

func (p *page) find(id string) (int, error) {
	i := slices.IndexFunc(p.Notes, func(n Note) bool { return n.ID == id })
	if i < 0 {
		return 0, fmt.Errorf("%w as %.40q: it may have been deleted already", ErrNoNote, id)
	}
	return i, nil
}

// add returns the note with that id or text, and makes it if there is none.
func (p *page) add(id, text string) (Note, error) {
	text, err := oneLine(text)
	if err != nil {
		return Note{}, err
	}
	if i := slices.IndexFunc(p.Notes, func(n Note) bool { return n.ID == id || n.Text == text }); i >= 0 {
		return p.Notes[i], nil
	}
	if len(p.Notes) >= MaxNotes {
		return Note{}, fault.Invalid("there are %d notes already, which is the limit: forget or delete one first (errand notes and the console list them all)", MaxNotes)
	}
	note := Note{ID: id, Text: text, Updated: time.Now().UTC()}
	p.Notes = append(p.Notes, note)
	return note, nil
}

func (p *page) remove(id string) error {
	i, err := p.find(id)
	if err == nil {
		p.Notes = slices.Delete(p.Notes, i, i+1)
		p.Deleted = append(p.Deleted[max(len(p.Deleted)+1-MaxNotes, 0):], id)
	}
	return err
}

// noteID is the same for the same call, and short enough to type.
func noteID(call string) string { return "note_" + ids.Of([]byte(call))[:10] }

// oneLine returns text as it is kept.
func oneLine(text string) (string, error) {
	text = strings.Join(strings.Fields(text), " ")
	switch {
	case text == "":
		return "", fault.Invalid("the note is empty: give its text")
	case len(text) > MaxBytes:
		return "", fault.Invalid("the note has %d bytes, and the limit is %d: shorten it, or split it into several", len(text), MaxBytes)
	case !utf8.ValidString(text) || strings.ContainsFunc(text, unicode.IsControl):
		return "", fault.Invalid("the note has control characters or is not UTF-8: give plain text")
	}
	return text, nil
}
