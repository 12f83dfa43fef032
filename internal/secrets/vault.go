// Package secrets keeps the secrets that people supply out of a session's log.
//
// A secret itself stays in the memory of the process that was given it. The log
// has a reference in its place, and one that is lost is asked for again. The
// store has a mark, by which any process can recognise the secret in a result.
package secrets

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"sync"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand/internal/lazy"
	"github.com/errand/errand/store"
)

// life is how long after the last one a session's secrets stay in memory.
const life = 24 * time.Hour

// Vault holds the secrets of all sessions. It is safe for concurrent use.
//
// What it has in memory counts only through something that is erased with the
// session: a reference in the log, or a mark in the store. So a session that is
// made again under the same id inherits nothing, wherever it was deleted.
type Vault struct {
	values store.Values

	mu       sync.Mutex
	sessions map[string]*held
}

// held is what this process knows of one session's secrets.
type held struct {
	byRef    map[string]jsontext.Value
	byDigest map[string]string // the text behind a mark, which spares looking for it
	unmarked []*given          // not yet in the store
	expiry   *time.Timer
}

// given is a secret and the dotted name of the field that it was given for.
type given struct {
	ref, field string
	value      jsontext.Value
}

// New returns a vault that keeps its marks in values.
func New(values store.Values) *Vault { return &Vault{values: values, sessions: map[string]*held{}} }

// A reference holds a call's random id, which no model knows when it writes the call.
var reference = lazy.Regexp(`"secret:(?:call|req)_[a-z2-7]{16}:[0-9a-f]{8}"`)

// IsRef reports whether value is a reference and nothing more.
func IsRef(value jsontext.Value) bool {
	value = bytes.TrimSpace(value)
	return len(value) > 0 && len(reference().Find(value)) == len(value)
}

func refPrefix(owner string) []byte { return []byte(`"secret:` + owner + ":") }

// Hide keeps a secret for its owner, a call or a request, and returns its
// reference. That is the same each time for the same owner and field, so that an
// approval outlasts the secret. [Vault.Remember] must follow.
func (v *Vault) Hide(session, owner, field string, secret jsontext.Value) jsontext.Value {
	sum := sha256.Sum256([]byte(field))
	ref := fmt.Appendf(refPrefix(owner), `%x"`, sum[:4])
	secret = secret.Clone()

	v.mu.Lock()
	defer v.mu.Unlock()
	h := v.sessions[session]
	if h == nil {
		h = &held{byRef: map[string]jsontext.Value{}, byDigest: map[string]string{}}
		h.expiry = time.AfterFunc(life, func() { v.Forget(session) })
		v.sessions[session] = h
	}
	h.expiry.Reset(life)
	h.byRef[string(ref)] = secret
	h.unmarked = append(h.unmarked, &given{string(ref), field, secret})
	return ref
}

// Reveal returns value with the owner's secrets in place of their references.
// A reference that was copied from another call stays as it is.
func (v *Vault) Reveal(session, owner string, value jsontext.Value) jsontext.Value {
	prefix := refPrefix(owner)
	if !bytes.Contains(value, prefix) {
		return value
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	h := v.sessions[session]
	if h == nil {
		return value
	}
	return reference().ReplaceAllFunc(value, func(ref []byte) []byte {
		if secret := h.byRef[string(ref)]; secret != nil && bytes.HasPrefix(ref, prefix) {
			return secret
		}
		return ref
	})
}

// Lost reports whether value refers to a secret of the owner's that this process does not have.
func (v *Vault) Lost(session, owner string, value jsontext.Value) bool {
	return bytes.Contains(v.Reveal(session, owner, value), refPrefix(owner))
}

// Forget drops a session's secrets from memory. Their marks go with the session.
func (v *Vault) Forget(session string) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if h := v.sessions[session]; h != nil {
		h.expiry.Stop()
		delete(v.sessions, session)
	}
}
