package oauth

import (
	"bytes"
	"cmp"
	"context"
	"crypto/aes"
	"crypto/cipher"
	"crypto/pbkdf2"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/go-json-experiment/json"

	"github.com/errand/errand/internal/textfile"
	"github.com/errand/errand/store"
)

// Keyring keeps people's tokens. It is safe for concurrent use, on any nodes that
// share its store and its key. Set its fields before the first call.
type Keyring struct {
	// Store is the runtime's own, so that erasing an owner erases their tokens.
	Store store.Values
	// Key encrypts all that is stored. With another key, people sign in again.
	Key string
	// KeyFile holds the key if Key is empty, and is made when it is first needed.
	// With neither, the key lasts as long as the process.
	KeyFile string
	// URL is where people reach the server that has this keyring. Providers send
	// them back to its /oauth/callback. Without it, requests to sign in have no link.
	URL string
	// Client talks to providers. It defaults to [http.DefaultClient].
	Client *http.Client

	// forwards is set once a service wants the callers' own tokens.
	forwards atomic.Bool

	unlocking sync.Mutex
	aead      cipher.AEAD

	registering sync.Mutex
	registered  map[[2]string]registration
}

func (k *Keyring) client() *http.Client { return cmp.Or(k.Client, http.DefaultClient) }

// cipher is made on first use, so that a run without credentials needs no key.
func (k *Keyring) cipher() (cipher.AEAD, error) {
	k.unlocking.Lock()
	defer k.unlocking.Unlock()
	if k.aead != nil {
		return k.aead, nil
	}
	secret, err := k.secret()
	if err != nil {
		return nil, fmt.Errorf("the key for people's tokens: %w; mend that, or set ERRAND_KEY (Keyring.Key)", err)
	}
	key, err := pbkdf2.Key(sha256.New, secret, []byte("errand keyring"), 100_000, 32) // it may be a passphrase
	if err != nil {
		return nil, err
	}
	block, err := aes.NewCipher(key)
	if err != nil {
		return nil, err
	}
	k.aead, err = cipher.NewGCMWithRandomNonce(block)
	return k.aead, err
}

func (k *Keyring) secret() (string, error) {
	if k.Key != "" || k.KeyFile == "" {
		return cmp.Or(k.Key, rand.Text()), nil
	}
	if _, err := os.Stat(k.KeyFile); errors.Is(err, fs.ErrNotExist) {
		if err := makeKeyFile(k.KeyFile); err != nil {
			return "", err
		}
	}
	text, err := textfile.Read(k.KeyFile, 1<<16)
	if err == nil && len(bytes.TrimSpace(text)) == 0 {
		err = fmt.Errorf("%s is empty", k.KeyFile)
	}
	return strings.TrimSpace(string(text)), err
}

// makeKeyFile links a whole file into place, so that of two processes one wins.
func makeKeyFile(path string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	draft := path + "." + rand.Text()
	defer os.Remove(draft)
	if err := os.WriteFile(draft, []byte(rand.Text()+rand.Text()+"\n"), 0o600); err != nil {
		return err
	}
	if err := os.Link(draft, path); !errors.Is(err, fs.ErrExist) {
		return err
	}
	return nil
}

// seal encrypts a value. It opens only for the same purpose.
func (k *Keyring) seal(purpose string, value any) ([]byte, error) {
	aead, err := k.cipher()
	if err != nil {
		return nil, err
	}
	plain, err := json.Marshal(value)
	return aead.Seal(nil, nil, plain, []byte(purpose)), err
}

// errForeign says that something was not sealed with this key, or not for this purpose.
var errForeign = errors.New("it was not made with this key")

func (k *Keyring) open(purpose string, sealed []byte, value any) error {
	aead, err := k.cipher()
	if err != nil {
		return err
	}
	plain, err := aead.Open(nil, nil, sealed, []byte(purpose))
	if err != nil {
		return errForeign
	}
	return json.Unmarshal(plain, value)
}

// A ticket names a record, and perhaps an attempt in it, to a browser.
type ticket struct {
	Session string `json:"s,omitzero"`
	Owner   string `json:"o,omitzero"`
	Name    string `json:"n"`
	Attempt string `json:"a,omitzero"`
}

func (k *Keyring) writeTicket(key store.Key, attempt string) (string, error) {
	sealed, err := k.seal("ticket", ticket{key.Session, key.Owner, key.Name, attempt})
	return base64.RawURLEncoding.EncodeToString(sealed), err
}

func (k *Keyring) readTicket(text string) (key store.Key, attempt string, err error) {
	var t ticket
	sealed, err := base64.RawURLEncoding.Strict().DecodeString(text)
	if err != nil || k.open("ticket", sealed, &t) != nil {
		return key, "", errStale
	}
	return store.Key{Session: t.Session, Owner: t.Owner, Name: t.Name}, t.Attempt, nil
}

// purposeOf keeps a stored value from being moved to another owner or service.
func purposeOf(key store.Key) string {
	return fmt.Sprintf("%q", []string{key.Session, key.Owner, key.Name})
}

// read returns a stored value. One that another key has sealed counts as none.
func read[T any](ctx context.Context, k *Keyring, key store.Key) (value T, version int64, err error) {
	if k.Store == nil {
		return value, 0, errors.New("the keyring has no store: set Keyring.Store to the runtime's")
	}
	sealed, version, err := k.Store.Value(ctx, key)
	if err == nil && version != 0 {
		err = k.open(purposeOf(key), sealed, &value)
	}
	if errors.Is(err, errForeign) {
		err = nil
	}
	return value, version, err
}

// errUnchanged ends an [update] that has nothing to store.
var errUnchanged = errors.New("nothing has changed")

// update changes a stored value, and starts again if somebody else did so meanwhile.
func update[T any](ctx context.Context, k *Keyring, key store.Key, change func(*T) error) (T, error) {
	for {
		value, version, err := read[T](ctx, k, key)
		if err == nil {
			err = change(&value)
		}
		if errors.Is(err, errUnchanged) {
			return value, nil
		}
		if err != nil {
			return value, err
		}
		sealed, err := k.seal(purposeOf(key), value)
		if err == nil {
			err = k.Store.SetValue(ctx, key, sealed, version)
		}
		if !errors.Is(err, store.ErrConflict) {
			return value, err
		}
	}
}

func (k *Keyring) erase(ctx context.Context, key store.Key) error {
	for {
		_, version, err := k.Store.Value(ctx, key)
		if err == nil && version != 0 {
			err = k.Store.SetValue(ctx, key, nil, version)
		}
		if !errors.Is(err, store.ErrConflict) {
			return err
		}
	}
}
