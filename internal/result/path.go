package result

import (
	"iter"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand/internal/jsonptr"
)

// afterKey returns what is left of a dotted path after a key, which may itself hold dots.
func afterKey(path, key string) (rest string, ok bool) {
	for _, first := range []string{key, anyKey} {
		if rest, ok := strings.CutPrefix(path, first); ok && (rest == "" || rest[0] == '.') {
			return strings.TrimPrefix(rest, "."), true
		}
	}
	return "", false
}

// visit calls yield with each value at a dotted path, and reports whether yield
// always returned true.
func visit(value jsontext.Value, path string, depth int, yield func(jsontext.Value) bool) bool {
	if path == "" {
		return yield(value)
	}
	for key, v := range jsonptr.Children(value) {
		rest, ok := path, depth < maxDepth
		if value[0] == '{' {
			rest, ok = afterKey(path, key)
		}
		if ok && !visit(v, rest, depth+1, yield) {
			return false
		}
	}
	return true
}

// valuesAt yields an item's values at a dotted path, and the items of those that
// are arrays. Null and "" are no values.
func valuesAt(item jsontext.Value, path string) iter.Seq[jsontext.Value] {
	return func(yield func(jsontext.Value) bool) {
		one := func(v jsontext.Value) bool { return isBlank(v) || yield(v) }
		visit(item, path, 0, func(v jsontext.Value) bool {
			if v[0] != '[' {
				return one(v)
			}
			for _, each := range jsonptr.Children(v) {
				if !one(each) {
					return false
				}
			}
			return true
		})
	}
}

// isBlank reports whether v is null, "", [] or {}.
func isBlank(v jsontext.Value) bool {
	return v[0] == 'n' || len(v) == 2 && (v[0] == '"' || isContainer(v))
}

// project keeps only the values at paths, or everything if there are none.
func project(value jsontext.Value, paths []string) jsontext.Value {
	if len(paths) == 0 {
		return value
	}
	return projectAt(value, paths, 0)
}

func projectAt(value jsontext.Value, paths []string, depth int) jsontext.Value {
	if slices.Contains(paths, "") || depth > 2*maxDepth {
		return value
	}
	return jsonptr.Map(value, func(key string, v jsontext.Value) (string, jsontext.Value) {
		if value[0] == '[' {
			return key, projectAt(v, paths, depth+1)
		}
		var below []string
		for _, path := range paths {
			if rest, ok := afterKey(path, key); ok {
				below = append(below, rest)
			}
		}
		if below == nil {
			return key, nil
		}
		return key, projectAt(v, below, depth+1)
	})
}
