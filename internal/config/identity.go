package config

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Identity tells agents apart, and outlasts the edits that people make between
// restarts. It is the settings' file, and the flags that say where calls go. It is
// empty if there are neither.
func (s *Settings) Identity() string {
	return s.identity(func(part string) string { return part })
}

// ResolvedIdentity is the [Settings.Identity] with real paths, which are the same
// however the files were reached. The folder counts too, since a file that is linked
// into two folders names other files in each.
func (s *Settings) ResolvedIdentity() string {
	if s.file == "" {
		return s.identity(realPath)
	}
	return s.identity(realPath) + "\n" + realPath(filepath.Dir(s.file))
}

func realPath(target string) string {
	absolute, _ := filepath.Abs(target)
	path, err := filepath.EvalSymlinks(absolute)
	if target == "" || err != nil { // it is a URL or a command line
		return strings.TrimSuffix(target, "/")
	}
	return path
}

func (s *Settings) identity(spell func(string) string) string {
	var parts []string
	for _, target := range s.targets {
		parts = append(parts, spell(target))
	}
	slices.Sort(parts)
	parts = append(parts, spell(s.file))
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

// File returns the path of the errand.yaml that the settings came from, or "".
func (s *Settings) File() string { return s.file }
