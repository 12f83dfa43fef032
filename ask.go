package errand

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/errand/errand/event"
	"github.com/errand/errand/model"
	"github.com/errand/errand/tool"
)

// askModel sends the history, with the inputs up to a seq, and logs the reply.
func (r *run) askModel(ctx context.Context, through int64) error {
	prefix := r.prefix()
	if why := prefixChange(r.Prefix, prefix); why != "" {
		r.resetPrefix(why)
	}
	r.prepare(through)
	if err := r.loadFiles(ctx); err != nil {
		return err
	}
	req := &model.Request{Stage: event.StageCall, System: r.system, Messages: slices.Clip(r.history), Tools: r.offeredTools(), Memo: &r.memo}
	requested := describeRequest(req, r.entries)
	requested.Through, requested.Prefix, requested.Reset = through, prefix, r.reset

	// When another model describes the results, this one's words are not the answer.
	describing := r.agent.Describe != nil && len(r.undescribed) > 0
	message := &event.Message{Describes: r.undescribed}
	reply, err := r.exchange(ctx, r.agent.Model, req, requested, message, !describing)
	if err == nil && describing && len(reply.Calls) == 0 {
		req = plainRequest(event.StageDescribe, r.prompts.Describe+"\n\n"+r.agent.Instructions, r.recentTranscript(r.window()/2))
		reply, err = r.exchange(ctx, r.agent.Describe, req, describeRequest(req, nil), message, true)
	}
	if err != nil {
		return err
	}
	r.overflowed, r.answered = false, len(reply.Calls) == 0
	message.Stage, message.Text, message.Thought, message.Calls = req.Stage, reply.Text, reply.Thought, r.identify(reply)
	if req.Stage == event.StageCall {
		message.Opaque = reply.Opaque
	}
	if len(reply.Calls) == 0 {
		message.Sources = r.sources
	}
	r.emit(*message)
	if reply.Finish == model.FinishRefusal {
		r.warn("refusal", "the model refused, or the provider's filter cut its answer short: rephrase the request", "")
	}
	if reply.Finish == model.FinishLength && len(reply.Calls) == 0 {
		r.warn("cut_off", "the answer was cut off at the model's limit on output: ask for the rest, or raise the limit", "")
	}
	return nil
}

// plainRequest is a request for a stage that reads one text and has no history.
func plainRequest(stage event.Stage, system, text string) *model.Request {
	return &model.Request{Stage: stage, System: strings.TrimSpace(system), Messages: []model.Message{{Role: model.RoleUser, Text: text}}}
}

// consult runs a plain request whose text nobody watches. It is safe for
// concurrent use.
func (r *run) consult(ctx context.Context, m model.Model, req *model.Request) (*model.Reply, error) {
	return r.exchange(ctx, m, req, describeRequest(req, nil), &event.Message{}, false)
}

// exchange is one logged model call. It gives message its id, and with live set
// shows the pieces under that id as they come.
func (r *run) exchange(ctx context.Context, m model.Model, req *model.Request, requested event.ModelRequested, message *event.Message, live bool) (*model.Reply, error) {
	if err := checkPrices(r.limits.Cost, []model.Model{m}, r.agent.Prices); err != nil {
		return nil, err
	}
	t := r.turn
	requested.Model = model.InfoOf(m).Name
	t.Emit(requested)
	if err := cmp.Or(t.Commit(), context.Cause(ctx)); err != nil {
		return nil, err
	}
	began := time.Now()
	out := messageWriter{turn: t, message: message, live: live}
	message.MessageID = NewID("msg_")
	var reply *model.Reply
	err := r.rt.guard("the model or its interceptor", func() error {
		m, req := r.rt.interceptModel(m, req)
		for chunk, err := range m.Stream(ctx, req) {
			if reply = chunk.Reply; err != nil || reply != nil {
				return err
			}
			if err := out.take(chunk); err != nil {
				return err
			}
		}
		return model.ErrNoReply
	})
	responded := event.ModelResponded{Stage: req.Stage, Model: requested.Model, Finish: "error", Duration: event.Duration(time.Since(began))}
	responded.Usage = r.agent.Prices.Spent(m, reply, err)
	if err == nil {
		responded.Model, responded.Finish = cmp.Or(reply.Model, requested.Model), string(reply.Finish)
		err = r.agent.Prices.checkReply(r.limits.Cost, m, reply)
		if strings.TrimSpace(reply.Text) == "" && len(reply.Calls) == 0 && req.Stage != event.StageSelect && req.Stage != event.StageCancel {
			err = fmt.Errorf("the model wrote no answer and made no call (finish reason %q): resume the session to try again", reply.Finish)
		}
	}
	t.Emit(responded)
	if err != nil {
		err = cmp.Or(context.Cause(ctx), err)
		out.withdraw(err)
		return nil, err
	}
	return out.finish(reply), nil
}

// A messageWriter shows a message while the model writes it.
type messageWriter struct {
	turn    *Turn
	message *event.Message
	live    bool
	shown   bool
}

