package flow

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand"
	"github.com/errand/errand/event"
)

// Context is a body's hold on its session. It is valid only during the body,
// and in its goroutine. When a method has to wait, it leaves the body by a panic
// that the flow catches, so a body's deferred functions run at each wait.
type Context struct {
	View
	// replies wait for the move that they follow to be logged.
	replies []event.Event
	// acted says that the body has done more than reply.
	acted bool
	// inStep says that the function of a Step or a Read is running.
	inStep bool
}

// Set gives a variable any value that has a JSON form. Nil removes it.
func (c *Context) Set(name string, value any) {
	c.checkUsable()
	c.changes = with(c.changes, name, c.encode("the variable "+name, value))
	if err := c.m.roomFor(c.changes); err != nil {
		delete(c.changes, name)
		c.fail("set %q: %v", name, err)
	}
}

// checkUsable keeps a body from doing what a replay would not do again.
func (c *Context) checkUsable() {
	if c.exit != nil {
		panic(c.exit)
	}
	if c.inStep {
		c.fail("a step's function is not run again, so it may only read the context: return a value and use that")
	}
}

func (c *Context) encode(what string, value any) jsontext.Value {
	data, err := json.Marshal(value, lenient)
	if err != nil {
		c.fail("write %s as JSON: %v", what, err)
	}
	return data
}

// Reply sends a text, unless it is blank.
func (c *Context) Reply(text string) {
	if strings.TrimSpace(text) != "" {
		c.send(event.Message{MessageID: errand.NewID("msg_"), Stage: event.StageFlow, Text: strings.ToValidUTF8(text, "\uFFFD")})
	}
}

// Replyf is [Context.Reply] with the formatting of [fmt.Sprintf].
func (c *Context) Replyf(format string, args ...any) { c.Reply(fmt.Sprintf(format, args...)) }

// Show sends a rich reply, which each platform shows as well as it can: "markdown"
// {text}, "location" {latitude, longitude, label}, one of package builtin's
// ("options", "table", "chart", "card", "form"), or a component of your own.
func (c *Context) Show(component string, props any) {
	c.send(event.Component{ID: errand.NewID("ui_"), Component: component, Props: c.encode("the props of "+component, props)})
}

// Options shows choices. The one that is picked comes as the next message.
func (c *Context) Options(text string, options ...string) {
	c.Show("options", map[string]any{"text": text, "options": options})
}

// ShowFile sends an image, a sound or any other file. Its media type defaults
// to that of its name.
func (c *Context) ShowFile(file event.Attachment) {
	if file.Blob != "" {
		data, err := c.m.turn.Session().ReadFile(c.m.ctx, file)
		if err != nil {
			c.fail("read the file %q: %v", file.Name, err)
		}
		file.Data, file.Blob = data, ""
	}
	if len(file.Data) > errand.MaxFile {
		c.fail("the file %q is over %d MiB", file.Name, errand.MaxFile>>20)
	}
	completed := errand.File(file.Name, file.Data).File
	file.Name, file.MediaType = completed.Name, cmp.Or(file.MediaType, completed.MediaType)
	kind, _, _ := strings.Cut(file.MediaType, "/")
	if kind != "image" && kind != "audio" {
		kind = "file"
	}
	c.checkUsable()
	if c.logged() == nil {
		c.flush()
		c.must(c.m.turn.Attach(c.m.ctx, file))
	}
	c.Show(kind, map[string]string{"artifact": file.Name})
}

// send logs a reply, unless an earlier run of the body did.
func (c *Context) send(reply event.Event) {
	if c.replay(entry{Kind: kindReply}) == nil {
		c.replies = append(c.replies, reply)
	}
}
