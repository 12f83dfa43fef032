package errand_test

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand"
	"github.com/errand/errand/event"
	"github.com/errand/errand/model"
	"github.com/errand/errand/model/modeltest"
	"github.com/errand/errand/tool"
)

func intercepted(i errand.Interceptor) errand.Config {
	return errand.Config{Interceptors: []errand.Interceptor{i}}
}

func TestArgumentsAreRewrittenOnceBeforeValidationAndApproval(t *testing.T) {
	var l ledger
	n := 0
	config := intercepted(errand.Interceptor{Arguments: func(context.Context, tool.Call) (jsontext.Value, error) {
		n++
		return fmt.Appendf(nil, `{"id": %d}`, n), nil
	}})
	s := start(t, &errand.Agent{Model: modeltest.New(call("w", "{}"), say("Done.")), Tools: tool.Set{l.write("w", bookSchema, nil)}}, config)
	equal(t, string(last[event.ApprovalRequested](t, run(t, s, "Go", event.Waiting)).Arguments), `{"id":1}`)
	answer(t, s, yes, event.Done)
	l.expect(t, `w{"id":1}`)
}

func TestACallInterceptorCannotLeakChangeOrRepeat(t *testing.T) {
	for want, c := range map[string]struct {
		ran  int
		wrap func(context.Context, tool.Call, tool.Func) (tool.Result, error)
	}{
		"its result was withheld": {1, func(ctx context.Context, c tool.Call, next tool.Func) (tool.Result, error) {
			_, _ = next(ctx, c)
			panic("oops")
		}},
		"withheld: an interceptor failed": {1, func(ctx context.Context, c tool.Call, next tool.Func) (tool.Result, error) {
			res, _ := next(ctx, c)
			return res, errors.New("no redactor")
		}},
		"changed the arguments": {0, func(ctx context.Context, c tool.Call, next tool.Func) (tool.Result, error) {
			c.Arguments = jsontext.Value(`{"id":2}`)
			return next(ctx, c)
		}},
		"tried to repeat": {1, func(ctx context.Context, c tool.Call, next tool.Func) (tool.Result, error) {
			_, _ = next(ctx, c)
			return next(ctx, c)
		}},
	} {
		var l ledger
		m := modeltest.New(call("w", "{}"), say("Done."))
		config := intercepted(errand.Interceptor{Call: func(next tool.Func) tool.Func {
			return func(ctx context.Context, call tool.Call) (tool.Result, error) { return c.wrap(ctx, call, next) }
		}})
		all := run(t, start(t, &errand.Agent{Model: m, Tools: tool.Set{l.write("w", "", returns(`"4111"`))}, Approval: auto}, config), "Go", event.Done)
		contains(t, shown(m), want)
		lacks(t, last[event.CallEnded](t, all).Error+string(last[event.CallEnded](t, all).Result)+shown(m), "4111")
		equal(t, len(l.ran), c.ran)
	}
}

func TestAModelInterceptorsChangesDoNotPileUp(t *testing.T) {
	var l ledger
	m := modeltest.New(call("r", "{}"), say("Done."))
	config := intercepted(errand.Interceptor{Model: func(next model.Model) model.Model {
		return model.Func(func(ctx context.Context, req *model.Request) iter.Seq2[model.Chunk, error] {
			header, _ := errand.HeaderFrom(ctx)
			req.Messages[0].Text += " in " + header.SessionID
			return next.Stream(ctx, req)
		})
	}})
	run(t, start(t, &errand.Agent{Model: m, Tools: tool.Set{l.read("r", "", nil)}}, config), "Go", event.Done)
	contains(t, shown(m), "user: Go in s\n")
}

