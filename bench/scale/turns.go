package main

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"path/filepath"
	"time"

	"github.com/errand/errand"
	"github.com/errand/errand/event"
	"github.com/errand/errand/model"
	"github.com/errand/errand/model/openai"
	"github.com/errand/errand/store/sqlite"
	"github.com/errand/errand/tool"
)

// turns compares a session of turns that write, each with its approval, with one of turns that read.
func turns(ctx context.Context, dir string) error {
	const all, window = 1000, 100
	db, err := sqlite.Open(ctx, filepath.Join(dir, "turns.db"))
	if err != nil {
		return err
	}
	defer db.Close()
	type note struct {
		Text string `json:"text"`
	}
	echo := func(_ context.Context, n note) (note, error) { return n, nil }
	for _, t := range []*tool.Tool{tool.Read("note", "Read a note", echo), tool.New("note", "Write a note", echo)} {
		url, stop := callingModel("note", `{"text":"Buy milk"}`)
		defer stop()
		agent := &errand.Agent{Model: openai.New("scripted", model.Config{BaseURL: url, ContextWindow: 1_000_000}), Tools: tool.Set{t}}
		session := errand.New(agent, errand.Config{Store: db}).Session(t.Description)
		var windows []time.Duration
		for range all / window {
			began := ownCPU()
			for range window {
				if err := turn(ctx, session); err != nil {
					return err
				}
			}
			windows = append(windows, ((ownCPU() - began) / window).Round(10*time.Microsecond))
		}
		fmt.Printf("%s: CPU for a turn, in the first %d and the last %d of %d: %v, %v\n", t.Description, window, window, all, windows[0], windows[len(windows)-1])
	}
	return nil
}

func turn(ctx context.Context, s *errand.Session) error {
	_, err := s.Ask(ctx, "Note that I need milk")
	if !errors.Is(err, errand.ErrWaiting) {
		return err
	}
	sets, err := s.PendingChanges(ctx)
	if err != nil {
		return err
	}
	after, err := s.Answer(ctx, errand.Answer{RequestID: sets[0].SetID, Decision: event.Approve})
	if err != nil {
		return err
	}
	return drain(s.Follow(ctx, after))
}

func drain(events iter.Seq2[event.Event, error]) error {
	for _, err := range events {
		if err != nil {
			return err
		}
	}
	return nil
}
