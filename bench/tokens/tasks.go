package main

import (
	"cmp"
	"embed"
	"fmt"
	"os"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand/internal/jsonptr"
	"github.com/errand/errand/internal/scenario"
)

// The tasks are model-labelled. Each file is named after its document. Those in
// the folder unseen are for reporting only: tune nothing on them.
//
//go:embed tasks
var taskFiles embed.FS

// task is a scenario whose responses are made from its document's schemas.
type task struct {
	Name  string `json:"name"`
	User  string `json:"user"`
	Steps []struct {
		Step     scenario.Step `json:",embed"`
		Needs    []need        `json:"needs"`
		Generate *recipe       `json:"generate"`
	} `json:"steps"`
	AnswerNeeds []need `json:"answerNeeds"`
	Answer      string `json:"answer"`
}

type need struct {
	Need scenario.Need `json:",embed"`
	// Every points at the evidence in the response. "*" is each item of a list.
	Every []string `json:"every"`
}

// loadTasks returns the scenarios in the named file, which are for one document.
func loadTasks(name, documentPath string) ([]*scenario.Scenario, error) {
	data, err := taskFiles.ReadFile("tasks/" + name + ".json")
	if err != nil {
		return nil, err
	}
	var tasks []task
	if err := json.Unmarshal(data, &tasks, json.RejectUnknownMembers(true)); err != nil {
		return nil, fmt.Errorf("the tasks for %s: %w", name, err)
	}
	document, err := os.ReadFile(documentPath)
	if err != nil {
		return nil, err
	}
	g := newGenerator(document)
	var scenarios []*scenario.Scenario
	for _, t := range tasks {
		s := &scenario.Scenario{Name: t.Name, API: documentPath, User: t.User, Answer: t.Answer}
		responses := map[string]jsontext.Value{}
		for _, each := range t.Steps {
			step := each.Step
			if each.Generate != nil {
				step.Response, err = g.response(step.Method, step.Path, cmp.Or(step.Status, 200), *each.Generate)
				if err != nil {
					return nil, fmt.Errorf("%s %s, step %s: %w", name, t.Name, step.ID, err)
				}
			}
			responses[step.ID], step.Needs = step.Response, withEvidence(each.Needs, responses)
			s.Steps = append(s.Steps, step)
		}
		s.AnswerNeeds = withEvidence(t.AnswerNeeds, responses)
		scenarios = append(scenarios, s)
	}
	return scenarios, nil
}

func withEvidence(needs []need, responses map[string]jsontext.Value) []scenario.Need {
	var out []scenario.Need
	for _, n := range needs {
		for _, pointer := range n.Every {
			list, field, _ := strings.Cut(pointer, "/*")
			items, _ := jsonptr.Get(responses[n.Need.From], list)
			for _, item := range jsonptr.Children(items) {
				v, ok := jsonptr.Get(item, field)
				if !ok {
					v = jsontext.Value(`"no value at ` + pointer + `"`) // fails the task, and says why
				}
				n.Need.Evidence = append(n.Need.Evidence, v)
			}
		}
		out = append(out, n.Need)
	}
	return out
}
