package eval

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand"
	"github.com/errand/errand/event"
	"github.com/errand/errand/internal/clip"
	"github.com/errand/errand/internal/jsonptr"
	"github.com/errand/errand/internal/names"
	"github.com/errand/errand/internal/textfile"
	"github.com/errand/errand/internal/yamljson"
)

const (
	maxFileBytes = 256 << 20
	maxNesting   = 32
	// maxProblems is how many faults in scenarios one error lists.
	maxProblems = 10
)

// ErrInvalid marks scenarios or settings that were refused before any trial.
var ErrInvalid = errors.New("invalid benchmark")

// problems gathers what is wrong with scenarios, so that all is mended at once.
type problems struct {
	shown []string
	count int
}

// add words its message only if there is room for it, since that may be costly.
func (p *problems) add(at place, message func() string) {
	p.count++
	if p.count <= maxProblems {
		p.shown = append(p.shown, at()+": "+message())
	}
}

func (p *problems) addf(at place, format string, args ...any) {
	p.add(at, func() string { return fmt.Sprintf(format, args...) })
}

func (p *problems) err() error {
	switch {
	case p.count == 0:
		return nil
	case p.count > maxProblems:
		return invalid("%s\nand %d more", strings.Join(p.shown, "\n"), p.count-maxProblems)
	}
	return invalid("%s", strings.Join(p.shown, "\n"))
}

// invalidError matches [ErrInvalid] without adding to the message.
type invalidError struct{ error }

func (e invalidError) Unwrap() []error { return []error{e.error, ErrInvalid} }

func invalid(format string, args ...any) error { return invalidError{fmt.Errorf(format, args...)} }

// A place says where something was written, as "file:line".
type place func() string

func didYouMean(name string, known []string) string {
	near := names.Nearest(name, known, 3)
	if len(near) == 0 {
		return ""
	}
	for i := range near {
		near[i] = strconv.Quote(near[i])
	}
	return "; did you mean " + strings.Join(near, " or ") + "?"
}

// Load reads scenarios from a file of YAML, JSON or JSON Lines. Its errors match
// [ErrInvalid] and name the file and line.
func Load(path string) ([]Scenario, error) {
	data, err := textfile.Read(path, maxFileBytes)
	if err != nil {
		return nil, invalid("%w", err)
	}
	return Parse(path, data)
}

