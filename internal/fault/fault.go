// Package fault has the errors that the root package shares with the packages
// beneath it, and contains the failures of code that errand does not own.
package fault

import (
	"errors"
	"fmt"
	"log/slog"
	"runtime/debug"
	"slices"
	"strings"

	"github.com/errand/errand/model"
)

var (
	// ErrInvalid marks an error that is the caller's to read and mend.
	ErrInvalid = errors.New("invalid request")
	// ErrClosing is the cause with which a run's context ends when its runtime closes.
	ErrClosing = errors.New("the runtime is closing, and the run goes on elsewhere")
	// ErrPanicked marks an error that [Guard] has made of a panic.
	ErrPanicked = errors.New("panicked")
)

type invalidError struct{ error }

func (invalidError) Is(target error) bool { return target == ErrInvalid }
func (e invalidError) Unwrap() error      { return e.error }

// Invalid is [fmt.Errorf] for an error that matches [ErrInvalid].
func Invalid(format string, args ...any) error { return invalidError{fmt.Errorf(format, args...)} }

// Guard runs f, and turns a panic into an error that names what panicked. The
// panic's value may hold anything, so it goes only to the logger.
func Guard(logger *slog.Logger, what string, f func() error) (err error) {
	defer func() {
		if p := recover(); p != nil {
			logger.Error(what+" panicked", "panic", p, "stack", string(debug.Stack()))
			err = fmt.Errorf("%s %w (the operator's log has the cause)", what, ErrPanicked)
		}
	}()
	return f()
}

// A concealedError answers [errors.Is] like its cause, without its words.
type concealedError struct{ cause error }

func (concealedError) Error() string {
	return "an interceptor failed: the operator's log has the cause"
}
func (e concealedError) Unwrap() error { return e.cause }

// Conceal keeps the words of an interceptor's failure out of a session, since
// they may tell of the operator's systems. It lets through [ErrInvalid], and any
// of the errors from beneath the interceptor that was passed on unchanged.
func Conceal(logger *slog.Logger, session string, err error, beneath ...error) error {
	if err == nil || errors.Is(err, ErrInvalid) {
		return err
	}
	for _, inner := range beneath {
		if inner != nil && errors.Is(err, inner) && err.Error() == inner.Error() {
			return err
		}
	}
	logger.Error("an interceptor failed", "session", session, "error", err)
	return concealedError{err}
}

// PrivateError marks an error whose words are an interceptor's. The program that called
// may read them, and its clients may not.
type PrivateError struct{ Err error }

func (e PrivateError) Error() string { return e.Err.Error() }
func (e PrivateError) Unwrap() error { return e.Err }

// Code classifies an error for the log: by its method Code if it has one, and
// otherwise as a model's failure.
func Code(err error) string {
	if coded, ok := errors.AsType[codedError](err); ok {
		return coded.Code()
	}
	if errors.Is(err, ErrInvalid) {
		return "refused"
	}
	return string(model.KindOf(err))
}

// WordedForCallers knows the codes of errors that quote nothing from outside.
func WordedForCallers(code string) bool {
	return strings.HasSuffix(code, "_limit") && code != "rate_limit" || // which is the provider's
		slices.Contains([]string{"refused", "refusal", "cut_off", "repeating", "claims_lapsed"}, code)
}

type codedError interface {
	error
	Code() string
}
