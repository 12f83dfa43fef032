package sandbox

import (
	"time"

	"golang.org/x/sys/unix"
)

// threadClock returns a function that gives, on any thread, the CPU time that the
// calling thread has used since.
func threadClock() func() time.Duration {
	id := int32(^unix.Gettid()<<3 | 6) // as pthread_getcpuclockid makes it
	read := func() time.Duration {
		var now unix.Timespec
		_ = unix.ClockGettime(id, &now) // the thread lives for as long as the run
		return time.Duration(now.Nano())
	}
	began := read()
	return func() time.Duration { return read() - began }
}
