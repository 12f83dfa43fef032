package guide

import (
	"slices"
	"strings"
	"unicode"

	"github.com/errand/errand/internal/jsontree"
	"github.com/errand/errand/model"
)

const (
	// mostWords is the length of an error past which it is no list of ids.
	mostWords = 200
	// leastShared is how many characters two ids must share to be alike.
	leastShared = 3
)

// withLikelyIDs returns the tool whose call has just failed for a wrong id, with that
// id held to the similar ones in the error, or else to those that the person wrote.
func (n *Nudge) withLikelyIDs() (model.Tool, bool) {
	failure, history := lastOf(n.step), n.step.Messages
	complaint := wordsOf(failure.Text)
	at := slices.IndexFunc(n.choices, func(t model.Tool) bool { return t.Name == failure.Tool })
	if !failure.Failed || at < 0 || len(complaint) > mostWords {
		return model.Tool{}, false
	}
	var written []string
	var arguments *jsontree.Node
	var before known
	for i, m := range history {
		if m.Role == model.RoleUser {
			written = append(written, slices.DeleteFunc(wordsOf(m.Text), isPlainWord)...)
		}
		if c := slices.IndexFunc(m.Calls, func(c model.Call) bool { return c.ID == failure.CallID }); c >= 0 {
			arguments, before = parse(m.Calls[c]), knownIn(n.step, history[:i])
		}
	}
	t := n.choices[at]
	schema := jsontree.Parse(t.Parameters)
	narrowed := narrow(schema, arguments, func(wrong *jsontree.Node) []string {
		// A write that was refused for a real id, as when it is sold out, must not move on to another.
		if !slices.Contains(complaint, wrong.Text()) || !n.reads(t.Name) && before.lacks(wrong) == nil {
			return nil
		}
		if listed := similar(complaint, wrong.Text(), holds); listed != nil {
			return listed
		}
		return similar(written, wrong.Text(), startsAlike)
	})
	t.Parameters = schema.JSON()
	return t, narrowed
}

// narrow gives an enum to the schema of each part of a value for which there are others.
// The other parts become required, or the model would forget them.
func narrow(schema, value *jsontree.Node, others func(*jsontree.Node) []string) (narrowed bool) {
	if !schema.Is('{') {
		return false
	}
	for _, member := range value.Members() {
		narrowed = narrow(schema.Get("properties").Get(member.Key), member, others) || narrowed
		if schema.Get("properties").Get(member.Key) != nil && !schema.Get("required").Contains(jsontree.String(member.Key)) {
			schema.Set("required", jsontree.Array(append(schema.Get("required").Items(), jsontree.String(member.Key))...))
		}
	}
	if !value.Is('"') {
		return narrowed
	}
	enum := jsontree.Array()
	for _, id := range others(value) {
		enum.Children = append(enum.Children, jsontree.String(id))
	}
	if enum.Len() > 0 {
		schema.Set("enum", enum)
	}
	return enum.Len() > 0
}

func similar(words []string, wrong string, alike func(a, b string) bool) (found []string) {
	for _, word := range words {
		long := min(len(word), len(wrong)) >= leastShared
		if long && word != wrong && alike(strings.ToLower(word), strings.ToLower(wrong)) && !slices.Contains(found, word) {
			found = append(found, word)
		}
	}
	return found
}

// holds is true of an id and a guess at it from a name.
func holds(a, b string) bool { return strings.Contains(a, b) || strings.Contains(b, a) }

// startsAlike is true of an id and a garbled copy of it.
func startsAlike(a, b string) bool { return strings.HasPrefix(b, a[:min(len(a), leastShared)]) }

func wordsOf(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) && r != '-' && r != '_' })
}

func isPlainWord(word string) bool { return strings.TrimFunc(word, unicode.IsLetter) == "" }
