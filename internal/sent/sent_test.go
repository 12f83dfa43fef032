package sent_test

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/errand/errand/internal/sent"
)

func bodyOf(records [][]byte) ([]byte, error) {
	return sent.Body(func(yield func([]byte, error) bool) {
		for _, record := range slices.Backward(records) {
			if !yield(record, nil) {
				return
			}
		}
	})
}

func words(random *rand.Rand, n int) (text []byte) {
	for range n {
		text = fmt.Appendf(text, "word%d ", random.IntN(500))
	}
	return text
}

func TestRecordsGrowWithTheHistoryAndGiveEveryBodyBack(t *testing.T) {
	tools := words(rand.New(rand.NewPCG(1, 1)), 2000)
	shapes := map[string]func(step int, history [][]byte) [][]byte{
		"appended":   func(_ int, history [][]byte) [][]byte { return slices.Concat([][]byte{tools}, history) },
		"tools last": func(_ int, history [][]byte) [][]byte { return slices.Concat(history, [][]byte{tools}) },
		"a clock in front": func(step int, history [][]byte) [][]byte {
			return slices.Concat([][]byte{fmt.Appendf(nil, "It is %d.", step), tools}, history)
		},
		"a window that slides": func(step int, history [][]byte) [][]byte {
			return slices.Concat([][]byte{tools}, history[max(0, step-100):])
		},
		"each sent twice": func(step int, history [][]byte) [][]byte { return slices.Concat([][]byte{tools}, history[:step&^1]) },
	}
	for name, shape := range shapes {
		t.Run(name, func(t *testing.T) {
			random := rand.New(rand.NewPCG(2, 2))
			var history, records [][]byte
			var known sent.Known
			var sizes [2]int
			const steps = 600
			for step := range steps {
				history = append(history, words(random, 100))
				body := shape(step, history)
				records = append(records, sent.Record(known, body...))
				known = sent.KnownFrom(records[step])
				sizes[2*step/steps] += len(records[step])
				if step%37 != 0 {
					continue
				}
				if got, err := bodyOf(records); err != nil || !bytes.Equal(got, bytes.Join(body, nil)) {
					t.Fatalf("request %d came back as %d bytes, with %v", step, len(got), err)
				}
			}
			written := len(bytes.Join(history, nil))
			if sizes[1] > sizes[0]*3/2 || sizes[0]+sizes[1] > 8*written {
				t.Errorf("%d bytes of history took %d and then %d", written, sizes[0], sizes[1])
			}
			t.Log(written, sizes)
		})
	}
}

func TestAMissingRecordIsAnErrorAndNotAShorterBody(t *testing.T) {
	text := words(rand.New(rand.NewPCG(3, 3)), 3000)
	second := sent.Record(sent.KnownFrom(sent.Record(nil, text)), text, []byte("more"))
	if _, err := bodyOf([][]byte{second}); !errors.Is(err, sent.ErrDamaged) {
		t.Errorf("got %v", err)
	}
}

func FuzzRecords(f *testing.F) {
	f.Add(sent.Record(nil, bytes.Repeat([]byte("some words "), 900)))
	f.Add([]byte{})
	f.Fuzz(func(t *testing.T, data []byte) {
		_, _ = bodyOf([][]byte{data})
		first := sent.Record(nil, data)
		got, err := bodyOf([][]byte{first, sent.Record(sent.KnownFrom(first), data, data)})
		if err != nil || !bytes.Equal(got, slices.Concat(data, data)) {
			t.Errorf("got %q, %v", got, err)
		}
	})
}
