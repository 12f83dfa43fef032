package errand

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand/event"
	"github.com/errand/errand/internal/calls"
	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/secrets"
	"github.com/errand/errand/model"
	"github.com/errand/errand/tool"
)

// Interceptor changes what goes in and out, where events only report it. Set
// any of its fields. One that fails or panics fails its step.
type Interceptor struct {
	// Input wraps each message, webhook or signal before it is stored.
	Input func(next InputFunc) InputFunc
	// Model wraps each model call. It gets a copy of the request, which it may
	// change down to the raw body, and it may change the stream.
	Model func(next model.Model) model.Model
	// Arguments rewrites a call's arguments, and again a person's edit of them, before validation and approval.
	// It is apart from Call because days may pass between the two.
	Arguments func(ctx context.Context, call tool.Call) (jsontext.Value, error)
	// Call wraps the running of a tool. What it returns is all that is ever stored
	// or shown. It may not change the arguments, which were approved as they are.
	Call func(next tool.Func) tool.Func
}

// InputFunc returns an input as it should be stored. The session is empty for a
// broadcast.
type InputFunc func(ctx context.Context, session string, input event.Event) (event.Event, error)

// Annotator is a [Handler] that adds to inputs before they are stored, after the
// interceptors. A flow adds the predicted intent.
type Annotator interface {
	Annotate(ctx context.Context, session *Session, input event.Event) (event.Event, error)
}

func (rt *Runtime) interceptInput(ctx context.Context, session string, input event.Event) (out event.Event, err error) {
	next := InputFunc(func(ctx context.Context, session string, input event.Event) (event.Event, error) {
		if annotator, ok := HandlerAs[Annotator](rt.handler); ok && session != "" {
			return annotator.Annotate(ctx, rt.Session(session), input)
		}
		return input, nil
	})
	if rt.interceptsInput() { // which may change a file in place
		input = withOwnBytes(input)
	}
	err = rt.guard("an input interceptor", func() error {
		for _, i := range slices.Backward(rt.config.Interceptors) {
			if i.Input != nil {
				next = i.Input(next)
			}
		}
		out, err = next(ctx, session, input)
		return err
	})
	if errors.Is(err, ErrNotPending) || errors.Is(err, ErrIDReused) { // a server quotes errand's own errors of these kinds
		err = fault.PrivateError{Err: err}
	}
	return out, err
}

func (rt *Runtime) interceptsModel() bool {
	return slices.ContainsFunc(rt.config.Interceptors, func(i Interceptor) bool { return i.Model != nil })
}

// Ask sends a request to a model through the runtime's interceptors, within the
// owner's [Budget]. A panic in either is an error. It logs nothing.
func (t *Turn) Ask(ctx context.Context, m model.Model, req *model.Request, take func(model.Chunk) error) (*model.Reply, error) {
	if err := t.checkBudget(ctx); err != nil {
		return nil, err
	}
	reply, err := t.ask(ctx, m, req, take, func(*model.Request) error { return nil })
	t.rt.charge(ctx, t.info.Owner, Prices{}.Spent(m, reply, err))
	return reply, err
}

// ask calls begin exactly once, before anything is sent or taken, with the request
// as the interceptors have left it. An error from it ends the call.
func (t *Turn) ask(ctx context.Context, m model.Model, req *model.Request, take func(model.Chunk) error, begin func(*model.Request) error) (reply *model.Reply, err error) {
	interceptors := t.rt.config.Interceptors
	first := beginning{begin: begin}
	var inner *watchedModel
	var refused error // by take
	err = t.rt.guard("the model or its interceptor", func() error {
		if t.rt.interceptsModel() {
			inner = &watchedModel{model: m, first: &first}
			m, req = inner, cloneRequest(req)
		} else if err := first.reach(req); err != nil {
			return err
		}
		for _, i := range slices.Backward(interceptors) {
			if i.Model != nil {
				m = i.Model(m)
			}
		}
		for chunk, err := range m.Stream(ctx, req) {
			reply = chunk.Reply
			if err != nil || reply != nil {
				return err
			}
			if refused = first.reach(req); refused == nil { // an interceptor may answer by itself
				refused = take(chunk)
			}
			if refused != nil {
				return refused
			}
		}
		return model.ErrNoReply
	})
	if failure := first.reach(req); failure != nil {
		return nil, failure
	}
	if err == nil || inner == nil {
		return reply, err
	}
	beneath := []error{refused, model.ErrNoReply, *cmp.Or(inner.failure.Load(), new(error))}
	if provider, ok := errors.AsType[*model.Error](err); ok { // an interceptor may ask another model
		beneath = append(beneath, provider)
	}
	return reply, fault.Conceal(t.rt.config.Logger, t.info.ID, err, beneath...)
}

// cloneRequest gives interceptors a request of their own, so that what they
// change does not pile up in the history.
func cloneRequest(req *model.Request) *model.Request {
	own := *req
	own.Tools, own.Messages = slices.Clone(req.Tools), slices.Clone(req.Messages)
	for i := range own.Messages {
		message := &own.Messages[i]
		message.Calls, message.Files = slices.Clone(message.Calls), slices.Clone(message.Files)
	}
	return &own
}

// A beginning is reached by whichever part of a model call comes to it first.
type beginning struct {
	once  sync.Once
	begin func(*model.Request) error
	err   error
}

func (b *beginning) reach(req *model.Request) error {
	b.once.Do(func() { b.err = b.begin(req) })
	return b.err
}

// A watchedModel lies beneath the interceptors, and remembers how its model last failed.
type watchedModel struct {
	model   model.Model
	first   *beginning
	failure atomic.Pointer[error]
}

func (m *watchedModel) Info() model.Info { return model.InfoOf(m.model) }

func (m *watchedModel) Stream(ctx context.Context, req *model.Request) iter.Seq2[model.Chunk, error] {
	return func(yield func(model.Chunk, error) bool) {
		if err := m.first.reach(req); err != nil {
			yield(model.Chunk{}, err)
			return
		}
		for chunk, err := range m.model.Stream(ctx, req) {
			if err != nil {
				m.failure.Store(&err)
			}
			if !yield(chunk, err) {
				return
			}
		}
	}
}

// sharedByCalls collects what every call of a runtime passes through.
func sharedByCalls(config Config) *calls.Shared {
	shared := &calls.Shared{Logger: config.Logger, Secrets: secrets.New(config.Store)}
	for _, i := range config.Interceptors {
		if i.Arguments != nil {
			shared.Rewrite = append(shared.Rewrite, i.Arguments)
		}
		if i.Call != nil {
			shared.Wrap = append(shared.Wrap, i.Call)
		}
	}
	return shared
}

// Refuse returns an error that an interceptor means the model and the person to
// read. It matches [ErrInvalid]. The words of any other error go only to the
// runtime's logger, since they may tell of the operator's systems.
func Refuse(format string, args ...any) error { return invalid(format, args...) }

type headerKey struct{}

// HeaderFrom returns the session and run that a context belongs to, inside an
// interceptor, a model or a tool.
func HeaderFrom(ctx context.Context) (event.Header, bool) {
	t, ok := ctx.Value(headerKey{}).(*Turn)
	if !ok {
		return event.Header{}, false
	}
	return t.header(), true
}
