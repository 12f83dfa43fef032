package form

import (
	"math"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand/event"
	"github.com/errand/errand/internal/jsonptr"
	"github.com/errand/errand/internal/schema"
	"github.com/errand/errand/tool"
)

// nulls says what null means in one tool's arguments. Models often send it for
// a field that they mean to leave out, but in a write it may mean "clear this
// field". So it is removed only where the two cannot differ.
type nulls struct {
	// levels is how many levels of the arguments may lose their nulls.
	levels int
	// mergePatch says that null removes a field of the body (RFC 7396), whatever its type.
	mergePatch bool
}

func nullsOf(t *tool.Tool, raw jsontext.Value) nulls {
	switch {
	case t.ReadOnly, t.NullIsAbsent:
		return nulls{levels: math.MaxInt}
	case t.Operation != "": // a URL or a header cannot hold null, but a body can
		mediaType, _ := jsonptr.Get(raw, "/properties/body/contentMediaType")
		return nulls{levels: 1, mergePatch: strings.HasSuffix(jsonptr.Text(mediaType), "merge-patch+json")}
	}
	return nulls{}
}

// check validates arguments, and tells a model what to do about a null that is refused.
func (n nulls) check(validator *schema.Schema, args jsontext.Value) []event.Problem {
	problems := validator.Validate(args)
	if n.mergePatch && problems != nil {
		problems = validator.Validate(withoutNulls(args))
	}
	for i, p := range problems {
		if v, _ := jsonptr.Get(args, p.Path); v.Kind() == 'n' && strings.HasPrefix(p.Message, "must be") {
			problems[i].Message += " (null cannot clear it; leave out what you do not mean to set)"
		}
	}
	return problems
}

// withoutNulls returns what a merge patch sets. It takes an array as it is.
func withoutNulls(patch jsontext.Value) jsontext.Value {
	if patch.Kind() != '{' {
		return patch
	}
	return jsonptr.Map(patch, func(key string, v jsontext.Value) (string, jsontext.Value) {
		if v.Kind() == 'n' {
			return key, nil
		}
		return key, withoutNulls(v)
	})
}
