package model_test

import (
	"net/http"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/go-json-experiment/json/jsontext"
	"go.uber.org/goleak"

	"github.com/errand/errand/model"
	"github.com/errand/errand/model/internal/fixture"
	"github.com/errand/errand/model/internal/wire"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// run is a subtest in fake time.
func run(t *testing.T, name string, test func(*testing.T)) {
	t.Run(name, func(t *testing.T) { synctest.Test(t, test) })
}

// each runs a test on every adapter.
func each(t *testing.T, test func(*testing.T, fixture.Protocol)) {
	for _, p := range fixture.Protocols {
		run(t, p.Name, func(t *testing.T) { test(t, p) })
	}
}

// outcome is all that a stream yielded.
type outcome struct {
	*model.Reply
	err      error
	retries  []error
	warnings []string
}

// collect reads a stream, and checks what every stream promises.
func collect(t testing.TB, m model.Model, req *model.Request) (o outcome) {
	t.Helper()
	var text, thought strings.Builder
	for chunk, err := range m.Stream(t.Context(), req) {
		if o.Reply != nil || o.err != nil {
			t.Fatalf("%+v follows the end of the stream", chunk)
		}
		o.Reply, o.err = chunk.Reply, err
		text.WriteString(chunk.Text)
		thought.WriteString(chunk.Thought)
		if chunk.Retry != nil {
			o.retries = append(o.retries, chunk.Retry)
			text.Reset()
			thought.Reset()
		}
		if chunk.Warning != "" {
			o.warnings = append(o.warnings, chunk.Warning)
		}
	}
	switch {
	case (o.Reply == nil) == (o.err == nil):
		t.Fatalf("the stream ended with the reply %+v and the error %v", o.Reply, o.err)
	case o.err != nil:
	case o.Text != text.String() || o.Thought != thought.String():
		t.Fatalf("streamed %q and %q, but the reply is %+v", &text, &thought, o.Reply)
	case strings.TrimSpace(o.Text) == "" && len(o.Calls) == 0:
		t.Fatalf("an empty reply counts as a success: %+v", o.Reply)
	}
	return o
}

// ask puts a question to a server that gives these replies.
func ask(t *testing.T, p fixture.Protocol, replies ...http.HandlerFunc) (outcome, *fixture.Server) {
	t.Helper()
	s := fixture.Serve(t, replies...)
	return collect(t, p.New(s.Config()), fixture.Ask("Two and two?")), s
}

// sent returns the request that an adapter makes.
func sent(t *testing.T, p fixture.Protocol, req *model.Request) fixture.Request {
	t.Helper()
	s := fixture.Serve(t, p.Say("Four."))
	collect(t, p.New(s.Config()), req).says(t, "Four.")
	return s.Requests()[0]
}

func named(p fixture.Protocol, name string) fixture.Protocol {
	p.Model = name
	return p
}

func (o outcome) says(t *testing.T, text string) outcome {
	t.Helper()
	if o.err != nil {
		t.Fatalf("got the error %v, want %q", o.err, text)
	}
	equal(t, "the text", o.Text, text)
	return o
}

func (o outcome) calls(t *testing.T, want ...model.Call) {
	t.Helper()
	if o.err != nil {
		t.Fatalf("got the error %v, want calls", o.err)
	}
	if !slices.Equal(o.Calls, want) {
		t.Errorf("got the calls %.300q, want %.300q", o.Calls, want)
	}
}

func (o outcome) fails(t *testing.T, kind model.Kind, words ...string) {
	t.Helper()
	if model.KindOf(o.err) != kind {
		t.Fatalf("got %+v and the error %v of kind %q, want %q", o.Reply, o.err, model.KindOf(o.err), kind)
	}
	holds(t, o.err.Error(), words...)
}

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s: got %+v, want %+v", what, got, want)
	}
}

// holds checks that the parts occur in text, in their order.
func holds(t *testing.T, text string, parts ...string) {
	t.Helper()
	rest := text
	for _, part := range parts {
		var found bool
		_, rest, found = strings.Cut(rest, part)
		if !found {
			t.Errorf("%s is missing or out of order in %s", part, text)
			return
		}
	}
}

func lacks(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if strings.Contains(text, part) {
			t.Errorf("%s is in %s", part, text)
		}
	}
}

// at returns the JSON at a dotted path, or "".
func at(json, path string) string {
	value := jsontext.Value(json)
	for step := range strings.SplitSeq(path, ".") {
		var object map[string]jsontext.Value
		var array []jsontext.Value
		if i, err := strconv.Atoi(step); err == nil && wire.Unmarshal(value, &array) && i < len(array) {
			value = array[i]
		} else {
			wire.Unmarshal(value, &object)
			value = object[step]
		}
	}
	return string(value)
}

func refusal(message string) http.HandlerFunc {
	return fixture.Status(400, `{"error":{"type":"invalid_request_error","message":`+fixture.Quote(message)+`}}`)
}

// then streams pieces and hands the connection to next.
func then(pieces []string, next http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		fixture.Stream(pieces...)(w, r)
		next(w, r)
	}
}

func hang(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }
func reset(http.ResponseWriter, *http.Request)    { panic(http.ErrAbortHandler) }

// begun returns a stream that has this text and no end.
func begun(p fixture.Protocol, text string) []string {
	body, _ := p.Events(fixture.Answer{Text: []string{text}})
	return body
}
