package schema

import (
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand/internal/brief"
	"github.com/errand/errand/internal/tokens"
)

const (
	// maxInlineHeight keeps a long chain of definitions from nesting without end.
	maxInlineHeight = 24
	// refSize is about the bytes of as many tokens as a reference costs.
	refSize = 45
	// descriptionBudget is the tokens that a small schema may spend on
	// descriptions. A larger one gets a share of its own size on top.
	descriptionBudget = 130
)

// descriptionLimits are tried in turn. Each gives the bytes for a description of
// an argument or a field of one, and for those that lie deeper.
var descriptionLimits = [][2]int{{320, 320}, {180, 140}, {120, 80}, {80, 50}, {60, 0}}

// formWriter writes a form as JSON.
type formWriter struct {
	*compactor
	out    []byte
	root   *form
	names  map[*form]string // of those in $defs
	shared []*form
	limits [2]int
	spent  int // tokens of descriptions
}

func (c *compactor) write(root described) jsontext.Value {
	w := formWriter{compactor: c, root: root.form, names: map[*form]string{}}
	w.share()
	for _, w.limits = range descriptionLimits {
		w.out, w.spent = w.out[:0], 0
		w.document(root)
		if w.spent <= descriptionBudget+(tokens.Estimate(w.out)-w.spent)/4 {
			break
		}
	}
	return w.out
}

// target follows a form that stands for a reference. References that lead only
// to each other allow anything.
func (w *formWriter) target(f *form) *form {
	for range len(w.read) + 1 {
		if f.cycle == "" {
			return f
		}
		f = w.read[f.cycle].form
	}
	return w.intern(&form{})
}

// share picks the forms that go in $defs, and names them.
func (w *formWriter) share() {
	w.root = w.target(w.root)
	uses, recursive := map[*form]int{w.root: 1}, map[*form]bool{}
	order := []*form{w.root}
	for i := 0; i < len(order); i++ {
		for _, c := range order[i].clauses {
			for _, part := range c.parts {
				f := w.target(part.form)
				recursive[f] = recursive[f] || part.cycle != ""
				uses[f]++
				if uses[f] == 1 {
					order = append(order, f)
				}
			}
		}
	}
	taken := map[string]bool{}
	for _, f := range order[1:] {
		if n := uses[f]; recursive[f] || f.height == maxInlineHeight || (n-1)*f.size > (n+1)*refSize {
			name := definitionName(f.name)
			if name == "" || taken[name] {
				name += "_" + strconv.Itoa(len(w.shared))
			}
			w.names[f], w.shared, taken[name] = name, append(w.shared, f), true
		}
	}
}

// definitionName keeps the end of a name, and only characters that a reference
// need not escape.
func definitionName(name string) string {
	const longest = 24
	name = strings.Map(func(r rune) rune {
		if 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9' || r == '.' || r == '-' {
			return r
		}
		return -1
	}, name)
	for len(name) > longest && strings.ContainsAny(name[:len(name)-1], ".-") {
		name = name[strings.IndexAny(name, ".-")+1:]
	}
	return name
}

func (w *formWriter) document(root described) {
	w.out = append(w.out, '{')
	w.clauses(w.root, 0)
	// OpenAI refuses parameters without this keyword.
	if types := w.root.values("type"); len(types) == 1 && types[0] == `"object"` && !w.root.has("properties") {
		w.member("properties", "{}")
	}
	w.description(root, 0)
	if len(w.shared) > 0 {
		w.member("$defs", "{")
		for _, f := range w.shared {
			w.member(w.names[f], "{")
			w.clauses(f, 2)
			w.out = append(w.out, '}')
		}
		w.out = append(w.out, '}')
	}
	w.out = append(w.out, '}')
}

func (w *formWriter) schema(d described, depth int) {
	f := w.target(d.form)
	if f.never {
		w.out = append(w.out, "false"...)
		return
	}
	w.out = append(w.out, '{')
	if name, shared := w.names[f]; shared {
		w.member("$ref", `"#/$defs/`+name+`"`)
	} else if f == w.root {
		w.member("$ref", `"#"`)
	} else {
		w.clauses(f, depth)
	}
	w.description(d, depth)
	w.out = append(w.out, '}')
}

func (w *formWriter) clauses(f *form, depth int) {
	if f.never {
		w.member("not", "{}")
	}
	for _, c := range f.clauses {
		switch {
		case c.parts == nil:
			w.member(c.keyword, string(c.value))
		case c.value == nil:
			w.member(c.keyword, "")
			w.schema(c.parts[0], depth)
		default:
			w.member(c.keyword, string(c.value[:1]))
			for _, part := range c.parts {
				if c.value[0] == '{' {
					w.member(part.key, "")
					w.schema(part, depth+1)
				} else {
					w.comma()
					w.schema(part, depth)
				}
			}
			w.out = append(w.out, c.value[1])
		}
	}
	// OpenAI and Gemini refuse an array without this keyword.
	if t := f.clause("type"); t != nil && strings.Contains(string(t.value), `"array"`) && !f.has("items", "unevaluatedItems") {
		w.member("items", "{}")
	}
}

func (w *formWriter) description(d described, depth int) {
	limit := w.limits[0]
	if depth > 2 {
		limit = w.limits[1]
	}
	if text := brief.Join(d.sentences, limit); text != "" {
		w.member("description", "")
		w.out, _ = jsontext.AppendQuote(w.out, text) // brief returns valid UTF-8
		w.spent += tokens.Estimate(text) + 3
	}
}

// member writes a name, and the start of its value.
func (w *formWriter) member(name, start string) {
	w.comma()
	w.out, _ = jsontext.AppendQuote(w.out, name) // invalid UTF-8 is replaced
	w.out = append(append(w.out, ':'), start...)
}

func (w *formWriter) comma() {
	if last := w.out[len(w.out)-1]; last != '{' && last != '[' {
		w.out = append(w.out, ',')
	}
}
