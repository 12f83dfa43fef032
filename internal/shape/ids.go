package shape

import "strings"

const maxIDs = 3

// IDs cuts a shape down to the fields that identify the thing itself, with any
// envelope around them. It returns "" if there are none.
func IDs(shape string) string {
	start, end := strings.IndexByte(shape, '{'), strings.LastIndexByte(shape, '}')
	if start < 0 || end < start {
		return ""
	}
	all := fieldsOf(shape[start+1 : end])
	plain := func(r role) (fields []string) {
		for _, field := range all {
			if !strings.Contains(field, ":") && roleOf(field, Type{}) == r && len(fields) < maxIDs {
				fields = append(fields, field)
			}
		}
		return fields
	}
	kept := plain(identity)
	if len(kept) == 0 {
		kept = plain(reference) // A run's own id may be called run_id.
	}
	for _, field := range all {
		if len(kept) == 0 && IDs(field) != "" {
			kept = append(kept, IDs(field))
		}
	}
	if len(kept) == 0 {
		return ""
	}
	if len(kept) < len(all) {
		kept = append(kept, "…")
	}
	return shape[:start+1] + strings.Join(kept, ",") + shape[end:]
}

// fieldsOf splits the inside of an object at its own commas.
func fieldsOf(inside string) (fields []string) {
	depth, start := 0, 0
	for i, c := range inside {
		switch {
		case c == '{' || c == '[':
			depth++
		case c == '}' || c == ']':
			depth--
		case c == ',' && depth == 0:
			fields, start = append(fields, inside[start:i]), i+1
		}
	}
	return append(fields, inside[start:])
}

// IsList reports whether a shape is that of a list of objects, bare or in an envelope.
func IsList(shape string) bool {
	if !strings.HasPrefix(shape, "{") || !strings.HasSuffix(shape, "}") {
		return strings.HasPrefix(shape, "[")
	}
	list := false
	for _, field := range fieldsOf(shape[1 : len(shape)-1]) {
		_, value, _ := strings.Cut(field, ":")
		if field == "id" || field == "…" {
			return false // An envelope has no id, and is shown whole.
		}
		list = list || strings.HasPrefix(value, "[{") || value == "[…]" || strings.HasPrefix(value, "{") && IsList(value)
	}
	return list
}
