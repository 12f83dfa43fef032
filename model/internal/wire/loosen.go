package wire

import (
	"fmt"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand/model"
	"github.com/errand/errand/model/internal/dialect"
)

// This file keeps a refused schema from failing every request that offers its
// tool. Arguments are validated against the original, so a looser one is safe.

// looseness is how far a tool has been changed to get it past a server.
type looseness int

const (
	asGiven looseness = iota
	// plain has the schema in the plainest dialect.
	plain
	// described takes any object, and has the schema in its description.
	described
	withdrawn
)

// mostBlamed is how many tools one request loosens one by one. More than that
// share a fault, so all are loosened.
const mostBlamed = 3

// A toolKey changes with the schema, which may have been mended.
type toolKey struct{ name, schema string }

func keyOf(t model.Tool) toolKey { return toolKey{t.Name, string(t.Parameters)} }

// loosening is what one request does to its tools.
type loosening struct {
	all    looseness
	blamed map[toolKey]looseness
	// why is the server's first complaint.
	why string
}

// loosenTools gives the request its tools as loose as they are known to be needed.
func (c *call) loosenTools() {
	if c.loosening.all == asGiven && c.loosening.blamed == nil && c.refusedTools.Load() == nil {
		return
	}
	req := *c.req
	req.Tools = nil
	for _, t := range c.asked.Tools {
		switch c.loosenessOf(t) {
		case asGiven:
		case plain:
			t.Parameters = dialect.Plain.Bend(t.Parameters)
		case described:
			t.Description += "\nIts arguments follow this JSON Schema: " + string(dialect.Plain.Bend(t.Parameters))
			t.Parameters = jsontext.Value(`{"type":"object","properties":{}}`)
		case withdrawn:
			continue
		}
		req.Tools = append(req.Tools, t)
	}
	c.req = &req
}

func (c *call) loosenessOf(t model.Tool) looseness {
	key := keyOf(t)
	level := max(c.loosening.all, c.loosening.blamed[key])
	if known := c.refusedTools.Load(); known != nil {
		level = max(level, (*known)[key])
	}
	return level
}

// loosen returns a request with looser tools, if a schema was refused and that
// makes a difference, or else nil.
func (c *call) loosen(refused *Draft, f *Failure) *Draft {
	if f.Kind != model.KindInvalid && f.Status != http.StatusInternalServerError || f.botch != nil || len(c.req.Tools) == 0 ||
		!hasAny(f.words, "schema", "function_declarations", "functiondeclaration", ".parameters", "ref loop", "grammar") {
		return nil
	}
	l := &c.loosening
	if l.why == "" {
		l.why = c.explain(f).Message
	}
	culprit := c.blame(f.words)
	for {
		switch {
		case culprit != nil && (len(l.blamed) < mostBlamed || l.blamed[keyOf(*culprit)] > asGiven) && c.loosenessOf(*culprit) < withdrawn:
			if l.blamed == nil {
				l.blamed = map[toolKey]looseness{}
			}
			l.blamed[keyOf(*culprit)] = c.loosenessOf(*culprit) + 1
		case l.all < described:
			l.all++
		default:
			return nil
		}
		c.loosenTools()
		if d := c.draft(refused.workarounds); d.differs(refused) {
			return d
		}
	}
}

// toolIndex matches tools.3.custom, tools[3].function and function_declarations[3].
var toolIndex = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?:tools|function_?declarations)[.\[](\d+)`)
})

// blame returns the tool that a refusal names first, or else numbers, or nil.
func (c *call) blame(words string) *model.Tool {
	name := ""
	if found := toolIndex().FindAllStringSubmatch(words, 2); found != nil {
		// Gemini's list lies within tools[0].
		at, err := strconv.Atoi(found[len(found)-1][1])
		if err == nil && at < len(c.req.Tools) {
			name = c.req.Tools[at].Name
		}
	}
	first := len(words)
	for _, t := range c.req.Tools {
		for _, form := range []string{"function '%s'", "tool '%s'", "'%s' functiondeclaration", "`%s` functiondeclaration"} {
			if at := strings.Index(words, fmt.Sprintf(form, strings.ToLower(t.Name))); at >= 0 && at < first {
				name, first = t.Name, at
			}
		}
	}
	if at := slices.IndexFunc(c.asked.Tools, func(t model.Tool) bool { return t.Name == name }); at >= 0 {
		return &c.asked.Tools[at]
	}
	return nil
}

// keepLoosening tells the operator what it took for a request to succeed, and
// spares later ones the refusal. A guess at all tools holds for one conversation.
func (c *call) keepLoosening() {
	l := c.loosening
	if l.why == "" {
		return
	}
	var changes []string
	for key, level := range l.blamed {
		if level == withdrawn {
			changes = append(changes, key.name+" was withdrawn")
		} else {
			changes = append(changes, key.name+" has a looser one")
		}
	}
	slices.Sort(changes)
	if l.all > c.memo.loosened {
		c.memo.loosened, changes = l.all, append(changes, "all tools have looser ones")
	}
	if changes == nil {
		return
	}
	c.emit(model.Chunk{Warning: fmt.Sprintf("%s refused a schema, so %s: %s", c.Name, strings.Join(changes, " and "), l.why)})
	if l.blamed != nil {
		// Should two requests race, the loser's tool is merely refused once more.
		known := map[toolKey]looseness{}
		if earlier := c.refusedTools.Load(); earlier != nil {
			maps.Copy(known, *earlier)
		}
		maps.Copy(known, l.blamed)
		c.refusedTools.Store(&known)
	}
}
