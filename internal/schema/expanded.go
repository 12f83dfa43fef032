package schema

import (
	"errors"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

var errReference = errors.New(`its references must be "$ref"s of the form "#/path", with no "$id" in between`)

// Expanded counts the values in a schema as if each reference were written out, and
// stops once there are more than most, as in any recursive schema. Validation can take
// that many steps, and a few lines of references to references make them millions.
func Expanded(raw jsontext.Value, most int) (int, error) {
	return expand(raw, expansion{most: most})
}

// Explodes reports whether validation could take over a million steps even though
// each recursion is followed only once.
func Explodes(raw jsontext.Value) bool {
	const most = 1_000_000
	count, _ := expand(raw, expansion{most: most, within: map[string]bool{}}) // the validator judges odd references
	return count > most
}

func expand(raw jsontext.Value, x expansion) (int, error) {
	if err := json.Unmarshal(raw, &x.root); err != nil {
		return 0, err
	}
	delete(x.root, "$id")
	err := x.visit(x.root)
	return x.count, err
}

type expansion struct {
	root        map[string]any
	count, most int
	// within, if set, holds the references that are being followed, which are not followed again.
	within map[string]bool
}

func (x *expansion) visit(value any) (err error) {
	x.count++
	switch value := value.(type) {
	case []any:
		for i := 0; i < len(value) && err == nil && x.count <= x.most; i++ {
			err = x.visit(value[i])
		}
	case map[string]any:
		for key, child := range value {
			if err == nil && x.count <= x.most {
				err = x.member(key, child)
			}
		}
	}
	return err
}

func (x *expansion) member(key string, value any) error {
	text, isText := value.(string) // otherwise it is a property of that name
	switch {
	case isText && key == "$ref":
		return x.follow(text)
	case isText && (key == "$id" || key == "$dynamicRef" || key == "$recursiveRef"):
		return errReference
	}
	return x.visit(value)
}

func (x *expansion) follow(ref string) error {
	if x.within[ref] {
		return nil
	} else if x.within != nil {
		x.within[ref] = true
		defer delete(x.within, ref)
	}
	pointer, local := strings.CutPrefix(ref, "#")
	if !local || !jsontext.Pointer(pointer).IsValid() || strings.Contains(pointer, "%") {
		return errReference
	}
	var target any = x.root
	for token := range jsontext.Pointer(pointer).Tokens() {
		x.count++
		object, _ := target.(map[string]any)
		list, _ := target.([]any)
		target = object[token]
		if i, err := strconv.Atoi(token); err == nil && i >= 0 && i < len(list) {
			target = list[i]
		}
	}
	return x.visit(target)
}
