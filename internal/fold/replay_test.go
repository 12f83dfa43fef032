package fold_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/errand/errand"
	"github.com/errand/errand/event"
	"github.com/errand/errand/internal/fold"
	"github.com/errand/errand/model"
	"github.com/errand/errand/model/modeltest"
	"github.com/errand/errand/store"
	"github.com/errand/errand/tool"
)

type eventList []event.Event

func (l eventList) Each(skip int, take func(event.Event)) {
	for _, e := range l[skip:] {
		take(e)
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

var animals = strings.Fields("zebra otter heron llama bison gecko moose panda raven tiger walrus badger")

// A recording is a real session's log, with the request that each of its steps sent.
type recording struct {
	log     eventList
	options fold.Options
	// sent holds each request by the index of its event.
	sent map[int]*model.Request
}

// record has a seeded person and model talk: with tools that join late, signed
// reasoning, approvals that are given, denied or overtaken, plans, new days and compactions.
func record(t *testing.T, seed uint64) recording {
	random := rand.New(rand.NewPCG(seed, 0))
	animal := func() string { return animals[random.IntN(len(animals))] }
	var tools tool.Set
	for _, name := range animals {
		reply := func(context.Context, struct{}) (string, error) { return strings.Repeat(name+" ", 20*len(name)), nil }
		tools = append(tools, tool.Read("see_"+name, "Look at it.", reply), tool.New("feed_"+name, "Give it food.", reply))
	}
	m := modeltest.Always(func(*model.Request) (model.Reply, error) {
		reply := model.Reply{Text: strings.Repeat("word ", 1+random.IntN(150)), Opaque: event.Opaque{Provider: "test", Data: []byte(`"signed"`)}}
		for random.IntN(5) < 2 {
			reply.Calls = append(reply.Calls, model.Call{Name: []string{"see_", "see_", "feed_", "no_"}[random.IntN(4)] + animal(), Arguments: "{}"})
		}
		return reply, nil
	})
	rt := errand.New(&errand.Agent{
		Model: m, Tools: tools, Selection: errand.Selection{Budget: 150},
		Compaction: errand.Compaction{Window: 4000, Model: modeltest.Always(modeltest.Say("So far."))},
	}, errand.Config{})
	defer rt.Close(t.Context())
	s := rt.Session("s")
	for turn := range 40 {
		var pending []event.Event
		if turn > 0 {
			var err error
			pending, err = s.Pending(t.Context())
			must(t, err)
		}
		switch roll := random.IntN(10); {
		case len(pending) > 0 && roll < 7:
			decision := []event.Decision{event.Approve, event.Deny}[roll%2]
			_, err := s.Answer(t.Context(), errand.Answer{RequestID: pending[0].(event.ApprovalRequested).RequestID, Decision: decision, By: "owner"})
			must(t, err)
		case turn > 0 && roll == 8:
			must(t, s.Publish(t.Context(), event.Plan{Desires: []string{animal()}}))
		case roll == 9:
			time.Sleep(30 * time.Hour)
			fallthrough
		default:
			_, err := s.Send(t.Context(), errand.Text(fmt.Sprint(turn, " the ", animal())))
			must(t, err)
		}
		time.Sleep(time.Second) // the clock moves only once the run has ended
	}

	info, err := s.Info(t.Context())
	must(t, err)
	r := recording{options: fold.Options{Created: info.Created, Heeds: event.IsInput}, sent: map[int]*model.Request{}}
	requests := m.Requests()
	for e, err := range s.Log(t.Context(), 0) {
		must(t, err)
		if e, ok := e.(event.ModelRequested); ok && e.Stage == event.StageCall {
			r.sent[len(r.log)] = requests[len(r.sent)]
		}
		r.log = append(r.log, e)
	}
	if len(r.sent) < 20 || len(r.compactions(len(r.log))) < 2 {
		t.Fatalf("the session is too dull: %d requests and %d compactions", len(r.sent), len(r.compactions(len(r.log))))
	}
	return r
}

func (r recording) compactions(before int) (all []event.Compacted) {
	for _, e := range r.log[:before] {
		if e, ok := e.(event.Compacted); ok {
			all = append(all, e)
		}
	}
	return all
}

func forEachRecording(t *testing.T, check func(*testing.T, recording)) {
	for seed := range uint64(8) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) { check(t, record(t, seed)) })
		})
	}
}

