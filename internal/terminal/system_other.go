//go:build !windows

package terminal

import (
	"strings"

	"github.com/kballard/go-shellquote"
)

// CommandLine joins words so that they can be pasted into the system's shell.
func CommandLine(words ...string) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		quoted[i] = shellquote.Join(word)
		if strings.Contains(word, `"`) { // JSON is there to be edited, which a backslash before each quote would hinder
			quoted[i] = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
		}
	}
	return strings.Join(quoted, " ")
}

func enableEscapes(int) bool { return true }

func unquotePath(text string) string {
	if words, err := shellquote.Split(text); err == nil && len(words) == 1 {
		return words[0]
	}
	return text
}

func legalName(name string) string { return name }
