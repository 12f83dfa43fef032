package wire

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand/model"
)

// One bad byte in a tool's result, or a repeated key in a model's arguments,
// must not fail every later request.
var (
	lenient  = json.JoinOptions(jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))
	encoding = json.JoinOptions(lenient, json.Deterministic(true))
)

// Marshal encodes a value the same way every time, as prompt caches need.
func Marshal(value any) (jsontext.Value, error) { return json.Marshal(value, encoding) }

// Unmarshal decodes as much as fits the target, and says whether all of it did.
func Unmarshal(data []byte, target any) bool { return json.Unmarshal(data, target, lenient) == nil }

// Object is a JSON object.
type Object = map[string]any

// Draft is a request that a protocol is encoding.
type Draft struct {
	Payload
	Request *model.Request
	// MaxTokens is the request's bound, else the configured one, else zero.
	MaxTokens int

	call        *call
	memo        *memo
	workarounds Workaround
	warnings    []string
	failure     *Failure
	edited      *Payload

	// These are reused for each message, so that a long history allocates little.
	blocks []Block
	parts  []Part
}

func (c *call) draft(workarounds Workaround) *Draft {
	d := &Draft{
		Request: c.req, MaxTokens: cmp.Or(c.req.MaxTokens, c.Config.MaxTokens),
		call: c, memo: c.memo, workarounds: workarounds,
	}
	c.protocol.Encode(d)
	if d.failure != nil {
		c.memo.forget()
	}
	return d
}

// WithExtra returns fields with the configured ones merged in.
func (c *Client) WithExtra(fields Object) Object { return merged(fields, c.Config.Extra) }

// merged returns fields with extra laid over them. It changes neither.
func merged(fields, extra Object) Object {
	if len(extra) == 0 {
		return fields
	}
	fields = maps.Clone(fields)
	for name, value := range extra {
		inner, isObject := value.(Object)
		if base, ok := fields[name].(Object); ok && isObject {
			value = merged(base, inner)
		}
		fields[name] = value
		if value == nil {
			delete(fields, name)
		}
	}
	return fields
}

// Uses says whether any of the workarounds is in force.
func (d *Draft) Uses(w Workaround) bool { return d.workarounds&w != 0 }

// Layout says how a protocol writes tools and messages.
type Layout struct {
	// ToolsOpen and ToolsClose go around the tools. The first names the member.
	ToolsOpen, ToolsClose string
	// Tool adds a tool's definition, or does not. Late is true only if a message
	// loads the tool and Defers, if set, says that such a message can.
	Tool   func(list *List, tool model.Tool)
	Defers func(loader *model.Message) bool

	// MessagesOpen begins the member that holds the messages. System, if set, adds
	// the system prompt as the first of them.
	MessagesOpen string
	System       func(list *List, text string)
	// Turn adds either one message that [IsReply], or all those between two
	// replies. Age is the number of turns that follow.
	Turn func(list *List, turn []model.Message, age int)
	// Fresh is how many of the last turns Turn writes by their age. All others
	// are encoded only once.
	Fresh int
	// Alternates is for servers that want a user's turn before every reply, the
	// one to come included. A flow may speak first, or several times in a row.
	Alternates bool
}

// cue stands in for the user's turn where there was none.
var cue = []model.Message{{Role: model.RoleUser, Text: "[no message]"}}

// prompt adds a cue, if need be, for a reply that follows these messages.
func (l *Layout) prompt(list *List, before []model.Message, age int) {
	if !l.Alternates {
		return
	}
	turn := before[turnStart(before, len(before)):]
	if !slices.ContainsFunc(turn, func(m model.Message) bool { return m.Role != model.RoleAssistant }) {
		l.Turn(list, cue, age)
	}
}

// addTurns adds messages[from:], whose first turn has the given age. An age of
// Fresh does not count down.
func (l *Layout) addTurns(list *List, messages []model.Message, from, age int) {
	for turn := range turns(messages[from:]) {
		if IsReply(&turn[0]) {
			l.prompt(list, messages[:from], l.Fresh)
		}
		l.Turn(list, turn, age)
		from += len(turn)
		if age < l.Fresh {
			age--
		}
	}
}

