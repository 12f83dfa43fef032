package index

import (
	"cmp"
	"slices"
	"strings"
	"sync"

	"github.com/errand/errand/tool"
)

// docID is a tool's position in the catalogue.
type docID int32

// document is what the index knows about a tool, beside its postings.
type document struct {
	tool *tool.Tool
	// text is the description, without the operation that begins it.
	text   string
	action action
	// title holds the distinct terms of the summary, name and path. The first was verb.
	title []termID
	verb  termID
	needs []need

	// path holds the segments of an operation's path, with "" for a parameter.
	path []string
	// pathTerms are those of all its segments.
	pathTerms []termID
	// subject holds the terms of the last segment that is no parameter, and entity
	// the last of those.
	subject []termID
	entity  termID
	// admin is the term by which the path says that it is for administrators.
	admin    termID
	personal bool
	// replaces marks a PUT that says that it updates something.
	replaces bool

	producersOnce, followersOnce sync.Once
	producers                    []ranking // for each need
	followers                    []*candidate
}

// need is an id that a tool must be given.
type need struct {
	// entity is what the id belongs to.
	entity   termID
	argument string
	// depth is the id's position in the path, or 0 for an id that is elsewhere.
	depth int
}

func (n need) inPath() bool { return n.depth > 0 }

// field is a part of a tool's text. Each has its own weight and usual length.
type field int

const (
	inTitle field = iota
	inLead
	inText
	inArguments
	inArgumentText
	inValues
	inResult
	fields
)

const (
	// maxLead is the longest first sentence, in bytes, that counts as a summary.
	maxLead = 300
	// maxArgumentText leaves out the examples and caveats of a long one.
	maxArgumentText = 300
	maxResultFields = 60
	maxNeeds        = 6
)

// read fills d from a tool, and appends the terms of each field to terms.
func (d *document) read(t *tool.Tool, hints tool.Hints, v *vocabulary, terms *[fields][]termID) {
	method, path, _ := strings.Cut(t.Operation, " ")
	d.tool, d.text = t, strings.TrimLeft(strings.TrimPrefix(t.Description, t.Operation), " \n:-")
	lead, rest := firstSentence(d.text)

	d.title = v.add(v.add(nil, hints.Summary), t.Name)
	if len(d.title) > 0 {
		d.verb = d.title[0]
	}
	if path != "" {
		d.readPath(path, v)
		d.personal = isPersonal(d.path, hints.Summary)
	}
	d.action = actionOfTool(t.Name, hints.Summary, lead, method, path)
	d.replaces = method == "PUT" && saysUpdate(cmp.Or(hints.Summary, t.Name))
	slices.Sort(d.title)
	d.title = slices.Compact(d.title)

	terms[inTitle] = append(terms[inTitle], d.title...)
	terms[inLead] = v.add(terms[inLead], lead)
	terms[inText] = v.add(terms[inText], rest)
	for _, tag := range t.Tags {
		terms[inLead] = v.add(terms[inLead], tag)
	}
	for _, p := range hints.Parameters {
		start := len(terms[inArguments])
		terms[inArguments] = v.addRepeated(terms[inArguments], lastName(p.Name))
		d.readNeed(p, terms[inArguments][start:], v)
		terms[inArgumentText] = v.addRepeated(terms[inArgumentText], p.Description[:min(len(p.Description), maxArgumentText)])
		for _, value := range p.Enum {
			terms[inValues] = v.addRepeated(terms[inValues], value)
		}
		if len(p.Enum) > 0 { // a choice in the path is no id
			d.needs = slices.DeleteFunc(d.needs, func(n need) bool { return n.argument == p.Name })
		}
	}
	for _, name := range hints.Returns[:min(len(hints.Returns), maxResultFields)] {
		terms[inResult] = v.addRepeated(terms[inResult], lastName(name))
	}
}

// readPath takes each parameter for the id of what the segment before it names.
func (d *document) readPath(path string, v *vocabulary) {
	var previous termID
	for segment := range strings.SplitSeq(strings.Trim(path, "/"), "/") {
		if name, isParameter := strings.CutPrefix(segment, "{"); isParameter {
			name, segment, _ = strings.Cut(name, "}") // "{name}:cancel" is two segments
			if previous != 0 {
				d.needs = append(d.needs, need{previous, name, len(d.path)})
			}
			d.path, previous = append(d.path, ""), 0
			if segment == "" {
				continue
			}
		}
		d.path = append(d.path, segment)
		if terms := v.add(nil, segment); len(terms) > 0 {
			previous, d.pathTerms = terms[len(terms)-1], append(d.pathTerms, terms...)
			d.title, d.subject, d.entity = append(d.title, terms...), terms, previous
			if strings.HasPrefix(segment, "admin") {
				d.admin = terms[0]
			}
		}
	}
}

// readNeed notes a required argument such as "order_id", whose terms are given.
func (d *document) readNeed(p tool.Parameter, name []termID, v *vocabulary) {
	if !p.Required || len(name) == 0 || !isIdentifier(v.stems[name[len(name)-1]]) || len(d.needs) >= maxNeeds {
		return
	}
	entity := d.entity
	if len(name) > 1 {
		entity = name[len(name)-2]
	}
	if entity != 0 && !slices.ContainsFunc(d.needs, func(n need) bool { return n.entity == entity || n.argument == p.Name }) {
		d.needs = append(d.needs, need{entity: entity, argument: lastName(p.Name)})
	}
}

func (d *document) isOperation() bool { return len(d.path) > 0 }

// searchesAll reports whether a search is for no one kind of thing.
func (d *document) searchesAll() bool {
	const shortTitle = 3
	if d.isOperation() {
		return len(d.pathTerms) == 1
	}
	return len(d.title) <= shortTitle
}

func (d *document) hasTitle(term termID) bool { return slices.Contains(d.title, term) }

func (d *document) needsID(entity termID) bool {
	return slices.ContainsFunc(d.needs, func(n need) bool { return n.entity == entity })
}

func lastName(dotted string) string { return dotted[strings.LastIndexByte(dotted, '.')+1:] }

func firstSentence(text string) (first, rest string) {
	for i := 1; i < len(text); i++ {
		if text[i] == '\n' || text[i] == ' ' && (text[i-1] == '.' || i > maxLead) {
			return text[:i], text[i:]
		}
	}
	return text, ""
}
