package program_test

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"go.uber.org/goleak"

	"github.com/errand/errand/event"
	"github.com/errand/errand/internal/jsonptr"
	"github.com/errand/errand/internal/script"
	"github.com/errand/errand/program"
	"github.com/errand/errand/tool"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// skipUnderRace skips a test of much work on one goroutine.
func skipUnderRace(t testing.TB) {
	if build, _ := debug.ReadBuildInfo(); build != nil && slices.Contains(build.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		t.Skip("the race detector makes the engine some thirty times slower")
	}
}

// host stands for the core, with a few tools, one result and two files.
type host struct{}

func (host) Tool(name string) any {
	switch name {
	case "echo", "list":
		return &tool.Tool{Name: name, ReadOnly: true, Operation: "GET /" + name, Schema: func() (jsontext.Value, error) {
			return jsontext.Value(`{"type":"object","properties":{"page":{"type":"integer"}}}`), nil
		}}
	case "create":
		return &tool.Tool{Name: name}
	}
	return nil
}

func (host) Result(_ context.Context, ref string) (jsontext.Value, error) {
	if ref != "c1" {
		return nil, errors.New("no such call")
	}
	return jsontext.Value(`{"id":12345678901234567890}`), nil
}

func (host) File(_ context.Context, name string) (event.Attachment, error) {
	if name == "a.csv" {
		return event.Attachment{Data: []byte("\xff\xfeh\x00\xe9\x00")}, nil
	}
	return event.Attachment{Data: []byte("\x89PNG")}, nil
}

func answer(r script.Request, number int) script.Reply {
	switch r.Tool {
	case "":
		return script.Reply{}
	case "create":
		return script.Reply{Placeholder: fmt.Sprint("w", number)}
	case "missing":
		return script.Reply{Error: "HTTP 404", Status: 404, Value: jsontext.Value(`{"why":"gone"}`)}
	case "big":
		return script.Reply{Value: jsontext.Value(`[{"id":9007199254740995},{"id":9007199254740993,"f":0.1234567890123456}]`)}
	case "list":
		page, _ := jsonptr.Get(r.Arguments, "/page")
		switch string(page) {
		case "", "1":
			return script.Reply{Value: jsontext.Value(`[1,2]`), Header: map[string]string{"x-next-page": "2"}}
		case "2":
			return script.Reply{Value: jsontext.Value(`[3]`), Header: map[string]string{"x-next-page": ""}}
		}
		return script.Reply{Value: jsontext.Value(`[]`)}
	}
	return script.Reply{Value: r.Arguments}
}

func begin(t testing.TB, code, seed string) script.Script {
	t.Helper()
	s, err := program.Tool().Script(t.Context(), script.Setup{
		Arguments: jsontext.Value(`{"input":{"n":7},"code":` + string(jsonptr.Quote(code)) + `}`),
		Seed:      seed,
		Began:     time.Date(2026, 3, 1, 23, 30, 0, 0, time.UTC),
		Host:      host{},
	})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(s.Close)
	return s
}

// outcome is a program's last step, and its requests with a line for each step.
type outcome struct {
	script.Step
	asked string
}

func drive(t testing.TB, code string) outcome {
	t.Helper()
	s := begin(t, code, "seed")
	var asked strings.Builder
	var replies []script.Reply
	for number := 0; ; {
		step, err := s.Next(t.Context(), replies)
		if err != nil {
			t.Fatal(err)
		}
		if len(step.Requests) == 0 || number > 20_000 {
			s.Close()
			return outcome{step, strings.TrimSpace(strings.ReplaceAll(asked.String(), " \n", "\n"))}
		}
		replies = nil
		for _, r := range step.Requests {
			number++
			replies = append(replies, answer(r, number))
			if r.Sleep > 0 {
				fmt.Fprint(&asked, r.Sleep)
			} else if r.Arguments.Kind() != '{' || !r.Arguments.IsValid() {
				t.Fatalf("the arguments are %q", r.Arguments)
			}
			asked.WriteString(r.Tool + string(r.Arguments))
			for _, use := range r.Uses {
				if there, _ := jsonptr.Get(r.Arguments, use.Pointer); string(there) != "null" {
					t.Fatalf("%s holds %q at %s", r.Arguments, there, use.Pointer)
				}
				fmt.Fprintf(&asked, "<%s=%s%s>", use.Pointer, use.CallID, use.Path)
			}
			asked.WriteString(" ")
		}
		asked.WriteString("\n")
	}
}
