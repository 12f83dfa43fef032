package program

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/errand/errand/internal/sandbox"
)

// CodeError says why some code cannot run.
type CodeError struct {
	// Line counts from 1.
	Line    int
	Message string
}

func (e *CodeError) Error() string { return fmt.Sprintf("line %d: %s", e.Line, e.Message) }

// Check compiles a program without running it. It returns the async function that
// would run, which is on the same lines. Its error is a [*CodeError].
func Check(code string) (function string, err error) {
	if len(code) > maxCode {
		return "", &CodeError{1, fmt.Sprintf("the code is over %d KiB: move its data to the input, or split it", maxCode>>10)}
	}
	machine := sandbox.New(limits)
	defer machine.Close()
	err = machine.Run(context.Background(), func() {
		machine.Load("(() => () => {})", 0, nil)
		function = source(code, machine.Compiles)
		machine.Start(function)
	})
	if stop, failed := errors.AsType[*sandbox.Stop](err); failed {
		line, _ := place(stop, code)
		return "", &CodeError{max(line, 1), stop.Error()}
	}
	return function, nil
}

// Unwrap returns code without what only its very start may have, such as a Markdown
// fence, so that a comment can go before it. The lines stay where they are.
func Unwrap(code string) string {
	code = strings.TrimPrefix(code, "\ufeff")
	code = fenced().ReplaceAllString(code, "$1$2")
	if strings.HasPrefix(code, "#!") {
		code = "//" + code
	}
	return code
}
