package openapi

import (
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand/internal/jsonptr"
)

// object is a JSON object being built, in order.
type object []member

// member is one key of an [object], with its value.
type member struct {
	key   string
	value jsontext.Value
}

func (o object) get(key string) jsontext.Value {
	for _, m := range o {
		if m.key == key {
			return m.value
		}
	}
	return nil
}

// set adds or replaces a member. A nil value changes nothing.
func (o *object) set(key string, value jsontext.Value) {
	if value == nil {
		return
	}
	if i := slices.IndexFunc(*o, func(m member) bool { return m.key == key }); i >= 0 {
		(*o)[i].value = value
	} else {
		*o = append(*o, member{key, value})
	}
}

// take removes a member and returns its value.
func (o *object) take(key string) jsontext.Value {
	value := o.get(key)
	*o = slices.DeleteFunc(*o, func(m member) bool { return m.key == key })
	return value
}

func (o object) json() jsontext.Value {
	size := 2
	for _, m := range o {
		size += len(m.key) + len(m.value) + 4
	}
	out := append(make([]byte, 0, size), '{')
	for i, m := range o {
		if i > 0 {
			out = append(out, ',')
		}
		out, _ = jsontext.AppendQuote(out, m.key) // Its only error reports a replaced invalid byte.
		out = append(append(out, ':'), m.value...)
	}
	return append(out, '}')
}

// array returns nil for no items, so that an empty list is left out.
func array(items ...jsontext.Value) jsontext.Value {
	if len(items) == 0 {
		return nil
	}
	var out []byte
	for _, item := range items {
		out = append(append(out, ','), item...)
	}
	out[0] = '['
	return append(out, ']')
}

func quoteAll(list []string) jsontext.Value {
	items := make([]jsontext.Value, len(list))
	for i, s := range list {
		items[i] = jsonptr.Quote(s)
	}
	return array(items...)
}

// literal returns a value of the document as compact JSON, or nil if it is not strictly valid.
func literal(n node) jsontext.Value {
	if n.kind() == '"' {
		return jsonptr.Quote(n.text())
	}
	out, err := jsontext.AppendFormat(nil, n.raw())
	if err != nil {
		return nil
	}
	return out
}
