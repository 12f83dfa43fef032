package intent_test

import (
	"context"
	"iter"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/errand/errand/event"
	"github.com/errand/errand/flow/intent"
	"github.com/errand/errand/internal/testenv"
	"github.com/errand/errand/model"
)

func train(t testing.TB, config intent.Config) intent.Classifier {
	t.Helper()
	c, err := intent.New(config)
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func classify(t testing.TB, c intent.Classifier, text string, among ...string) event.Intent {
	t.Helper()
	got, err := c.Classify(t.Context(), text, among)
	if err != nil {
		t.Fatal(err)
	}
	return got
}

func support() intent.Config {
	return intent.Config{Intents: []intent.Intent{
		{Name: "yes", Examples: []string{"yes", "sure", "I want that", "👍"}},
		{Name: "no", Examples: []string{"no", "no thanks", "I do not want that"}},
		{Name: "track", Examples: []string{"where is my parcel", "track my delivery", "我的包裹在哪里"}},
		{Name: "refund", Description: "Wants money back"},
	}}
}

func TestClassify(t *testing.T) {
	c := train(t, support())
	for text, want := range map[string]string{
		"YES!": "yes", "yes please": "yes", "👍": "yes", "no, I do not": "no", "tracking my deliveries": "track",
		"where is my parcle": "track", "包裹在哪里？": "track", "a refund": "refund", "I want my money back": "refund",
		"what is the capital of Peru": "", "qwzx": "", "": "", "👎": "",
	} {
		if got := classify(t, c, text); got.Name != want {
			t.Errorf("%q is %+v, want %q", text, got, want)
		}
	}
	if got := classify(t, c, "Where is my parcel?"); got.Score != 1 || got.Example != "where is my parcel" {
		t.Errorf("an example gives %+v", got)
	}
}

func TestAmong(t *testing.T) {
	c := train(t, support())
	if got := classify(t, c, "where is my parcel", "yes", "no"); got.Name != "" {
		t.Errorf("another state's intent gives %+v", got)
	}
	if got := classify(t, c, "yes", []string{}...); got.Name != "" {
		t.Errorf("among none gives %+v", got)
	}
	if _, err := c.Classify(t.Context(), "yes", []string{"maybe"}); err == nil {
		t.Error("an unknown intent was accepted")
	}
}

func TestThreshold(t *testing.T) {
	config := support()
	config.Threshold = new(0.0)
	if got := classify(t, train(t, config), "qwzx"); got.Name == "" {
		t.Errorf("a threshold of 0 gives %+v", got)
	}
	config.Threshold = new(0.99)
	if got := classify(t, train(t, config), "track it"); got.Name != "" || got.Score == 0 {
		t.Errorf("a high threshold gives %+v, want only a score", got)
	}
}

func TestBadConfig(t *testing.T) {
	for want, config := range map[string]intent.Config{
		"from 0 to 1":    {Threshold: new(40.0)},
		"has no name":    {Intents: []intent.Intent{{}}},
		"defined twice":  {Intents: []intent.Intent{{Name: "a"}, {Name: "a"}}},
		"unknown entity": {Intents: []intent.Intent{{Name: "a", Parameters: []intent.Parameter{{Name: "p", Entity: "city"}}}}},
		"no parameter":   {Intents: []intent.Intent{{Name: "a", Examples: []string{"go to {city}"}}}},
		"no values":      {Entities: []intent.Entity{{Name: "city"}}},
		"stands for":     {Entities: []intent.Entity{{Name: "city", Values: []intent.Value{{Value: "a"}, {Value: "b", Synonyms: []string{"A"}}}}}},
	} {
		if _, err := intent.New(config); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestCLINC150(t *testing.T) {
	load := func(name string) []intent.Intent {
		intents, err := intent.Load(testenv.Data(t, "intents", "clinc150", name))
		if err != nil {
			t.Fatal(err)
		}
		return intents
	}
	c := train(t, intent.Config{Intents: load("train.jsonl"), Threshold: new(0.0)})
	var right, refused int
	for _, want := range load("test.jsonl") {
		for _, text := range want.Examples {
			if got := classify(t, c, text); got.Name == want.Name {
				right++
			} else if want.Name == "oos" && got.Score < intent.DefaultThreshold {
				refused++
			}
		}
	}
	if right < 2250*838/1000 || refused < 500*88/100 {
		t.Errorf("%d of 2,250 are right and %d of 500 out of scope are refused, want 83.8%% and 88%%", right, refused)
	}
}

// topics embeds a text by whether it is about shipping.
type topics struct{}

func (topics) Embed(_ context.Context, texts []string) (vectors [][]float32, _ error) {
	for _, text := range texts {
		switch {
		case strings.Contains(text, "parcel") || strings.Contains(text, "delivery") || strings.Contains(text, "shipment"):
			vectors = append(vectors, []float32{1, 0, 0})
		case strings.Contains(text, "Peru"):
			vectors = append(vectors, []float32{0, 0, 1})
		default:
			vectors = append(vectors, []float32{0, 1, 0})
		}
	}
	return vectors, nil
}

func TestEmbedding(t *testing.T) {
	c, err := intent.NewEmbedding(t.Context(), topics{}, support())
	if err != nil {
		t.Fatal(err)
	}
	for text, want := range map[string]string{"shipment status": "track", "Peru": ""} {
		if got := classify(t, c, text); got.Name != want {
			t.Errorf("%q is %+v, want %q", text, got, want)
		}
	}
}

func TestModel(t *testing.T) {
	var reply, prompt string
	c, err := intent.NewModel(model.Func(func(_ context.Context, req *model.Request) iter.Seq2[model.Chunk, error] {
		prompt = req.System
		return func(yield func(model.Chunk, error) bool) { yield(model.Chunk{Reply: &model.Reply{Text: reply}}, nil) }
	}), travel())
	if err != nil {
		t.Fatal(err)
	}
	for text, want := range map[string]event.Intent{
		"```json\n" + `{"intent": "fly", "score": "0.8", "parameters": {"to": "NYC", "from": "Atlantis", "seats": 2, "when": null, "x": 1}}` + "\n```": {
			Name: "fly", Score: 0.8, Parameters: map[string]string{"to": "New York", "seats": "2"},
		},
		`{"intent": "fly"}`:                {Name: "fly", Score: 1},
		`{"intent": "fly", "score": null}`: {Name: "fly", Score: 1},
		`{"intent": "fly", "score": 0.1}`:  {Score: 0.1},
		`{"intent": "remind"}`:             {},
		`{"intent": null}`:                 {},
	} {
		reply = text
		if got := classify(t, c, "text", "fly"); got.Name != want.Name || got.Score != want.Score || !maps.Equal(got.Parameters, want.Parameters) {
			t.Errorf("%s gives %+v, want %+v", text, got, want)
		}
	}
	if !strings.Contains(prompt, `"fly"`) || strings.Contains(prompt, "remind") {
		t.Errorf("the prompt should have only the intents asked for:\n%s", prompt)
	}
	reply = "Sure, I can help!"
	if _, err := c.Classify(t.Context(), "text", nil); err == nil {
		t.Error("a reply without JSON was accepted")
	}
}

func TestLoad(t *testing.T) {
	load := func(text string) ([]intent.Intent, error) {
		path := filepath.Join(t.TempDir(), "train.jsonl")
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		return intent.Load(path)
	}
	const good = `{"text": "hi", "intent": "greet"}`
	got, err := load("\ufeff" + good + "\r\n\r\n" + `{"Text": "bye", "Intent": "leave", "id": 2}` + "\r" + good)
	if want := []intent.Intent{{Name: "greet", Examples: []string{"hi", "hi"}}, {Name: "leave", Examples: []string{"bye"}}}; err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, %v", got, err)
	}
	for text, want := range map[string]string{
		good + "\n\n{\"text\":":       "train.jsonl:3:",
		good + "\n" + `{"text": "x"}`: `train.jsonl:2: "intent" is missing`,
		"\n":                          "no examples",
	} {
		if _, err := load(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gives %v, want %q", text, err, want)
		}
	}
}
