package openapi

import (
	"errors"
	"fmt"
)

// Problem is a fault in a document. It never stops the other operations.
type Problem struct {
	// Operation is "METHOD /path", or only the path if its operations could not
	// be read, or "overlay". A fault in a shared schema names the first operation that uses it.
	Operation string
	File      string
	Line      int
	// Pointer is a JSON Pointer into File.
	Pointer string
	Message string
	// Broken says that the operation cannot be called. Otherwise the faulty part
	// takes any value, and the API is left to check it.
	Broken bool
}

// String gives the place, the operation and the fault on one line.
func (p Problem) String() string {
	return fmt.Sprintf("%s:%d: %s: %s", p.File, p.Line, p.Operation, p.Message)
}

// fault is an error at a place in a document. Finding the line of YAML is slow,
// so that waits until the error is shown.
type fault struct {
	at      node
	message string
}

func faultAt(at node, format string, args ...any) error {
	return &fault{at, fmt.Sprintf(format, args...)}
}

func (f *fault) Error() string {
	return fmt.Sprintf("%s:%d: %s", f.at.file.name, f.at.line(), f.message)
}

// Partial reports whether a path, or a file that a $ref names, could not be read
// or was refused, or an overlay's action did nothing.
// Unlike [API.Problems], which has the details, it takes no time.
func (a *API) Partial() bool {
	for _, f := range a.doc.files {
		if f.err != nil {
			return true
		}
	}
	return len(a.lostPaths)+len(a.idleActions) > 0
}

// maxProblems bounds the report, since each line takes a pass over its file.
const maxProblems = 1000

// Problems reads every operation and reports up to 1,000 faults.
func (a *API) Problems() []Problem {
	var problems []Problem
	report := func(operation string, broken bool, err error) {
		if f, ok := errors.AsType[*fault](err); ok && len(problems) < maxProblems {
			problems = append(problems, Problem{operation, f.at.file.name, f.at.line(), string(f.at.pointer()), f.message, broken})
		}
	}
	for _, err := range a.idleActions {
		report("overlay", false, err)
	}
	for _, lost := range a.lostPaths {
		report(lost.path, true, lost.err)
	}
	w := newSchemaWriter(a.doc) // One writer reads each shared schema once.
	for _, op := range a.operations {
		in := op.inputs()
		report(op.title(), true, in.err)
		w.faults = nil
		_, tooHeavy := w.arguments(op)
		report(op.title(), true, tooHeavy)
		for _, err := range w.faults {
			report(op.title(), false, err)
		}
		if err := a.doc.exhausted(); err != nil {
			report(op.title(), true, err)
			break
		}
	}
	return problems
}
