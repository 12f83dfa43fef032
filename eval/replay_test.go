package eval_test

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/errand/errand"
	"github.com/errand/errand/eval"
	"github.com/errand/errand/eval/replay"
	"github.com/errand/errand/model"
	"github.com/errand/errand/model/modeltest"
	"github.com/errand/errand/tool"
)

func TestReplayNeedsNothingLiveAndHoldsNoSecret(t *testing.T) {
	const scenario = "text: Log in with my-own-key and buy\ninputs: {word: hunter2}\nexpect: [login, buy, read_result, pay]"
	dir := t.TempDir()
	// Its calls share one id, so requests show errand's random ones, and it quotes one of those.
	live := modeltest.Always(func(req *model.Request) (model.Reply, error) {
		calls := [][2]string{{"login", "{}"}, {"buy", `{"id":"tok-0123456789"}`}, {"read_result", `{"call":"` + req.Messages[len(req.Messages)-1].CallID + `"}`}}
		if n := len(req.Messages) / 2; n < len(calls) {
			return modeltest.Calls(model.Call{ID: "same", Name: calls[n][0], Arguments: calls[n][1]})(req)
		}
		return modeltest.Say("Done.")(req)
	})
	estimator := modeltest.New(modeltest.Call("verdict", `{"score":7,"reasons":"Fair."}`), modeltest.Say("No payment."))
	var recorded eval.Trial
	synctest.Test(t, func(t *testing.T) { // on another day
		folder := &replay.Folder{Path: dir, Record: true, Secrets: []string{"my-own-key"}}
		_, recorded = call(t, &errand.Agent{Model: live, Tools: new(store).tools()}, scenario, eval.Config{AllowWrites: true, Recording: folder, Estimator: estimator})
	})
	files, _ := filepath.Glob(filepath.Join(dir, "*"))
	for _, file := range files {
		data, _ := os.ReadFile(file)
		for _, secret := range []string{"hunter2", "tok-0123456789", "my-own-key"} {
			if strings.Contains(file+string(data), secret) {
				t.Errorf("%s holds %s", file, secret)
			}
		}
	}

	var s store
	dead := modeltest.New()
	config := eval.Config{Recording: &replay.Folder{Path: dir}, Estimator: dead}
	result, replayed := call(t, &errand.Agent{Model: dead, Tools: s.tools()}, scenario, config)
	if verdict(replayed) != "missing call: no call of pay after read_result" || replayed.Usage != recorded.Usage || replayed.Estimate.Score != 7 || result.Estimate.WhyFailed != "No payment." {
		t.Errorf("replayed %s with %v and %+v; recorded %s with %v", verdict(replayed), replayed.Usage, result.Estimate, verdict(recorded), recorded.Usage)
	}
	if len(dead.Requests()) > 0 || s.writes.Load() > 0 || len(files) != 2 {
		t.Errorf("%d requests, %d writes, %d files", len(dead.Requests()), s.writes.Load(), len(files))
	}

	config.Rubric = "Another rubric."
	if _, trial := call(t, &errand.Agent{Model: dead, Tools: s.tools()}, scenario, config); trial.Outcome != eval.Failure || trial.Estimate.Error == "" {
		t.Errorf("the estimator's miss gave %s and %+v", verdict(trial), trial.Estimate)
	}

	changed := s.tools()
	changed[2].Description = "Purchase an item"
	for want, agent := range map[string]*errand.Agent{
		"in the system prompt":          {Model: dead, Tools: s.tools(), Instructions: "Be brief."},
		`in the tool buy, "Buy an item`: {Model: dead, Tools: changed},
	} {
		if _, trial := call(t, agent, scenario, config); trial.Outcome != eval.Error || !strings.Contains(trial.Error, want) {
			t.Errorf("got %s, want %s", verdict(trial), want)
		}
	}
	if _, trial := call(t, &errand.Agent{Model: dead, Tools: s.tools()}, "text: New\nexpect: look", config); !strings.Contains(trial.Error, "record it first") {
		t.Error(verdict(trial))
	}
}

func TestAToolsFailureIsReplayedWordForWord(t *testing.T) {
	dir := t.TempDir()
	for _, record := range []bool{true, false} {
		agent := &errand.Agent{Model: script(`look {"id":"gone"}`, "It is gone."), Tools: new(store).tools()}
		_, trial := call(t, agent, "text: Look\nexpect: {call: look, status: failed}", eval.Config{Recording: &replay.Folder{Path: dir, Record: record}})
		if trial.Outcome != eval.Success {
			t.Errorf("recording is %v: %s", record, verdict(trial))
		}
	}
}

func TestSelectingByModelIsCountedAndReplayed(t *testing.T) {
	dir := t.TempDir()
	chooser := modeltest.Always(func(req *model.Request) (model.Reply, error) {
		return modeltest.Call(req.Tools[0].Name, `{"tools":[{"name":"pay","reason":"asked"}]}`)(req)
	})
	for _, m := range []*modeltest.Model{chooser, modeltest.New()} {
		agent := &errand.Agent{Tools: new(store).tools(), Selection: errand.Selection{Model: m}}
		result, err := eval.Select(t.Context(), agent, parse(t, `{"query":"Look at it","gold":["pay"]}`), eval.Config{Recording: &replay.Folder{Path: dir, Record: m == chooser}})
		if err != nil || result.Summary.Passed != 1 || result.Summary.Usage.Total() == 0 {
			t.Fatalf("%+v, %v", result, err)
		}
	}
}

func TestReplayOfASubAgentThatIsGivenAFile(t *testing.T) {
	dir, uploads := t.TempDir(), 0
	if err := os.WriteFile(filepath.Join(dir, "cat.txt"), []byte("meow"), 0o600); err != nil {
		t.Fatal(err)
	}
	scenarios := must(eval.Parse(filepath.Join(dir, "s.yaml"), []byte("text: Upload\nfiles: {photo: cat.txt}\nexpect: upload")))
	upload := tool.New("upload", "Upload", func(_ context.Context, in struct {
		Photo tool.File `json:"photo"`
	}) (string, error) {
		uploads++
		return string(in.Photo.Data), nil
	})
	for _, record := range []bool{true, false} {
		helper := &errand.Agent{Name: "helper", Model: script("upload {}"), Tools: tool.Set{upload}}
		boss := &errand.Agent{Model: script(`delegate {"agent":"helper","task":"Upload"}`), Team: []*errand.Agent{helper}}
		config := eval.Config{AllowWrites: true, Recording: &replay.Folder{Path: dir, Record: record}}
		trial := must(eval.Call(t.Context(), boss, scenarios, config)).Scenarios[0].Trials[0]
		if trial.Outcome != eval.Success || uploads != 1 || !slices.ContainsFunc(trial.Timeline, func(s eval.Step) bool { return s.Result == "meow" && s.Agent == "helper" }) {
			t.Errorf("%s after %d uploads: %+v", verdict(trial), uploads, trial.Timeline)
		}
	}
}
