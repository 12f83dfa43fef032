// Package same tells whether a source of tools has changed.
package same

import "slices"

// Slice reports whether a and b are the very same slice, not merely equal ones.
func Slice[T any](a, b []T) bool { return len(a) == len(b) && (len(a) == 0 || &a[0] == &b[0]) }

// Items reports whether a and b point to the very same items. So a source that
// picks each caller's tools into a new slice has not changed.
func Items[T any](a, b []*T) bool { return Slice(a, b) || slices.Equal(a, b) }
