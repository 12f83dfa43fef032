package mcp

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
)

// grace is how long a child gets for each step of stopping.
const grace = time.Second

// inherited names the variables that a child gets unasked: what a program needs
// to find its files and the network. Keys for models and APIs are not among them.
var inherited = []string{
	"HOME", "LANG", "LC_ALL", "LOGNAME", "PATH", "SHELL", "TERM", "TMPDIR", "TZ", "USER",
	"HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY", "http_proxy", "https_proxy", "no_proxy", "SSL_CERT_DIR", "SSL_CERT_FILE", "NODE_EXTRA_CA_CERTS",
	"APPDATA", "COMSPEC", "HOMEDRIVE", "HOMEPATH", "LOCALAPPDATA", "PATHEXT", "PROCESSOR_ARCHITECTURE", "PROGRAMFILES",
	"SYSTEMDRIVE", "SYSTEMROOT", "TEMP", "TMP", "USERNAME", "USERPROFILE",
}

// child is a server on stdio. Unlike the SDK's own transport, it skips stray
// text, reports how the process ended, and stops its descendants too.
type child struct {
	remote *remote
	lost   func(error) // told why the child can no longer be used
	stop   func()

	writing sync.Mutex
	stdin   io.WriteCloser
	stdout  *os.File
	output  frames
	asked   asked

	exited chan struct{}
	exit   *exitError // set before exited is closed
}

// exitError says how a child ended, with the last that it wrote to stderr.
type exitError struct{ status, stderr string }

func (e *exitError) Error() string {
	if e.stderr == "" {
		return "its process ended with " + e.status
	}
	return fmt.Sprintf("its process ended with %s, after writing %q", e.status, e.stderr)
}

func startChild(r *remote, lost func(error)) (*child, error) {
	cmd := exec.Command(r.endpoint.Command, r.endpoint.Args...)
	cmd.Dir, cmd.Env = r.endpoint.Dir, []string{}
	for _, name := range inherited {
		if value, ok := os.LookupEnv(name); ok {
			cmd.Env = append(cmd.Env, name+"="+value)
		}
	}
	for name, value := range r.endpoint.Env {
		cmd.Env = append(cmd.Env, name+"="+value)
	}
	// Wait would close the pipes of StdoutPipe and StderrPipe before they are read.
	stdout, stdoutEnd, err1 := os.Pipe()
	stderr, stderrEnd, err2 := os.Pipe()
	defer stdoutEnd.Close()
	defer stderrEnd.Close()
	cmd.Stdout, cmd.Stderr = stdoutEnd, stderrEnd
	stdin, err := cmd.StdinPipe()
	var group processGroup
	err = errors.Join(err, err1, err2)
	if err == nil {
		group, err = startGroup(cmd)
	}
	if err != nil {
		_, _ = stdout.Close(), stderr.Close()
		return nil, fmt.Errorf("cannot start it: %w", err)
	}
	c := &child{remote: r, lost: lost, stdin: stdin, stdout: stdout, exited: make(chan struct{})}
	c.output.in, c.asked.open = bufio.NewReaderSize(stdout, 64<<10), map[int64]bool{}
	c.stop = sync.OnceFunc(func() {
		_ = stdin.Close()
		for _, insist := range []func(){group.terminate, group.kill} {
			if !c.exitsWithin(grace) {
				insist()
			}
		}
		<-c.exited
		_ = stdout.Close()
	})
	lastWords := make(chan string, 1)
	go func() { lastWords <- c.drain(stderr) }()
	go func() {
		_ = cmd.Wait() // its state is read below
		group.kill()
		deadline := time.Now().Add(grace) // a process that left the group may still hold the pipes
		_, _ = stdout.SetReadDeadline(deadline), stderr.SetReadDeadline(deadline)
		c.exit = &exitError{cmd.ProcessState.String(), <-lastWords}
		close(c.exited)
	}()
	return c, nil
}

func (c *child) exitsWithin(d time.Duration) bool {
	select {
	case <-c.exited:
		return true
	case <-time.After(d):
		return false
	}
}

// drain logs stderr until it closes, and returns its end.
func (c *child) drain(stderr *os.File) string {
	defer stderr.Close()
	const keep = 500
	var tail string
	for lines := bufio.NewReader(stderr); ; {
		line, _, err := lines.ReadLine() // a long one comes in pieces
		if err != nil {
			return strings.ToValidUTF8(strings.TrimSpace(tail), "")
		}
		text := c.remote.suspects.String(string(line))
		c.remote.config.Logger.Debug("stderr", "line", text)
		tail += text + "\n"
		tail = tail[max(0, len(tail)-keep):]
	}
}

func (c *child) Connect(context.Context) (sdk.Connection, error) { return c, nil }

func (c *child) SessionID() string { return "" }

func (c *child) Close() error {
	c.stop()
	return nil
}

func (c *child) Write(ctx context.Context, message jsonrpc.Message) error {
	line, err := jsonrpc.EncodeMessage(message)
	if err != nil {
		return err
	}
	c.writing.Lock()
	defer c.writing.Unlock()
	if ctx.Err() != nil {
		return ctx.Err()
	}
	c.asked.sent(message)
	n, err := c.stdin.Write(append(line, '\n'))
	if n >= len(line) {
		markSent(ctx)
	}
	if err != nil {
		return c.fail(err, 2*grace)
	}
	return nil
}

// fail ends the session with the exit status if there soon is one, else with err.
func (c *child) fail(err error, wait time.Duration) error {
	if c.exitsWithin(wait) {
		err = c.exit
	}
	c.lost(err)
	return err
}
