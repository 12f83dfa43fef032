//go:build !linux

package sandbox

import "time"

// threadClock returns a function that gives the time since. On these systems a machine
// is also charged for the time in which other processes had its core.
func threadClock() func() time.Duration {
	began := time.Now()
	return func() time.Duration { return time.Since(began) }
}
