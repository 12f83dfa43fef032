package replay

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand"
	"github.com/errand/errand/event"
	"github.com/errand/errand/internal/jsonptr"
	"github.com/errand/errand/internal/redact"
	"github.com/errand/errand/model"
	"github.com/errand/errand/tool"
)

const version = 1

// content is a tape's file.
type content struct {
	Version int `json:"version"`
	// Parts holds each piece of a request once, since requests repeat the history.
	Parts     []string   `json:"parts"`
	Exchanges []exchange `json:"exchanges"`

	numbers map[string]int
}

// An exchange is a request and exactly one of a reply, a result and a failure.
type exchange struct {
	To      string       `json:"to"`
	Request []int        `json:"request"`
	Reply   *model.Reply `json:"reply"`
	Result  *savedResult `json:"result"`
	Failure *failure     `json:"failure"`

	used bool
}

func (c *content) check() error {
	if c.Version != version {
		return fmt.Errorf("its version is %d, not %d", c.Version, version)
	}
	for i, x := range c.Exchanges {
		if slices.ContainsFunc(x.Request, func(n int) bool { return n < 0 || n >= len(c.Parts) }) {
			return fmt.Errorf("exchange %d names a part that is not there", i+1)
		}
	}
	return nil
}

func (t *Tape) add(asked *request, x exchange) {
	t.mu.Lock()
	defer t.mu.Unlock()
	c := &t.content
	if c.numbers == nil {
		c.numbers = map[string]int{}
	}
	for _, part := range asked.parts {
		if _, known := c.numbers[part]; !known {
			c.numbers[part], c.Parts = len(c.Parts), append(c.Parts, part)
		}
		x.Request = append(x.Request, c.numbers[part])
	}
	x.To = asked.to
	c.Exchanges = append(c.Exchanges, x)
}

// take uses up the first exchange that fits. Order is not required, since calls
// and sub-agents run side by side.
func (t *Tape) take(asked *request) (exchange, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	difference, best := "no more such calls were recorded", -1
	for i, x := range t.content.Exchanges {
		if x.used || x.To != asked.to {
			continue
		}
		recorded := make([]string, len(x.Request))
		for j, n := range x.Request {
			recorded[j] = t.content.Parts[n]
		}
		same, differs := compare(recorded, asked.parts)
		if differs == "" {
			t.content.Exchanges[i].used = true
			return x, nil
		}
		if same > best {
			difference, best = differs, same
		}
	}
	err := errand.Refuse("the call to %s is %w: %s. If the change is meant, record again", asked.to, ErrMiss, difference)
	if t.missed == nil {
		t.missed = err
	}
	return exchange{}, err
}

// sentMasked reports whether a call like this one was sent, with a secret that the tape has masked.
func (t *Tape) sentMasked(asked *request) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return strings.Contains(asked.parts[0], redact.Mask) && slices.ContainsFunc(t.content.Exchanges, func(x exchange) bool {
		return x.To == asked.to && len(x.Request) > 0 && fits(t.content.Parts[x.Request[0]], asked.parts[0])
	})
}

// masked returns the content as it may be saved.
func (c *content) masked(secrets redact.Secrets) content {
	clean := content{Version: version, Parts: mapAll(c.Parts, secrets.String)}
	for _, x := range c.Exchanges {
		switch {
		case x.Reply != nil:
			x.Reply = mapReply(x.Reply, secrets.String)
			x.Reply.Opaque = event.Opaque{} // only a provider reads it, and it may repeat anything
		case x.Result != nil:
			r := *x.Result
			r.Note, r.Text, r.Sources = secrets.String(r.Note), secrets.String(r.Text), mapAll(r.Sources, secrets.String)
			r.Files = mapAll(r.Files, func(f event.Attachment) event.Attachment {
				f.Name, f.URL, f.Data = secrets.String(f.Name), secrets.String(f.URL), secrets.Bytes(f.Data)
				return f
			})
			r.Header = maps.Clone(r.Header)
			for name, value := range r.Header {
				r.Header[name] = secrets.String(value)
			}
			x.Result = &r
		case x.Failure != nil:
			f := *x.Failure
			f.Message = secrets.String(f.Message)
			if f.Question != nil {
				f.Question = &tool.Question{Message: secrets.String(f.Question.Message), State: secrets.String(f.Question.State), Schema: jsonptr.MapStrings(f.Question.Schema, secrets.Bytes)}
			}
			x.Failure = &f
		}
		clean.Exchanges = append(clean.Exchanges, x)
	}
	return clean
}

func mapAll[T any](values []T, edit func(T) T) []T {
	var edited []T
	for _, v := range values {
		edited = append(edited, edit(v))
	}
	return edited
}

// mapReply returns a copy of a reply with its texts edited.
func mapReply(reply *model.Reply, edit func(string) string) *model.Reply {
	edited := *reply
	edited.Text, edited.Thought = edit(reply.Text), edit(reply.Thought)
	edited.Calls = mapAll(reply.Calls, func(c model.Call) model.Call {
		c.Arguments = edit(c.Arguments)
		return c
	})
	return &edited
}

// savedResult keeps a tool's value as text, byte for byte, valid JSON or not.
type savedResult struct {
	Text    string             `json:"value"`
	Failed  bool               `json:"failed"`
	Note    string             `json:"note"`
	Files   []event.Attachment `json:"files"`
	Sources []string           `json:"sources"`
	Status  int                `json:"status"`
	Header  map[string]string  `json:"header"`
	Again   bool               `json:"again"`
	// RetryAfter is in seconds.
	RetryAfter float64 `json:"retry_after"`
}

func saveResult(r tool.Result) *savedResult {
	return &savedResult{string(r.Value), r.Failed, r.Note, r.Files, r.Sources, r.Status, r.Header, r.Again, r.RetryAfter.Seconds()}
}

func (s *savedResult) result() tool.Result {
	return tool.Result{
		Value: jsontext.Value(s.Text), Failed: s.Failed, Note: s.Note, Files: s.Files, Sources: s.Sources,
		Status: s.Status, Header: s.Header, Again: s.Again, RetryAfter: time.Duration(s.RetryAfter * float64(time.Second)),
	}
}

// A failure is an error, with what the loop reads from it.
type failure struct {
	Message  string          `json:"message"`
	Kind     model.Kind      `json:"kind"`
	Usage    event.Usage     `json:"usage"`
	Attempts []model.Attempt `json:"attempts"`
	Unknown  bool            `json:"unknown_outcome"`
	Question *tool.Question  `json:"question"`
}

func failureOf(err error) *failure {
	f := &failure{Message: err.Error(), Unknown: errors.Is(err, tool.ErrUnknownOutcome)}
	f.Question, _ = errors.AsType[*tool.Question](err)
	if e, ok := errors.AsType[*model.Error](err); ok {
		f.Kind, f.Usage, f.Attempts = e.Kind, e.Usage, e.Failed
	}
	return f
}

func (f *failure) err() error {
	switch {
	case f == nil:
		return errand.Refuse("the recording holds no answer to this call: record again")
	case f.Question != nil:
		return f.Question
	}
	return f
}

func (f *failure) Error() string { return f.Message }

// Is makes the runtime show a replayed failure word for word, as it did the real one.
func (f *failure) Is(target error) bool { return target == errand.ErrInvalid }

func (f *failure) Unwrap() error {
	switch {
	case f.Unknown:
		return tool.ErrUnknownOutcome
	case f.Kind != "":
		return &model.Error{Kind: f.Kind, Message: f.Message, Usage: f.Usage, Failed: f.Attempts}
	}
	return nil
}
