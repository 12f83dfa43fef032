package claims

import (
	"errors"
	"strconv"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand/event"
)

// Decode reads a caller.
func Decode(data []byte) (caller event.Caller, err error) {
	err = Unmarshal(data, &caller)
	return caller, err
}

// Unmarshal reads JSON, with whole numbers in an any as int64. As floats, two long
// ids could become the same.
func Unmarshal(data []byte, into any) error {
	return json.Unmarshal(data, into, json.WithUnmarshalers(json.UnmarshalFromFunc(func(from *jsontext.Decoder, value *any) error {
		if from.PeekKind() != '0' {
			return errors.ErrUnsupported
		}
		digits, err := from.ReadValue()
		if err != nil {
			return err
		}
		if *value, err = strconv.ParseInt(string(digits), 10, 64); err != nil {
			*value, err = strconv.ParseFloat(string(digits), 64)
		}
		return err
	})))
}
