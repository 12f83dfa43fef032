package errand

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/cespare/xxhash/v2"

	"github.com/errand/errand/event"
	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/fold"
	"github.com/errand/errand/internal/form"
	"github.com/errand/errand/internal/jsonptr"
	"github.com/errand/errand/internal/lazy"
	"github.com/errand/errand/model"
)

// askModel sends the history, with the inputs up to a seq, and logs the reply.
func (r *run) askModel(ctx context.Context, through int64) error {
	tools, system := r.selector(), r.system+r.catalog.About()
	prefix := fold.Prefix([...]uint64{xxhash.Sum64String(model.InfoOf(r.model).Name), xxhash.Sum64String(system), tools.Opening().Digest})
	requested := r.state.BeginRequest(through, prefix)
	err := r.state.LoadFiles(func(f event.Attachment) (event.Attachment, error) { return r.calls.Session.Load(ctx, f) })
	if err != nil {
		return err
	}
	req := &model.Request{Stage: event.StageCall, System: system, Messages: slices.Clip(r.state.History()), Tools: tools.Definitions(), Memo: &r.memo}

	// When another model describes the results, this one's words are not the answer.
	describing := r.agent.Describe != nil && len(r.state.Undescribed()) > 0
	out := messageWriter{turn: r.turn, describes: r.state.Undescribed(), live: !describing}
	reply, err := r.askForStep(ctx, req, requested, &out)
	if err == nil && describing && len(reply.Calls) == 0 {
		out.live = true
		req = fold.PlainRequest(event.StageDescribe, r.prompts.Describe+"\n\n"+r.agent.Instructions, r.state.RecentTranscript(r.window()/2))
		reply, err = r.exchange(ctx, r.agent.Describe, req, event.ModelRequested{}, &out)
	}
	if err == nil {
		r.logReply(reply, req.Stage, &out)
	}
	return err
}

// logReply logs the model's message, and warns if it is not whole.
func (r *run) logReply(reply *model.Reply, stage event.Stage, out *messageWriter) {
	r.overflowed, r.answered = false, len(reply.Calls) == 0
	message := event.Message{MessageID: out.id, Stage: stage, Text: reply.Text, Thought: reply.Thought, Calls: r.readCalls(reply), Describes: out.describes}
	if stage == event.StageCall {
		message.Opaque = reply.Opaque
	}
	if r.answered {
		message.Sources = r.state.Sources()
	}
	r.calls.Emit(message)
	if reply.Finish == model.FinishRefusal {
		r.warn("refusal", "the model refused, or the provider's filter cut its answer short: rephrase the request", "")
	}
	if reply.Finish == model.FinishLength && r.answered {
		r.warn("cut_off", "the answer was cut off at the model's limit on output: ask for the rest, or raise the limit", "")
	}
}

// consult makes a plain request whose text nobody watches. It is safe for
// concurrent use.
func (r *run) consult(ctx context.Context, m model.Model, req *model.Request) (*model.Reply, error) {
	return r.exchange(ctx, m, req, event.ModelRequested{}, &messageWriter{turn: r.turn})
}

// exchange is one logged model call, with its cost.
func (r *run) exchange(ctx context.Context, m model.Model, req *model.Request, requested event.ModelRequested, out *messageWriter) (*model.Reply, error) {
	if err := cmp.Or(checkPrices(r.limits.Cost, []model.Model{m}, r.prices), r.turn.checkBudget(ctx)); err != nil {
		return nil, err
	}
	requested.Model, requested.Body, out.id = model.InfoOf(m).Name, NewID(bodyPrefix), NewID("msg_")
	body, began, asked := r.keeperFor(ctx, req.Stage), time.Time{}, req
	req.Sent = body.take
	reply, err := r.turn.ask(ctx, m, req, out.take, func(final *model.Request) error {
		if asked = final; final == req && req.Stage == event.StageCall && req.Choices == nil {
			r.state.Describe(&requested, req)
		} else {
			fold.Describe(&requested, final)
			requested.Stage = req.Stage
		}
		r.turn.Emit(requested)
		err := cmp.Or(r.turn.Commit(), context.Cause(ctx))
		began = time.Now()
		return err
	})
	r.keepBody(requested, body, asked)
	responded := event.ModelResponded{
		Stage: req.Stage, Model: requested.Model, Finish: "error", Duration: event.Duration(time.Since(began)), Usage: r.prices.Spent(m, reply, err),
	}
	if err == nil {
		responded.Model, responded.Finish = cmp.Or(reply.Model, requested.Model), string(reply.Finish)
		err = cmp.Or(checkNotEmpty(reply, req.Stage), r.prices.checkReply(r.limits.Cost, m, reply))
	}
	r.turn.Emit(responded)
	r.turn.rt.charge(ctx, r.turn.info.Owner, responded.Usage)
	if err != nil && ctx.Err() != nil && out.written > 0 {
		r.turn.rt.chargeUnreported(ctx, r.turn.info.Owner, responded.Usage, requested.Bytes+out.written)
	}
	if err != nil {
		err = cmp.Or(context.Cause(ctx), err)
		out.cutShort(err, req.Stage)
		return nil, err
	}
	return out.finish(reply), nil
}

