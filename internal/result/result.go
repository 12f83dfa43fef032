// Package result turns a tool's result into the text that a model reads.
//
// A large value is shortened by field rather than by item: a field is shown for
// every item of a list or for none, so that a comparison across the list is
// either right or plainly impossible. Only a list too long for even its ids and
// names loses items, and it then says so at both ends.
package result

import (
	"bytes"
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand/internal/jsonptr"
	"github.com/errand/errand/internal/tokens"
)

// Sizes in tokens.
const (
	// defaultBudget is reached only to keep a long list whole, which costs less
	// than the round trip to read it.
	defaultBudget = 8000
	// wholeSize is the most that is left as it is: shortening it would save less
	// than it risks.
	wholeSize = 2500
	// usualSize is what a view aims at.
	usualSize = 1500
	// leastBudget leaves room to say what was left out.
	leastBudget = 150
)

// View says for whom a result is shortened.
type View struct {
	// Call is the call's id as the model sees it.
	Call string
	// Request is what the person asked. The parts that it mentions are kept first.
	Request string
	// Budget is the most tokens to spend. Zero means the default.
	Budget int
	// Plain keeps as JSON whatever fits, for a reader that is no language model.
	Plain bool
}

// Shorten returns what the model reads of value: its compact JSON, or the bare
// text of a string, if that is small, and otherwise a view that begins by saying
// what was left out and how to get it.
func Shorten(value jsontext.Value, v View) string {
	budget := max(cmp.Or(v.Budget, defaultBudget), leastBudget)
	s := shortener{call: v.Call, usual: min(usualSize, budget), budget: budget}
	small := min(wholeSize, budget)
	var text string
	if len(value) > small*3/2 || !isTidy(value) {
		value, text = normalize(value)
	}
	if value == nil {
		// Prose has no idle fields to drop, so more of it is let through.
		if fits(text, min(2*small, budget)) {
			return text
		}
		value = embedded(text)
		if value == nil {
			return s.text(text, newTopic(v.Request))
		}
	}
	heading := ""
	if decoded, changed := decodeBase64(value); changed {
		value, heading = decoded, base64Notice
		s.budget -= tokens.Estimate(heading)
	}
	if fits([]byte(value), small) {
		if v.Plain {
			return heading + string(value)
		}
		return heading + whole(value)
	}
	return heading + s.json(value, newTopic(v.Request))
}

// whole writes a value with nothing left out, with its lists as rows if that is
// worth the change of notation.
func whole(value jsontext.Value) string {
	const worthwhile = 200 // bytes saved
	if len(value) > 2*worthwhile && bytes.Count(value, []byte("},{")) >= minRows-1 {
		if rows := inRows(value); len(rows) < len(value)-worthwhile {
			return rows
		}
	}
	return string(value)
}

func inRows(value jsontext.Value) string {
	tree := parse(value, math.MaxInt, &topic{})
	root := &field{}
	root.add(tree, &topic{})
	for f := range root.all() {
		f.shown, f.textLimit = true, math.MaxInt
	}
	var w writer
	w.value(tree, root)
	return w.String()
}

// fits reports whether text is within budget, by its length where that settles it.
func fits[T string | []byte](text T, budget int) bool {
	return len(text) <= budget*3/2 || len(text) <= budget*10 && tokens.Estimate(text) <= budget
}

// isTidy spares most objects and arrays the parsing that normalize does.
func isTidy(v []byte) bool {
	return len(v) > 0 && isContainer(v) && bytes.IndexByte(v, '\n') < 0 && bytes.IndexByte(v, '\\') < 0 &&
		!bytes.Contains(v, []byte(`": `)) && utf8.Valid(v) && jsontext.Value(v).IsValid()
}

// normalize returns either compact JSON without needless escapes or, for a
// string or anything that is not JSON, its text. Both are valid UTF-8.
func normalize(raw jsontext.Value) (value jsontext.Value, text string) {
	if raw.Kind() == '"' && raw.IsValid() { // a long text is not copied twice
		return nil, jsonptr.Text(bytes.TrimSpace(raw))
	}
	value, err := jsonptr.Compact(raw)
	switch {
	case err != nil:
		return nil, strings.ToValidUTF8(string(raw), "\uFFFD")
	case value.Kind() == '"':
		return nil, jsonptr.Text(value)
	}
	return value, ""
}

type shortener struct {
	call          string
	usual, budget int
}

// json shortens a value, cutting lists only when no choice of fields will do.
func (s shortener) json(value jsontext.Value, about *topic) string {
	for _, longest := range []int{400, 100, 30, 10, 3, 1} {
		tree := parse(value, longest, about)
		root := survey(tree, about)
		// Costs are estimates, so a view that comes out too large is chosen again.
		for scale := 1.0; scale > 0.4; scale *= 0.8 {
			if !root.choose(int(scale*float64(s.usual)), int(scale*float64(s.budget))) {
				break
			}
			var w writer
			w.value(tree, root)
			view := s.notice(root, w.omitted) + w.String()
			if left := s.budget - tokens.Estimate(view); left >= 0 {
				return view + closeUps(tree, root, about, left)
			}
		}
	}
	head := fit(string(value[:min(len(value), s.usual*10)]), s.usual/2)
	return fmt.Sprintf("[Shortened: the first %d of %d bytes. %s returns any part.]\n%s…", len(head), len(value), reader(s.call), head)
}

// closeUps shows more fields of the few items, in a long list, that the request
// singles out.
func closeUps(tree *node, root *field, about *topic, budget int) (text string) {
	const longList, most, size = 20, 2, 300
	list, f, pointer := tree, root, ""
	for isRecord(list) {
		i := slices.IndexFunc(list.Children, func(kid *node) bool { return len(kid.Raw)*2 > len(list.Raw) })
		if i < 0 {
			return ""
		}
		list = list.Children[i]
		f, pointer = f.byKey[list.Key], jsonptr.Append(pointer, list.Key)
	}
	if list.Len() < longList || len(list.Children) < list.Len() || f.hidden(0) == "" {
		return ""
	}
	for _, item := range about.items(list, most) {
		tree := parse(item.Raw, sampleSize, about)
		if fields := survey(tree, about); fields.choose(size, size) {
			var w writer
			w.value(tree, fields)
			longer := fmt.Sprintf("%s\n[More fields of %s, which has words of the request.]\n%s", text, jsonptr.Append(pointer, item.Key), &w)
			if tokens.Estimate(longer) <= budget {
				text = longer
			}
		}
	}
	return text
}

// notice tells the model what a view lacks.
func (s shortener) notice(root *field, omitted omissions) string {
	var parts []string
	if names := root.hidden(s.usual / 25); names != "" {
		parts = append(parts, "Fields left out: "+names+".")
	}
	if omitted.items {
		parts = append(parts, "A long list is cut: do not count or compare from it, but use sort, match or offset.")
	}
	if omitted.text {
		parts = append(parts, "Long text is cut.")
	}
	if parts == nil {
		return ""
	}
	return fmt.Sprintf("[Shortened from %d bytes. %s %s returns any part.]\n", root.size, strings.Join(parts, " "), reader(s.call))
}

// reader names the way to the whole of a call's result, or of any in a table.
func reader(call string) string {
	if call == "" {
		return ReadName + " with each call's own id"
	}
	return fmt.Sprintf("%s with call %q", ReadName, call)
}
