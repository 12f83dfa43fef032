package wire

import (
	"bytes"
	"cmp"
	"slices"
)

const escapeSize = len(`\ud83d`)

// halves mends a character whose surrogate pair arrives in two events, as it can
// from a server that cuts its text by UTF-16 units.
type halves struct {
	// These are the first halves that ended a string in an earlier event and in this one.
	earlier, latest string
}

func (h *halves) advance() { h.earlier, h.latest = cmp.Or(h.latest, h.earlier), "" }

// join completes a JSON string that begins with a second half, and holds back a
// first half that ends it.
func (h *halves) join(quoted []byte) []byte {
	if h.earlier != "" && isSurrogate(quoted[1:], "cdefCDEF") {
		quoted = slices.Concat(quoted[:1], []byte(h.earlier), quoted[1:])
	}
	if cut := len(quoted) - escapeSize - 1; cut > 0 && isSurrogate(quoted[cut:], "89abAB") {
		if backslashes := cut - len(bytes.TrimRight(quoted[:cut], `\`)); backslashes%2 == 0 {
			h.latest = string(quoted[cut : cut+escapeSize])
			quoted = append(quoted[:cut:cut], '"')
		}
	}
	return quoted
}

// isSurrogate reports whether text begins with the escape \uD, and then one of the digits.
func isSurrogate(text []byte, digits string) bool {
	return len(text) > escapeSize && text[0] == '\\' && text[1] == 'u' && text[2]|0x20 == 'd' && bytes.ContainsAny(text[3:4], digits)
}
