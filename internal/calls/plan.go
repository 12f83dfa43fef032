package calls

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"sync"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/sync/errgroup"

	"github.com/errand/errand/event"
	"github.com/errand/errand/internal/changes"
	"github.com/errand/errand/internal/clip"
	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/ids"
	"github.com/errand/errand/internal/jsonptr"
	"github.com/errand/errand/internal/pause"
	"github.com/errand/errand/internal/redact"
	"github.com/errand/errand/internal/schema"
	"github.com/errand/errand/tool"
)

// This file finds out what a write will change, by asking its tool, which may read the thing.

// parallelPreviews bounds the things that are read at once for a set.
const parallelPreviews = 8

// plan gives each job its change, and says in the job if the thing has moved
// since its row was shown.
func (r *Runner) plan(ctx context.Context, jobs ...*job) error {
	masker, err := r.Secrets.Masker(context.WithoutCancel(ctx), r.Root)
	if err != nil {
		return err
	}
	var finding sync.Mutex // the agent's methods are not safe for concurrent use
	var work errgroup.Group
	work.SetLimit(parallelPreviews)
	for _, j := range jobs {
		if j.change != nil {
			continue
		}
		j.masker = masker
		describe := func() error {
			j.change = r.change(ctx, j, func(name string) Tool {
				finding.Lock()
				defer finding.Unlock()
				return r.Agent.Related(ctx, j.state, name)
			})
			return nil
		}
		if len(jobs) == 1 || j.tool.Change == nil {
			_ = describe()
		} else {
			work.Go(describe)
		}
	}
	_ = work.Wait() // none fails
	for _, j := range jobs {
		c := j.state
		// An attempt that may have happened may have written the fields, or removed the thing.
		tried := c.MayHaveHappened()
		wrote := func(thing, field, digest string) bool {
			return c.Set.Wrote(thing, field, digest) || tried && c.Row.After[field] == digest
		}
		if c.Row != nil && (!tried || !j.change.Missing) && j.call.Reply == nil && !r.NoPreview {
			j.moved, j.call.Version = changes.Moved(c.Row, j.change, expected(c), wrote), j.change.Version
		}
	}
	return context.Cause(ctx) // reads that were cut short would pass for unknown values
}

// change asks a job's tool what it will change. Find returns the agent's other tools.
func (r *Runner) change(ctx context.Context, j *job, find func(string) Tool) *tool.Change {
	var change tool.Change
	err := errNoPreview
	if j.tool.Change != nil && j.problems == nil {
		look := func(ctx context.Context, name string, arguments jsontext.Value) (tool.Result, error) {
			if r.NoPreview || waitsForIDs(j.state) && idTokens().Match(arguments) {
				return tool.Result{}, errNoPreview
			}
			return r.look(ctx, j, find(name), arguments)
		}
		call := j.call
		call.Asks = j.ask != nil && (r.AutoApprover == "" || j.state.Edited || j.ask.Approvers != nil)
		_, err = Within(ctx, r.CallTime, func(ctx context.Context) (err error) {
			change, err = askTool(ctx, r, func(ctx context.Context, call tool.Call) (tool.Change, error) { return j.tool.Change(ctx, call, look) }, call)
			return err
		})
	}
	if err != nil {
		change = changes.Plain(j.tool.Tool, j.call.Arguments)
		if j.state.Row != nil && j.problems == nil { // so that a failure cannot pass for another thing, which is not checked
			change.Thing = j.state.Row.Thing
		}
	}
	if change.UndoTool != "" && find(change.UndoTool).Refusal != "" {
		change.Undo, change.NoUndo = nil, "the operation that reverses it is not allowed"
	}
	change.Summary = cmp.Or(change.Summary, j.tool.Name)
	return &change
}

var (
	errNoPreview = errors.New("the thing is not read beforehand")
	errNotFree   = errors.New("the policy does not let the thing be read without approval")
)

// longestPreviewWait bounds how long one read waits out a rate limit.
const longestPreviewWait = 30 * time.Second