// wantRequest compares a state with the request that the event at an index stands for.
func (r recording) wantRequest(t *testing.T, how string, s *fold.State, at int) {
	t.Helper()
	must(t, s.Err())
	got, want := s.History(), r.sent[at].Messages
	if len(got) != len(want) {
		t.Fatalf("%s, event %d has %d messages, but %d were sent", how, at+1, len(got), len(want))
	}
	for i := range want {
		if !reflect.DeepEqual(got[i], want[i]) {
			t.Fatalf("%s, message %d of event %d is\n%+v\nbut the model got\n%+v", how, i, at+1, got[i], want[i])
		}
	}
	var offered, sent []string
	for _, o := range s.Offers() {
		offered = append(offered, fmt.Sprint(o.Name, " ", o.Late))
	}
	for _, definition := range r.sent[at].Tools {
		if definition.Name != model.SearchTools { // which is there without being selected
			sent = append(sent, fmt.Sprint(definition.Name, " ", definition.Late))
		}
	}
	if !slices.Equal(offered, sent) {
		t.Fatalf("%s, event %d offers %q, but the model got %q", how, at+1, offered, sent)
	}
}

func TestAFoldFromAnyCompactionGivesTheRequestThatWasSent(t *testing.T) {
	forEachRecording(t, func(t *testing.T, r recording) {
		for at := range r.sent {
			r.wantRequest(t, "from the start", fold.New(r.log[:at+1], r.options), at)
			for _, c := range r.compactions(at) {
				r.wantRequest(t, fmt.Sprint("from event ", c.Keep), fold.New(r.log[c.Keep-1:at+1], r.options), at)
			}
		}
	})
}

func TestAFoldResumedAtAnyEventGivesTheRequestThatWasSent(t *testing.T) {
	forEachRecording(t, func(t *testing.T, r recording) {
		for resumed := range r.log {
			s := fold.New(r.log[:resumed], r.options)
			for at, left := resumed, 3; at < len(r.log) && left > 0; at++ {
				if r.sent[at] != nil {
					s.Sync(r.log[:at+1])
					r.wantRequest(t, fmt.Sprint("resumed after event ", resumed), s, at)
					left--
				}
			}
		}
	})
}

func TestARequestExtendsTheLastUnlessAResetIsLogged(t *testing.T) {
	forEachRecording(t, func(t *testing.T, r recording) {
		last := new(model.Request)
		for at, e := range r.log {
			next := r.sent[at]
			if next == nil {
				continue
			}
			must(t, modeltest.Check(next))
			if e.(event.ModelRequested).Reset != "" {
				if slices.ContainsFunc(next.Messages, func(m model.Message) bool { return m.Opaque.Data != nil }) {
					t.Errorf("event %d sends reasoning that was signed under another prefix", at+1)
				}
			} else if !extends(next.Messages, last.Messages) || !extends(next.Tools, last.Tools) {
				t.Errorf("event %d changes the prefix, and does not say so", at+1)
			}
			last = next
		}
	})
}

func extends[T any](list, start []T) bool {
	return len(list) >= len(start) && slices.EqualFunc(list[:len(start)], start, func(a, b T) bool { return reflect.DeepEqual(a, b) })
}

func TestACheckpointKeepsItsStoredKeys(t *testing.T) {
	const stored = `{"initialized":true,"offered":[{"name":"a","digest":"d","used":2}],"prefix":"1.2.3","agent":"b","narrowed":["a*"],` +
		`"day":"2027-01-02","refused":9,"earlier":["x"],"called":["a"],"request":"y","payload":true,"schema":{},"steps":3,"children":1}`
	s := fold.New(eventList{event.Compacted{State: []byte(stored)}}, fold.Options{})
	must(t, s.Err())
	again, err := json.Marshal(s.Kept())
	must(t, err)
	var got, want map[string]any
	must(t, json.Unmarshal(again, &got))
	must(t, json.Unmarshal([]byte(stored), &want))
	for key := range want {
		if !reflect.DeepEqual(got[key], want[key]) {
			t.Errorf("%s was %v, and is now %v", key, want[key], got[key])
		}
	}
}

func TestACheckpointThatCannotBeReadFailsTheRunBeforeAnyRequest(t *testing.T) {
	for state, cause := range map[string]string{`{"version":1000}`: "its version is 1000", `{"narrowed":7}`: "narrowed"} {
		st, m := new(store.Memory), modeltest.Always(modeltest.Say("Done."))
		_, err := st.Append(t.Context(), store.Commit{Session: "s", Events: []event.Event{event.Compacted{Summary: "So far.", Keep: 1, State: []byte(state)}}})
		must(t, err)
		rt := errand.New(&errand.Agent{Model: m}, errand.Config{Store: st})
		for range 2 { // the second run must not take the state for read
			_, err = rt.Session("s").Ask(t.Context(), "Go on")
			for _, part := range []string{"event 1 cannot be read", cause, "use the release"} {
				if err == nil || !strings.Contains(err.Error(), part) {
					t.Errorf("%s gives %v, want %q", state, err, part)
				}
			}
		}
		if n := len(m.Requests()); n > 0 {
			t.Errorf("%s: the model got %d requests", state, n)
		}
		must(t, rt.Close(t.Context()))
	}
}
