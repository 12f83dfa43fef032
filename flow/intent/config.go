package intent

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/errand/errand/event"
	"github.com/errand/errand/internal/words"
)

// DefaultThreshold suits every classifier here and any number of intents: a
// score says how well a text fits one intent, and scores do not add up to 1.
const DefaultThreshold = 0.3

const (
	// maxText is how many bytes of a message are classified.
	maxText = 8 << 10
	// maxIntents bounds the memory of the weights.
	maxIntents = 5000
)

// Config is what a classifier learns from.
type Config struct {
	Intents  []Intent `json:"intents"`
	Entities []Entity `json:"entities,omitempty"`
	// Threshold is the lowest score that counts. Nil means [DefaultThreshold],
	// and 0 accepts every best guess.
	Threshold *float64 `json:"threshold,omitzero"`
	// CacheDir is where [NewEmbedding] keeps the examples' vectors between runs.
	CacheDir string `json:"-"`
	// Now gives the time and zone from which "tomorrow" is counted. Nil means [time.Now].
	Now func() time.Time `json:"-"`
}

// set is a checked Config.
type set struct {
	intents   []*definition
	positions map[string]int
	threshold float64
}

// definition is a checked Intent.
type definition struct {
	Intent
	slots []slot
	// lessons are the texts to learn from: the examples, with each parameter as
	// its slot's stand-in, and then the description and the name.
	lessons []string
}

func (c Config) compile() (*set, error) {
	s := &set{positions: map[string]int{}, threshold: DefaultThreshold}
	if c.Threshold != nil {
		s.threshold = *c.Threshold
	}
	if !(0 <= s.threshold && s.threshold <= 1) {
		return nil, fmt.Errorf("the intent threshold is %v: give a number from 0 to 1", s.threshold)
	}
	if len(c.Intents) > maxIntents {
		return nil, fmt.Errorf("there are %d intents, and a classifier takes %d: split them among several", len(c.Intents), maxIntents)
	}
	finders, err := c.finders()
	if err != nil {
		return nil, err
	}
	for i, in := range c.Intents {
		if strings.TrimSpace(in.Name) == "" {
			return nil, fmt.Errorf("intent %d has no name", i+1)
		}
		if _, taken := s.positions[in.Name]; taken {
			return nil, fmt.Errorf("intent %q is defined twice: merge the two or rename one", in.Name)
		}
		d, err := define(in, finders)
		if err != nil {
			return nil, fmt.Errorf("intent %q: %w", in.Name, err)
		}
		s.positions[in.Name] = i
		s.intents = append(s.intents, d)
	}
	return s, nil
}

// finders returns the finder of each entity. That of Text is nil.
func (c Config) finders() (map[string]finder, error) {
	now := c.Now
	if now == nil {
		now = time.Now
	}
	finders := map[string]finder{
		Text:     nil,
		Number:   findNumbers,
		DateTime: func(m message) []mention { return findDateTimes(m.text, now()) },
	}
	for i, entity := range c.Entities {
		if entity.Name == "" {
			return nil, fmt.Errorf("entity %d has no name", i+1)
		}
		if _, taken := finders[entity.Name]; taken {
			return nil, fmt.Errorf("entity %q is defined already: rename it", entity.Name)
		}
		find, err := valueFinder(entity.Values)
		if err != nil {
			return nil, fmt.Errorf("entity %q: %w", entity.Name, err)
		}
		finders[entity.Name] = find
	}
	return finders, nil
}

func define(in Intent, finders map[string]finder) (*definition, error) {
	d := &definition{Intent: in}
	for _, p := range in.Parameters {
		if p.Name == "" || slices.ContainsFunc(d.slots, func(s slot) bool { return s.Name == p.Name }) {
			return nil, errors.New("each parameter needs a name of its own")
		}
		if _, known := finders[p.Name]; known {
			p.Entity = cmp.Or(p.Entity, p.Name)
		}
		p.Entity, p.Fragment = cmp.Or(p.Entity, Text), cmp.Or(p.Fragment, "{"+p.Name+"}")
		find, known := finders[p.Entity]
		if !known {
			return nil, fmt.Errorf("parameter %q has the unknown entity %q: define it, or use %s, %s or %s", p.Name, p.Entity, Number, DateTime, Text)
		}
		d.slots = append(d.slots, slot{Parameter: p, find: find})
	}
	for _, example := range in.Examples {
		lesson := d.learn(example)
		if _, rest, open := strings.Cut(lesson, "{"); open {
			if name, _, closed := strings.Cut(rest, "}"); closed && name != "" && !strings.ContainsAny(name, ` ":`) {
				return nil, fmt.Errorf("the example %q has {%s} twice, or there is no parameter of that name", example, name)
			}
		}
		d.lessons = append(d.lessons, lesson)
	}
	if in.Description != "" {
		d.lessons = append(d.lessons, in.Description)
	}
	d.lessons = append(d.lessons, phrase(in.Name))
	return d, nil
}

// phrase returns the folded words of text, with one space between them.
func phrase(text string) string {
	var all []string
	for word := range words.Split(text) {
		all = append(all, string(word))
	}
	return strings.Join(all, " ")
}

// candidates returns the positions of the named intents.
func (s *set) candidates(among []string) ([]int, error) {
	var positions []int
	if among == nil {
		for i := range s.intents {
			positions = append(positions, i)
		}
	}
	for _, name := range among {
		i, known := s.positions[name]
		if !known {
			return nil, fmt.Errorf("intent %q is not defined", name)
		}
		positions = append(positions, i)
	}
	return positions, nil
}

// verdict applies the threshold.
func (s *set) verdict(best event.Intent) event.Intent {
	best.Score = min(max(best.Score, 0), 1)
	if best.Score < s.threshold {
		return event.Intent{Score: best.Score}
	}
	return best
}
