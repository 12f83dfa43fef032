//go:build unix

package sandbox

import (
	"unsafe"

	"golang.org/x/sys/unix"
)

func protect(start uintptr, size int, allowed bool) error {
	access := unix.PROT_NONE
	if allowed {
		access = unix.PROT_READ | unix.PROT_WRITE
	}
	return unix.Mprotect(unsafe.Slice(at[byte](start), size), access)
}
