package main

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"runtime/debug"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/go-json-experiment/json"
)

const (
	secret   = "a-secret-for-this-benchmark-only"
	patience = 5 * time.Minute
)

type cost struct {
	cpu  time.Duration
	peak int64 // resident bytes
}

// A way is an interface through which a job is done.
type way struct {
	name string
	run  func(context.Context, feature, job) (cost, error)
}

func (f feature) ways() (ways []way) {
	if f.library != nil {
		ways = append(ways, way{"library", ofProcess(throughLibrary)})
	}
	if f.command != nil {
		ways = append(ways, way{"command", ofProcess(throughCommand)})
	}
	if f.http != nil {
		ways = append(ways, way{"HTTP", ofProcess(throughHTTP)})
	}
	if f.console != nil {
		ways = append(ways, way{"console", throughConsole})
	}
	return ways
}

func (f feature) measure(w way, j job) (cost, error) {
	if err := cmp.Or(os.RemoveAll(j.path("home")), j.copyStore()); err != nil {
		return cost{}, err
	}
	received.reset()
	// On Linux a child's peak begins at its parent's, so lower ours. Elsewhere there is no such file.
	debug.FreeOSMemory()
	_ = os.WriteFile("/proc/self/clear_refs", []byte("5"), 0)

	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	spent, err := w.run(ctx, f, j)
	if got := received.count(f.sends); err == nil && f.sends != "" && got != j.n {
		err = fmt.Errorf("the API got %d requests with %s, and not %d", got, f.sends, j.n)
	}
	return spent, err
}

// ofProcess gives the cost of the finished process that run returns.
func ofProcess(run func(context.Context, feature, job) (*exec.Cmd, error)) func(context.Context, feature, job) (cost, error) {
	return func(ctx context.Context, f feature, j job) (cost, error) { return costOf(run(ctx, f, j)) }
}

func costOf(cmd *exec.Cmd, err error) (cost, error) {
	if err != nil {
		said := fmt.Sprint(cmd.Stderr)
		return cost{}, fmt.Errorf("%w: %s", err, said[max(0, len(said)-300):])
	}
	peak := cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss
	if runtime.GOOS != "darwin" {
		peak *= 1024
	}
	return cost{cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime(), peak}, nil
}

func (j job) process(ctx context.Context, program string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Dir, cmd.Stderr = j.dir, new(bytes.Buffer)
	cmd.Env = []string{"ERRAND_HOME=" + j.path("home"), "ERRAND_TOKEN=" + secret, "ERRAND_GITHUB_SECRET=" + secret, "XDG_CACHE_HOME=" + j.path("../cache")}
	cmd.Env = append(cmd.Env, "HOOK_SECRET="+hookSecret, "ERRAND_KEY="+secret)
	return cmd
}

func throughLibrary(ctx context.Context, f feature, j job) (*exec.Cmd, error) {
	self, err := os.Executable()
	cmd := j.process(ctx, self, "-keep", *keep, "library", f.name, strconv.Itoa(j.n), j.dir, j.mock)
	if err != nil {
		return cmd, err
	}
	return cmd, cmd.Run()
}

// A command is a command line, with its input and some of the output that proves it worked.
type command struct {
	args        []string
	input, want string
}

func throughCommand(ctx context.Context, f feature, j job) (*exec.Cmd, error) {
	c := f.command(j)
	cmd := j.process(ctx, *binary, append(c.args, "--config", "errand.yaml")...)
	cmd.Stdin = strings.NewReader(c.input)
	out, err := cmd.Output()
	return cmd, cmp.Or(err, holds(string(out), c.want))
}

func holds(got, want string) error {
	if !strings.Contains(got, want) {
		return fmt.Errorf("want %q in %.200q", want, got)
	}
	return nil
}

func throughHTTP(ctx context.Context, f feature, j job) (*exec.Cmd, error) {
	cmd := j.process(ctx, *binary, "serve", "--json", "--addr", "127.0.0.1:0", "--config", "errand.yaml")
	cmd.Env = append(cmd.Env, f.env...)
	out, err := cmd.StdoutPipe()
	if err != nil {
		return cmd, err
	}
	if err := cmd.Start(); err != nil {
		return cmd, err
	}
	var listening struct {
		URL string `json:"url"`
	}
	line, _ := bufio.NewReader(out).ReadBytes('\n') // a short line is not JSON
	err = json.Unmarshal(line, &listening)
	if err == nil {
		c := client{ctx, strings.TrimSuffix(listening.URL, "/"), secret}
		if f.token != nil {
			c.token = f.token()
		}
		err = f.http(j, c)
	}
	return cmd, cmp.Or(err, cmd.Process.Signal(syscall.SIGTERM), cmd.Wait())
}
