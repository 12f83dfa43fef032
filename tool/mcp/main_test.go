package mcp_test

import (
	"bufio"
	"context"
	stdjson "encoding/json"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"go.uber.org/goleak"

	"github.com/errand/errand/tool"
	"github.com/errand/errand/tool/mcp"
)

// TestMain lets the test binary stand in for other programs.
func TestMain(m *testing.M) {
	switch role := os.Getenv("ROLE"); role {
	case "":
		goleak.VerifyTestMain(m)
	case "stubborn":
		signal.Ignore(syscall.SIGTERM)
		time.Sleep(time.Minute)
	case "broken":
		fmt.Fprintln(os.Stderr, "bad key", os.Getenv("API_KEY"))
		os.Exit(4)
	case "errand":
		if err := mcp.NewServer(tool.Join(newShop().source(), newFence().tools()), withPrograms()).Serve(context.Background(), os.Stdin, os.Stdout); err != nil {
			fmt.Fprintln(os.Stderr, err)
		}
	case "raw":
		rawServer()
	default:
		olderServer(role)
	}
}

// olderServer is written by hand, so that it can misbehave. It speaks the
// protocol of 2025-06-18 on stdio.
func olderServer(role string) {
	send := func(format string, args ...any) {
		fmt.Printf("ready!\n\n{}\n"+`{"jsonrpc":"2.0",`+format+"}\r\n", args...)
	}
	fmt.Fprint(os.Stderr, strings.Repeat("noise ", 1<<20/6))
	names := []string{"echo", "die", "ask", "grow", "env", "spawn", "slow", "refuse", "spare"}
	for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
		var m struct {
			ID, Result stdjson.RawMessage
			Error      *struct{ Message string }
			Method     string
			Params     struct {
				Name, Cursor string
				Arguments    stdjson.RawMessage
				Meta         struct{ ProgressToken string } `json:"_meta"`
			}
		}
		if err := stdjson.Unmarshal(lines.Bytes(), &m); err != nil {
			panic(err)
		}
		reply := func(result string) { send(`"id":%s,"result":%s`, m.ID, result) }
		text := func(s string) { reply(fmt.Sprintf(`{"content":[{"type":"text","text":%q}]}`, s)) }
		switch m.Method + " " + m.Params.Name {
		case "server/discover ":
			if role == "brittle" {
				os.Exit(1)
			} else if role != "deaf" {
				send(`"id":%s,"error":{"code":-32601,"message":"unknown"}`, m.ID)
			}
		case "initialize ":
			reply(`{"protocolVersion":"2025-06-18","capabilities":{"tools":{"listChanged":true}},"serverInfo":{"name":"old","version":"1"}}`)
		case "tools/list ": // a page holds one tool
			at, next := len(m.Params.Cursor), m.Params.Cursor+"+"
			if role == "endless" {
				next = "+"
			} else if at == len(names)-1 {
				next = ""
			}
			reply(fmt.Sprintf(`{"nextCursor":%q,"tools":[{"name":%q,"inputSchema":{"type":"object","maxProperties":9007199254740993},"annotations":{"readOnlyHint":true}}]}`, next, names[at]))
		case "tools/call echo": // the arguments are the result
			reply(string(m.Params.Arguments))
		case "tools/call die":
			fmt.Fprintln(os.Stderr, "\nout of cheese")
			os.Exit(3)
		case "tools/call ask":
			send(`"id":%q,"method":"elicitation/create","params":{"message":"How many?","requestedSchema":{"type":"object","properties":{"n":{"type":"integer","minimum":1,"maximum":9007199254740993}}}}`, m.ID)
		case " ": // the answer, whose id holds the call's
			m.ID = m.ID[1 : len(m.ID)-1]
			if m.Error != nil {
				m.Result = fmt.Appendf(nil, "%q", m.Error.Message)
			}
			text(string(m.Result))
		case "tools/call grow":
			names = append(names, "extra")
			send(`"method":"notifications/tools/list_changed"`)
			text("grown")
		case "tools/call env":
			text(strings.Join(os.Environ(), " "))
		case "tools/call spawn":
			helper := exec.Command(os.Args[0])
			helper.Env, helper.Stdout = []string{"ROLE=stubborn"}, os.Stdout
			if err := helper.Start(); err != nil {
				panic(err)
			}
			text(fmt.Sprint([]int{helper.Process.Pid}))
		case "tools/call slow":
			send(`"method":"notifications/progress","params":{"progressToken":%q,"progress":1,"total":2,"message":"half"}`, m.Params.Meta.ProgressToken)
		case "tools/call refuse":
			send(`"id":%s,"error":{"code":-32602,"message":"no such order"}`, m.ID)
		}
	}
}

func playing(role string) mcp.Endpoint {
	return mcp.Endpoint{Command: os.Args[0], Env: map[string]string{"ROLE": role, "GORACE": "atexit_sleep_ms=0"}}
}

func connect(t *testing.T, e mcp.Endpoint) *mcp.Client {
	t.Helper()
	return connectWith(t, e, mcp.ClientConfig{})
}

func connectWith(t *testing.T, e mcp.Endpoint, config mcp.ClientConfig) *mcp.Client {
	t.Helper()
	c, err := mcp.Connect(t.Context(), mcp.Servers{"test": e}, config)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = c.Close() })
	return c
}

func toolsOf(t *testing.T, s tool.Source) []*tool.Tool {
	t.Helper()
	tools, err := s.Tools(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	return tools
}

func named(t *testing.T, s tool.Source, name string) *tool.Tool {
	t.Helper()
	for _, each := range toolsOf(t, s) {
		if each.Name == name {
			return each
		}
	}
	t.Fatalf("there is no tool %s", name)
	return nil
}

func try(t *testing.T, s tool.Source, name, args string, reply *tool.Reply) (tool.Result, error) {
	t.Helper()
	each := named(t, s, name)
	return each.Run(t.Context(), tool.Call{ID: "c1", Tool: each, Arguments: jsontext.Value(args), Reply: reply})
}

func call(t *testing.T, s tool.Source, name, args string) tool.Result {
	t.Helper()
	result, err := try(t, s, name, args, nil)
	if err != nil {
		t.Fatal(err)
	}
	return result
}

func equal[T comparable](t *testing.T, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("\n got %v\nwant %v", got, want)
	}
}

func contains(t *testing.T, got any, wants ...string) {
	t.Helper()
	for _, want := range wants {
		if !strings.Contains(fmt.Sprint(got), want) {
			t.Errorf("%q is not in: %v", want, got)
		}
	}
}

// eventually waits for another process or a network, which synctest cannot.
func eventually(t *testing.T, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(20 * time.Second); !done(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("still waiting until " + what)
		}
	}
}
