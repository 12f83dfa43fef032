package tool

import (
	"context"
	"errors"
	"slices"

	"github.com/errand/errand/internal/redact"
)

// redacting returns run with the named fields masked in all that it gives back.
func redacting(run Func, names Patterns) Func {
	fields := redact.NewFields(names...)
	return func(ctx context.Context, call Call) (Result, error) {
		result, err := run(ctx, call)
		result.Value = fields.JSON(result.Value)
		result.Note = fields.String(result.Note)
		result.Sources = slices.Clone(result.Sources)
		for i, source := range result.Sources {
			result.Sources[i] = fields.String(source)
		}
		result.Files = slices.Clone(result.Files)
		for i, file := range result.Files {
			result.Files[i] = fields.File(file)
		}
		return result, redactError(fields, err)
	}
}

func redactError(fields redact.Fields, err error) error {
	if err == nil {
		return nil
	}
	if q, asks := errors.AsType[*Question](err); asks {
		return &Question{Message: fields.String(q.Message), Schema: q.Schema, State: q.State}
	}
	if message := fields.String(err.Error()); message != err.Error() {
		return redactedError{message, err}
	}
	return err
}

// redactedError answers errors.Is like its cause, but does not hand it out.
type redactedError struct {
	message string
	cause   error
}

func (e redactedError) Error() string        { return e.message }
func (e redactedError) Is(target error) bool { return errors.Is(e.cause, target) }
