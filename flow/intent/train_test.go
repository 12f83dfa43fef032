package intent

import (
	"math/rand/v2"
	"slices"
	"testing"
)

func TestLargest(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	sorted := func(entries []entry) (values []float32) {
		for _, e := range entries {
			values = append(values, e.value)
		}
		slices.Sort(values)
		return values
	}
	for range 1000 {
		all, n := make([]entry, random.IntN(30)), random.IntN(35)
		for i := range all {
			all[i].value = float32(random.IntN(12))
		}
		want := sorted(all)[max(len(all)-n, 0):]
		if got := sorted(largest(all, n)); !slices.Equal(got, want) {
			t.Fatalf("the largest %d are %v, want %v", n, got, want)
		}
	}
}

// Every lesson has one feature that all share, one of its intent's and one of its own.
func TestAnIntentMeetsFewOfManyLessons(t *testing.T) {
	const intents = 3000
	lessons := make([][][]entry, intents)
	for i := range int32(intents) {
		lessons[i] = [][]entry{{{0, 0.6}, {1 + i/2, 0.6}, {intents + i, 0.5}}}
	}
	trainer := newTrainer(lessons, 2*intents)
	if met := trainer.rivals(0, lessons[0][0]); len(met) > usesRead+1 {
		t.Errorf("it meets %d lessons", len(met))
	}
	weights := separate(lessons, 2*intents)
	for i, own := range lessons {
		scores := map[int]float32{}
		for _, e := range own[0][1:] {
			for _, weight := range weights[e.at] {
				scores[int(weight.at)] += weight.value * e.value
			}
		}
		if twin := i ^ 1; scores[i] < scores[twin]+0.5 {
			t.Fatalf("the lesson of intent %d scores %v for it, and %v for its look-alike", i, scores[i], scores[twin])
		}
	}
}
