package terminal

import (
	"strings"

	"golang.org/x/sys/windows"
)

// CommandLine joins words so that they can be pasted into cmd or PowerShell. The two
// share no way to keep %, $ and quotation marks from being read.
func CommandLine(words ...string) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		quoted[i] = windows.EscapeArg(word)
		if quoted[i] == word && strings.ContainsAny(word, "&|<>^(){},;'@#") {
			quoted[i] = `"` + word + `"`
		}
	}
	return strings.Join(quoted, " ")
}

// enableEscapes has a console act on escape sequences, which it would otherwise print.
func enableEscapes(fd int) bool {
	var mode uint32
	return windows.GetConsoleMode(windows.Handle(fd), &mode) == nil &&
		windows.SetConsoleMode(windows.Handle(fd), mode|windows.ENABLE_PROCESSED_OUTPUT|windows.ENABLE_VIRTUAL_TERMINAL_PROCESSING) == nil
}

// unquotePath leaves backslashes alone, since they part folders here.
func unquotePath(text string) string { return strings.Trim(text, `"`) }

// legalName replaces what Windows refuses in the name of a file.
func legalName(name string) string {
	return strings.Map(func(r rune) rune {
		if strings.ContainsRune(`<>:"|?*`, r) {
			return '_'
		}
		return r
	}, name)
}
