// Command bot runs one three-state bot on errand and on the BESSER Agentic
// Framework (BAF), over WebSocket on loopback, and reports each server's CPU time
// and memory. The same client drives both, and checks every reply.
//
//	python3 -m venv /tmp/baf && /tmp/baf/bin/pip install -r bot/requirements.txt
//	go run ./bot -python /tmp/baf/bin/python
//
// Transitions compare text, since BAF's local classifiers need PyTorch or
// TensorFlow. BAF keeps no log of its sessions here; errand keeps every event.
package main

import (
	"context"
	_ "embed"
	"errors"
	"flag"
	"fmt"
	"log"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"sync/atomic"
	"text/tabwriter"
	"time"

	"github.com/coder/websocket"
	"github.com/go-json-experiment/json"
	"golang.org/x/sync/errgroup"
)

var (
	python   = flag.String("python", "", "a Python that has BAF; without one, only errand runs")
	sessions = flag.Int("sessions", 1000, "the larger number of sessions")
	messages = flag.Int64("messages", 20_000, "the most messages in one trial")
	span     = flag.Duration("time", 15*time.Second, "the longest that they are sent for")
	serving  = flag.String("serve", "", "be errand's server, on this store, or the floor")
)

//go:embed baf_bot.py
var bafBot []byte

const (
	origin = "https://bench.example"
	// rest is how long the sessions are left idle.
	rest = 5 * time.Second
)

func main() {
	var err error
	flag.Parse()
	switch *serving {
	case "":
		err = compare()
	case "floor":
		err = listen(flag.Arg(0), http.HandlerFunc(echo))
	default:
		err = serve(*serving, flag.Arg(0))
	}
	if err != nil {
		log.Fatal(err)
	}
}

type server struct {
	name    string
	command []string
}

func compare() error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	servers := []server{
		{"errand, memory", []string{self, "-serve", "memory"}}, {"errand, SQLite", []string{self, "-serve", "sqlite"}},
		{"floor", []string{self, "-serve", "floor"}},
	}
	if *python != "" {
		servers = append(servers, server{"BAF", []string{*python, "bot.py"}})
	}
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', tabwriter.AlignRight)
	defer table.Flush()
	_, _ = fmt.Fprintln(table, "server\tsessions\tmessages\tper CPU-second\tMB at start\tKB per idle session\tidle CPU\tthreads\t")
	for _, n := range []int{1, *sessions} {
		for _, s := range servers {
			row, err := s.trial(n)
			if err != nil {
				return fmt.Errorf("%s with %d sessions: %w", s.name, n, err)
			}
			_, _ = fmt.Fprintf(table, "%s\t%d\t%s\t\n", s.name, n, row)
		}
	}
	return nil
}

// start runs the server in a folder of its own.
func (s server) start(ctx context.Context) (pid int, url string, stop func(), err error) {
	free, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return 0, "", nil, err
	}
	_, port, _ := net.SplitHostPort(free.Addr().String())
	folder, err := os.MkdirTemp("", "errand-bot")
	err = errors.Join(err, free.Close())
	if err != nil {
		return 0, "", nil, err
	}
	child := exec.CommandContext(ctx, s.command[0], append(s.command[1:], port)...)
	child.Dir, child.Stderr = folder, os.Stderr
	err = os.WriteFile(filepath.Join(folder, "bot.py"), bafBot, 0o600)
	if err == nil {
		err = child.Start()
	}
	if err != nil {
		return 0, "", nil, errors.Join(err, os.RemoveAll(folder))
	}
	return child.Process.Pid, "ws://127.0.0.1:" + port, func() { _, _, _ = child.Process.Kill(), child.Wait(), os.RemoveAll(folder) }, nil
}

// trial warms a server up, opens n sessions, lets them idle, and then has all talk.
func (s server) trial(n int) (row string, err error) {
	ctx, cancel := context.WithTimeout(context.Background(), 3*time.Minute+*span)
	defer cancel()
	pid, url, stop, err := s.start(ctx)
	if err != nil {
		return "", err
	}
	clients := make([]*client, n+1)
	defer func() {
		stop()
		for _, c := range clients {
			if c != nil {
				_ = c.conn.CloseNow()
			}
		}
	}()
	for began := time.Now(); clients[n] == nil; time.Sleep(200 * time.Millisecond) {
		clients[n], err = connect(ctx, url)
		if err != nil && time.Since(began) > time.Minute {
			return "", err
		}
	}

	var marks []usage
	var sent atomic.Int64
	idle := func(d time.Duration) func() error { return func() error { time.Sleep(d); return nil } }
	for _, phase := range []func() error{
		idle(time.Second),
		func() error {
			return each(n, 20, func(i int) (err error) { clients[i], err = connect(ctx, url); return err })
		},
		idle(rest),
		func() error {
			end := time.Now().Add(*span)
			return each(n, n, func(i int) (err error) {
				for ; err == nil && sent.Load() < *messages && time.Now().Before(end); sent.Add(1) {
					err = clients[i].step(ctx)
				}
				return err
			})
		},
	} {
		if err := phase(); err != nil {
			return "", err
		}
		mark, err := usageOf(pid)
		if err != nil {
			return "", err
		}
		marks = append(marks, mark)
	}
	started, opened, rested, done := marks[0], marks[1], marks[2], marks[3]
	perSession := "-" // one session is lost in the noise
	if n > 1 {
		perSession = fmt.Sprintf("%.0f", float64(rested.resident-started.resident)/1e3/float64(n))
	}
	return fmt.Sprintf("%d\t%.0f\t%.0f\t%s\t%.1f%%\t%d", sent.Load(), float64(sent.Load())/(done.cpu-rested.cpu).Seconds(),
		float64(started.resident)/1e6, perSession, 100*(rested.cpu-opened.cpu).Seconds()/rest.Seconds(), rested.threads), nil
}

func each(n, atOnce int, f func(int) error) error {
	var group errgroup.Group
	group.SetLimit(atOnce)
	for i := range n {
		group.Go(func() error { return f(i) })
	}
	return group.Wait()
}

// A client reads all the time, since that is what answers a server's pings.
type client struct {
	conn    *websocket.Conn
	replies chan string
	state   int
}

// connect opens a session, and takes it once round the states.
func connect(ctx context.Context, url string) (*client, error) {
	conn, _, err := websocket.Dial(ctx, url, &websocket.DialOptions{HTTPHeader: http.Header{"Origin": {origin}}}) //nolint:bodyclose // Dial closes it
	if err != nil {
		return nil, err
	}
	c := &client{conn: conn, replies: make(chan string, 1)}
	go func() {
		defer close(c.replies)
		for {
			var frame struct {
				Message string `json:"message"`
			}
			if _, data, err := conn.Read(ctx); err != nil || json.Unmarshal(data, &frame) != nil {
				return
			}
			c.replies <- frame.Message
		}
	}()
	err = c.expect()
	for i := 0; i < len(states) && err == nil; i++ {
		err = c.step(ctx)
	}
	if err != nil {
		return nil, errors.Join(err, conn.CloseNow())
	}
	return c, nil
}

func (c *client) step(ctx context.Context) error {
	c.state = (c.state + 1) % len(states)
	if err := c.conn.Write(ctx, websocket.MessageText, fmt.Appendf(nil, `{"action":"user_message","message":%q}`, states[c.state])); err != nil {
		return err
	}
	return c.expect()
}

func (c *client) expect() error {
	if got, want := <-c.replies, "in "+states[c.state]; got != want {
		return fmt.Errorf("got %q, want %q", got, want)
	}
	return nil
}
