package main

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"

	"github.com/errand/errand"
	"github.com/errand/errand/store"
	"github.com/errand/errand/store/sqlite"
)

// storeFile is the store of a job that begins with something stored.
const storeFile = "sessions.db"

func (j job) withRuntime(ctx context.Context, agent *errand.Agent, use func(*errand.Runtime) error) error {
	db, err := sqlite.Open(ctx, j.path(storeFile))
	if err != nil {
		return err
	}
	rt := errand.New(agent, errand.Config{Store: db})
	return cmp.Or(use(rt), rt.Close(ctx), db.Close())
}

// keep closes a runtime, and makes what it holds in memory the job's store.
func (j job) keep(ctx context.Context, rt *errand.Runtime) error {
	var exported bytes.Buffer
	return cmp.Or(store.Export(ctx, rt.Store(), &exported), rt.Close(ctx),
		j.configure("model: openai:m\nmodel-url: %s\nstore: %s", j.talkingModel(), storeFile),
		j.withRuntime(ctx, &errand.Agent{}, func(kept *errand.Runtime) error {
			_, err := store.Import(ctx, kept.Store(), &exported)
			return err
		}))
}

// copyStore has every interface begin with the store as it was prepared, if one was.
func (j job) copyStore() error {
	const prepared = "prepared.db"
	from, to := prepared, storeFile
	if _, err := os.Stat(j.path(prepared)); err != nil {
		from, to = storeFile, prepared
	}
	data, err := os.ReadFile(j.path(from))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return cmp.Or(err, j.write(to, data))
}
