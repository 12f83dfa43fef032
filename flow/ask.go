package flow

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand"
	"github.com/errand/errand/event"
	"github.com/errand/errand/flow/intent"
	"github.com/errand/errand/internal/jsonptr"
	"github.com/errand/errand/internal/schema"
)

// Ask waits, at no cost, for a person to answer a question in words. They answer
// the request or simply write. A message that clearly has one of the state's
// intents takes its transition instead, and ends the body; after a global state
// the body goes on with the question. The error matches [ErrDenied] if they decline.
func (c *Context) Ask(question string) (string, error) { return AskFor[string](c, question) }

// Choose is [Context.Ask] for one of some options, by its text or its number.
func (c *Context) Choose(question string, options ...string) (choice string, err error) {
	if len(options) == 0 {
		c.fail("the question %q has no options", question)
	}
	err = c.ask(question, encode(map[string]any{"type": "string", "enum": options}), &choice)
	return choice, err
}

// AskFor is [Context.Ask] for a value that fits T's schema: yes or no for a bool,
// a number, or a form for a struct. After a message that neither fits nor has a
// transition, it asks again.
func AskFor[T any](c *Context, question string) (answer T, err error) {
	shape, err := schema.For[T]()
	if err != nil {
		c.fail("the question %q: %v", question, err)
	}
	err = c.ask(question, shape, &answer)
	return answer, err
}

// answerField holds an answer that is not an object, since a request wants one.
const answerField = "answer"

func (c *Context) ask(message string, shape jsontext.Value, answer any) error {
	pointer := ""
	if kind, _ := jsonptr.Get(shape, "/type"); jsonptr.Text(kind) != "object" {
		pointer = "/" + answerField
		shape = fmt.Appendf(nil, `{"type":"object","properties":{%q:%s},"required":[%[1]q]}`, answerField, shape)
	}
	q := question{message: strings.ToValidUTF8(message, "\uFFFD"), shape: shape}
	if item := c.logged(); item == nil || !item.Done { // a replay has no use for the costly schema
		q.schema = c.compile(q)
	}
	item := c.do(entry{Kind: kindAsk, Name: q.message, Detail: shape}, func() { c.emitQuestion(q) })
	for !item.Done {
		c.listen(q, item)
	}
	if item.Status != event.CallOK {
		return fmt.Errorf("%w: the person declined to answer %q", ErrDenied, message)
	}
	value, _ := jsonptr.Get(item.Value, pointer)
	if err := json.Unmarshal(value, answer, lenient); err != nil {
		return fmt.Errorf("read the answer to %q: %w", message, err)
	}
	return nil
}

// A question is what a body asks a person. Its shape is always an object's schema,
// which is compiled only while an answer is awaited.
type question struct {
	message string
	shape   jsontext.Value
	schema  *schema.Schema
}

func (c *Context) compile(q question) *schema.Schema {
	compiled, err := schema.Compile(q.shape)
	if err != nil {
		c.fail("the question %q: %v", q.message, err)
	}
	if personal := schema.Split(q.shape, nil).Person; len(personal) > 0 {
		c.fail("a question cannot ask for a file or a secret (%s): use a file transition, or call a tool that has such a field", personal[0].Name)
	}
	return compiled
}

func (c *Context) emitQuestion(q question) {
	c.m.turn.Emit(event.InputRequested{RequestID: errand.NewID("req_"), Kind: event.AskQuestion, Message: q.message, Schema: q.shape})
}

// sureScore is the score at which an intent outranks a question that any words
// would answer. An exact example has it.
const sureScore = 0.9

// listen takes the next thing that a person said, or leaves the body to wait.
func (c *Context) listen(q question, item *entry) {
	m := c.m
	c.leaveIfStopped()
	var in *input
	for _, e := range m.queue {
		if isReset(e) {
			break
		}
		if said := readInput(e); said.fromPerson() {
			in = said
			break
		}
	}
	if in == nil || m.timer(in) != nil {
		c.leave(exit{rest: errand.Rest{For: event.ForPerson}})
	}

	value, free := q.read(in)
	if value == nil || free {
		if err := m.classifyHere(in); err != nil {
			c.leaveIfStopped()
			m.report("classifier", fmt.Sprintf("the message could not be classified: %v", err))
		}
		for i, t := range m.state().transitions {
			if t.Intent != "" && m.takes(&t, in) && (value == nil || in.intent.Score >= sureScore) {
				c.leave(exit{transition: &m.state().transitions[i], input: in})
			}
		}
	}
	m.consume(in.seq())
	m.save()
	if value != nil {
		m.turn.Emit(event.Answered{RequestID: item.ID, Decision: event.Approve, By: cmp.Or(in.origin.Sender, "user"), Value: value})
	} else {
		// The message has withdrawn the request, unless it came before it.
		m.turn.Emit(event.Answered{RequestID: item.ID, Decision: event.Deny, By: byFlow, Reason: "the message does not answer the question"})
		c.emitQuestion(q)
	}
	m.sync()
}

// read returns the answer that a message gives, or nil. Free says that any
// words would have done.
func (q question) read(in *input) (value jsontext.Value, free bool) {
	if sent, ok := in.event.(event.JSON); ok && in.words == "" {
		value = q.checked(sent.Value)
		if value != nil {
			return value, false
		}
	}
	properties, _ := jsonptr.Get(q.shape, "/properties")
	var fields map[string]jsontext.Value
	_ = json.Unmarshal(properties, &fields) // without properties there are no fields
	if len(fields) != 1 || in.words == "" {
		return nil, false // words cannot fill a form
	}
	for name, field := range fields {
		var said jsontext.Value
		said, free = interpret(strings.TrimSpace(in.words), field)
		value = q.checked(encode(variables{name: said}))
	}
	return value, free
}

// checked returns the value, repaired, if it fits the question, and otherwise nil.
func (q question) checked(value jsontext.Value) jsontext.Value {
	value = q.schema.Repair(value)
	if q.schema.Validate(value) != nil {
		return nil
	}
	return value
}

// interpret reads words as a value of one field.
func interpret(words string, field jsontext.Value) (value jsontext.Value, free bool) {
	var wanted struct {
		Type jsontext.Value   `json:"type"`
		Enum []jsontext.Value `json:"enum"`
	}
	_ = json.Unmarshal(field, &wanted) // the schema has been compiled
	bare := strings.ToLower(strings.TrimRight(words, ".! "))
	option := slices.IndexFunc(wanted.Enum, func(option jsontext.Value) bool {
		return strings.EqualFold(jsonptr.Text(option), words) || strings.EqualFold(jsonptr.Text(option), bare)
	})
	if n, err := strconv.Atoi(bare); option < 0 && err == nil && 1 <= n && n <= len(wanted.Enum) && !slices.ContainsFunc(wanted.Enum, isNumber) {
		option = n - 1
	}
	switch kind := jsonptr.Text(wanted.Type); {
	case option >= 0:
		return wanted.Enum[option], false
	case kind == "boolean" && slices.Contains([]string{"yes", "y", "yeah", "yep", "sure", "ok", "okay", "true"}, bare):
		return jsontext.Value("true"), false
	case kind == "boolean" && slices.Contains([]string{"no", "n", "nope", "false"}, bare):
		return jsontext.Value("false"), false
	case kind == "integer" || kind == "number":
		if n, ok := intent.ParseNumber(bare); ok {
			words = n
		}
		return encode(words), false
	default:
		return encode(words), kind == "string" && wanted.Enum == nil
	}
}

func isNumber(value jsontext.Value) bool { return number(value) != nil }
