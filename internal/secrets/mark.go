package secrets

import (
	"bytes"
	"crypto/rand"
	"encoding/binary"
	"iter"
	"strings"

	"golang.org/x/crypto/argon2"
)

// mark recognises one secret without holding it. Whoever can read a mark can
// test guesses just as a scan tests pieces of text, so a test is made as slow as
// a scan can afford: a cheap filter of a few bits, then a slow hash.
//
// Marks are stored, so the hashes and the constants here must not change.
type mark struct {
	Length int    `json:"length"`
	Salt   []byte `json:"salt"`
	Filter uint64 `json:"filter"`
	Digest []byte `json:"digest"`
}

const (
	// long is the length from which a secret is looked for at every byte. A
	// shorter one is looked for only between words. That is far fewer places, so
	// its filter can let more through, which makes guessing it slower.
	long            = 12
	longFilterBits  = 18
	shortFilterBits = 12
)

func newMark(secret string) mark {
	m := mark{Length: len(secret), Salt: make([]byte, 16)}
	_, _ = rand.Read(m.Salt) // it cannot fail
	for _, filter := range m.filters(secret) {
		m.Filter = filter
	}
	m.Digest = m.digest(secret)
	return m
}

// is reports whether text is the secret.
func (m mark) is(text string) bool {
	return len(text) == m.Length && m.findIn(text, map[string]bool{}) != ""
}

// findIn returns the secret if text holds it. Tried has the pieces of text that
// passed the filter in vain, so that none costs the slow hash twice.
func (m mark) findIn(text string, tried map[string]bool) string {
	for start, filter := range m.filters(text) {
		if filter != m.Filter {
			continue
		}
		end := start + m.Length
		piece := text[start:end]
		if tried[piece] || m.Length < long && (splitsWord(text, start) || splitsWord(text, end)) {
			continue
		}
		if bytes.Equal(m.digest(piece), m.Digest) {
			return piece
		}
		tried[strings.Clone(piece)] = true
	}
	return ""
}

// filters yields the filter of every piece of text that has the secret's length,
// by where it starts. It is a rolling hash, so a piece costs the same however long.
func (m mark) filters(text string) iter.Seq2[int, uint64] {
	var salt [8]byte
	copy(salt[:], m.Salt)
	base := binary.LittleEndian.Uint64(salt[:]) | 1
	shift := 64 - shortFilterBits
	if m.Length >= long {
		shift = 64 - longFilterBits
	}
	return func(yield func(int, uint64) bool) {
		hash, oldest := uint64(0), uint64(1) // oldest is the weight of the byte that leaves
		for i := range len(text) {
			hash += plusAsSpace(text[i])
			if i < m.Length {
				oldest *= base
			} else {
				hash -= plusAsSpace(text[i-m.Length]) * oldest
			}
			hash *= base
			if i+1 >= m.Length && !yield(i+1-m.Length, hash>>shift) {
				return
			}
		}
	}
}

func (m mark) digest(text string) []byte {
	const passes, kibibytes, threads, size = 1, 8 << 10, 1, 16
	return argon2.IDKey([]byte(strings.ReplaceAll(text, "+", " ")), m.Salt, passes, kibibytes, threads, size)
}

// plusAsSpace makes the two alike, since forms write one for the other.
func plusAsSpace(c byte) uint64 {
	if c == '+' {
		return ' '
	}
	return uint64(c)
}

func splitsWord(text string, i int) bool {
	inWord := func(c byte) bool { return 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' || '0' <= c && c <= '9' }
	return i > 0 && i < len(text) && inWord(text[i-1]) && inWord(text[i])
}
