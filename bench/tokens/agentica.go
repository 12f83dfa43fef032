package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand/internal/jsonptr"
	"github.com/errand/errand/internal/scenario"
)

// agentica is a Node process that has loaded one document.
type agentica struct {
	cmd    *exec.Cmd
	input  io.WriteCloser
	output *bufio.Reader
}

func agenticaCommand(ctx context.Context, document string) *exec.Cmd {
	return exec.CommandContext(ctx, "node", filepath.Join(agenticaDir, "agent.mjs"), document)
}

func startAgentica(ctx context.Context, document string) (*agentica, error) {
	a := &agentica{cmd: agenticaCommand(ctx, document)}
	a.cmd.Stderr = os.Stderr
	input, inputErr := a.cmd.StdinPipe()
	output, outputErr := a.cmd.StdoutPipe()
	if err := errors.Join(inputErr, outputErr); err != nil {
		return nil, err
	}
	a.input, a.output = input, bufio.NewReader(output)
	if err := a.cmd.Start(); err != nil {
		return nil, err
	}
	if err := a.wait(); err != nil {
		a.close()
		return nil, err
	}
	return a, nil
}

func (a *agentica) close() {
	_ = a.input.Close()
	_ = a.cmd.Wait() // a failure has shown in wait
}

// wait reads the driver's next line.
func (a *agentica) wait() error {
	line, err := a.output.ReadBytes('\n')
	if err != nil {
		return fmt.Errorf("the Agentica driver ended: %w", err)
	}
	if message := member(line, "/error"); message != nil {
		return errors.New(text(message))
	}
	return nil
}

// play says "continue" for as long as Agentica ends its turn with work to do.
func (a *agentica) play(_ context.Context, s *scenario.Scenario, run *scenario.Run) (turns int, err error) {
	for say := s.User; turns <= len(s.Steps) && errors.Is(run.Err(), scenario.ErrUnfinished); say = "continue" {
		turns++
		line, _ := json.Marshal(map[string]string{"model": run.ModelURL, "api": run.APIURL, "text": say})
		if _, err := a.input.Write(append(line, '\n')); err != nil {
			return turns, err
		}
		if err := a.wait(); err != nil {
			return turns, err
		}
	}
	return turns, nil
}

// agenticaScript follows the rules of [scenario.Plain] through Agentica's stages,
// which it tells apart by their tools.
func agenticaScript(s *scenario.Scenario) scenario.Script {
	names := map[string]string{} // of the selected operations
	return func(req *scenario.Request, pending []scenario.Step) (scenario.Reply, error) {
		lacks := func(need scenario.Need) bool { return req.Lacks(need) != nil }
		switch {
		case len(pending) == 0 && !slices.ContainsFunc(s.AnswerNeeds, lacks):
			return scenario.Reply{Text: s.Answer}, nil
		case len(pending) == 0, len(req.Tools) == 0, req.Tool("cancelFunctions") != nil:
			return scenario.Reply{Text: "That step is done."}, nil
		case req.Tool("selectFunctions") != nil:
			// No result is shown until the next turn, so only the steps that can be
			// taken now are selected, and each operation once.
			clear(names)
			var selected []map[string]string
			for i, step := range pending {
				if i > 0 && (names[step.Operation()] != "" || slices.ContainsFunc(step.Needs, lacks)) {
					break
				}
				names[step.Operation()] = listedName(req, step)
				if names[step.Operation()] == "" {
					return scenario.Reply{}, fmt.Errorf("it drops %s", step.Operation())
				}
				selected = append(selected, map[string]string{"name": names[step.Operation()], "reason": step.Phrase})
			}
			arguments, err := json.Marshal(map[string]any{"functions": selected}, json.Deterministic(true))
			return scenario.Reply{Tool: "selectFunctions", Arguments: arguments}, err
		}
		step := pending[0]
		definition := req.Tool(names[step.Operation()])
		if definition == nil || slices.ContainsFunc(step.Needs, lacks) {
			return scenario.Reply{}, fmt.Errorf("it does not show what step %q needs", step.ID)
		}
		arguments := agenticaArguments(step, definition)
		if path := definition.Unnamed(arguments); path != "" {
			return scenario.Reply{}, fmt.Errorf("it drops the argument %s of %s", path, step.Operation())
		}
		return scenario.Reply{Tool: definition.Name, Arguments: arguments}, nil
	}
}

// listedName finds a step's operation in the list that the select stage shows.
func listedName(req *scenario.Request, step scenario.Step) string {
	for _, m := range req.Messages {
		var listed []struct {
			Name   string `json:"name"`
			Method string `json:"method"`
			Path   string `json:"path"`
		}
		if m.Role != "tool" || json.Unmarshal([]byte(m.Text()), &listed) != nil {
			continue
		}
		for _, operation := range listed {
			if operation.Method == step.Method && operation.Path == step.Path {
				return operation.Name
			}
		}
	}
	return ""
}

// agenticaArguments moves a step's query parameters into the object "query", and
// quotes the numbers that Agentica declares to be strings.
func agenticaArguments(step scenario.Step, definition *scenario.Definition) jsontext.Value {
	arguments := jsontext.Value("{}")
	if member(definition.Parameters, "/properties/query") != nil {
		arguments = jsontext.Value(`{"query":{}}`)
	}
	for name, v := range jsonptr.Children(step.Arguments) {
		parent := "/query"
		if name == "body" || strings.Contains(step.Path, "{"+name+"}") {
			parent = ""
		}
		if text(member(definition.Parameters, "/properties/"+name+"/type")) == "string" {
			v = jsontext.Value(`"` + text(v) + `"`)
		}
		arguments, _ = jsonptr.Set(arguments, jsonptr.Append(parent, name), v) // all of it is valid
	}
	return arguments
}
