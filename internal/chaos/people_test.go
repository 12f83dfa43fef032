//go:build linux

package chaos

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand/event"
	"github.com/errand/errand/internal/crosscheck"
)

var client = &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 64}}

var errRefused = errors.New("refused")

// request fails unless the node acknowledges. A body makes it a POST.
func (p *process) request(ctx context.Context, path, body string) (io.ReadCloser, error) {
	method := http.MethodGet
	if body != "" {
		method = http.MethodPost
	}
	request, err := http.NewRequestWithContext(ctx, method, p.url+"/v1"+path, strings.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header = http.Header{"Authorization": {"Bearer " + token}, "Content-Type": {"application/json"}}
	response, err := client.Do(request)
	if err != nil {
		return nil, err
	}
	if response.StatusCode/100 != 2 {
		defer response.Body.Close()
		why, _ := io.ReadAll(response.Body)
		return nil, fmt.Errorf("%w: %s: %s", errRefused, response.Status, why)
	}
	return response.Body, nil
}

func (p *process) call(ctx context.Context, path, body string) ([]byte, error) {
	response, err := p.request(ctx, path, body)
	if err != nil {
		return nil, err
	}
	defer response.Close()
	return io.ReadAll(response)
}

func message(in crosscheck.Input) (path, body string) {
	return "/sessions/" + in.Session + "/messages", fmt.Sprintf(`{"id":%q,"text":%[1]q}`, in.ID)
}

// send gives a job to one node.
func (c *cluster) send(node *process, session, job string) crosscheck.Input {
	c.Helper()
	in := crosscheck.Input{Session: session, ID: job}
	path, body := message(in)
	_, err := node.call(c.Context(), path, body)
	check(c.T, err)
	return in
}

// callAny is a load balancer that does not know which nodes are frozen.
func (c *cluster) callAny(ctx context.Context, path, body string) ([]byte, error) {
	c.nodesMu.Lock()
	if len(c.serving) == 0 {
		c.nodesMu.Unlock()
		return nil, errors.New("no node serves")
	}
	node := c.serving[rand.N(len(c.serving))]
	c.nodesMu.Unlock()
	ctx, cancel := context.WithTimeout(ctx, 3*time.Second)
	defer cancel()
	return node.call(ctx, path, body)
}

// people send jobs and answer what they are asked, through any node.
type people struct {
	*cluster
	// frozen counts the nodes that may yet send a request that they had begun.
	frozen   atomic.Int32
	refusals atomic.Int32
	// stopSending waits until every job has been acknowledged, and returns them.
	stopSending func() []crosscheck.Input
}

// every calls f, in a new goroutine each time, until stop, which waits for them.
func (c *cluster) every(interval time.Duration, most int, f func(n int)) (stop func()) {
	var calls sync.WaitGroup
	ctx, cancel := context.WithCancel(c.Context())
	slots := make(chan struct{}, most)
	calls.Go(func() {
		for n := 1; ctx.Err() == nil; n++ {
			slots <- struct{}{}
			calls.Go(func() { f(n); <-slots })
			time.Sleep(interval)
		}
	})
	c.Cleanup(calls.Wait)
	return func() { cancel(); calls.Wait() }
}

// load sends jobs at a steady rate, however slowly they are done.
func (c *cluster) load() *people {
	p := &people{cluster: c}
	var mu sync.Mutex
	var acknowledged []crosscheck.Input
	stop := c.every(time.Second/time.Duration(size(6, 12)), 50, func(n int) {
		in := crosscheck.Input{Session: fmt.Sprint("s", n), ID: fmt.Sprint("job ", n)}
		if n%5 == 0 { // it interrupts a job that is under way
			in.Session = fmt.Sprint("s", n-1-rand.N(4))
		}
		if p.insist(in) {
			mu.Lock()
			defer mu.Unlock()
			acknowledged = append(acknowledged, in)
		}
	})
	p.stopSending = func() []crosscheck.Input { stop(); return acknowledged }
	c.every(100*time.Millisecond, 4, func(int) { p.attend() })
	return p
}

// insist sends a message again and again, with the same id.
func (p *people) insist(in crosscheck.Input) bool {
	path, body := message(in)
	for ; p.Context().Err() == nil; time.Sleep(100 * time.Millisecond) {
		_, err := p.callAny(p.Context(), path, body)
		if err == nil {
			return true
		}
		if errors.Is(err, errRefused) {
			p.refusals.Add(1)
		}
	}
	return false
}

// attend answers what is in the inbox. Its calls overlap, so that answers to one
// request race on different nodes. One that is lost is given again next time.
func (p *people) attend() {
	var inbox struct {
		Waiting []struct {
			Requests []jsontext.Value `json:"requests"`
		} `json:"waiting"`
	}
	page, err := p.callAny(p.Context(), "/inbox", "")
	if err != nil {
		return
	}
	if err := json.Unmarshal(page, &inbox); err != nil {
		p.Errorf("the inbox: %v", err)
	}
	var answers sync.WaitGroup
	for _, entry := range inbox.Waiting {
		asked, err := event.Unmarshal(entry.Requests[0])
		if err != nil {
			p.Errorf("a request: %v", err)
		} else if answer := p.decide(asked); answer != "" {
			answers.Go(func() { _, _ = p.callAny(p.Context(), "/sessions/"+asked.Head().SessionID+"/answers", answer) })
		}
	}
	answers.Wait()
}

// decide denies one call in ten, and looks up an unknown outcome in the ledger.
// As the manual says, it takes no outcome for absent while a node is frozen.
func (p *people) decide(asked event.Event) string {
	const outcome = `{"request_id":%q,"value":{"outcome":%q}}`
	switch asked := asked.(type) {
	case event.ApprovalRequested:
		decision := event.Approve
		if rand.N(10) == 0 {
			decision = event.Deny
		}
		return fmt.Sprintf(`{"request_id":%q,"decision":%q}`, asked.RequestID, decision)
	case event.InputRequested:
		settled := p.frozen.Load() == 0
		if p.happened(string(asked.Arguments)) {
			return fmt.Sprintf(outcome, asked.RequestID, event.OutcomeHappened)
		} else if settled {
			return fmt.Sprintf(outcome, asked.RequestID, []string{event.OutcomeNotHappened, event.OutcomeRetry}[rand.N(2)])
		}
	}
	return ""
}
