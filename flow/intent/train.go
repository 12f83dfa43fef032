package intent

import (
	"math/rand/v2"
	"slices"
)

const (
	// An intent looks for rivals so many times, and goes through its lessons and
	// theirs for so many rounds after each.
	searches, rounds = 2, 4
	// A search finds rivalsEach for each of the intent's lessons, or fewestRivals.
	rivalsEach, fewestRivals = 32, 128
	// usesRead is how many lessons a search reaches through one feature. A feature
	// that more of them share says little about any one.
	usesRead = 64
	// slack lets a lesson miss its mark, as one with the wrong label should.
	slack = 0.1
	// Weights below negligible are not kept.
	negligible = 0.003
)

// separate finds, for each intent, small weights under which its own lessons
// score at least 1 and all others at most 0. It returns them by feature.
//
// This is a support vector machine with squared hinge loss, solved by dual
// coordinate descent. It has no intercept, so a text with nothing familiar in it
// scores 0 however many intents there are. An intent meets only its rivals, the
// lessons that are most like its own, so its cost does not grow with the others.
func separate(lessons [][][]entry, features int) [][]entry {
	t := newTrainer(lessons, features)
	byIntent := make([][]entry, len(lessons))
	var kept []entry
	for intent := range lessons {
		// Only these rows' features have weight, so this also clears the way for the next intent.
		for _, i := range t.train(intent) {
			for _, e := range t.rows[i].vector {
				if weight := t.weights[e.at]; weight > negligible || weight < -negligible {
					kept = append(kept, entry{e.at, weight})
				}
				t.weights[e.at] = 0
			}
			t.rows[i].dual = 0
		}
		byIntent[intent], kept = slices.Clone(kept), kept[:0]
	}
	return transpose(byIntent, features)
}

// A row is a lesson.
type row struct {
	intent int
	vector []entry
	// dual is its part in the weights of the intent in training.
	dual float32
}

type trainer struct {
	random *rand.Rand
	// rows are shuffled, so the first few that have a feature are a fair sample.
	rows []row
	// own lists the rows of each intent, and uses those that have each feature.
	own  [][]int32
	uses [][]entry
	// weights are those of the intent in training, by feature.
	weights []float32
	// likeness is by row, and zero except during a search.
	likeness []float32
	// met and found are room that each search uses again.
	met   []int32
	found []entry
}

func newTrainer(lessons [][][]entry, features int) *trainer {
	t := &trainer{
		random: rand.New(rand.NewPCG(1, 1)),
		own:    make([][]int32, len(lessons)), weights: make([]float32, features),
	}
	for intent, vectors := range lessons {
		for _, vector := range vectors {
			t.rows = append(t.rows, row{intent: intent, vector: vector})
		}
	}
	shuffle(t.random, t.rows)
	vectors := make([][]entry, len(t.rows))
	for i, r := range t.rows {
		t.own[r.intent], vectors[i] = append(t.own[r.intent], int32(i)), r.vector
	}
	t.uses, t.likeness = transpose(vectors, features), make([]float32, len(t.rows))
	return t
}

func shuffle[T any](random *rand.Rand, all []T) {
	random.Shuffle(len(all), func(i, j int) { all[i], all[j] = all[j], all[i] })
}

// train sets the weights to an intent's, and returns the rows that shape them.
func (t *trainer) train(intent int) (support []int32) {
	// The first search goes by the sum of the intent's lessons, and the others by
	// the weights that their features have come to have.
	wanted := t.sum(t.own[intent])
	for range searches {
		support = append(support, t.rivals(intent, wanted)...)
		for _, i := range t.own[intent] {
			if t.rows[i].dual == 0 {
				support = append(support, i)
			}
		}
		for range rounds {
			shuffle(t.random, support)
			for _, i := range support {
				t.step(&t.rows[i], intent)
			}
			support = slices.DeleteFunc(support, func(i int32) bool { return t.rows[i].dual == 0 })
		}
		for i, e := range wanted {
			wanted[i].value = t.weights[e.at]
		}
	}
	return support
}

// sum adds up some rows. It borrows the weights, which must be zero.
func (t *trainer) sum(rows []int32) (sum []entry) {
	for _, i := range rows {
		for _, e := range t.rows[i].vector {
			t.weights[e.at] += e.value
		}
	}
	for _, i := range rows {
		for _, e := range t.rows[i].vector {
			if value := t.weights[e.at]; value != 0 {
				sum, t.weights[e.at] = append(sum, entry{e.at, value}), 0
			}
		}
	}
	return sum
}

// rivals returns the rows of other intents that are most like wanted, and do not
// shape the weights yet.
func (t *trainer) rivals(intent int, wanted []entry) []int32 {
	met := t.met[:0]
	for _, e := range wanted {
		if e.value <= 0 {
			continue
		}
		uses := t.uses[e.at]
		for _, use := range uses[:min(len(uses), usesRead)] {
			if t.likeness[use.at] == 0 {
				met = append(met, use.at)
			}
			t.likeness[use.at] += e.value * use.value
		}
	}
	t.found = t.found[:0]
	for _, i := range met {
		if r := &t.rows[i]; r.intent != intent && r.dual == 0 {
			t.found = append(t.found, entry{i, t.likeness[i]})
		}
		t.likeness[i] = 0
	}
	met = met[:0]
	for _, e := range largest(t.found, max(fewestRivals, rivalsEach*len(t.own[intent]))) {
		met = append(met, e.at)
	}
	t.met = met
	return met
}

// step moves the weights as far as one row asks.
func (t *trainer) step(r *row, intent int) {
	weights := t.weights
	var score float32
	for _, e := range r.vector {
		score += weights[e.at] * e.value
	}
	sign, shortfall := float32(-1), score
	if r.intent == intent {
		sign, shortfall = 1, 1-score
	}
	if step := max((shortfall-slack*r.dual)/(1+slack), -r.dual); step != 0 {
		r.dual += step
		for _, e := range r.vector {
			weights[e.at] += sign * step * e.value
		}
	}
}
