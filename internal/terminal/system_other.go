//go:build !windows

package terminal

import "github.com/kballard/go-shellquote"

// CommandLine joins words so that they can be pasted into the system's shell.
func CommandLine(words ...string) string { return shellquote.Join(words...) }

func enableEscapes(int) bool { return true }

func unquotePath(text string) string {
	if words, err := shellquote.Split(text); err == nil && len(words) == 1 {
		return words[0]
	}
	return text
}

func legalName(name string) string { return name }
