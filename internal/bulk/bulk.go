// Package bulk keeps a very large value from taking many times its size in memory.
package bulk

import "runtime/debug"

// large is the size from which a collection costs little beside the work on the value.
const large = 16 << 20

// Release gives back the memory of a value's earlier copies, if it is large. The
// collector would otherwise let the heap double at each step that copies it.
func Release(size int) {
	if size >= large {
		debug.FreeOSMemory()
	}
}
