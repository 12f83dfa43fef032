// Package replay records what models and tools answer, and plays it back, so
// that a benchmark or a test reruns free and offline.
//
// It stands between the runtime and the adapters, so it never sees an address, a
// header or a credential, and works for any provider and any kind of tool. In
// what it does see, it masks the values of fields that are named like secrets.
// A replayed request must equal a recorded one, apart from the day's date and
// errand's random ids.
package replay

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand"
	"github.com/errand/errand/eval/internal/secrets"
	"github.com/errand/errand/internal/redact"
	"github.com/errand/errand/internal/textfile"
	"github.com/errand/errand/model"
	"github.com/errand/errand/tool"
)

// ErrMiss marks a request that the recording does not hold.
var ErrMiss = errors.New("not in the recording")

const maxTapeBytes = 1 << 30

// Folder holds tapes, one file each. A nil Folder does nothing.
type Folder struct {
	Path string
	// Record lets traffic through and replaces the tapes. Otherwise nothing is sent.
	Record bool
	// Secrets are more values to mask, wherever they appear.
	Secrets []string
}

// Replaying reports whether answers come from the folder.
func (f *Folder) Replaying() bool { return f != nil && !f.Record }

// Tape opens the tape of one conversation or test. Any text will do as its name.
func (f *Folder) Tape(name string) (*Tape, error) {
	if f == nil {
		return nil, nil
	}
	sum := sha256.Sum256([]byte(name))
	words := strings.FieldsFunc(strings.ToLower(name), func(r rune) bool { return (r < 'a' || r > 'z') && (r < '0' || r > '9') })
	stem := strings.Join(words, "-")
	t := &Tape{
		path:      filepath.Join(f.Path, fmt.Sprintf("%s_%x.json", stem[:min(len(stem), 50)], sum[:6])),
		recording: f.Record, secrets: redact.New(f.Secrets...),
	}
	if f.Record {
		return t, os.MkdirAll(f.Path, 0o750)
	}
	data, err := textfile.Read(t.path, maxTapeBytes)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%q is %w at %s: record it first", name, ErrMiss, f.Path)
	}
	if err == nil {
		err = json.Unmarshal(data, &t.content, format)
		if err == nil {
			err = t.content.check()
		}
	}
	if err != nil {
		return nil, fmt.Errorf("read the recording %s: %w; record it again", t.path, err)
	}
	return t, nil
}

var format = json.JoinOptions(jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true), json.OmitZeroStructFields(true))

// Tape is one recording. It is safe for concurrent use, and a nil Tape lets
// everything through.
type Tape struct {
	path      string
	recording bool

	mu      sync.Mutex
	content content
	secrets redact.Secrets
	missed  error
}

// Hide masks more values, also in what has been recorded so far.
func (t *Tape) Hide(values ...string) {
	if t == nil || len(values) == 0 {
		return
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.secrets = t.secrets.With(values...)
}

// Missed returns a replay's first miss, which an agent may have taken for an
// ordinary failure.
func (t *Tape) Missed() error {
	if t == nil {
		return nil
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.missed
}

// Close saves a recording. After a replay it returns [Tape.Missed].
func (t *Tape) Close() error {
	if t == nil || !t.recording {
		return t.Missed()
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	data, err := json.Marshal(t.content.masked(t.secrets), format, json.Deterministic(true), jsontext.WithIndent(" "))
	if err == nil {
		err = os.WriteFile(t.path+".new", append(data, '\n'), 0o600)
	}
	if err == nil {
		err = os.Rename(t.path+".new", t.path)
	}
	if err != nil {
		return fmt.Errorf("save the recording: %w", err)
	}
	return nil
}

// Interceptor records or replays a runtime's model calls and tool calls. Put it
// last. The tools that local picks, if it is not nil, are run even in a replay.
func (t *Tape) Interceptor(local func(*tool.Tool) bool) errand.Interceptor {
	if t == nil {
		return errand.Interceptor{}
	}
	return errand.Interceptor{Model: t.Model, Arguments: t.unmask, Call: func(next tool.Func) tool.Func {
		return func(ctx context.Context, call tool.Call) (tool.Result, error) {
			// A tool with nothing to run is one of the loop's own, such as search_tools.
			// A program runs again, and it is its calls that are recorded.
			if call.Tool.Run == nil || call.Tool.Script != nil || local != nil && local(call.Tool) {
				return next(ctx, call)
			}
			return t.call(ctx, call, next)
		}
	}}
}

// standIn takes the place of a masked secret in a replayed write.
const standIn = "[recorded]"

// unmask lets a replay make a write that carried a secret. The runtime refuses any that carries a mask.
func (t *Tape) unmask(_ context.Context, call tool.Call) (jsontext.Value, error) {
	if t.recording || call.Tool.ReadOnly || !t.sentMasked(toolRequest(call)) {
		return call.Arguments, nil
	}
	return bytes.ReplaceAll(call.Arguments, []byte(redact.Mask), []byte(standIn)), nil
}

// Model returns m with its calls recorded or replayed. A replay never uses m.
func (t *Tape) Model(m model.Model) model.Model {
	if t == nil {
		return m
	}
	return model.Func(func(ctx context.Context, req *model.Request) iter.Seq2[model.Chunk, error] {
		return func(yield func(model.Chunk, error) bool) {
			asked := modelRequest(req)
			if !t.recording {
				reply, err := t.replayModel(asked)
				if err != nil || reply.Text == "" || yield(model.Chunk{Text: reply.Text}, nil) {
					yield(model.Chunk{Reply: reply}, err)
				}
				return
			}
			for chunk, err := range m.Stream(ctx, req) {
				if chunk.Reply != nil || err != nil {
					t.recordModel(asked, chunk.Reply, cmp.Or(context.Cause(ctx), err))
				}
				if !yield(chunk, err) {
					return
				}
			}
		}
	})
}

func (t *Tape) recordModel(asked *request, reply *model.Reply, err error) {
	if reply == nil {
		t.add(asked, exchange{Failure: failureOf(err)})
		return
	}
	for _, call := range reply.Calls {
		t.Hide(secrets.In(jsontext.Value(call.Arguments))...)
	}
	t.add(asked, exchange{Reply: mapReply(reply, asked.anonymous)})
}

func (t *Tape) replayModel(asked *request) (*model.Reply, error) {
	x, err := t.take(asked)
	switch {
	case err != nil:
		return nil, err
	case x.Reply == nil:
		return nil, x.Failure.err()
	}
	return mapReply(x.Reply, asked.named), nil
}

func (t *Tape) call(ctx context.Context, call tool.Call, next tool.Func) (tool.Result, error) {
	asked := toolRequest(call)
	if !t.recording {
		x, err := t.take(asked)
		switch {
		case err != nil:
			return tool.Result{}, err
		case x.Result == nil:
			return tool.Result{}, x.Failure.err()
		}
		return x.Result.result(), nil
	}
	result, err := next(ctx, call)
	t.Hide(append(secrets.In(call.Arguments), secrets.In(result.Value)...)...)
	if err != nil {
		t.add(asked, exchange{Failure: failureOf(err)})
	} else {
		t.add(asked, exchange{Result: saveResult(result)})
	}
	return result, err
}
