package mcp_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand/event"
	"github.com/errand/errand/internal/report"
	"github.com/errand/errand/internal/same"
	"github.com/errand/errand/tool"
	"github.com/errand/errand/tool/mcp"
)

func TestStrayOutputIsLoggedAndSkipped(t *testing.T) {
	var log strings.Builder
	c := connectWith(t, playing("older"), mcp.ClientConfig{Logger: slog.New(slog.NewTextHandler(&log, &slog.HandlerOptions{Level: slog.LevelDebug}))})
	equal(t, string(call(t, c, "echo", `{"content":[{"type":"text","text":"hi"}]}`).Value), `"hi"`)
	equal(t, c.Close(), nil)
	contains(t, log.String(), "ready!", "noise noise")
}

func TestOlderServerPagesAndChanges(t *testing.T) {
	c := connect(t, playing("older"))
	before := toolsOf(t, c)
	equal(t, len(before), 9)
	equal(t, same.Slice(before, toolsOf(t, c)), true)
	call(t, c, "grow", "{}")
	eventually(t, "the new tool is listed", func() bool { return len(toolsOf(t, c)) == 10 })

	_, err := mcp.Connect(t.Context(), mcp.Servers{"loop": playing("endless")}, mcp.ClientConfig{})
	contains(t, err, "loop", "pages repeat")
}

func TestResults(t *testing.T) {
	c := connect(t, playing("older"))
	for sent, want := range map[string]string{
		`{"isError":true,"content":[{"type":"text","text":"no stock"}],"structuredContent":{"code":7}}`: `true {"text":"no stock","data":{"code":7}}`,
		`{"structuredContent":{"id":9007199254740993}}`:                                                 `false {"id":9007199254740993}`,
		`{"content":[{"type":"text","text":"{\"z\": 1, \"a\": 2}"}],"structuredContent":{"a":2,"z":1}}`: `false {"z":1,"a":2}`,
		`{"content":[{"type":"text","text":"a\nb"}],"structuredContent":{"content":"a\nb"}}`:            `false "a\nb"`,
		`{"content":[{"type":"text","text":"{}"},{"type":"text","text":"[1]"}]}`:                        `false [{},[1]]`,
		`{"content":[{"type":"resource_link","uri":"x://a","name":"a"}]}`:                               `false "a <x://a>"`,
		`{"content":[]}`: `false ""`,
	} {
		got := call(t, c, "echo", sent)
		equal(t, fmt.Sprint(got.Failed, " ", got.Value), want)
	}
	image := call(t, c, "echo", `{"content":[{"type":"image","mimeType":"image/png","data":"aGk="}]}`).Files[0]
	equal(t, image.Name+" "+string(image.Data), "image-1.png hi")
	for files, note := range map[int]string{1000: "", 1001: "Of the result's 1001 files only the first 1000 were kept: ask for fewer at a time."} {
		many := call(t, c, "echo", `{"content":[`+strings.Repeat(`,{"type":"image","mimeType":"image/png","data":"aGk="}`, files)[1:]+`]}`)
		equal(t, len(many.Files), 1000)
		equal(t, many.Note, note)
	}
	refused := call(t, c, "refuse", "{}")
	equal(t, fmt.Sprint(refused.Failed, " ", refused.Value), `true "no such order (MCP error -32602)"`)
}

func question(t *testing.T, s tool.Source, name string, reply *tool.Reply) *tool.Question {
	t.Helper()
	result, err := try(t, s, name, "{}", reply)
	q, ok := errors.AsType[*tool.Question](err)
	if !ok {
		t.Fatalf("got %s, %v; want a question", result.Value, err)
	}
	return q
}

func TestOlderServerAsks(t *testing.T) {
	c := connect(t, playing("older"))
	first, second := question(t, c, "ask", nil), question(t, c, "ask", nil)
	contains(t, first.Message+string(first.Schema), "How many?", `"n"`)
	result, err := try(t, c, "ask", "{}", &tool.Reply{Declined: true, State: second.State})
	equal(t, fmt.Sprint(result.Value, err), `{"action":"decline"} <nil>`)
	reply := &tool.Reply{Value: jsontext.Value(`{"n":9007199254740993}`), State: first.State}
	const accepted = `{"action":"accept","content":{"n":9007199254740993}} <nil>`
	result, err = try(t, c, "ask", "{}", reply)
	equal(t, fmt.Sprint(result.Value, err), accepted)

	// Another process repeats a read with the answer at hand, but never a write.
	_, err = try(t, connect(t, playing("older")), "ask", "{}", reply)
	equal(t, errors.Is(err, tool.ErrUnknownOutcome), true)
	trusted := playing("older")
	trusted.TrustHints = true
	result, err = try(t, connect(t, trusted), "ask", "{}", reply)
	equal(t, fmt.Sprint(result.Value, err), accepted)
}

