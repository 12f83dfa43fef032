package fault_test

import (
	"errors"
	"fmt"
	"io"
	"log/slog"
	"strings"
	"testing"

	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/model"
)

func logger() (*slog.Logger, *strings.Builder) {
	logged := new(strings.Builder)
	return slog.New(slog.NewTextHandler(logged, nil)), logged
}

func TestAnInvalidErrorKeepsItsWordsAndItsCause(t *testing.T) {
	err := fault.Invalid("read the file: %w", io.EOF)
	if !errors.Is(err, fault.ErrInvalid) || !errors.Is(err, io.EOF) || err.Error() != "read the file: EOF" {
		t.Errorf("got %v", err)
	}
}

func TestAPanicBecomesAnErrorAndOnlyTheOperatorGetsItsStack(t *testing.T) {
	log, logged := logger()
	err := fault.Guard(log, "the tool", func() error { panic("boom") })
	if !errors.Is(err, fault.ErrPanicked) || err.Error() != "the tool panicked (the operator's log has the cause)" {
		t.Errorf("got %v", err)
	}
	if !strings.Contains(logged.String(), "fault_test.go") || !strings.Contains(logged.String(), "boom") {
		t.Errorf("the log has no stack: %s", logged)
	}
	if err := fault.Guard(log, "the tool", func() error { return io.EOF }); !errors.Is(err, io.EOF) || errors.Is(err, fault.ErrPanicked) {
		t.Errorf("a plain failure became %v", err)
	}
}

func TestOnlyAnInterceptorsOwnWordsAreConcealed(t *testing.T) {
	beneath := errors.New("the tool failed")
	for name, c := range map[string]struct {
		err       error
		concealed bool
	}{
		"its own error":                 {errors.New("db.internal is down"), true},
		"words added to one beneath it": {fmt.Errorf("db.internal: %w", beneath), true},
		"one passed on unchanged":       {beneath, false},
		"one meant for the caller":      {fault.Invalid("say less"), false},
	} {
		log, logged := logger()
		got := fault.Conceal(log, "s", c.err, nil, beneath)
		if !errors.Is(got, c.err) || strings.Contains(got.Error(), c.err.Error()) == c.concealed {
			t.Errorf("%s: got %v", name, got)
		}
		if strings.Contains(logged.String(), c.err.Error()) != c.concealed {
			t.Errorf("%s: the operator reads %q", name, logged)
		}
	}
	if err := fault.Conceal(slog.Default(), "s", nil); err != nil {
		t.Errorf("no error became %v", err)
	}
}

type coded struct{ error }

func (coded) Code() string { return "step_limit" }

func TestAWrappedErrorKeepsItsCode(t *testing.T) {
	for want, err := range map[string]error{
		"step_limit":               coded{fault.ErrInvalid},
		"refused":                  fault.Invalid("no"),
		string(model.KindOverflow): &model.Error{Kind: model.KindOverflow},
	} {
		if got := fault.Code(fmt.Errorf("run: %w", err)); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
