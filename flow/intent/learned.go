package intent

import (
	"context"
	"math"
	"slices"
	"strings"

	"github.com/errand/errand/event"
)

// scorer is what a classifier has learnt from the lessons.
type scorer interface {
	read(ctx context.Context, texts []string) ([]reading, error)
}

// reading is how one text compares with the intents, by their positions.
type reading struct {
	scores []float64
	// closeness compares the text with one of an intent's lessons.
	closeness func(intent, lesson int) float64
}

// learned is the part that the local and the embedding classifier share.
type learned struct {
	*set
	scorer scorer
	// exact gives the intents that have a lesson, by its exactKey.
	exact map[string][]int
}

func newLearned(s *set, scorer scorer) *learned {
	l := &learned{s, scorer, map[string][]int{}}
	for i, d := range s.intents {
		for _, lesson := range d.lessons[:len(d.Examples)] {
			l.exact[exactKey(lesson)] = append(l.exact[exactKey(lesson)], i)
		}
	}
	return l
}

// exactKey ignores case and punctuation, unless there is nothing else, as in an emoji.
func exactKey(text string) string {
	if key := strings.Join(wordsOf(text), " "); key != "" {
		return key
	}
	return strings.TrimSpace(text)
}

func (l *learned) Classify(ctx context.Context, text string, among []string) (event.Intent, error) {
	candidates, err := l.candidates(among)
	if err != nil || len(candidates) == 0 || strings.TrimSpace(text) == "" {
		return event.Intent{}, err
	}
	// Each intent reads the text as it is, and with its own parameters masked.
	m := newMessage(text)
	texts := []string{m.text}
	masked := make([]int, len(candidates))
	values := make([]map[string]string, len(candidates))
	for c, i := range candidates {
		d := l.intents[i]
		found := d.extract(m)
		values[c] = d.values(found)
		if values[c] != nil {
			text := d.mask(m.text, found)
			masked[c] = slices.Index(texts, text)
			if masked[c] < 0 {
				masked[c], texts = len(texts), append(texts, text)
			}
		}
	}
	readings, err := l.scorer.read(ctx, texts)
	if err != nil {
		return event.Intent{}, err
	}
	exact := make([][]int, len(texts))
	for t, text := range texts {
		exact[t] = l.exact[exactKey(text)]
	}
	winner, winning, top := 0, 0, math.Inf(-1)
	for c, i := range candidates {
		for _, t := range []int{0, masked[c]} {
			// The more of the text a mask hides, the less the rest proves.
			score := readings[t].scores[i] * min((1+float64(len(texts[t]))/float64(max(len(m.text), 1)))/2, 1)
			switch {
			case !slices.Contains(exact[t], i):
			case texts[t] == "": // an example of nothing but free text takes what is left
				score = l.threshold
			default: // of two examples that fit, the one that leaves less open wins
				score = 100 + float64(len(texts[t]))
				if t == 0 {
					score = math.MaxFloat64
				}
			}
			if score > top {
				winner, winning, top = c, t, score
			}
		}
	}
	i := candidates[winner]
	best := event.Intent{Name: l.intents[i].Name, Score: top, Parameters: values[winner]}
	closest := 0.0
	for lesson, example := range l.intents[i].Examples {
		if closeness := readings[winning].closeness(i, lesson); closeness > closest {
			best.Example, closest = example, closeness
		}
	}
	return l.verdict(best), nil
}
