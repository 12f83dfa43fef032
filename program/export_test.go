package program

import (
	"testing"
	"time"
)

// LimitCPU shortens the limit for a test that is not parallel.
func LimitCPU(t testing.TB, limit time.Duration) {
	before := limits.CPU
	limits.CPU = limit
	t.Cleanup(func() { limits.CPU = before })
}

// LimitMemory lowers the limit for a test that is not parallel.
func LimitMemory(t testing.TB, limit int) {
	before := limits.Memory
	limits.Memory = limit
	t.Cleanup(func() { limits.Memory = before })
}
