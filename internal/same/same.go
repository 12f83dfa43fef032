// Package same tells whether a source of tools has changed.
package same

// Slice reports whether a and b are the very same slice, not merely equal ones.
func Slice[T any](a, b []T) bool { return len(a) == len(b) && (len(a) == 0 || &a[0] == &b[0]) }
