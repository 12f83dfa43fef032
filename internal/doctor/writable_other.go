//go:build !unix

package doctor

// writable cannot tell here without writing.
func writable(string) error { return nil }
