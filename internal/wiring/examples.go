package wiring

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/errand/errand"
	"github.com/errand/errand/eval"
	"github.com/errand/errand/internal/config"
	"github.com/errand/errand/internal/names"
	"github.com/errand/errand/tool"
	"github.com/errand/errand/tool/index"
)

// ToolIndex is [Setup.Index] with the main agent's examples.
func (s *Setup) ToolIndex(ctx context.Context) (options index.Config, err error) {
	source, err := s.Catalogue(ctx)
	if err == nil {
		options, err = s.Index()
	}
	if err == nil {
		options.Examples, err = s.examples(ctx, s.Examples, source)
	}
	return options, err
}

// addExamples gives an agent its own examples, and the main agent's if it has that one's tools.
func (s *Setup) addExamples(ctx context.Context, agent *errand.Agent, a config.Agent, main *errand.Agent) error {
	examples, err := s.examples(ctx, a.Examples, agent.Tools)
	if agent != main && !hasTools(a) {
		examples = append(examples, main.Selection.Index.Examples...)
	}
	agent.Selection.Index.Examples = examples
	return err
}

// examples reads what an agent's index learns from. The files are those of bench select.
func (s *Setup) examples(ctx context.Context, files []config.Path, source tool.Source) (all []index.Example, err error) {
	if len(files) == 0 || source == nil {
		return nil, nil
	}
	tools, err := source.Tools(ctx)
	if err != nil {
		return nil, err
	}
	for _, file := range files {
		examples, err := readExamples(string(file))
		if err == nil {
			err = s.checkExamples(string(file), examples, tools)
		}
		if err != nil {
			return nil, fmt.Errorf("--examples: %w", err)
		}
		all = append(all, examples...)
	}
	return all, nil
}

func readExamples(path string) ([]index.Example, error) {
	scenarios, err := eval.Load(path)
	if err != nil {
		return nil, err
	}
	examples := make([]index.Example, len(scenarios))
	for i, s := range scenarios {
		examples[i] = index.Example{Query: s.Text, Tools: expectedTools(s.Expect)}
		if s.Text == "" {
			return nil, fmt.Errorf(`%s: example %d has no query: write it as {"query": "…", "gold": ["tool"]}`, path, i+1)
		}
	}
	return examples, nil
}

func expectedTools(e eval.Expect) (tools []string) {
	if e.Call != "" {
		tools = append(tools, strings.Join(strings.Fields(e.Call), " "))
	}
	for _, member := range slices.Concat(e.All, e.Ordered, e.Any) {
		tools = append(tools, expectedTools(member)...)
	}
	return tools
}

// checkExamples refuses a file that can teach nothing. It only warns of a few
// unknown tools, since an API may have lost them since the file was written.
func (s *Setup) checkExamples(path string, examples []index.Example, tools []*tool.Tool) error {
	known := map[string]bool{}
	var choices []string
	for _, t := range tools {
		known[strings.ToLower(t.Name)], known[strings.ToLower(t.Operation)] = true, true
		choices = append(choices, t.Name, t.Operation)
	}
	var unknown []string
	teaches := false
	for _, example := range examples {
		for _, name := range example.Tools {
			if known[strings.ToLower(name)] {
				teaches = true
			} else {
				unknown = append(unknown, name)
			}
		}
	}
	advice := ""
	if len(unknown) > 0 {
		advice = fmt.Sprintf(": there is no %.100q", unknown[0])
		if nearest := names.Nearest(unknown[0], choices, 1); len(nearest) > 0 {
			advice += fmt.Sprintf("; did you mean %q?", nearest[0])
		}
	}
	if !teaches {
		return fmt.Errorf(`%s names none of the agent's tools under "gold"%s`, path, advice)
	}
	if len(unknown) > 0 {
		s.Logger.Warn(fmt.Sprintf("--examples: %s names tools that the agent lacks (%d in all), which teach nothing%s", path, len(unknown), advice))
	}
	return nil
}
