package errand

import (
	"errors"
	"fmt"
	"strings"

	"github.com/errand/errand/event"
	"github.com/errand/errand/internal/jsonptr"
	"github.com/errand/errand/internal/schema"
	"github.com/errand/errand/tool"
)

const answerAttempts = 3

// finish checks the answer against its schema, if it has one. When the answer
// does not fit, the model is told why and finish reports that work remains.
func (r *run) finish() (rest Rest, done bool, err error) {
	if r.Schema == nil || len(r.history) == 0 {
		return Rest{}, true, nil
	}
	validator, err := schema.CompileStrict(r.Schema)
	if err != nil {
		return Rest{}, false, err
	}
	output, why := readAnswer(r.history[len(r.history)-1].Text, validator)
	if why == nil {
		return Rest{Output: output}, true, nil
	}
	if r.misfits+1 >= answerAttempts {
		return Rest{}, false, fmt.Errorf("the answer did not fit its schema in %d attempts (%w): simplify the schema, or use a stronger model", answerAttempts, why)
	}
	r.warn(codeMisfit, "the answer does not fit its schema: "+why.Error(), r.prompts.Misfit+"\n"+why.Error())
	r.answered = false
	return Rest{}, false, nil
}

func readAnswer(text string, validator *schema.Schema) ([]byte, error) {
	value, err := checkJSON("the answer", []byte(onlyCodeBlock(text)))
	if err != nil || value == nil {
		if value, _ = tool.ParseArguments(text); value == nil || strings.TrimSpace(text) == "" {
			return nil, errors.New("it is not JSON")
		}
	}
	value = validator.Repair(value)
	if problems := validator.Validate(value); problems != nil {
		return nil, errors.New(listProblems(problems))
	}
	return value, nil
}

// onlyCodeBlock returns what is inside a text's only Markdown code block, or the text.
func onlyCodeBlock(text string) string {
	parts := strings.Split(text, "```")
	if len(parts) != 3 || strings.ContainsAny(parts[0], `{["`) {
		return text
	}
	return strings.TrimPrefix(strings.TrimPrefix(parts[1], "json"), "JSON")
}

func listProblems(problems []event.Problem) string {
	lines := make([]string, len(problems))
	for i, p := range problems {
		lines[i] = strings.TrimPrefix(jsonptr.Dotted(p.Path)+": "+p.Message, ": ")
	}
	return strings.Join(lines, "\n")
}