// Parse is [Load] for a file's content. Files that scenarios name are looked for
// beside path.
func Parse(path string, data []byte) ([]Scenario, error) {
	text, err := textfile.Decode(data)
	if err != nil {
		return nil, invalid("%s: %w", path, err)
	}
	r := reader{path: path}
	if isJSONLines(path, text) {
		text = bytes.ReplaceAll(bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n")), []byte("\r"), []byte("\n"))
		for i, line := range bytes.Split(text, []byte("\n")) {
			line = bytes.TrimSpace(line)
			if len(line) > 0 && line[0] != '#' && !bytes.HasPrefix(line, []byte("//")) {
				r.document(line, i)
			}
		}
	} else {
		r.document(text, 0)
	}
	if len(r.scenarios)+r.count == 0 {
		return nil, invalid("%s holds no scenario", path)
	}
	if err := r.err(); err != nil {
		return nil, err
	}
	return r.scenarios, nil
}

func isJSONLines(path string, text []byte) bool {
	first, _, _ := bytes.Cut(bytes.TrimSpace(text), []byte("\n"))
	if value := jsontext.Value(first); value.Kind() == '{' && value.IsValid() {
		return true
	}
	ext := strings.ToLower(filepath.Ext(path))
	return (ext == ".jsonl" || ext == ".ndjson") && !jsontext.Value(text).IsValid()
}

// reader collects the scenarios of one file, and every problem in it.
type reader struct {
	path      string
	scenarios []Scenario
	problems
}

// A node is a value in a file.
type node struct {
	jsontext.Value
	key, pointer string
	locate       func(pointer string) string
}

func (n node) place() string { return n.locate(n.pointer) }

func (n node) children() []node {
	var all []node
	for key, value := range jsonptr.Children(n.Value) {
		all = append(all, node{value, key, jsonptr.Append(n.pointer, key), n.locate})
	}
	return all
}

// items lets one value stand for a list of one.
func (n node) items() []node {
	if n.Kind() == '[' {
		return n.children()
	}
	return []node{n}
}

// document reads text that begins after so many lines of the file.
func (r *reader) document(text []byte, before int) {
	path := r.path
	at := func(line int) string { return fmt.Sprintf("%s:%d", path, before+max(line, 1)) }
	value, err := yamljson.Convert(text)
	if err != nil {
		fault, ok := errors.AsType[*yamljson.Error](err)
		if !ok {
			fault = &yamljson.Error{Message: err.Error()}
		}
		r.addf(func() string { return at(fault.Line) }, "%s", fault.Message)
		return
	}
	lines := sync.OnceValue(func() func(jsontext.Pointer) int { return yamljson.Lines(text) })
	root := node{Value: value, locate: func(pointer string) string { return at(lines()(jsontext.Pointer(pointer))) }}
	if top := root.children(); len(top) == 1 && strings.EqualFold(top[0].key, "scenarios") {
		root = top[0]
	}
	if root.Kind() != 'n' {
		r.scenarios = append(r.scenarios, list(root, r.scenario)...)
	}
}

func list[T any](n node, read func(node) T) []T {
	var all []T
	for _, item := range n.items() {
		all = append(all, read(item))
	}
	return all
}

// fields says how each key of an object is read.
type fields map[string]func(node)

func into[T any](target *T, read func(node) T) func(node) {
	return func(n node) { *target = read(n) }
}

func intoList[T any](target *[]T, read func(node) T) func(node) {
	return func(n node) { *target = list(n, read) }
}

// synonyms are the names that data sets and other tools use.
var synonyms = map[string]string{"query": "text", "gold": "expect", "expected": "expect", "anyof": "any", "any_of": "any", "allof": "all", "all_of": "all"}

func (r *reader) object(n node, what string, known fields) {
	keys := func() []string { return slices.Sorted(maps.Keys(known)) }
	if n.Kind() != '{' {
		r.addf(n.place, "%s is a mapping with keys such as %s, not %s", what, strings.Join(keys(), ", "), clip.Text(string(n.Value), 60))
		return
	}
	children, seen := n.children(), map[string]string{}
	fromDataSet := slices.ContainsFunc(children, func(c node) bool { return c.key == "gold" })
	for _, child := range children {
		written := strings.ReplaceAll(strings.ToLower(strings.TrimSpace(child.key)), "-", "_")
		key := cmp.Or(synonyms[written], written)
		switch read := known[key]; {
		case read == nil && fromDataSet && !slices.ContainsFunc(keys(), func(k string) bool { return strings.HasPrefix(key, k[:4]) }):
			// A data set has columns of its own, but one that begins as ours do is a typo.
		case read == nil:
			r.addf(child.place, "%s has no key %q%s", what, child.key, cmp.Or(didYouMean(key, keys()), ": use "+strings.Join(keys(), ", ")))
		case seen[key] != "":
			r.addf(child.place, "%q and %q say the same thing: keep one", seen[key], child.key)
		case child.Kind() == 'n':
			r.addf(child.place, "%q has no value", child.key)
		default:
			seen[key], child.key = child.key, written
			read(child)
		}
	}
}

func (r *reader) scenario(n node) Scenario {
	s := Scenario{source: n.place}
	r.object(n, "a scenario", r.withChecks(&s.Checks, fields{
		"name": into(&s.Name, r.text), "text": into(&s.Text, r.text), "turns": intoList(&s.Turns, r.turn),
		"goal": into(&s.Goal, r.text), "max_turns": into(&s.MaxTurns, r.number),
		"deny": intoList(&s.Deny, r.expect), "consent": into(&s.Consent, r.text), "rubric": into(&s.Rubric, r.text),
		"inputs": func(n node) { s.Inputs = mapping(r, n, func(n node) jsontext.Value { return n.Clone() }) },
		"files":  func(n node) { s.Files = mapping(r, n, r.file) },
	}))
	return s
}

func (r *reader) turn(n node) (t Turn) {
	if n.Kind() == '"' {
		return Turn{Text: r.text(n)}
	}
	r.object(n, "a turn", r.withChecks(&t.Checks, fields{"text": into(&t.Text, r.text)}))
	return t
}

func (r *reader) withChecks(c *Checks, known fields) fields {
	known["expect"], known["forbid"], known["answer"] = into(&c.Expect, r.expect), intoList(&c.Forbid, r.expect), into(&c.Answer, r.answer)
	known["max_tokens"], known["max_steps"] = into(&c.MaxTokens, r.number), into(&c.MaxSteps, r.number)
	return known
}

func (r *reader) answer(n node) (a Answer) {
	if n.Kind() != '{' {
		return Answer{Contains: list(n, r.text)}
	}
	r.object(n, "an answer", fields{
		"contains": intoList(&a.Contains, r.text), "excludes": intoList(&a.Excludes, r.text), "matches": into(&a.Matches, r.text),
	})
	return a
}

func (r *reader) expect(n node) Expect {
	e, before := Expect{source: n.place}, r.count
	switch {
	case strings.Count(n.pointer, "/") > 2*maxNesting:
		r.addf(n.place, "expectations are nested more than %d deep", maxNesting)
	case n.Kind() == '[' && n.key == "gold":
		e.All = list(n, r.expect)
	case n.Kind() == '[':
		e.Ordered = list(n, r.expect)
	case n.Kind() == '{':
		r.object(n, "an expectation", fields{
			"call": into(&e.Call, r.text), "arguments": func(n node) { e.Arguments = n.Clone() },
			"status":  func(n node) { e.Status = event.CallStatus(strings.ToLower(r.text(n))) },
			"ordered": intoList(&e.Ordered, r.expect), "any": intoList(&e.Any, r.expect), "all": intoList(&e.All, r.expect),
		})
	default:
		e.Call = r.text(n)
	}
	if e.IsZero() && r.count == before {
		r.addf(n.place, "the expectation is empty: name an operation")
	}
	return e
}

// text takes a number or a boolean as it was written.
func (r *reader) text(n node) string {
	if kind := n.Kind(); kind == '{' || kind == '[' || kind == 'n' {
		r.addf(n.place, "expected text, not %s: put it in quotes if it holds a colon or brackets", clip.Text(string(n.Value), 60))
	}
	return strings.TrimSpace(jsonptr.Text(n.Value))
}

func (r *reader) number(n node) int {
	number, err := strconv.Atoi(jsonptr.Text(n.Value))
	if err != nil || number < 1 {
		r.addf(n.place, "%s must be a whole number above zero, not %s", n.key, clip.Text(string(n.Value), 60))
	}
	return number
}

func (r *reader) file(n node) event.Attachment {
	path := r.text(n)
	if !filepath.IsAbs(path) {
		path = filepath.Join(filepath.Dir(r.path), path)
	}
	var data []byte
	f, err := os.Open(path)
	if err == nil {
		defer f.Close()
		data, err = textfile.ReadAll(f, errand.MaxFile)
	}
	if err != nil {
		r.addf(n.place, "the file for %s: %v", n.key, err)
	}
	return errand.File(filepath.Base(path), data).File
}

func mapping[T any](r *reader, n node, read func(node) T) map[string]T {
	if n.Kind() != '{' {
		r.addf(n.place, "%s must map the names of fields to values", n.key)
		return nil
	}
	values := map[string]T{}
	for _, child := range n.children() {
		values[child.key] = read(child)
	}
	return values
}
