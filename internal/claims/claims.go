// Package claims fills ${caller.CLAIM} into text. What it fills in is never read
// again, so a claim cannot name another.
package claims

import (
	"strings"
	"unicode"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand/event"
	"github.com/errand/errand/internal/fault"
)

const opening = "${caller."

// In reports whether a text names a claim.
func In(text string) bool { return strings.Contains(text, opening) }

// Check refuses a text with a reference that is not complete.
func Check(text string) error {
	_, err := replace(text, func(string) (string, error) { return "", nil })
	return err
}

// Text fills the caller's claims into a text as they are.
func Text(text string, caller event.Caller) (string, error) {
	return replace(text, func(name string) (string, error) { return textOf(caller, name) })
}

// Prose is [Text] for a model to read. Each claim stays within its line.
func Prose(text string, caller event.Caller) (string, error) {
	return replace(text, func(name string) (string, error) {
		claim, err := textOf(caller, name)
		return strings.Join(strings.FieldsFunc(claim, breaksLine), " "), err
	})
}

// Header is [Text] for the value of an HTTP header. It refuses a claim that would
// not arrive as it is, since what arrived might name somebody else.
func Header(text string, caller event.Caller) (string, error) {
	return replace(text, func(name string) (string, error) {
		claim, err := textOf(caller, name)
		if strings.ContainsFunc(claim, breaksLine) || claim != strings.TrimSpace(claim) {
			return "", fault.Invalid("the caller's claim %q has control characters or outer spaces, so it cannot be sent in a header", name)
		}
		return claim, err
	})
}

// JSON fills the claims into each string of a value. A string that is nothing but
// one reference becomes the claim itself, be that a number or a list.
func JSON(value jsontext.Value, caller event.Caller) (jsontext.Value, error) {
	var out strings.Builder
	from, to := jsontext.NewDecoder(strings.NewReader(string(value))), jsontext.NewEncoder(&out)
	for first := true; first || from.StackDepth() > 0; first = false {
		token, err := from.ReadToken()
		if err != nil {
			return nil, err
		}
		if token.Kind() == '"' && In(token.String()) {
			err = writeFilled(to, token.String(), caller)
		} else {
			err = to.WriteToken(token)
		}
		if err != nil {
			return nil, err
		}
	}
	return jsontext.Value(strings.TrimSpace(out.String())), nil
}

func writeFilled(to *jsontext.Encoder, text string, caller event.Caller) (err error) {
	var filled any
	if strings.HasPrefix(text, opening) && strings.Index(text, "}") == len(text)-1 {
		filled, err = valueOf(caller, text[len(opening):len(text)-1])
	} else {
		filled, err = Text(text, caller)
	}
	if err != nil {
		return err
	}
	return json.MarshalEncode(to, filled, json.Deterministic(true))
}

func breaksLine(c rune) bool { return unicode.In(c, unicode.Cc, unicode.Zl, unicode.Zp) }

func replace(text string, fill func(name string) (string, error)) (string, error) {
	if !In(text) {
		return text, nil
	}
	var out strings.Builder
	for {
		before, rest, found := strings.Cut(text, opening)
		out.WriteString(before)
		if !found {
			return out.String(), nil
		}
		name, after, closed := strings.Cut(rest, "}")
		if !closed || name == "" || strings.ContainsFunc(name, unicode.IsSpace) {
			return "", fault.Invalid("%.40q is not complete: write ${caller.CLAIM}", opening+rest)
		}
		claim, err := fill(name)
		if err != nil {
			return "", err
		}
		out.WriteString(claim)
		text = after
	}
}

func valueOf(caller event.Caller, name string) (any, error) {
	value, ok := caller.Claim(name)
	switch {
	case ok:
		return value, nil
	case caller.ID == "":
		return nil, fault.Invalid("${caller.%s} needs a caller, and this session has no owner: sign in, or give the session one", name)
	}
	return nil, fault.Invalid("the caller has no claim %q: sign in with an account that has it", name)
}

// textOf writes a list of texts with commas between them, and any other value as JSON.
func textOf(caller event.Caller, name string) (string, error) {
	value, err := valueOf(caller, name)
	if text, ok := value.(string); ok || err != nil {
		return text, err
	}
	encoded, err := json.Marshal(value, json.Deterministic(true))
	var list []string
	if json.Unmarshal(encoded, &list) == nil {
		return strings.Join(list, ","), err
	}
	return string(encoded), err
}
