package main

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"time"

	"github.com/go-json-experiment/json"
)

const token = "a-secret-for-this-benchmark-only"

// servedTurns is turns through the binary. It measures the last turns of a long
// session through HTTP, and then some more through the command line.
func servedTurns(ctx context.Context, dir string) error {
	const all, window, commands = 1000, 100, 10
	api := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprint(w, `{"id":7}`)
	}))
	defer api.Close()
	for _, method := range []string{"get", "post"} {
		url, stop := callingModel("listOrders", "{}")
		defer stop()
		s := served{filepath.Join(dir, method), method == "post"}
		settings := fmt.Sprintf("model: {name: openai:scripted, url: %q, context-window: 1000000}\napi: api.json\napi-url: %s", url, api.URL)
		err := cmp.Or(os.Mkdir(s.dir, 0o700), s.write("errand.yaml", settings), s.write("api.json", strings.Replace(document, `"get"`, `"`+method+`"`, 1)))
		if err != nil {
			return err
		}
		var spent [3]time.Duration
		for i, turns := range []int{window, all - 2*window, window} {
			if spent[i], err = s.throughHTTP(ctx, turns); err != nil {
				return err
			}
		}
		byCommand, err := s.throughCommands(ctx, commands)
		if err != nil {
			return err
		}
		fmt.Printf("%s: CPU for a turn through HTTP, in the first %d and the last %d of %d: %v, %v; then through the command line: %v\n", strings.ToUpper(method),
			window, window, all, (spent[0] / window).Round(10*time.Microsecond), (spent[2] / window).Round(10*time.Microsecond), (byCommand / commands).Round(time.Millisecond))
	}
	return nil
}

// served is a folder with settings and a store, whose one session reads or writes.
type served struct {
	dir    string
	writes bool
}

func (s served) write(name, text string) error {
	return os.WriteFile(filepath.Join(s.dir, name), []byte(text), 0o600)
}

func (s served) process(ctx context.Context, args ...string) *exec.Cmd {
	c := exec.CommandContext(ctx, *binary, append(args, "--config", "errand.yaml")...)
	c.Dir, c.Env = s.dir, []string{"ERRAND_HOME=" + s.dir, "ERRAND_TOKEN=" + token}
	return c
}

func cpuOf(c *exec.Cmd) time.Duration { return c.ProcessState.UserTime() + c.ProcessState.SystemTime() }

// throughHTTP returns the CPU of a server that takes some turns, with its start-up.
func (s served) throughHTTP(ctx context.Context, turns int) (time.Duration, error) {
	server := s.process(ctx, "serve", "--json", "--addr", "127.0.0.1:0")
	out, err := server.StdoutPipe()
	if err := cmp.Or(err, server.Start()); err != nil {
		return 0, err
	}
	var listening struct {
		URL string `json:"url"`
	}
	line, _ := bufio.NewReader(out).ReadBytes('\n') // a short line is not JSON
	err = json.Unmarshal(line, &listening)
	session, setID := strings.TrimSuffix(listening.URL, "/")+"/v1/sessions/long", regexp.MustCompile(`set_[a-z2-7]{8,}`)
	for i := 0; i < turns && err == nil; i++ {
		var reply string
		reply, err = post(ctx, session+"/messages?wait=true", `{"text":"Order milk"}`)
		if err == nil && s.writes {
			reply, err = post(ctx, session+"/answers?wait=true", fmt.Sprintf(`{"request_id":%q,"decision":"approve"}`, setID.FindString(reply)))
		}
		if err == nil && !strings.Contains(reply, "Done.") {
			err = fmt.Errorf("the turn ended with %.300s", reply)
		}
	}
	err = cmp.Or(err, server.Process.Signal(syscall.SIGTERM), server.Wait())
	return cpuOf(server), err
}

func post(ctx context.Context, url, body string) (string, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, url, strings.NewReader(body))
	if err != nil {
		return "", err
	}
	request.Header = http.Header{"Authorization": {"Bearer " + token}, "Content-Type": {"application/json"}}
	reply, err := http.DefaultClient.Do(request)
	if err != nil {
		return "", err
	}
	defer reply.Body.Close()
	text, err := io.ReadAll(reply.Body)
	return string(text), err
}

// throughCommands returns the CPU of some turns. One that writes takes two commands.
func (s served) throughCommands(ctx context.Context, turns int) (total time.Duration, err error) {
	const waiting = 3
	for range turns {
		c := s.process(ctx, "run", "--session", "long", "Order milk")
		out, err := c.CombinedOutput()
		if exit, ok := errors.AsType[*exec.ExitError](err); ok && s.writes && exit.ExitCode() == waiting {
			total += cpuOf(c)
			c = s.process(ctx, "approve", "long")
			out, err = c.CombinedOutput()
		}
		if err != nil {
			return 0, fmt.Errorf("%w: %.300s", err, out)
		}
		total += cpuOf(c)
	}
	return total, nil
}
