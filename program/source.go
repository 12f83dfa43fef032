package program

import (
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/errand/errand/internal/lazy"
)

// What models write in place of a function's body.
var (
	fenced   = lazy.Regexp("(?s)^(\\s*)```[a-zA-Z]*(.*?)```\\s*$")
	exported = lazy.Regexp(`^(?:\s|//.*\n|/\*(?s:.*?)\*/)*(export\s+(?:default\s+)?)`)
	function = lazy.Regexp(`^((?:\s|//.*\n|/\*(?s:.*?)\*/)*)((?:await\s*)?\(?\s*(?:async\b|function\b|\([^()]*\)\s*=>)(?s:.*?))[;\s]*$`)
	mainName = lazy.Regexp(`(?m)^(?:(?:async\s+)?function\s+|(?:const|let|var)\s+)(main|run)\s*(?:\(|=\s*(?:async|function)\b)`)
	mainCall = lazy.Regexp(`(?m)^(?:await\s+)?(?:main|run)\(.*\s*\z`)
	mainWord = lazy.Regexp(`[\w"'/.]*(?:main|run)[\w"']*`) // with any quotes, as in ref: "main"
	longInt  = lazy.Regexp(`[\w.$]*\d{16}[\w.]*`)
)

// source makes an async function of a program, on the same lines. Where the code only
// defines a function, or calls one without returning its value, it mends that.
func source(code string, compiles func(string) bool) string {
	code = Unwrap(code)
	if at := exported().FindStringSubmatchIndex(code); at != nil {
		code = code[:at[2]] + code[at[3]:]
	}
	for _, mended := range mend(code) {
		if compiles(wrap(mended)) {
			code = mended
			break
		}
	}
	return wrap(keepDigits(code, compiles))
}

func wrap(body string) string { return "(async function () {" + body + "\n})" }

// mend lists what the code may have meant. bridge.js calls a function that is returned.
func mend(code string) (guesses []string) {
	if parts := function().FindStringSubmatch(code); parts != nil {
		guesses = append(guesses, parts[1]+"return ("+parts[2]+"\n)")
	}
	main := mainName().FindStringSubmatch(code)
	if main == nil {
		return guesses
	}
	if at := mainCall().FindStringIndex(code); at != nil {
		return append(guesses, code[:at[0]]+"return "+code[at[0]:])
	}
	mentions := 0
	for _, word := range mainWord().FindAllString(code, -1) {
		if word == main[1] {
			mentions++
		}
	}
	if mentions == 1 {
		guesses = append(guesses, code+"\n;return "+main[1])
	}
	return guesses
}

// keepDigits makes a BigInt of each integer in the code that a number would round, so
// that an id copied from a result is still that id. A round quantity stays a number.
func keepDigits(code string, compiles func(string) bool) string {
	var ends []int
	for _, at := range longInt().FindAllStringIndex(code, -1) {
		digits := code[at[0]:at[1]]
		_, err := strconv.ParseUint(digits, 10, 53)
		rounded := errors.Is(err, strconv.ErrRange) && strings.Trim(digits, "0123456789") == ""
		quantity := strings.HasSuffix(digits, "000000000") || strings.Trim(digits, "9") == ""
		if rounded && !quantity {
			ends = append(ends, at[1])
		}
	}
	if len(ends) == 0 || !compiles(wrap(code)) {
		return code
	}
	return insert(code, outsideText(code, ends, compiles), "n")
}

// outsideText returns those of some places in code that are in no string, template or
// pattern. It lets the compiler tell, for many places at a time.
func outsideText(code string, places []int, compiles func(string) bool) []int {
	const onlyInCode, onlyInText = "/*`@\n*/", "@"
	if compiles(wrap(insert(code, places, onlyInText))) {
		return nil
	}
	if len(places) == 1 || compiles(wrap(insert(code, places, onlyInCode))) {
		return places
	}
	half := len(places) / 2
	return slices.Concat(outsideText(code, places[:half], compiles), outsideText(code, places[half:], compiles))
}

func insert(code string, places []int, text string) string {
	var out strings.Builder
	done := 0
	for _, place := range places {
		out.WriteString(code[done:place] + text)
		done = place
	}
	return out.String() + code[done:]
}
