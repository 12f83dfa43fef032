package store_test

import (
	"errors"
	"io"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/errand/errand/event"
	"github.com/errand/errand/store"
	"github.com/errand/errand/store/storetest"
)

func TestMemory(t *testing.T) {
	storetest.Run(t, func(*testing.T) store.Store { return new(store.Memory) })
}

func TestAStoreNeedsNoOptionalPart(t *testing.T) {
	bare := func(*testing.T) store.Store { return struct{ store.Store }{new(store.Memory)} }
	storetest.Run(t, bare)
	_, pruned := store.Prune(t.Context(), bare(t), time.Now())
	_, imported := store.Import(t.Context(), bare(t), strings.NewReader(sample))
	for _, err := range []error{pruned, imported, store.Export(t.Context(), bare(t), io.Discard)} {
		if !errors.Is(err, errors.ErrUnsupported) {
			t.Errorf("got %v", err)
		}
	}
}

func TestMemoryFollowsAFakeClock(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := new(store.Memory)
		if _, err := s.Append(t.Context(), store.Commit{Session: "a", Wake: true}); err != nil {
			t.Fatal(err)
		}
		for _, want := range []bool{true, false, true} {
			if _, claimed, err := s.Claim(t.Context(), "a", 2*time.Hour); claimed != want || err != nil {
				t.Fatalf("at %v: claimed %v, %v", time.Now(), claimed, err)
			}
			time.Sleep(time.Hour)
		}
	})
}

func BenchmarkMemoryAppend(b *testing.B) {
	s, c := new(store.Memory), store.Commit{Session: "a", Events: []event.Event{event.Text{Text: "one"}, event.Text{Text: "two"}}}
	b.ReportAllocs()
	for b.Loop() {
		if _, err := s.Append(b.Context(), c); err != nil {
			b.Fatal(err)
		}
	}
}
