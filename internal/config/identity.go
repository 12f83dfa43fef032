package config

import (
	"os"
	"slices"
	"strings"
)

// Identity tells agents apart, and outlasts the edits that people make between
// restarts. It is the settings' file, and the flags that say where calls go. It is
// empty if there are neither.
func (s *Settings) Identity() string {
	parts := append(slices.Sorted(slices.Values(s.targets)), s.file)
	if s.Demo {
		parts = append(parts, "demo")
	}
	return strings.Join(parts, "\n")
}

// noteTargets remembers a flag's values if they are part of the [Settings.Identity].
func (s *Settings) noteTargets(flag string, values []string) {
	here, _ := os.Getwd() // without it, paths stay as they were written
	for _, value := range values {
		switch flag {
		case "api":
			s.targets = append(s.targets, resolve(here, value))
		case "api-url", "mcp":
			s.targets = append(s.targets, value)
		}
	}
}
