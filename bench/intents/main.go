// Command intents measures the intent classifiers on CLINC150.
//
//	go run ./intents [-data DIR] [-embeddings URL]
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"text/tabwriter"
	"time"

	"github.com/errand/errand/flow/intent"
	"github.com/errand/errand/internal/testenv"
	"github.com/errand/errand/model"
	"github.com/errand/errand/model/openai"
)

// outOfScope labels the test rows that have none of the intents.
const outOfScope = "oos"

func main() {
	data := flag.String("data", testenv.DataPath("intents", "clinc150"), "folder with train.jsonl and test.jsonl")
	url := flag.String("embeddings", "", "base URL of an OpenAI-compatible embedding server")
	flag.Parse()
	if err := run(context.Background(), *data, *url); err != nil {
		log.Fatal(err)
	}
}

type trainer struct {
	name  string
	train func(intent.Config) (intent.Classifier, error)
}

func run(ctx context.Context, data, url string) error {
	train, err := intent.Load(filepath.Join(data, "train.jsonl"))
	if err != nil {
		return err
	}
	test, err := intent.Load(filepath.Join(data, "test.jsonl"))
	if err != nil {
		return err
	}
	trainers := []trainer{{"local", intent.New}}
	if url != "" {
		trainers = append(trainers, trainer{"embeddings", func(c intent.Config) (intent.Classifier, error) {
			return intent.NewEmbedding(ctx, openai.NewEmbedder("all-MiniLM-L6-v2", model.Config{BaseURL: url}), c)
		}})
	}
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', tabwriter.AlignRight)
	fmt.Fprintln(table, "classifier\tintents\ttraining\tright\tright and above the threshold\tout of scope refused\t")
	for _, t := range trainers {
		for _, size := range []int{len(train), 10, 2} {
			// Every intent is in one group, and each group trains a classifier of its own.
			shuffled := slices.Clone(train)
			rand.New(rand.NewPCG(1, 1)).Shuffle(len(shuffled), func(i, j int) { shuffled[i], shuffled[j] = shuffled[j], shuffled[i] })
			var sum tally
			for group := range slices.Chunk(shuffled, size) {
				if err := sum.add(ctx, t, group, test, len(train)/size); err != nil {
					return err
				}
			}
			fmt.Fprintf(table, "%s\t%d\t%v\t%.1f%%\t%.1f%%\t%.1f%%\t\n", t.name, size, (sum.training / time.Duration(sum.groups)).Round(time.Millisecond),
				100*sum.right/sum.inScope, 100*sum.accepted/sum.inScope, 100*sum.refused/sum.outOfScope)
		}
	}
	return table.Flush()
}

type tally struct {
	groups                   int
	training                 time.Duration
	inScope, right, accepted float64
	outOfScope, refused      float64
}

// add trains on group, one of so many, and tests on its intents' rows and its
// share of the out-of-scope ones.
func (t *tally) add(ctx context.Context, with trainer, group, test []intent.Intent, groups int) error {
	start := time.Now()
	classifier, err := with.train(intent.Config{Intents: group, Threshold: new(0.0)})
	if err != nil {
		return err
	}
	t.training += time.Since(start)
	for _, want := range test {
		inScope := slices.ContainsFunc(group, func(in intent.Intent) bool { return in.Name == want.Name })
		for row, text := range want.Examples {
			if !inScope && (want.Name != outOfScope || row%groups != t.groups) {
				continue
			}
			got, err := classifier.Classify(ctx, text, nil)
			if err != nil {
				return err
			}
			t.count(inScope, got.Name == want.Name, got.Score >= intent.DefaultThreshold)
		}
	}
	t.groups++
	return nil
}

func (t *tally) count(inScope, right, above bool) {
	if !inScope {
		t.outOfScope++
		if !above {
			t.refused++
		}
		return
	}
	t.inScope++
	if right {
		t.right++
		if above {
			t.accepted++
		}
	}
}
