package flow

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/errand/errand/internal/names"
)

// check links the states and reports all that is wrong with them.
func (f *Flow) check() error {
	if len(f.states) == 0 {
		return errors.New("the flow has no states: add one, which will be the initial state")
	}
	var errs []error
	for i, s := range f.states {
		if strings.TrimSpace(s.Name) == "" || f.byName[s.Name] != nil {
			return fmt.Errorf("state %d needs a name of its own, and %q is empty or taken", i+1, s.Name)
		}
		f.byName[s.Name] = s
	}
	for _, s := range f.states {
		f.link(s)
		for _, err := range f.checkState(s) {
			errs = append(errs, fmt.Errorf("state %q: %w", s.Name, err))
		}
	}
	for i, t := range f.anywhere {
		err := f.checkTransition(t)
		if err == nil && t.immediate() {
			err = errors.New("it needs an event, a time or an error, or it would be taken again at its own target")
		}
		if err != nil {
			errs = append(errs, fmt.Errorf("transition %d of all states: %w", i+1, err))
		}
	}
	if errs != nil {
		return errors.Join(errs...)
	}
	return errors.Join(f.checkReach(), f.checkCycles())
}

func (f *Flow) checkState(s *state) (errs []error) {
	for i, t := range s.On {
		err := f.checkTransition(t)
		if err == nil && !t.Error && slices.ContainsFunc(s.On[:i], Transition.automatic) {
			err = errors.New("it follows an automatic transition: put the automatic one last")
		}
		if err != nil {
			errs = append(errs, fmt.Errorf("transition %d: %w", i+1, err))
		}
	}
	for _, pattern := range s.Defer {
		if err := checkPattern(pattern); err != nil {
			errs = append(errs, fmt.Errorf("defer: %w", err))
		}
	}
	if !(0 <= s.Threshold && s.Threshold <= 1) {
		errs = append(errs, fmt.Errorf("the threshold is %v: give a number from 0 to 1", s.Threshold))
	}
	if s.Global != "" && s == f.states[0] {
		errs = append(errs, errors.New("the initial state cannot be global: give all states a transition to it instead"))
	}
	if first := slices.IndexFunc(f.states, func(other *state) bool { return other.Global == s.Global }); s.Global != "" && f.states[first] != s {
		errs = append(errs, fmt.Errorf("the intent %q already enters the global state %q", s.Global, f.states[first].Name))
	}
	return errs
}

func (f *Flow) checkTransition(t Transition) error {
	triggers := []bool{t.Intent != "", t.NoIntent, t.Event != "", t.File != nil, t.After != 0, t.Error}
	switch {
	case f.byName[t.To] == nil:
		return f.unknownState(t.To)
	case len(slices.DeleteFunc(triggers, func(set bool) bool { return !set })) > 1:
		return errors.New("it has more than one of intent, no intent, event, file, after and error: make it several transitions")
	case t.After < 0:
		return errors.New("its time is negative")
	case t.File != nil && (len(t.File) == 0 || slices.Contains(t.File, "")):
		return errors.New(`it names no file type: write "*" for any`)
	case t.Action != "" && t.Event == "":
		return errors.New(`an action needs an event, such as "github.issues"`)
	case t.From != "" && (t.From != Human && t.From != Agent || !t.takesEvent()):
		return fmt.Errorf("from is %q or %q, and needs an intent, an event or a file", Human, Agent)
	case t.Event != "":
		return checkPattern(t.Event)
	}
	return nil
}

func (f *Flow) unknownState(name string) error {
	var known []string
	for _, s := range f.states {
		known = append(known, s.Name)
	}
	if nearest := names.Nearest(name, known, 1); len(nearest) > 0 {
		return fmt.Errorf("there is no state %q: did you mean %q?", name, nearest[0])
	}
	return fmt.Errorf("there is no state %q: the states are %q", name, known)
}

// checkPattern refuses a pattern that no input can match.
func checkPattern(pattern string) error {
	family, rest, _ := strings.Cut(pattern, ".")
	whole := rest != "" && !strings.Contains(strings.TrimSuffix("."+rest, ".*"), "*")
	switch {
	case slices.Contains([]string{"*", anyMessage, "message.*", "message.text", "message.json", "message.file"}, pattern):
	case family == "signal" && isControl(rest):
		return fmt.Errorf("the flow itself obeys %q: use another topic", pattern)
	case family == "signal" && whole:
	case (family == "github" || family == "gitlab") && whole && rest == strings.ToLower(rest) && !strings.ContainsAny(rest, " ."):
	default:
		return fmt.Errorf(`no event is named %q: write a name like message.text, github.issues, gitlab.note_hook or signal.paid, a prefix like "github.*", or "*"`, pattern)
	}
	return nil
}

// checkReach also marks the main states.
func (f *Flow) checkReach() error {
	reached := map[*state]bool{}
	var reach func(s *state, main bool)
	reach = func(s *state, main bool) {
		if reached[s] || main && s.Global != "" {
			return
		}
		reached[s], s.main = true, main
		for _, t := range s.transitions {
			reach(f.byName[t.To], main)
		}
	}
	reach(f.states[0], true)
	for _, s := range f.states {
		if s.Global != "" {
			reach(s, false)
		}
	}
	var errs []error
	for _, s := range f.states {
		if !reached[s] {
			errs = append(errs, fmt.Errorf("state %q cannot be reached: add a transition to it, or remove it", s.Name))
		}
	}
	return errors.Join(errs...)
}

// checkCycles refuses a ring of states that each have just one way out, an automatic one.
func (f *Flow) checkCycles() error {
	for _, first := range f.states {
		var ring []string
		for s := first; len(s.On) > 0 && len(ring) < len(f.states); {
			at := slices.IndexFunc(s.On, func(t Transition) bool { return !t.Error })
			if at < 0 || !s.On[at].automatic() {
				break
			}
			ring, s = append(ring, s.Name), f.byName[s.On[at].To]
			if s == first {
				return fmt.Errorf("the automatic transitions %s -> %s never end: give one of them a condition or an event", strings.Join(ring, " -> "), first.Name)
			}
		}
	}
	return nil
}
