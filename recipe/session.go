package recipe

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand"
	"github.com/errand/errand/event"
	"github.com/errand/errand/internal/clip"
	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/jsonptr"
	"github.com/errand/errand/program"
)

// FromSession makes a recipe of a session's last program. Without a description, it
// takes the program's own comment if a person wrote it, or else the request that led to it.
func FromSession(ctx context.Context, session *errand.Session, name, description string) (*Recipe, error) {
	if err := CheckName(name); err != nil {
		return nil, err
	}
	if _, err := session.Info(ctx); err != nil {
		return nil, err
	}
	var request, ledTo string
	var last event.CallStarted
	byPerson := map[string]bool{}
	for e, err := range session.Log(ctx, 0) {
		if err != nil {
			return nil, err
		}
		switch e := e.(type) {
		case event.Text:
			request = e.Text
		case event.CallRequested:
			if e.Parent == "" {
				request, byPerson[e.CallID] = "", true
			}
		case event.CallStarted:
			if e.Tool == program.Name && e.Parent == "" {
				last, ledTo = e, request
			}
		}
	}
	quoted, found := jsonptr.Get(last.Arguments, "/code")
	if !found {
		return nil, fault.Invalid("session %q has run no program, so there is nothing to save: ask for the chore as one program", session.ID())
	}
	code := jsonptr.Text(quoted)
	given, _ := jsonptr.Get(last.Arguments, "/input")
	input := fieldsLike(given)
	if own, err := Parse(name, code); err == nil && byPerson[last.CallID] {
		if own.Input != nil && description == "" {
			return own, nil
		}
		if own.Input != nil {
			input = own.Input
		}
		description = cmp.Or(description, own.Description)
	}
	return Parse(name, Compose(cmp.Or(description, clip.Text(ledTo, 300)), input, code))
}

// fieldsLike returns the schema of inputs that are like one, or nil if it is empty.
func fieldsLike(input jsontext.Value) jsontext.Value {
	types := map[jsontext.Kind]string{'"': "string", '0': "number", 't': "boolean", 'f': "boolean", '[': "array", '{': "object"}
	var fields []string
	for name, value := range jsonptr.Children(input) {
		field := "{}"
		if kind := types[value.Kind()]; kind != "" {
			field = fmt.Sprintf(`{"type":%q}`, kind)
		}
		fields = append(fields, fmt.Sprintf("%s:%s", jsonptr.Quote(name), field))
	}
	if fields == nil {
		return nil
	}
	return fromFields(jsontext.Value("{" + strings.Join(fields, ",") + "}"))
}
