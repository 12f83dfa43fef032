package sandbox

import "golang.org/x/sys/windows"

func protect(start uintptr, size int, allowed bool) error {
	var access, before uint32 = windows.PAGE_NOACCESS, 0
	if allowed {
		access = windows.PAGE_READWRITE
	}
	return windows.VirtualProtect(start, uintptr(size), access, &before)
}