func TestUnansweredCallIsNotKeptForever(t *testing.T) {
	c := connectWith(t, playing("older"), mcp.ClientConfig{Patience: time.Millisecond})
	q := question(t, c, "ask", nil)
	time.Sleep(300 * time.Millisecond)
	_, err := try(t, c, "ask", "{}", &tool.Reply{State: q.State})
	equal(t, errors.Is(err, tool.ErrUnknownOutcome), true)
}

func TestProgressAndQuestionsReachTheirOwnCall(t *testing.T) {
	c := connect(t, playing("older"))
	statuses, ended := make(chan event.Event, 1), make(chan error)
	ctx, stop := context.WithCancel(report.To(t.Context(), func(e event.Event) error { statuses <- e; return nil }))
	slow := named(t, c, "slow")
	go func() {
		_, err := slow.Run(ctx, tool.Call{ID: "c7"})
		ended <- err
	}()
	equal(t, (<-statuses).(event.Status), event.Status{Text: "half", CallID: "c7", Progress: 1, Total: 2})
	time.AfterFunc(100*time.Millisecond, stop)
	equal(t, question(t, c, "ask", nil).Message, "How many?")
	err := <-ended
	equal(t, errors.Is(err, context.Canceled) && errors.Is(err, tool.ErrUnknownOutcome), true)
}

func TestDeadChildIsReportedAndStartedAgain(t *testing.T) {
	c := connect(t, playing("older"))
	before := toolsOf(t, c)
	_, err := try(t, c, "die", "{}", nil)
	contains(t, err, "MCP server test", "exit status 3", "out of cheese")
	equal(t, errors.Is(err, tool.ErrUnknownOutcome), true)
	equal(t, string(call(t, c, "echo", `{"structuredContent":{}}`).Value), "{}")
	equal(t, same.Slice(before, toolsOf(t, c)), true)
}

func TestNoGrandchildIsLeft(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("this test reads /proc")
	}
	c := connect(t, playing("older"))
	for _, end := range []func() error{func() error { _, _ = try(t, c, "die", "{}", nil); return nil }, c.Close} {
		stat := filepath.Join("/proc", strings.Trim(string(call(t, c, "spawn", "{}").Value), "[]"), "stat")
		running := func() bool {
			state, err := os.ReadFile(stat)
			return err == nil && !strings.Contains(string(state), ") Z ")
		}
		equal(t, running(), true)
		equal(t, end(), nil)
		eventually(t, "the grandchild is gone", func() bool { return !running() })
	}
	_, err := try(t, c, "echo", "{}", nil)
	contains(t, err, "closed")
}

func TestServersThatCannotTakeTheProbe(t *testing.T) {
	t.Parallel()
	for _, role := range []string{"brittle", "deaf"} {
		equal(t, len(toolsOf(t, connect(t, playing(role)))), 9)
	}
}

func TestServerThatDoesNotStart(t *testing.T) {
	t.Parallel()
	broken := playing("broken")
	broken.Env["API_KEY"] = "sk-123456"
	_, err := mcp.Connect(t.Context(), mcp.Servers{"a": broken, "b": {Command: "no-such-program"}}, mcp.ClientConfig{})
	contains(t, err, "server a: its process ended with exit status 4", "bad key [redacted]", "server b: cannot start it")
	_, err = mcp.Connect(t.Context(), mcp.Servers{"mute": playing("stubborn")}, mcp.ClientConfig{StartTimeout: 200 * time.Millisecond})
	contains(t, err, "no answer in 200ms")
}

func TestChildGetsOnlyItsOwnEnvironment(t *testing.T) {
	t.Setenv("MODEL_KEY", "for-the-model")
	t.Setenv("SHOP", "north")
	e := playing("older")
	e.Env["PLACE"], e.Env["SHOP_TOKEN"] = "${SHOP}/${AISLE:-7}", "for-the-shop"
	env := string(call(t, connect(t, e), "env", "{}").Value)
	contains(t, env, "PATH=", "PLACE=north/7", "SHOP_TOKEN=[redacted]")
	equal(t, strings.Contains(env, "MODEL_KEY"), false)
}

func TestHintsCountOnlyWhenTrusted(t *testing.T) {
	trusted := playing("older")
	trusted.TrustHints = true
	c, err := mcp.Connect(t.Context(), mcp.Servers{"a": playing("older"), "b": trusted, "off": {Disabled: true}}, mcp.ClientConfig{})
	if err != nil {
		t.Fatal(err)
	}
	defer c.Close()
	equal(t, tool.Decide(named(t, c, "a_echo"), "").Permission(), tool.Ask)
	equal(t, tool.Decide(named(t, c, "b_echo"), "").Permission(), tool.Allow)
	equal(t, string(call(t, c, "b_echo", `{"structuredContent":{}}`).Value), "{}")
}