// Write makes the body, and encodes only what the memo lacks.
func (d *Draft) Write(layout Layout) {
	list := spareLists.Get().(*List)
	defer list.release()
	m, messages := d.memo, d.Request.Messages
	d.encodeTools(list, &layout)
	settled, oldest := len(messages), -1
	for ; oldest+1 < layout.Fresh && settled > 0; oldest++ {
		settled = turnStart(messages, settled)
	}
	kept := m.keep(messages[:settled])
	if kept == 0 || d.Uses(Constrained) || m.head.system != d.Request.System || m.head.maxTokens != d.MaxTokens {
		d.encodeHead(list, &layout)
	}
	if kept < settled {
		layout.addTurns(list, messages[:settled], kept, layout.Fresh)
		m.remember(messages[kept:settled], list.take())
	}
	layout.addTurns(list, messages, settled, oldest)
	layout.prompt(list, messages, 0)
	d.Body = m.body(list.take())
	if list.err != nil {
		d.failure = Fail(model.KindInvalid, "the request cannot be encoded: %v", list.err)
	}
}

func (d *Draft) encodeHead(list *List, layout *Layout) {
	h, text := &d.memo.head, &list.items
	*h = head{system: d.Request.System, maxTokens: d.MaxTokens}
	fields := d.call.WithExtra(d.call.protocol.Fields(d))
	for name := range d.call.Config.Extra {
		opens := func(text string) bool { return fields[name] != nil && strings.HasPrefix(text, `"`+name+`"`) }
		if opens(layout.MessagesOpen) || len(d.memo.items) > 0 && opens(layout.ToolsOpen) {
			list.err = fmt.Errorf("the extra settings cannot replace %q: remove that key", name)
		}
	}
	list.err = cmp.Or(list.err, json.MarshalWrite(text, fields, encoding))
	if list.err != nil {
		return
	}
	text.Truncate(text.Len() - len("}"))
	if len(fields) > 0 {
		text.WriteByte(',')
	}
	if tools := d.memo.items; len(tools) > 0 {
		text.WriteString(layout.ToolsOpen)
		h.pieces = append(make([][]byte, 0, 3), list.take(), tools[1:])
		text.WriteString(layout.ToolsClose + ",")
	}
	text.WriteString(layout.MessagesOpen)
	h.pieces = append(h.pieces, list.take())
	if layout.System != nil && h.system != "" {
		layout.System(list, h.system)
		h.first = list.take()
	}
}

// encodeTools gives the memo the request's tools. Other tools void its history.
func (d *Draft) encodeTools(list *List, layout *Layout) {
	if d.Uses(WithoutDeferredTools) {
		layout.Defers = nil
	}
	m, tools := d.memo, withLate(d.Request, layout.Defers)
	if m.holds(d.workarounds, tools) {
		return
	}
	m.forget()
	m.toolset = d.call.latestTools.Load()
	if m.holds(d.workarounds, tools) {
		return
	}
	for _, tool := range tools {
		layout.Tool(list, tool)
	}
	m.toolset = (&toolset{d.workarounds, slices.Clone(tools), list.take()})
	if list.err == nil {
		d.call.latestTools.Store(m.toolset)
	}
}

// Deferred returns those of the named tools that are deferred.
func (d *Draft) Deferred(names ...string) (tools []model.Tool) {
	for _, name := range names {
		if at := slices.IndexFunc(d.memo.tools, func(t model.Tool) bool { return t.Late && t.Name == name }); at >= 0 {
			tools = append(tools, d.memo.tools[at])
		}
	}
	return tools
}

// withLate returns the request's tools, marked late only if they can be deferred.
func withLate(req *model.Request, defers func(*model.Message) bool) []model.Tool {
	if !slices.ContainsFunc(req.Tools, func(t model.Tool) bool { return t.Late }) {
		return req.Tools
	}
	loaded := map[string]bool{}
	for i := range req.Messages {
		for _, name := range req.Messages[i].Loads {
			loaded[name] = defers != nil && defers(&req.Messages[i])
		}
	}
	tools := slices.Clone(req.Tools)
	for i := range tools {
		tools[i].Late = tools[i].Late && loaded[tools[i].Name]
	}
	return tools
}
