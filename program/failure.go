package program

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/errand/errand/internal/clip"
	"github.com/errand/errand/internal/lazy"
	"github.com/errand/errand/internal/sandbox"
)

// errStuck ends a program that looks into a placeholder.
var errStuck = errors.New("needs the result of a write that has none: only its ids can be used, as whole arguments of later writes")

const inParts = "Do the work in parts."

// advice says what to write instead, by words in the engine's message.
var advice = []struct{ words, instead string }{
	{"'fetch' is not", "There is no network: use tools.NAME(args)."},
	{"'require' is not", "There are no modules."},
	{"could not load module", "There are no modules."},
	{"'process' is not", "This is not Node.js."},
	{"'Buffer' is not", "Use toBase64(text) and fromBase64(text)."},
	{"'TextEncoder' is not", "Use toBase64(text) and fromBase64(text)."},
	{"'TextDecoder' is not", "Use toBase64(text) and fromBase64(text)."},
	{"'setInterval' is not", "Use a loop with await sleep(seconds)."},
	{"'structuredClone' is not", "Use JSON.parse(JSON.stringify(value))."},
	{"'Intl' is not", "Use toFixed and toISOString."},
	{"is not initialized", "If a variable has the name of a global, such as all, file or result, rename it."},
	{"bigint", "Integers beyond 2^53 are BigInts: convert the other operand with BigInt(x)."},
	{"stack overflow", "Use a loop in place of deep recursion."},
	{"SyntaxError: ", "Write plain JavaScript, without types or imports."},
	{"returned value is too large", "Return a summary, or give the person a file with artifact(name, text)."},
	{"code is too large", "Pass data as input, or read it with file(name) or result(id)."},
	{"call is too large", "Send it in parts."},
	{"at one time is too large", "Await some calls before making more."},
	{"artifacts is too large", inParts},
	{"at most 100 artifacts", "Put more into each."},
	{"at most 20,000 calls", inParts},
	{"at most 20,000 times", "Sleep longer and less often."},
	{"seconds of CPU time", "Look for a loop that never ends, or do the work in parts."},
	{"MB of memory", "Keep only the fields that you need, or do the work in parts."},
}

var stackLine = lazy.Regexp(`[ (]` + sandbox.File + `:(\d+)(?::(\d+))?`)

// explain says why a program failed, and shows the line of its code.
func explain(stop *sandbox.Stop, code string) string {
	message := cmp.Or(clip.Text(stop.Error(), 2000), "the program threw an error without a message")
	switch {
	case errors.Is(stop, sandbox.ErrCPU):
		message = fmt.Sprintf("the program used up its %g seconds of CPU time", limits.CPU.Seconds())
	case errors.Is(stop, sandbox.ErrMemory):
		message = fmt.Sprintf("the program used up its %d MB of memory", limits.Memory>>20)
	}
	for _, a := range advice {
		if strings.Contains(message, a.words) && !strings.Contains(stop.Stack, "at parse (") {
			message += ". " + a.instead
			break
		}
	}

	line, text := place(stop, code)
	if line == 0 {
		return message
	}
	return fmt.Sprintf("line %d: %s\n  %s", line, message, text)
}

// place returns the line at which a program stopped and its text, or 0 if that is unknown.
func place(stop *sandbox.Stop, code string) (line int, text string) {
	found := stackLine().FindStringSubmatch(stop.Stack)
	if found == nil {
		return 0, ""
	}
	lines := strings.Split(strings.TrimRight(code, " \t\r\n"), "\n")
	line, _ = strconv.Atoi(found[1])
	line = min(max(line, 1), len(lines)) // an unclosed bracket is found after the last line
	column, _ := strconv.Atoi(found[2])
	return line, excerpt(lines[line-1], column)
}

// excerpt returns a line, or the part of a long one that is near a column.
func excerpt(line string, column int) string {
	const width = 200
	chars := []rune(line)
	if len(chars) > width && column > width/2 {
		line = "…" + string(chars[min(column, len(chars))-width/2:])
	}
	return clip.Text(strings.TrimSpace(line), width)
}
