package intent

import "context"

// New trains the default classifier, which needs no model. It is linear over
// stems, pairs of words and pieces of words, so it bears inflections and typing
// mistakes in any language, but knows no synonyms beyond the examples.
func New(config Config) (Classifier, error) {
	s, err := config.compile()
	if err != nil {
		return nil, err
	}
	return newLearned(s, trainLocal(s)), nil
}

type local struct {
	ids map[string]int32
	// lessons holds the vectors of each intent's lessons.
	lessons [][][]entry
	// weights holds, for each feature, what it adds to the intents' scores.
	weights [][]entry
}

func trainLocal(s *set) *local {
	l := &local{ids: map[string]int32{}}
	for _, d := range s.intents {
		vectors := make([][]entry, len(d.lessons))
		for i, lesson := range d.lessons {
			for _, f := range features(lesson) {
				id, known := l.ids[f.name]
				if !known {
					id = int32(len(l.ids))
					l.ids[f.name] = id
				}
				vectors[i] = append(vectors[i], entry{id, float32(f.value)})
			}
		}
		l.lessons = append(l.lessons, vectors)
	}
	l.weights = separate(l.lessons, len(l.ids))
	return l
}

func (l *local) read(_ context.Context, texts []string) ([]reading, error) {
	readings := make([]reading, len(texts))
	for t, text := range texts {
		scores, values := make([]float64, len(l.lessons)), map[int32]float32{}
		// Features that no lesson has still take their share, and so lower every score.
		for _, f := range features(text) {
			if id, known := l.ids[f.name]; known {
				values[id] = float32(f.value)
				for _, weight := range l.weights[id] {
					scores[weight.at] += f.value * float64(weight.value)
				}
			}
		}
		readings[t] = reading{scores, func(intent, lesson int) (sum float64) {
			for _, feature := range l.lessons[intent][lesson] {
				sum += float64(feature.value * values[feature.at])
			}
			return sum
		}}
	}
	return readings, nil
}
