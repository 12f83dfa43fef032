// Package lazy puts off the work that a package variable would do at start-up.
package lazy

import (
	"regexp"
	"sync"
)

// Regexp compiles a pattern when it is first used. It then panics if the pattern is not valid.
func Regexp(pattern string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
}
