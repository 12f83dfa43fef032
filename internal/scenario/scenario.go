// Package scenario plays a task against an agent: a scripted model that makes no
// mistakes but acts only on what each request shows, and a mock API that takes
// exactly the expected calls. The requests it records are what the task costs.
package scenario

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// Scenario is one task.
type Scenario struct {
	Name string `json:"-"`
	// API is the path of the OpenAPI document.
	API string `json:"api"`
	// User is what the person asks.
	User  string `json:"user"`
	Steps []Step `json:"steps"`
	// AnswerNeeds must be met before the model gives Answer.
	AnswerNeeds []Need `json:"answerNeeds"`
	Answer      string `json:"answer"`
}

// Step is one call to the API.
type Step struct {
	ID     string `json:"id"`
	Method string `json:"method"`
	Path   string `json:"path"`
	// Phrase is what the model types to look for the operation.
	Phrase string `json:"phrase"`
	// Arguments holds the parameters by name, plus "body".
	Arguments jsontext.Value `json:"arguments"`
	Needs     []Need         `json:"needs"`
	// Fixture names a file that holds Response.
	Fixture  string         `json:"fixture"`
	Response jsontext.Value `json:"response"`
	// Status is 200 if zero.
	Status int `json:"status"`
}

// Operation returns "METHOD /path".
func (s Step) Operation() string { return strings.ToUpper(s.Method) + " " + s.Path }

// Need is what the model must see of an earlier step's result.
type Need struct {
	// From is that step's id.
	From string `json:"from"`
	// Values are used, and Evidence is what they are chosen by.
	Values   []jsontext.Value `json:"values"`
	Evidence []jsontext.Value `json:"evidence"`
	// Read holds the arguments of read_result that fetch them.
	Read jsontext.Value `json:"read"`
}

// Load reads a scenario and its fixtures. The paths in it are relative to its file.
func Load(path string) (*Scenario, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	s := &Scenario{Name: strings.TrimSuffix(filepath.Base(path), ".json")}
	if err := json.Unmarshal(data, s, json.RejectUnknownMembers(true)); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	s.API = filepath.Join(filepath.Dir(path), s.API)
	for i, step := range s.Steps {
		if step.Fixture == "" {
			continue
		}
		s.Steps[i].Response, err = os.ReadFile(filepath.Join(filepath.Dir(path), step.Fixture))
		if err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
	}
	return s, nil
}
