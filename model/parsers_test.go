package model_test

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand/model"
	"github.com/errand/errand/model/internal/fixture"
)

// canned answers every request from memory, so that only the adapter is at work.
type canned string

func (c canned) RoundTrip(*http.Request) (*http.Response, error) {
	return &http.Response{StatusCode: http.StatusOK, Body: io.NopCloser(strings.NewReader(string(c)))}, nil
}

func cannedModel(p fixture.Protocol, response string) model.Model {
	return p.New(model.Config{BaseURL: "http://gateway.test/v1", Client: &http.Client{Transport: canned(response)}, Retries: -1})
}

// Whatever a server sends, the stream keeps its promises and the reply can go back.
func FuzzParsers(f *testing.F) {
	for i, p := range fixture.Protocols {
		for _, seed := range []string{p.Text(fixture.Full), p.Text(fixture.Answer{Text: []string{"<think>a", "</think>b"}}), p.Whole, p.Overloaded} {
			f.Add(uint8(i), seed)
		}
	}
	f.Fuzz(func(t *testing.T, protocol uint8, response string) {
		m := cannedModel(fixture.Protocols[int(protocol)%len(fixture.Protocols)], response)
		req := fixture.Ask("Hi")
		o := collect(t, m, req)
		if o.err != nil {
			return
		}
		for i := range o.Calls {
			o.Calls[i].Arguments = "{}"
		}
		var body jsontext.Value
		req.Messages = append(req.Messages, fixture.Step(o.Reply)...)
		req.EditBody = func(b []byte) ([]byte, error) { body = b; return b, nil }
		if o := collect(t, m, req); o.err != nil || !body.IsValid(jsontext.AllowDuplicateNames(true)) {
			t.Errorf("the reply went back as %s: %v", body, o.err)
		}
	})
}

// refusing answers every request with one failure, from memory.
type refusing struct {
	status     int
	wait, body string
}

func (r refusing) RoundTrip(*http.Request) (*http.Response, error) {
	header := http.Header{"Retry-After": {r.wait}, "Retry-After-Ms": {r.wait}}
	return &http.Response{StatusCode: r.status, Header: header, Body: io.NopCloser(strings.NewReader(r.body))}, nil
}

// Whatever a refusal says, it ends the request with a short error of some kind.
func FuzzRefusals(f *testing.F) {
	for i, body := range []string{
		`{"error":{"message":"Unsupported parameter: 'stream_options'","code":"invalid_value","param":"a"}}`,
		`{"type":"error","error":{"type":"invalid_request_error","message":"prompt is too long: 9 tokens > 8 maximum"}}`,
		`[{"error":{"code":429,"status":"RESOURCE_EXHAUSTED","details":[{"retryDelay":"1.5s"}]}}]`,
		"<html><title>Bad gateway</title>", `{"detail":[{"msg":"a"}]}`,
	} {
		f.Add(uint8(i), uint8(0), "1e9", body)
		f.Add(uint8(i), uint8(29), "Wed, 21 Oct 2015 07:28:00 GMT", body)
	}
	f.Fuzz(func(t *testing.T, protocol, status uint8, wait, body string) {
		client := &http.Client{Transport: refusing{http.StatusBadRequest + int(status), wait, body}}
		m := fixture.Protocols[int(protocol)%len(fixture.Protocols)].New(model.Config{BaseURL: "http://gateway.test/v1", Client: client, Retries: -1})
		failure, ok := errors.AsType[*model.Error](collect(t, m, fixture.Ask("Hi")).err)
		if !ok || failure.Kind == "" || failure.RetryAfter < 0 || len(failure.Error()) > 4000 || !utf8.ValidString(failure.Error()) {
			t.Errorf("got %#v", failure)
		}
	})
}

func longStream(p fixture.Protocol) model.Model {
	return cannedModel(p, p.Text(fixture.Answer{Text: slices.Repeat([]string{"word "}, 2000)}))
}

func TestChunksCostNoAllocations(t *testing.T) {
	for _, p := range fixture.Protocols {
		m := longStream(p)
		if n := testing.AllocsPerRun(1, func() { collect(t, m, fixture.Ask("Hi")) }); n > 500 {
			t.Errorf("%s: 2,000 chunks took %v allocations", p.Name, n)
		}
	}
}

func BenchmarkStream(b *testing.B) {
	for _, p := range fixture.Protocols {
		b.Run(p.Name, func(b *testing.B) {
			m := longStream(p)
			for b.Loop() {
				if _, err := model.Complete(b.Context(), m, fixture.Ask("Hi")); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}

// BenchmarkHistory makes six requests with 20 tools after 200 messages.
func BenchmarkHistory(b *testing.B) {
	var start model.Request
	for i := range 20 {
		start.Tools = append(start.Tools, fixture.Tool(fmt.Sprint("tool", i)))
	}
	for range 100 {
		text := strings.Repeat("Some words. ", 40)
		start.Messages = append(start.Messages, fixture.User(text), model.Message{Role: model.RoleAssistant, Text: text})
	}
	step := fixture.Step(&model.Reply{Calls: fixture.Full.Calls[:1]})
	step[1].Text = strings.Repeat(`{"id":7}`, 256)
	start.Messages = slices.Grow(append(start.Messages, fixture.User("Go")), 6*len(step))
	for _, p := range fixture.Protocols {
		b.Run(p.Name, func(b *testing.B) {
			m := cannedModel(p, p.Text(fixture.Answer{Calls: fixture.Full.Calls[:1]}))
			for b.Loop() {
				req := start
				req.Memo = &model.Memo{}
				for range 6 {
					if _, err := model.Complete(b.Context(), m, &req); err != nil {
						b.Fatal(err)
					}
					req.Messages = append(req.Messages, step...)
				}
			}
		})
	}
}
