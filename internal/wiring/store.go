package wiring

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"

	"github.com/errand/errand/internal/config"
	"github.com/errand/errand/store"
	"github.com/errand/errand/store/postgres"
	"github.com/errand/errand/store/sqlite"
)

// Store opens the store, once. Unless create is set, a file that is not there
// counts as an empty store and is not made.
func (s *Setup) Store(ctx context.Context, create bool) (store.Store, error) {
	if s.store != nil {
		return s.store, nil
	}
	where, err := s.location()
	if err != nil {
		return nil, err
	}
	switch {
	case where == config.Memory || !create && s.MissingStore() != "":
		s.store = new(store.Memory)
	case where.File() != "":
		opened, err := sqlite.Open(ctx, where.File())
		if err != nil {
			return nil, err
		}
		s.store, s.closers = opened, append(s.closers, opened)
	case isPostgres(where):
		opened, err := postgres.Open(ctx, string(where))
		if err != nil {
			return nil, err
		}
		s.store, s.closers = opened, append(s.closers, opened)
	default:
		return nil, unknownStore(where)
	}
	return s.store, nil
}

// MissingStore returns the path of the store, if it is a file that is not there.
func (s *Setup) MissingStore() string {
	where, err := s.location()
	if err != nil || where.File() == "" {
		return ""
	}
	if _, err := os.Stat(where.File()); !errors.Is(err, fs.ErrNotExist) {
		return ""
	}
	return where.File()
}

func isPostgres(where config.Location) bool {
	scheme, _, _ := strings.Cut(string(where), ":")
	return scheme == "postgres" || scheme == "postgresql"
}

func unknownStore(where config.Location) error {
	scheme, _, _ := strings.Cut(string(where), ":")
	return fmt.Errorf("--store: %q does not begin a store: give a path, sqlite:PATH, memory or postgres://…", scheme+":")
}

// location returns where the store is.
func (s *Setup) location() (config.Location, error) {
	if s.Settings.Store != "" {
		return s.Settings.Store, nil
	}
	path, err := config.DataPath("sessions.db")
	return config.Location("sqlite:" + path), err
}