func (w *messageWriter) take(chunk model.Chunk) error {
	switch {
	case chunk.Retry != nil:
		w.withdraw(chunk.Retry)
		w.turn.Emit(event.Error{Message: chunk.Retry.Error(), Code: codeOf(chunk.Retry), Recoverable: true})
		return w.turn.Commit()
	case chunk.Warning != "":
		w.turn.Emit(event.Error{Message: chunk.Warning, Code: "warning", Recoverable: true})
	case w.live && chunk.Text+chunk.Thought != "":
		w.shown = true
		d := event.Delta{MessageID: w.message.MessageID, Text: chunk.Text + chunk.Thought, Describes: w.message.Describes}
		w.turn.Stream(d, chunk.Thought != "")
	}
	return nil
}

func (w *messageWriter) withdraw(why error) {
	if w.shown {
		w.turn.Emit(event.Withdrawn{MessageID: w.message.MessageID, Reason: why.Error()})
		w.message.MessageID, w.shown = NewID("msg_"), false
	}
}

// finish makes the reply agree with what watchers were shown, which it may not
// if an interceptor changed only one of the two.
func (w *messageWriter) finish(reply *model.Reply) *model.Reply {
	if w.shown && !w.turn.LeadsTo(w.message.MessageID, reply.Text, reply.Thought) {
		w.withdraw(errors.New("the finished message differs from its pieces"))
	}
	valid := *reply
	valid.Text, valid.Thought = strings.ToValidUTF8(reply.Text, "\uFFFD"), strings.ToValidUTF8(reply.Thought, "\uFFFD")
	return &valid
}

var portableID = regexp.MustCompile(`^[a-zA-Z0-9_-]{1,40}$`)

// identify gives each call an id of errand's own and reads its arguments.
func (r *run) identify(reply *model.Reply) []event.Call {
	var calls []event.Call
	taken := map[string]bool{}
	for i, c := range reply.Calls {
		id := NewID("call_")
		call := event.Call{ID: id, ProviderID: c.ID, Ref: id, Tool: strings.ToValidUTF8(c.Name, "\uFFFD")}
		if portableID.MatchString(c.ID) && !taken[c.ID] && !slices.ContainsFunc(r.history, func(m model.Message) bool { return m.CallID == c.ID }) {
			call.Ref, taken[c.ID] = c.ID, true
		}
		if known := r.lookup(c.Name); known != nil {
			call.Tool = known.tool.Name
		}
		args, err := tool.ParseArguments(c.Arguments)
		lastOfCutReply := reply.Finish == model.FinishLength && i == len(reply.Calls)-1
		switch {
		case lastOfCutReply && (err != nil || strings.TrimSpace(c.Arguments) == ""):
			call.Malformed = "the reply was cut off at the limit on output before the arguments were complete. Call again, with less."
		case err != nil:
			call.Malformed = err.Error()
		case tooDeep(args):
			call.Malformed = errTooDeep.Error()
		default:
			call.Arguments = args
		}
		calls = append(calls, call)
	}
	return calls
}

// describeRequest sums a request up for the log. Entries, if given, remember
// what was measured before.
func describeRequest(req *model.Request, entries []entry) event.ModelRequested {
	if entries == nil {
		entries = make([]entry, len(req.Messages))
	}
	var d xxhash.Digest
	d.Reset()
	size, _ := d.WriteString(req.System)
	size += hashTools(&d, req.Tools)
	var word [8]byte
	for i := range req.Messages {
		entries[i].measure(&req.Messages[i])
		size += entries[i].bytes
		_, _ = d.Write(binary.BigEndian.AppendUint64(word[:0], entries[i].digest))
	}
	return event.ModelRequested{Stage: req.Stage, Digest: strconv.FormatUint(d.Sum64(), 16), Messages: len(req.Messages), Tools: len(req.Tools), Bytes: size}
}

func hashTools(d *xxhash.Digest, tools []model.Tool) (size int) {
	for _, t := range tools {
		_, _ = d.WriteString(t.Name)
		_, _ = d.WriteString(t.Description)
		_, _ = d.Write(t.Parameters)
		size += len(t.Name) + len(t.Description) + len(t.Parameters)
	}
	return size
}

// prefixParts names the parts of a prefix, which are joined by dots.
var prefixParts = [...]string{"model", "instructions", "tools"}

// prefix identifies the agent's settings that come before the history. Selected
// tools are left out, since the log says when they change.
func (r *run) prefix() string {
	var text [len(prefixParts) * 9]byte
	prefix := text[:0]
	for _, digest := range [...]uint64{xxhash.Sum64String(model.InfoOf(r.agent.Model).Name), xxhash.Sum64String(r.system), r.standing().digest} {
		prefix = strconv.AppendUint(append(prefix, '.'), digest>>32, 16)
	}
	return string(prefix[1:])
}

func prefixChange(before, after string) string {
	if before == "" || before == after {
		return ""
	}
	old := strings.Split(before, ".")
	for i, part := range strings.Split(after, ".") {
		if i >= len(old) || old[i] != part {
			return prefixParts[i]
		}
	}
	return ""
}
