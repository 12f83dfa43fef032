package openapi

import (
	"fmt"
	"iter"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand/internal/redact"
)

// templatePart is fixed text, or a variable and what stood between its braces.
type templatePart struct {
	text, variable string
	slashes        bool // the variable spans segments, as {+name}, {name+}, {name...} and {name=a/*} do
}

func templateParts(template string) iter.Seq[templatePart] {
	return func(yield func(templatePart) bool) {
		for rest := template; rest != ""; {
			before, after, _ := strings.Cut(rest, "{")
			end := closingBrace(after)
			if end < 0 {
				yield(templatePart{text: rest})
				return
			}
			inner := after[:end]
			rest = after[end+1:]
			name, pattern, _ := strings.Cut(inner, "=")
			name, _, _ = strings.Cut(name, ":")
			name = strings.Replace(name, "...", "+", 1)
			part := templatePart{text: inner, variable: strings.Trim(name, "+* ")}
			part.slashes = strings.ContainsAny(name, "+*") || strings.Contains(pattern, "/") || pattern == "**"
			if part.variable == "" || strings.HasPrefix(inner, "?") { // {?a,b} only repeats the query parameters.
				part = templatePart{}
			}
			if !yield(templatePart{text: before}) || !yield(part) {
				return
			}
		}
	}
}

// closingBrace allows for braces in a pattern, as in {id:[0-9]{4}}.
func closingBrace(s string) int {
	depth := 0
	for i := range len(s) {
		switch {
		case s[i] == '{':
			depth++
		case s[i] == '}' && depth == 0:
			return i
		case s[i] == '}':
			depth--
		}
	}
	return -1
}

// fillPath returns the escaped path, and the query that the path itself holds.
func (op *operation) fillPath(args map[string]jsontext.Value, secrets map[place]string) (path, query string, err error) {
	var b strings.Builder
	for part := range templateParts(op.route()) {
		text := escape(part.text, "/?:@!$&'()*+,;=%")
		if part.variable != "" {
			text, err = op.pathValue(part, args, secrets)
			if err != nil {
				return "", "", err
			}
		}
		b.WriteString(text)
	}
	path, query, _ = strings.Cut(b.String(), "?")
	if rival := op.rival(path); rival != nil {
		return "", "", fmt.Errorf("these arguments give the path of another operation, %s: use the tool %s for that", rival.title(), rival.name)
	}
	return path, query, nil
}

func (op *operation) pathValue(part templatePart, args map[string]jsontext.Value, secrets map[place]string) (string, error) {
	here := place{inPath, part.variable}
	for _, p := range op.inputs().parameters {
		if p.place != here {
			continue
		}
		value := p.serialized(args[p.argument])
		s := op.api.doc.styleOf(p.node, inPath)
		slashes := part.slashes || p.node.get("allowReserved").isTrue() ||
			p.node.get("x-multi-segment").isTrue() || p.node.get("x-ms-skip-url-encoding").isTrue()
		if slashes {
			s.escape = func(s string) string { return escape(strings.TrimPrefix(s, "/"), "/") }
		}
		text := s.text(p.name, value)
		// Some servers decode a slash before they resolve dots, so those count too.
		for segment := range strings.SplitSeq(strings.NewReplacer("%2F", "/", "%5C", "/").Replace(text), "/") {
			if segment == "." || segment == ".." || segment == "" && (slashes || text == "") {
				return "", fmt.Errorf(`%s is part of the path, so it cannot be empty or hold a segment "." or ".."`, p.argument)
			}
		}
		return text, nil
	}
	secret, ok := secrets[here]
	if !ok {
		return "", fmt.Errorf("the path needs the credential path:%s", part.variable)
	}
	return escapeSecret(secret), nil
}

func escapeSecret(secret string) string {
	if secret == redact.Mask {
		return secret
	}
	return escape(secret, ":@")
}

// rival returns the operation to which a server would give this path in place of
// op, as /files/search takes GET /files/{name} with the name "search". Without
// this check a call could get round the other operation's permission.
func (op *operation) rival(path string) *operation {
	if !strings.Contains(op.route(), "{") {
		return nil
	}
	own, _, _ := strings.Cut(op.route(), "?")
	for _, other := range op.api.operations {
		if other.method == op.method && outranks(other.route(), own, path) {
			return other
		}
	}
	return nil
}

// outranks reports whether template matches path and, at the first segment
// where the two differ, has more fixed letters than own.
func outranks(template, own, path string) bool {
	if strings.Count(template, "/") != strings.Count(path, "/") {
		return false
	}
	lead := 0
	for segment := range strings.SplitSeq(path, "/") {
		var theirs, ours string
		theirs, template, _ = strings.Cut(template, "/")
		ours, own, _ = strings.Cut(own, "/")
		fixed, ok := matchSegment(theirs, strings.ReplaceAll(segment, "%3A", ":"))
		if !ok {
			return false
		}
		if lead == 0 {
			ownFixed, _ := matchSegment(ours, segment)
			lead = fixed - ownFixed
		}
	}
	return lead > 0
}

// matchSegment counts a template's fixed letters, and says whether a segment fits it.
// Marks alone do not count, or {ref}.{format} would claim every ref with a dot.
func matchSegment(template, segment string) (fixed int, ok bool) {
	if !strings.Contains(template, "{") {
		return len(template), template == segment
	}
	ok = true
	for part := range templateParts(template) {
		if part.variable == "" {
			fixed, ok = fixed+len(strings.Trim(part.text, ".-_:,")), ok && strings.Contains(segment, part.text)
		}
	}
	prefix, suffix := template[:strings.Index(template, "{")], template[strings.LastIndex(template, "}")+1:]
	return fixed, ok && len(segment) > fixed && strings.HasPrefix(segment, prefix) && strings.HasSuffix(segment, suffix)
}
