package mcp

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"strconv"
	"sync"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/modelcontextprotocol/go-sdk/jsonrpc"

	"github.com/errand/errand/internal/clip"
	"github.com/errand/errand/internal/jsonptr"
)

// This file reads a child's output. A reply that cannot be used must end the wait
// for it, while the text that servers log there must disturb nothing.

// asked knows what a child has been sent, to tell what a faulty reply is about.
type asked struct {
	mu sync.Mutex
	// latest is the id of the last request. The SDK counts from 1.
	latest int64
	open   map[int64]bool
	// notifiedAt is what latest was at the last notification, until a later request
	// has its reply. Many servers answer a notification with an error that has no id.
	notifiedAt int64
}

func (a *asked) sent(message jsonrpc.Message) {
	request, ok := message.(*jsonrpc.Request)
	if !ok {
		return
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	id, _ := request.ID.Raw().(int64)
	switch {
	case !request.IsCall():
		a.notifiedAt = a.latest
	case awaited(request):
		a.open[id] = true
	}
	a.latest = max(a.latest, id)
}

// reply returns the id of the request that a reply is for, or 0 for none. It is
// false if that cannot be told although a request waits.
func (a *asked) reply(given jsontext.Value, failed bool) (id int64, known bool) {
	a.mu.Lock()
	defer a.mu.Unlock()
	id, _ = strconv.ParseInt(string(given), 10, 64)
	unnamed := given == nil || given.Kind() == 'n'
	switch {
	case id >= 1 && id <= a.latest:
	case len(a.open) == 0 || unnamed && (a.notifiedAt > 0 || !failed):
		return 0, true
	case unnamed && len(a.open) == 1:
		for id = range a.open {
			break
		}
	default:
		return 0, false
	}
	delete(a.open, id)
	if id > a.notifiedAt {
		a.notifiedAt = 0
	}
	return id, true
}

func (a *asked) waits() bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	return len(a.open) > 0
}

func (c *child) Read(context.Context) (jsonrpc.Message, error) {
	for {
		f, err := c.output.next()
		if errors.Is(err, errMessageTooLarge) {
			return nil, c.fail(err, 0)
		}
		if err != nil {
			return nil, c.fail(errors.New("it closed its output"), 2*grace)
		}
		message, err := c.decode(f)
		if err != nil {
			return nil, c.fail(fmt.Errorf("%w: %s", err, clip.Text(c.remote.suspects.String(string(f.text)), 200)), 0)
		}
		if message != nil {
			return message, nil
		}
		if len(f.text) > 0 {
			c.remote.config.Logger.Debug("skipped a line on stdout", "line", c.remote.suspects.String(string(f.text)))
		}
	}
}

// decode returns nil for what is no message.
func (c *child) decode(f frame) (jsonrpc.Message, error) {
	if !f.object {
		return nil, nil
	}
	text := mended(f.text)
	if at := bytes.LastIndex(f.text, []byte(`{"jsonrpc"`)); text == nil && at > 0 { // a stray brace came before it
		text = mended(f.text[at:])
	}
	if text == nil {
		start := f.text[:min(len(f.text), 60)]
		isReply := bytes.Contains(start, []byte(`"result"`)) || bytes.Contains(start, []byte("jsonrpc")) && !bytes.Contains(start, []byte("method"))
		if isReply && !f.afterText && c.asked.waits() {
			return nil, errors.New("it sent a reply that is not valid JSON")
		}
		return nil, nil
	}
	fields := map[string]jsontext.Value{}
	for name, v := range jsonptr.Children(text) {
		fields[name] = v
	}
	switch {
	case fields["jsonrpc"] == nil, fields["method"] != nil && fields["id"] != nil && f.afterText: // it logs, perhaps what it was sent
		return nil, nil
	case fields["method"] == nil:
		id, known := c.asked.reply(fields["id"], fields["error"] != nil)
		if !known {
			return nil, errors.New("it sent a reply that names no request")
		}
		if id == 0 {
			return nil, nil
		}
		if number := strconv.AppendInt(nil, id, 10); !bytes.Equal(number, fields["id"]) {
			text, _ = jsonptr.Set(text, "/id", number) // it is an object
		}
	}
	message, err := jsonrpc.DecodeMessage(text)
	if err != nil && fields["method"] == nil {
		return nil, errors.New("it sent a reply that is not JSON-RPC 2.0")
	}
	return message, nil
}