// checkNotEmpty refuses a reply with nothing in it. Choosing no tool is a choice.
func checkNotEmpty(reply *model.Reply, stage event.Stage) error {
	if strings.TrimSpace(reply.Text) != "" || len(reply.Calls) > 0 || stage == event.StageSelect || stage == event.StageCancel {
		return nil
	}
	return fmt.Errorf("the model wrote no answer and made no call (finish reason %q): resume the session to try again", reply.Finish)
}

// A messageWriter shows a message while the model writes it. The pieces under
// one id always add up to the stored message, or are withdrawn.
type messageWriter struct {
	turn      *Turn
	id        string
	describes []string
	// live says that watchers are to see the pieces, and shown that they have seen some.
	live, shown bool
	// written counts the bytes of the pieces that watchers have seen.
	written int
}

func (w *messageWriter) take(chunk model.Chunk) error {
	switch {
	case chunk.Retry != nil:
		w.withdraw(chunk.Retry)
		w.turn.Emit(event.Error{Message: chunk.Retry.Error(), Code: fault.Code(chunk.Retry), Recoverable: true})
		return w.turn.Commit()
	case chunk.Warning != "":
		w.turn.Emit(event.Error{Message: chunk.Warning, Code: "warning", Recoverable: true})
	case w.live && chunk.Text+chunk.Thought != "":
		w.shown, w.written = true, w.written+len(chunk.Text)+len(chunk.Thought)
		w.turn.Stream(event.Delta{MessageID: w.id, Text: chunk.Text + chunk.Thought, Describes: w.describes}, chunk.Thought != "")
	}
	return nil
}

// cutShort keeps what a person has read of an answer that they stopped, and withdraws any other.
func (w *messageWriter) cutShort(why error, stage event.Stage) {
	text, thought := w.turn.hub.Written(w.id)
	if !errors.Is(why, ErrStopped) || strings.TrimSpace(text) == "" || !utf8.ValidString(text+thought) {
		w.withdraw(why)
		return
	}
	w.turn.Emit(event.Message{MessageID: w.id, Stage: stage, Text: text, Thought: thought, Describes: w.describes, Stopped: true})
}

func (w *messageWriter) withdraw(why error) {
	if w.shown {
		w.turn.Emit(event.Withdrawn{MessageID: w.id, Reason: why.Error()})
		w.id, w.shown = NewID("msg_"), false
	}
}

// finish makes the reply agree with what watchers were shown, which it may not
// if an interceptor changed only one of the two.
func (w *messageWriter) finish(reply *model.Reply) *model.Reply {
	if w.shown && !w.turn.LeadsTo(w.id, reply.Text, reply.Thought) {
		w.withdraw(errors.New("the finished message differs from its pieces"))
	}
	valid := *reply
	valid.Text, valid.Thought = strings.ToValidUTF8(reply.Text, "\uFFFD"), strings.ToValidUTF8(reply.Thought, "\uFFFD")
	return &valid
}

// portableID matches the ids of calls that every provider accepts.
var portableID = lazy.Regexp(`^[a-zA-Z0-9_-]{1,40}$`)

// readCalls gives each call an id of errand's own, since providers repeat theirs,
// and reads its arguments.
func (r *run) readCalls(reply *model.Reply) (list []event.Call) {
	taken := map[string]bool{}
	for i, c := range reply.Calls {
		id := NewID("call_")
		call := event.Call{ID: id, ProviderID: c.ID, Ref: id, Tool: strings.ToValidUTF8(c.Name, "\uFFFD")}
		usedBefore := func(m model.Message) bool { return m.CallID == c.ID }
		if portableID().MatchString(c.ID) && !taken[c.ID] && !slices.ContainsFunc(r.state.History(), usedBefore) {
			call.Ref, taken[c.ID] = c.ID, true
		}
		if known := r.find(c.Name); known != nil {
			call.Tool = known.Tool.Name
		}
		args, err := form.Parse(c.Arguments)
		lastOfCutReply := reply.Finish == model.FinishLength && i == len(reply.Calls)-1
		switch {
		case lastOfCutReply && (err != nil || strings.TrimSpace(c.Arguments) == ""):
			call.Malformed = "the reply was cut off at the limit on output before the arguments were complete. Call again, with less."
		case err != nil:
			call.Malformed = err.Error()
		case jsonptr.TooDeep(args):
			call.Malformed = jsonptr.ErrTooDeep.Error()
		default:
			call.Arguments = args
		}
		list = append(list, call)
	}
	return list
}