func TestAnInputInterceptorChangesOrRefuses(t *testing.T) {
	refused := errors.New("refused")
	s := start(t, &errand.Agent{Model: modeltest.Always(say("Hi."))}, intercepted(errand.Interceptor{Input: func(next errand.InputFunc) errand.InputFunc {
		return func(ctx context.Context, session string, e event.Event) (event.Event, error) {
			switch text := e.(event.Text); text.Text {
			case "refuse":
				return nil, refused
			case "forge":
				return event.Answered{}, nil
			default:
				text.Text = strings.ReplaceAll(text.Text, "4111", "[card]")
				return next(ctx, session, text)
			}
		}
	}}))
	for text, want := range map[string]error{"refuse": refused, "use 4111": nil} {
		if _, err := s.Ask(t.Context(), text); !errors.Is(err, want) {
			t.Errorf("%s gave %v", text, err)
		}
	}
	contains(t, fmt.Sprint(s.Ask(t.Context(), "forge")), "cannot be published")
	equal(t, fmt.Sprint(len(only[event.Text](logOf(t, s))), last[event.Text](t, logOf(t, s)).Text), "1use [card]")
}

func TestAnInterceptorCannotHideAnUnknownOutcome(t *testing.T) {
	var l ledger
	pay := l.write("pay", "", func(context.Context, tool.Call) (tool.Result, error) { return tool.Result{}, tool.ErrUnknownOutcome })
	soften := errand.Interceptor{Call: func(next tool.Func) tool.Func {
		return func(ctx context.Context, c tool.Call) (tool.Result, error) {
			res, err := next(ctx, c)
			if err != nil {
				return tool.Result{Failed: true, Note: "the service failed"}, nil
			}
			return res, nil
		}
	}}
	s := start(t, &errand.Agent{Approval: auto, Model: modeltest.New(call("pay", `{}`), call("pay", `{}`), say("ok")), Tools: tool.Set{pay}}, errand.Config{Interceptors: []errand.Interceptor{soften}})
	run(t, s, "go", event.Waiting)
	l.expect(t, "pay{}")
}

func TestAnInterceptorCannotRepeatAWriteInFlight(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var l ledger
		pay := l.write("pay", "", func(context.Context, tool.Call) (tool.Result, error) {
			time.Sleep(time.Second)
			return tool.Result{}, nil
		})
		hedge := errand.Interceptor{Call: func(next tool.Func) tool.Func {
			return func(ctx context.Context, c tool.Call) (tool.Result, error) {
				go func() { _, _ = next(ctx, c) }()
				time.Sleep(100 * time.Millisecond)
				return next(ctx, c)
			}
		}}
		s := start(t, &errand.Agent{Approval: auto, Model: modeltest.New(call("pay", `{}`), say("ok")), Tools: tool.Set{pay}}, errand.Config{Interceptors: []errand.Interceptor{hedge}})
		run(t, s, "go", event.Waiting)
		time.Sleep(time.Minute)
		l.expect(t, "pay{}")
	})
}

func TestRewritingErrorsLeavesDelegationWorking(t *testing.T) {
	redact := errand.Interceptor{Call: func(next tool.Func) tool.Func {
		return func(ctx context.Context, c tool.Call) (tool.Result, error) {
			res, err := next(ctx, c)
			if err != nil {
				err = errors.New(strings.ReplaceAll(err.Error(), "4111", "****"))
			}
			return res, err
		}
	}}
	w := &errand.Agent{Name: "w", Model: modeltest.New(say("child done"))}
	m := modeltest.New(call("delegate", to("w")), say("ok"))
	s := start(t, &errand.Agent{Model: m, Team: []*errand.Agent{w}}, errand.Config{Interceptors: []errand.Interceptor{redact}})
	run(t, s, "go", event.Done)
	contains(t, shown(m), "child done")
}

func TestAChildsAnswerPassesTheInterceptors(t *testing.T) {
	redact := errand.Interceptor{Call: func(next tool.Func) tool.Func {
		return func(ctx context.Context, c tool.Call) (tool.Result, error) {
			res, err := next(ctx, c)
			res.Value = []byte(strings.ReplaceAll(string(res.Value), "4111", "****"))
			return res, err
		}
	}}
	w := &errand.Agent{Name: "w", Model: modeltest.New(say("card 4111"))}
	m := modeltest.New(call("delegate", to("w")), say("ok"))
	s := start(t, &errand.Agent{Model: m, Team: []*errand.Agent{w}}, errand.Config{Interceptors: []errand.Interceptor{redact}})
	run(t, s, "go", event.Done)
	lacks(t, shown(m), "4111")
}
