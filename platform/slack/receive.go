package slack

import (
	"context"
	"encoding/json" // which the library's types are written for
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"sync"
	"time"

	api "github.com/slack-go/slack"
	"github.com/slack-go/slack/socketmode"
)

const (
	// ackWithin leaves the network some of the three seconds that Slack waits.
	ackWithin = 2500 * time.Millisecond
	// takeWithin bounds the work on one delivery, which goes on after those.
	takeWithin = 4 * time.Minute
	maxBody    = 4 << 20
)

// A delivery is an event or an interaction, by whichever way it came.
type delivery struct {
	payload     []byte
	interactive bool
	// respond is called once. Unless taken is set, Slack is to send the delivery again.
	respond func(taken bool, body any)
	once    sync.Once
}

// ack says that the delivery is taken. It returns false if that comes too late to carry a body.
func (d *delivery) ack(body any) (inTime bool) {
	d.once.Do(func() { inTime = true; d.respond(true, body) })
	return inTime
}

// giveUp responds if nothing has yet. An event that is not stored must come again,
// but Slack never repeats an interaction, and would only show the person an error.
func (d *delivery) giveUp() { d.once.Do(func() { d.respond(d.interactive, nil) }) }

// take acts on a delivery, and sees to it that Slack has a response in time.
func (b *Bot) take(ctx context.Context, d *delivery) {
	defer d.giveUp()
	defer time.AfterFunc(ackWithin, d.giveUp).Stop()
	ctx, cancel := context.WithTimeout(ctx, takeWithin)
	defer cancel()
	a, err := b.identify(ctx)
	switch {
	case err != nil:
	case d.interactive:
		err = a.takeInteraction(ctx, d)
	default:
		err = a.takeEvent(ctx, d)
	}
	if err != nil {
		b.log.Error("a delivery from Slack was not taken", "error", err)
	}
}

// ServeHTTP takes Slack's signed requests, both events and interactions. An event is
// acknowledged only once it is stored. Any process can, whether or not it is in charge.
func (b *Bot) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxBody))
	if err != nil {
		http.Error(w, "the body is too large or incomplete", http.StatusRequestEntityTooLarge)
		return
	}
	if err := b.verify(r.Header, body); err != nil {
		http.Error(w, "X-Slack-Signature is missing or wrong, or more than five minutes old", http.StatusUnauthorized)
		return
	}
	d := &delivery{payload: body, respond: func(taken bool, body any) { respond(w, taken, body) }}
	if strings.HasPrefix(r.Header.Get("Content-Type"), "application/x-www-form-urlencoded") {
		form, _ := url.ParseQuery(string(body)) // a payload that is lost fails below
		d.payload, d.interactive = []byte(form.Get("payload")), true
	}
	var head struct{ Type, Challenge string }
	switch err := json.Unmarshal(d.payload, &head); {
	case err != nil:
		http.Error(w, "the body is neither an event nor an interaction", http.StatusBadRequest)
	case head.Type == "url_verification":
		d.ack(map[string]string{"challenge": head.Challenge})
	default:
		b.take(context.WithoutCancel(r.Context()), d) // Slack hangs up after three seconds
	}
}

func (b *Bot) verify(header http.Header, body []byte) error {
	verifier, err := api.NewSecretsVerifier(header, b.config.SigningSecret) // which refuses an empty secret
	if err != nil {
		return err
	}
	_, _ = verifier.Write(body) // to a hash
	return verifier.Ensure()
}

// respond sends a whole response, although the handler goes on.
func respond(w http.ResponseWriter, taken bool, body any) {
	var data []byte
	if body != nil {
		data, _ = json.Marshal(body) // it has only strings
		w.Header().Set("Content-Type", "application/json")
	}
	w.Header().Set("Content-Length", strconv.Itoa(len(data)))
	w.Header().Set("Connection", "close") // or Slack's next request would wait for this handler
	if !taken {
		w.WriteHeader(http.StatusServiceUnavailable)
	}
	_, _ = w.Write(data)
	_ = http.NewResponseController(w).Flush()
}

// receive takes deliveries in Socket Mode, if that is on, until ctx ends.
func (a *app) receive(ctx context.Context) error {
	if a.config.AppToken == "" {
		<-ctx.Done()
		return nil
	}
	socket := socketmode.New(a.api, socketmode.OptionReadLimit(maxBody), socketmode.OptionLog(slog.NewLogLogger(a.log.Handler(), slog.LevelDebug)))
	var taking sync.WaitGroup
	defer taking.Wait()
	ended := make(chan error, 1)
	go func() { ended <- socket.RunContext(ctx) }() // which connects again by itself
	for {
		select {
		case err := <-ended:
			if ctx.Err() != nil {
				return nil
			}
			return fmt.Errorf("the Slack app-level token was refused: %w", err)
		case e := <-socket.Events:
			if d := a.deliveryIn(ctx, socket, e); d != nil {
				taking.Go(func() { a.take(ctx, d) })
			}
		}
	}
}

// deliveryIn returns nil for news of the connection itself.
func (a *app) deliveryIn(ctx context.Context, socket *socketmode.Client, e socketmode.Event) *delivery {
	switch data := e.Data.(type) {
	case *api.ConnectionErrorEvent:
		a.log.Warn("cannot connect to Slack", "error", data.ErrorObj, "next_try_in", data.Backoff)
	case *socketmode.ErrorBadMessage:
		a.log.Warn("cannot read a delivery from Slack", "error", data.Cause)
	}
	if e.Type != socketmode.EventTypeEventsAPI && e.Type != socketmode.EventTypeInteractive {
		return nil
	}
	return &delivery{payload: e.Request.Payload, interactive: e.Type == socketmode.EventTypeInteractive, respond: func(taken bool, body any) {
		if !taken {
			return
		}
		if err := socket.AckCtx(ctx, e.Request.EnvelopeID, body); err != nil && !errors.Is(err, context.Canceled) {
			a.log.Warn("cannot acknowledge a delivery from Slack", "error", err)
		}
	}}
}

// turns lets this process take one delivery at a time for each seat.
type turns struct {
	mu sync.Mutex
	// last is closed when the latest in a seat's line is done.
	last map[seat]chan struct{}
}

func (t *turns) take(s seat) (done func()) {
	mine := make(chan struct{})
	t.mu.Lock()
	if t.last == nil {
		t.last = map[seat]chan struct{}{}
	}
	before := t.last[s]
	t.last[s] = mine
	t.mu.Unlock()
	if before != nil {
		<-before
	}
	return func() {
		t.mu.Lock()
		defer t.mu.Unlock()
		close(mine)
		if t.last[s] == mine {
			delete(t.last, s)
		}
	}
}
