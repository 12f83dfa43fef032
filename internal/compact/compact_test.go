package compact_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/errand/errand/event"
	"github.com/errand/errand/internal/compact"
	"github.com/errand/errand/internal/fold"
	"github.com/errand/errand/internal/tokens"
	"github.com/errand/errand/model"
	"github.com/errand/errand/model/modeltest"
)

type eventList []event.Event

func (l eventList) Each(skip int, take func(event.Event)) {
	for i := skip; i < len(l); i++ {
		take(event.Stamp(l[i], event.Header{Seq: int64(i + 1), RunID: "run"}))
	}
}

func (l eventList) state() *fold.State {
	return fold.New(l, fold.Options{Heeds: event.IsInput})
}

// turn adds a request and its answer.
func (l eventList) turn(request event.Text) eventList {
	request.Human = true
	return append(l, request, event.ModelRequested{Stage: event.StageCall, Through: int64(len(l) + 1)}, event.Message{Text: "Done."})
}

func conversation(turns, words int) *fold.State {
	var log eventList
	for i := range turns {
		log = log.turn(event.Text{Text: fmt.Sprintf("<%d>%s", i, strings.Repeat(" word", words))})
	}
	return log.state()
}

// writer refuses texts of over limit tokens, and notes those that it takes.
func writer(limit int, read *[]string) compact.Writer {
	return compact.Writer{Model: modeltest.New(), Ask: func(_ context.Context, _ model.Model, req *model.Request) (*model.Reply, error) {
		text := req.Messages[0].Text
		if tokens.Estimate(text) > limit {
			return nil, &model.Error{Kind: model.KindOverflow}
		}
		*read = append(*read, text)
		return &model.Reply{Text: fmt.Sprintf("(summary %d)", len(*read))}, nil
	}}
}

func TestEachDroppedMessageIsReadOnceAndEachSummaryCarriedOn(t *testing.T) {
	const window, turns, dropped = 4000, 60, 50
	for _, limit := range []int{window, window / 5} { // the second model has less room than it claims
		var read []string
		summary, err := writer(limit, &read).Summarise(t.Context(), conversation(turns, 200), 2*dropped, window)
		if err != nil || len(read) < 3 || !strings.HasSuffix(summary, fmt.Sprintf("(summary %d)", len(read))) {
			t.Fatalf("%d requests gave %q, %v", len(read), summary, err)
		}
		for i := 1; i < len(read); i++ {
			if !strings.Contains(read[i], fmt.Sprintf("(summary %d)", i)) {
				t.Errorf("request %d lacks the summary before it", i+1)
			}
		}
		all := strings.Join(read, "\n")
		for i := range turns {
			if n := strings.Count(all, fmt.Sprintf("<%d>", i)); i < dropped && n != 1 || i >= dropped && n != 0 {
				t.Errorf("turn %d was read %d times", i, n)
			}
		}
	}
}

func TestAMessageLargerThanTheWindowIsReadInPart(t *testing.T) {
	var read []string
	_, err := writer(1000, &read).Summarise(t.Context(), conversation(1, 50_000), 2, 1000)
	if err != nil || !strings.Contains(read[0], "<0> word") {
		t.Errorf("got %v after %.100q", err, read)
	}
}

func TestALongWindedSummaryIsCutShort(t *testing.T) {
	w := compact.Writer{Model: modeltest.New(), Ask: func(context.Context, model.Model, *model.Request) (*model.Reply, error) {
		return &model.Reply{Text: strings.Repeat("word ", 10_000)}, nil
	}}
	summary, err := w.Summarise(t.Context(), conversation(2, 10), 2, 4000)
	if size := tokens.Estimate(summary); err != nil || size > 1000 || size < 400 {
		t.Errorf("the summary has %d tokens, %v", size, err)
	}
}

func TestAFailingWriterGivesNoSummary(t *testing.T) {
	for _, failure := range []error{io.EOF, &model.Error{Kind: model.KindOverflow}} {
		asked := 0
		w := compact.Writer{Model: modeltest.New(), Ask: func(context.Context, model.Model, *model.Request) (*model.Reply, error) {
			asked++
			switch {
			case asked == 1:
				return &model.Reply{Text: "the first part"}, nil
			case asked > 10:
				t.Fatal("it does not give up")
			}
			return nil, failure
		}}
		summary, err := w.Summarise(t.Context(), conversation(60, 200), 100, 4000)
		if summary != "" || !errors.Is(err, failure) {
			t.Errorf("got %q, %v", summary, err)
		}
	}
}

func TestSkillsThePlanAndTheRequestSurviveWordForWord(t *testing.T) {
	const request, schema = "Refund order 7", `{"type":"object"}`
	log := eventList{event.SkillActivated{Skill: "refunds", Instructions: "Never over 50."}, event.Plan{Intentions: []string{"find the order"}}}
	log = log.turn(event.Text{Text: request, Schema: []byte(schema)})
	for name, c := range map[string]struct {
		log      eventList
		cut      int
		repeated bool
	}{
		"the request is dropped": {log, 1, true},
		"the request stays":      {log, 0, false},
		"a new one has come":     {append(log, event.Text{Origin: event.Origin{Human: true}, Text: "Forget it"}), 1, false},
	} {
		got := compact.Complete("So far.", c.log.state(), c.cut)
		for part, want := range map[string]bool{"So far.": true, "Never over 50.": true, "find the order": true, request: c.repeated, schema: c.repeated} {
			if strings.Contains(got, part) != want {
				t.Errorf("%s: %q is in %q: %v", name, part, got, !want)
			}
		}
	}
}
