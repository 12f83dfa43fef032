package wiring

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"strings"
	"sync"

	"github.com/errand/errand/internal/config"
	"github.com/errand/errand/store"
	"github.com/errand/errand/tool/oauth"
)

// Keyring returns the keeper of people's tokens. It opens nothing until it is used.
func (s *Setup) Keyring() *oauth.Keyring {
	if s.keyring == nil {
		s.keyring = &oauth.Keyring{Store: &lateValues{setup: s}, Key: strings.TrimSpace(os.Getenv("ERRAND_KEY")), URL: string(s.PublicURL)}
		if s.Settings.Store != config.Memory {
			s.keyring.KeyFile, _ = config.DataPath("key") // with no data folder, tokens last as long as the process
		}
	}
	return s.keyring
}

// lateValues opens the store when a token is first wanted, since some commands
// need none otherwise. Reading creates no file.
type lateValues struct {
	mu    sync.Mutex
	setup *Setup
}

func (v *lateValues) Value(ctx context.Context, key store.Key) ([]byte, int64, error) {
	values, err := v.open(ctx, false)
	if values == nil {
		return nil, 0, err
	}
	return values.Value(ctx, key)
}

func (v *lateValues) SetValue(ctx context.Context, key store.Key, data []byte, ifVersion int64) error {
	values, err := v.open(ctx, true)
	if err != nil {
		return err
	}
	return values.SetValue(ctx, key, data, ifVersion)
}

func (v *lateValues) open(ctx context.Context, create bool) (store.Values, error) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.setup.store == nil && !create {
		where, err := v.setup.location()
		if _, missing := os.Stat(where.File()); err != nil || where.File() != "" && errors.Is(missing, fs.ErrNotExist) {
			return nil, nil
		}
	}
	return v.setup.Store(ctx, true)
}

// resolveOAuth fills in the variables of an API's settings.
func resolveOAuth(given *oauth.Config) (_ *oauth.Config, err error) {
	if given == nil {
		return nil, nil
	}
	c := *given
	for _, text := range []*string{&c.ClientID, &c.ClientSecret, &c.AuthorizationURL, &c.TokenURL} {
		*text = reference.ReplaceAllStringFunc(*text, func(ref string) string {
			value, unset := secret("oauth", ref[2:len(ref)-1])
			err = errors.Join(err, unset)
			return value
		})
	}
	return &c, err
}
