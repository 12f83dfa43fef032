package errand

import (
	"context"
	"errors"
	"iter"
	"slices"
	"sync/atomic"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand/event"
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
	err = rt.guard("an input interceptor", func() error {
		for _, i := range slices.Backward(rt.config.Interceptors) {
			if i.Input != nil {
				next = i.Input(next)
			}
		}
		out, err = next(ctx, session, input)
		return err
	})
	return out, err
}

// interceptModel wraps m. Interceptors get their own copy of the request, so
// that what they change does not pile up in the history.
func (rt *Runtime) interceptModel(m model.Model, req *model.Request) (model.Model, *model.Request) {
	if !slices.ContainsFunc(rt.config.Interceptors, func(i Interceptor) bool { return i.Model != nil }) {
		return m, req
	}
	m = interceptedModel{rt, m}
	own := *req
	own.Tools, own.Messages = slices.Clone(req.Tools), slices.Clone(req.Messages)
	for i := range own.Messages {
		message := &own.Messages[i]
		message.Calls, message.Files = slices.Clone(message.Calls), slices.Clone(message.Files)
	}
	return m, &own
}

// An interceptedModel is a model inside its interceptors. It tells their failures from the model's.
type interceptedModel struct {
	rt    *Runtime
	model model.Model
}

func (m interceptedModel) Stream(ctx context.Context, req *model.Request) iter.Seq2[model.Chunk, error] {
	return func(yield func(model.Chunk, error) bool) {
		inner := &watchedModel{model: m.model}
		err := m.rt.guard("an interceptor", func() error {
			wrapped := model.Model(inner)
			for _, i := range slices.Backward(m.rt.config.Interceptors) {
				if i.Model != nil {
					wrapped = i.Model(wrapped)
				}
			}
			for chunk, err := range wrapped.Stream(ctx, req) {
				if err != nil || !yield(chunk, nil) {
					return err
				}
			}
			return nil
		})
		if err == nil {
			return
		}
		provider, _ := errors.AsType[*model.Error](err)
		last := inner.failure.Load()
		if (last == nil || !sameError(err, *last)) && (provider == nil || !sameError(err, provider)) {
			err = m.rt.conceal(ctx, err)
		}
		yield(model.Chunk{}, err)
	}
}

// A watchedModel remembers how its model last failed.
type watchedModel struct {
	model   model.Model
	failure atomic.Pointer[error]
}

func (m *watchedModel) Info() model.Info { return model.InfoOf(m.model) }

func (m *watchedModel) Stream(ctx context.Context, req *model.Request) iter.Seq2[model.Chunk, error] {
	return func(yield func(model.Chunk, error) bool) {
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

func (rt *Runtime) interceptArguments(ctx context.Context, call tool.Call) (jsontext.Value, error) {
	for _, i := range rt.config.Interceptors {
		if i.Arguments == nil {
			continue
		}
		err := rt.guard("an interceptor", func() error {
			call.Arguments = call.Arguments.Clone()
			rewritten, err := i.Arguments(ctx, call)
			if err != nil {
				return err
			}
			if call.Arguments, err = checkJSON("the result", rewritten); err != nil || call.Arguments.Kind() != '{' {
				return invalid("an interceptor gave %s arguments that are not a JSON object", call.Tool.Name)
			}
			return nil
		})
		if err != nil {
			return nil, rt.conceal(ctx, err)
		}
	}
	return call.Arguments, nil
}

// Refuse returns an error that an interceptor means the model and the person to
// read. It matches [ErrInvalid]. The words of any other error go only to the
// runtime's logger, since they may tell of the operator's systems.
func Refuse(format string, args ...any) error { return invalid(format, args...) }

// A concealedError answers [errors.Is] like its cause, without its words.
type concealedError struct{ cause error }

func (concealedError) Error() string {
	return "an interceptor failed: the operator's log has the cause"
}
func (e concealedError) Unwrap() error { return e.cause }

// conceal keeps the words of an interceptor's failure out of the session.
func (rt *Runtime) conceal(ctx context.Context, err error) error {
	if errors.Is(err, ErrInvalid) {
		return err
	}
	header, _ := HeaderFrom(ctx)
	rt.config.Logger.Error("an interceptor failed", "session", header.SessionID, "error", err)
	return concealedError{err}
}

// sameError reports whether an interceptor passed an error on as it was.
func sameError(got, inner error) bool {
	return inner != nil && errors.Is(got, inner) && got.Error() == inner.Error()
}

func (rt *Runtime) interceptCall(run tool.Func) tool.Func {
	for _, i := range slices.Backward(rt.config.Interceptors) {
		if i.Call != nil {
			run = i.Call(run)
		}
	}
	return run
}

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
