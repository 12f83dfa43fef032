// Package program lets a model do a whole chore by writing a small JavaScript program.
//
// Add [Tool] to an agent's Builtins. A program's calls are validated, approved and
// logged like the model's own, and its writes are approved together. It has no other
// way to reach the world.
package program

import (
	"context"
	"errors"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand/internal/jsonptr"
	"github.com/errand/errand/internal/script"
	"github.com/errand/errand/tool"
)

// Name is the name of [Tool].
const Name = "run_program"

// manual is all that a model knows of programs, and every request pays for it.
const manual = "Run the body of an async JavaScript function. " +
	"Use it for many items, all pages, sums, joins, file edits or create-then-use; not for one simple call. " +
	"`await tools.NAME(args)` calls any tool, listed or not, with its usual arguments and gives the whole parsed result, or throws {status,body}. " +
	"`await all(tools.NAME,args)` gives all pages' items as one plain array. " +
	"Also: result(callId), file(attachmentName), artifact(name,text), fromBase64 and toBase64 (UTF-8), sleep(seconds). No fetch or imports. " +
	"The user approves all writes at once, so do the whole job in one program. " +
	"From a write's result use only ids, passed unchanged. Return a small summary."

const parameters = `{"type":"object","properties":{"code":{"type":"string"}},"required":["code"]}`

// Tool returns run_program, which runs the code that it is given. A caller other than
// a model may add the argument "input", which becomes the global of that name.
func Tool() *tool.Tool {
	return newTool(Name, manual, jsontext.Value(parameters), func(arguments jsontext.Value) (string, jsontext.Value) {
		code, _ := jsonptr.Get(arguments, "/code")
		input, _ := jsonptr.Get(arguments, "/input")
		return jsonptr.Text(code), input
	})
}

// New returns a tool that runs a fixed program, with its arguments as the global
// input. A nil schema allows any arguments.
func New(name, description string, inputSchema jsontext.Value, code string) *tool.Tool {
	if len(inputSchema) == 0 {
		inputSchema = jsontext.Value(`{"type":"object","additionalProperties":true}`)
	}
	return newTool(name, description, inputSchema, func(arguments jsontext.Value) (string, jsontext.Value) {
		return code, arguments
	})
}

func newTool(name, description string, schema jsontext.Value, read func(arguments jsontext.Value) (code string, input jsontext.Value)) *tool.Tool {
	return &tool.Tool{
		Name:        name,
		Description: description,
		Schema:      func() (jsontext.Value, error) { return schema, nil },
		ReadOnly:    true, // its writes are calls of their own
		Script: func(_ context.Context, setup script.Setup) (script.Script, error) {
			code, input := read(setup.Arguments)
			return newRun(setup, code, input), nil
		},
		Run: func(context.Context, tool.Call) (tool.Result, error) {
			return tool.Result{}, errors.New("a program runs only in a session: give the tool to an agent")
		},
	}
}
