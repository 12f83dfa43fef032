// Command serve measures many sessions that stream at once over loopback. The
// server runs in a process of its own, with a scripted model, and each client
// checks that it got every event and the exact text.
package main

import (
	"bufio"
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"net/http"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-json-experiment/json"
	"golang.org/x/sync/errgroup"

	"github.com/errand/errand/event"
)

var (
	sessions = flag.Int("sessions", 5000, "how many sessions stream at once")
	pieces   = flag.Int("pieces", 40, "pieces in each answer")
	pace     = flag.Duration("pace", 250*time.Millisecond, "time between pieces")
	durable  = flag.Bool("sqlite", true, "use SQLite rather than memory")
	serving  = flag.Bool("server", false, "be the server")
)

const token = "bench"

func main() {
	flag.Parse()
	run := measure
	if *serving {
		run = serve
	}
	if err := run(); err != nil {
		log.Fatal(err)
	}
}

func piece(i int) string { return "wörd" + strconv.Itoa(i) + " " }

func answer() string {
	var text strings.Builder
	for i := range *pieces {
		text.WriteString(piece(i))
	}
	return text.String()
}

type client struct {
	*http.Client
	url                  string
	runs, stored, deltas atomic.Int64
}

func (c *client) do(ctx context.Context, method, path, body string) (io.ReadCloser, error) {
	req, err := http.NewRequestWithContext(ctx, method, c.url+path, strings.NewReader(body))
	if err != nil {
		return nil, err
	}
	req.Header.Set("Authorization", "Bearer "+token)
	resp, err := c.Do(req)
	if err != nil {
		return nil, err
	}
	if resp.StatusCode >= 300 {
		return nil, errors.Join(fmt.Errorf("%s: %s", path, resp.Status), resp.Body.Close())
	}
	return resp.Body, nil
}

func (c *client) post(ctx context.Context, path, body string, reply any) error {
	r, err := c.do(ctx, http.MethodPost, path, body)
	if err != nil {
		return err
	}
	defer r.Close()
	return json.UnmarshalRead(r, reply)
}

// converse sends a message and reads to the run's end. It calls streaming at the first piece.
func (c *client) converse(ctx context.Context, path string, streaming func()) error {
	if err := c.post(ctx, path+"/messages", `{"text":"Tell me a story"}`, new(any)); err != nil {
		return err
	}
	stream, err := c.do(ctx, http.MethodGet, path+"/events", "")
	if err != nil {
		return err
	}
	defer stream.Close()
	var seq int64
	var text string
	for lines := bufio.NewScanner(stream); lines.Scan(); {
		data, ok := strings.CutPrefix(lines.Text(), "data: ")
		if !ok {
			continue
		}
		e, err := event.Unmarshal([]byte(data))
		if err != nil {
			return err
		}
		if d, ok := e.(event.TextDelta); ok {
			c.deltas.Add(1)
			text += d.Text
			streaming()
			continue
		}
		seq++
		if e.Head().Seq != seq {
			return fmt.Errorf("%s: got seq %d, want %d", path, e.Head().Seq, seq)
		}
		if _, ok := e.(event.RunStarted); ok { // a run that lost its lease is taken up again, with a new message
			c.runs.Add(1)
			text = ""
		}
		if end, ok := e.(event.RunEnded); ok {
			c.stored.Add(seq)
			if end.Status != event.Done || text != answer() {
				return fmt.Errorf("%s: ended as %s with %q", path, end.Status, text)
			}
			return nil
		}
	}
	return fmt.Errorf("%s: the stream ended early", path)
}

func measure() error {
	child := exec.Command(os.Args[0], append(os.Args[1:], "-server")...)
	child.Stderr = os.Stderr
	input, noInput := child.StdinPipe()
	output, noOutput := child.StdoutPipe()
	if err := errors.Join(noInput, noOutput, child.Start()); err != nil {
		return err
	}
	defer func() { _, _ = input.Close(), child.Wait() }()
	c := &client{Client: &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: *sessions}}}
	if _, err := fmt.Fscanln(output, &c.url); err != nil {
		return err
	}

	var idle, open, end usage
	all, ctx := errgroup.WithContext(context.Background())
	if err := c.post(ctx, "/bench/usage", "", &idle); err != nil {
		return err
	}
	began := time.Now()
	var starting sync.WaitGroup
	slots := make(chan struct{}, 200) // stays within the listener's backlog
	for i := range *sessions {
		slots <- struct{}{}
		starting.Add(1)
		started := sync.OnceFunc(func() { <-slots; starting.Done() })
		all.Go(func() error {
			defer started()
			return c.converse(ctx, "/v1/sessions/s"+strconv.Itoa(i), started)
		})
	}
	starting.Wait()
	ramp := time.Since(began)
	all.Go(func() error { return c.post(ctx, "/bench/usage?release", "", &open) })
	if err := all.Wait(); err != nil {
		return err
	}
	if err := c.post(context.Background(), "/bench/usage", "", &end); err != nil {
		return err
	}
	each := func(bytes int64) float64 { return float64(bytes) / float64(*sessions) / 1000 }
	fmt.Printf("%d sessions were all mid-answer after %.1f s, and done after %.1f s\n", *sessions, ramp.Seconds(), time.Since(began).Seconds())
	fmt.Printf("%d stored events and %d deltas arrived, with no gap and every text exact; %d runs began again\n",
		c.stored.Load(), c.deltas.Load(), c.runs.Load()-int64(*sessions))
	fmt.Printf("server memory for each: %.1f kB live heap and stacks; %.1f kB peak resident\n", each(open.Live-idle.Live), each(end.PeakResident-idle.PeakResident))
	fmt.Printf("server CPU for each: %.2f ms\n", (end.CPUSeconds-idle.CPUSeconds)*1000/float64(*sessions))
	return nil
}
