package index

import (
	"cmp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

const (
	// maxClauses bounds the work for a long text. Beyond it, neighbours are joined.
	maxClauses = 24
	// The conversation counts as far back as this.
	recentMessages, recentCalls = 2, 3
	maxEarlierText              = 2000
)

// request is a query, read with a catalogue's vocabulary.
type request struct {
	// clauses holds the whole text first, and then its parts if it has several.
	clauses []*clause
	// topic holds the terms of the conversation so far.
	topic  *clause
	given  given
	called []docID // the latest first
	// experience is what past requests have taught, if anything.
	experience []*Experience
}

func (r *request) whole() *clause { return r.clauses[0] }

func (x *Index) parse(q Query) *request {
	whole := &clause{text: q.Text}
	r := &request{clauses: []*clause{whole}, topic: &clause{}}
	r.given, whole.text = x.readGiven(q.Text)
	texts := splitClauses(whole.text)
	for group := range slices.Chunk(texts, len(texts)/maxClauses+1) {
		c := x.clause(strings.Join(group, " "))
		whole.cues, whole.subjects = append(whole.cues, c.cues...), whole.subjects+c.subjects
		whole.action, whole.hasID = cmp.Or(whole.action, c.action), whole.hasID || c.hasID
		if whole.head == nil {
			whole.head = c.head
		}
		whole.verb = cmp.Or(whole.verb, c.verb)
		whole.survey, whole.foreign = whole.survey || c.survey, whole.foreign || c.foreign
		if c.subjects > 0 && len(texts) > 1 {
			r.clauses = append(r.clauses, c)
		}
	}
	whole.cues = distinct(whole.cues)
	x.recall(r, q)
	for _, e := range []*Experience{x.given, q.Experience} {
		if e != nil && e.index == x {
			r.learnFrom(e)
		}
	}
	return r
}

// recall reads the conversation. Each step back counts half as much.
func (x *Index) recall(r *request, q Query) {
	weight := float32(1)
	for _, text := range slices.Backward(q.Earlier[max(len(q.Earlier)-recentMessages, 0):]) {
		for _, c := range x.clause(text[:min(len(text), maxEarlierText)]).cues {
			if c.kind == verbatim {
				r.topic.cues = append(r.topic.cues, cue{term: c.term, weight: weight})
			}
		}
		weight /= 2
	}
	weight = 1
	for _, name := range slices.Backward(q.Called) {
		doc, known := x.lookUp(name)
		if !known || slices.Contains(r.called, doc) {
			continue
		}
		for _, term := range x.docs[doc].title {
			if term != x.docs[doc].verb {
				r.topic.cues = append(r.topic.cues, cue{term: term, weight: weight})
			}
		}
		r.called, weight = append(r.called, doc), weight/2
		if len(r.called) == recentCalls {
			break
		}
	}
	r.topic.cues = distinct(r.topic.cues)
}

// splitClauses cuts text where a sentence, a line or a step ends.
func splitClauses(text string) (clauses []string) {
	for line := range strings.FieldsFuncSeq(text, func(r rune) bool { return strings.ContainsRune("\n。！？；", r) }) {
		tokens, start := strings.Fields(line), 0
		for i, token := range tokens {
			if i > start && startsStep(tokens[i:]) {
				clauses, start = append(clauses, strings.Join(tokens[start:i], " ")), i
			}
			bare := strings.TrimRight(token, `"')`)
			if i == len(tokens)-1 || bare != strings.TrimRight(bare, ".!?;") {
				clauses, start = append(clauses, strings.Join(tokens[start:i+1], " ")), i+1
			}
		}
	}
	return clauses
}

// hasName reports whether text quotes something or has a capital inside a sentence.
func hasName(text string) bool {
	previous := "."
	for word := range strings.FieldsSeq(text) {
		first, size := utf8.DecodeRuneInString(word)
		second, _ := utf8.DecodeRuneInString(word[size:])
		capital := unicode.IsUpper(first) && unicode.IsLower(second) // not "I" or "API"
		if strings.ContainsRune(`"'“‘«`, first) || capital && previous == strings.TrimRight(previous, ".!?") {
			return true
		}
		previous = word
	}
	return false
}

// maxMentions is how many tools a text can put first by naming them.
const maxMentions = 5

// mentioned returns the tools that text names: as all of it, or within it in a
// way that is no ordinary word.
func (x *Index) mentioned(text string) (docs []docID) {
	const wrapping = " \t\r\n`\"'.,;:?!()"
	for _, name := range []string{text, strings.Trim(text, wrapping)} {
		if doc, known := x.lookUp(name); known {
			return []docID{doc}
		}
	}
	previous := ""
	for token := range strings.FieldsSeq(text) {
		token = strings.Trim(token, wrapping)
		name := token
		if strings.HasPrefix(token, "/") {
			name = previous + " " + token
		}
		previous = token
		if !strings.ContainsAny(token, "_./") {
			continue
		}
		if doc, known := x.lookUp(name); known && len(docs) < maxMentions && !slices.Contains(docs, doc) {
			docs = append(docs, doc)
		}
	}
	return docs
}