// look makes one preview read for a write. Nobody is asked about it, so it is made
// only with a tool that runs freely.
func (r *Runner) look(ctx context.Context, write *job, t Tool, arguments jsontext.Value) (res tool.Result, err error) {
	if t.Refusal != "" || !t.ReadOnly || t.Run == nil {
		return res, errNotFree
	}
	j := &job{tool: t, call: write.call, masker: write.masker, parent: write.call.ID}
	j.call.ID, j.call.Tool, j.call.Preview, j.call.Files, j.call.Reply = ids.New("call_"), t.Tool, true, nil, nil
	j.call.Arguments = t.Form.FromModel(arguments)
	j.call.Arguments, err = r.rewrite(ctx, j.call)
	if err != nil {
		return res, err
	}
	if problems := t.Form.Check(j.call.Arguments); problems != nil {
		return res, errors.New(schema.List(problems))
	}
	if r.judge(ctx, j, nil).Verdict != tool.Runs {
		return res, errNotFree
	}
	for waited, tries := time.Duration(0), 0; ; tries++ {
		res, err = r.intercepted(ctx, j)
		delay := delayFor(res, tries)
		waited += delay
		if err != nil || !res.Again || waited > longestPreviewWait || !pause.For(ctx, delay) {
			break
		}
	}
	if given := j.given.Load(); given != nil {
		res.Value = changes.MaskChanged(jsonptr.From(*given), jsonptr.From(res.Value))
	}
	res.Value = j.masker.JSON(res.Value)
	read := event.CallPreviewed{Action: j.action(), Arguments: j.call.Arguments}
	if err != nil || res.Failed {
		read.Error = clip.Text(j.masker.String(cmp.Or(err, errors.New(res.Note)).Error()), 500)
	}
	r.Log.Emit(read)
	return res, err
}

// inverse returns the call that reverses a job's write, if that is sure. The
// result is nil before the write.
func (r *Runner) inverse(ctx context.Context, j *job, res *tool.Result) *event.Inverse {
	switch {
	case j.change == nil:
		return nil
	case j.mayHaveHappened && r.changedUnchecked(j):
		return nil
	case j.state.Undo != nil && j.mayHaveHappened: // the thing was read after that attempt
		return j.state.Undo
	case j.change.Undo == nil || j.mayHaveHappened:
		return nil
	}
	found := r.toolInverse(j, res)
	if found == nil {
		return nil
	}
	t, arguments := r.Agent.Related(ctx, j.state, found.Tool), jsonptr.From(found.Arguments)
	if t.Refusal != "" || holdsMask(j.masker.JSON(arguments)) || bytes.Contains(arguments, []byte(`"secret:`+j.call.ID)) {
		return nil
	}
	return &event.Inverse{Tool: t.Name, Arguments: arguments, Expect: changes.Digests(found.Expect)}
}

// toolInverse asks the tool for the inverse of a write to the thing as it was just read.
func (r *Runner) toolInverse(j *job, res *tool.Result) (found *tool.Inverse) {
	_ = fault.Guard(r.Logger, "the tool", func() error { // a panic leaves the write without an inverse
		found = j.change.Undo(res)
		return nil
	})
	return found
}

// changedUnchecked reports whether a second attempt finds the thing neither as the first
// found it nor as that would leave it, in a row that had no old values to check.
// Nobody can then tell errand's change from somebody else's, so no inverse is sure.
func (r *Runner) changedUnchecked(j *job) bool {
	first, row := j.state.Undo, j.state.Row
	if first == nil || row == nil || len(row.Before) > 0 || j.change.Undo == nil || j.change.Missing || j.change.Thing == "" {
		return false
	}
	if now := r.toolInverse(j, nil); now != nil && jsonptr.Equal(now.Arguments, first.Arguments) {
		return false
	}
	return new(changes.Sheet).Differs(j.change, first.Expect) != ""
}

// holdsMask reports whether arguments hold the text that stands for a hidden value.
func holdsMask(arguments jsontext.Value) bool { return bytes.Contains(arguments, []byte(redact.Mask)) }
