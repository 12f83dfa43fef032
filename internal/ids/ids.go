// Package ids makes the ids of sessions, calls, requests and blobs.
package ids

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/base32"
	"encoding/hex"
)

var encoding = base32.NewEncoding("abcdefghijklmnopqrstuvwxyz234567")

// New returns the prefix and 16 random letters and digits.
func New(prefix string) string {
	var random [10]byte
	var id [32]byte
	_, _ = rand.Read(random[:]) // it never fails
	return string(encoding.AppendEncode(append(id[:0], prefix...), random[:]))
}

// Of returns an id that names these very bytes.
func Of(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:])
}
