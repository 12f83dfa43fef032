package program

import (
	"bytes"
	"errors"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand/event"
	"github.com/errand/errand/internal/jsonptr"
	"github.com/errand/errand/internal/lazy"
)

// safeDigits is how many digits a JavaScript number always keeps.
const safeDigits = 15

// forJS returns a value for bridge.js to parse. A leading tab asks for the slow way,
// which keeps the digits of large integers.
func forJS(value jsontext.Value) string {
	digits := 0
	for i, c := range value {
		digits++
		if c < '0' || c > '9' {
			digits = 0
		}
		// Digits after a quote, a point or a letter begin no integer.
		if digits == safeDigits+1 && (i < digits || strings.IndexByte(":,[- \t\r\n", value[i-digits]) >= 0) {
			return "\t" + string(value)
		}
	}
	return string(value)
}

// useMark, which JSON cannot hold, stands on each side of a placeholder in what
// bridge.js writes. Between the marks are its call and path, as a JSON array.
const useMark = "\x01"

// fromJS checks what bridge.js wrote. It returns it with null for each placeholder,
// and where those are.
func fromJS(text string) (jsontext.Value, []event.Use, error) {
	var uses []event.Use
	var ends []int64 // of each use's null
	var value []byte
	for i, part := range strings.Split(text, useMark) {
		if i%2 == 0 {
			value = append(value, part...)
			continue
		}
		var source [2]string
		if err := json.Unmarshal([]byte(part), &source); err != nil {
			return nil, nil, err
		}
		value = append(value, "null"...)
		uses = append(uses, event.Use{CallID: source[0], Path: source[1]})
		ends = append(ends, int64(len(value)))
	}
	checked, err := jsonptr.Check(value)
	if err != nil || len(uses) == 0 {
		return checked, nil, err
	}

	decoder := jsontext.NewDecoder(bytes.NewBuffer(value), jsontext.AllowInvalidUTF8(true))
	size := 0
	for i := 0; i < len(uses); {
		if _, err := decoder.ReadToken(); err != nil {
			return nil, nil, err
		}
		if decoder.InputOffset() == ends[i] {
			uses[i].Pointer = string(decoder.StackPointer())
			size += len(uses[i].Pointer)
			i++
		}
		if size > maxArguments {
			return nil, nil, errors.New("one call uses too many ids")
		}
	}
	return checked, uses, nil
}

var idPath = lazy.Regexp(`(?i:[/_-](id|[gisu]id|[gu]uid|number|sha|slug)|/(index|key|pk|oid|arn))$|[a-z0-9](Id|ID|[GISU]id|[GU]uid|[GU]UID|Number|Sha|SHA|Slug|Arn)$`)

// isID reports whether the name at the end of a JSON Pointer is that of an id. A person
// approves such a value unseen, so names like api_key do not count.
func isID(pointer string) bool { return idPath().MatchString(pointer) }
