package wiring

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/errand/errand"
	"github.com/errand/errand/builtin"
	"github.com/errand/errand/internal/config"
	"github.com/errand/errand/internal/names"
	"github.com/errand/errand/internal/schema"
	"github.com/errand/errand/knowledge"
	"github.com/errand/errand/skill"
)

// addExtras gives an agent its built-in tools, signals, knowledge and skills.
func (s *Setup) addExtras(agent *errand.Agent, a config.Agent) error {
	known := strings.FieldsFunc(strings.ToLower(strings.Join(a.Builtins, ",")), func(r rune) bool { return r == ',' || r == ' ' })
	components, err := ownComponents(a.Components)
	if err != nil {
		return err
	}
	if components != nil {
		known = append(known, "ui")
	}
	slices.Sort(known)
	for _, name := range slices.Compact(known) {
		switch name {
		case "plan":
			agent.Builtins = append(agent.Builtins, builtin.Plan())
		case "artifacts":
			agent.Builtins = append(agent.Builtins, builtin.Artifacts())
		case "schedules":
			agent.Builtins = append(agent.Builtins, s.Scheduler().Tools()...)
		case "recipes":
			if !s.HasPrograms() || s.catalogue != nil && !s.savesRecipes {
				return errors.New("--builtins: recipes is for the main agent, and needs programs")
			}
			s.savesRecipes = true
		case "ui":
			agent.Builtins = append(agent.Builtins, builtin.UI(components...))
		case "memory":
			s.Notes().AddTo(agent)
			s.remembers = true
		default:
			return fmt.Errorf("--builtins: %q is not plan, artifacts, memory, recipes, schedules or ui", name)
		}
	}
	for _, pattern := range a.Signals {
		if !signalPattern.MatchString(pattern) {
			return fmt.Errorf("signals: %q can never match: write an event's name, as in signal.alarm, or end it in .*", pattern)
		}
	}
	agent.Signals = a.Signals
	for i, dir := range config.Texts(a.Knowledge) {
		search, err := knowledge.LoadWithLogger(dir, agent.Selection.Index, s.Logger)
		if err != nil {
			return fmt.Errorf("--knowledge: %w", err)
		}
		if len(a.Knowledge) > 1 {
			search.Name = names.Legal(fmt.Sprintf("%s_%d_%s", search.Name, i+1, filepath.Base(dir)))
		}
		agent.Builtins = append(agent.Builtins, search)
	}
	for _, dir := range config.Texts(a.Skills) {
		if _, err := os.Stat(dir); err != nil {
			return fmt.Errorf("--skills: %w", err)
		}
	}
	var broken []error
	agent.Skills, broken = skill.Load(config.Texts(a.Skills)...)
	for _, err := range broken {
		s.Logger.Warn(err.Error())
	}
	return nil
}

var signalPattern = regexp.MustCompile(`^((signal|github|gitlab|message)\.([^*]+|([^*]+\.)?\*)|\*)$`)

func ownComponents(byName map[string]config.Component) (components []builtin.Component, err error) {
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		c := byName[name]
		if c.Schema.Kind() != '{' {
			return nil, fmt.Errorf("components.%s: give the JSON Schema of its props under schema", name)
		}
		if _, err := schema.CompileStrict(c.Schema); err != nil {
			return nil, fmt.Errorf("components.%s.schema: %w", name, err)
		}
		components = append(components, builtin.Component{Name: name, Description: c.Description, Schema: c.Schema})
	}
	return components, nil
}
