package lessons_test

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/errand/errand/internal/lessons"
	"github.com/errand/errand/store"
	"github.com/errand/errand/tool/index"
)

// counting counts the values that are read.
type counting struct {
	store.Store
	reads int
}

func (c *counting) Value(ctx context.Context, key store.Key) ([]byte, int64, error) {
	c.reads++
	return c.Store.Value(ctx, key)
}

func TestTheOldestLessonsGiveWay(t *testing.T) {
	for _, c := range []struct{ sessions, each, want int }{{1, 130, 100}, {230, 1, 200}, {12, 50, 500}} {
		db := &counting{Store: new(store.Memory)}
		book, last := &lessons.Book{Store: db}, ""
		for i := range c.sessions {
			id := fmt.Sprint("s", i)
			receipt, err := db.Append(t.Context(), store.Commit{Session: id})
			for seq := 0; seq < c.each && err == nil; seq++ {
				last = fmt.Sprint(id, " ", seq, " ")
				lesson := index.Example{Query: last + strings.Repeat("long ", 200), Tools: []string{"tool"}}
				err = book.Teach(t.Context(), "ada", store.Info{ID: id, Created: receipt.Created}, int64(seq), lesson)
			}
			if err != nil {
				t.Fatal(err)
			}
		}
		for range 2 {
			db.reads = 0
			all, err := book.Recall(t.Context(), "ada")
			if err != nil || len(all) != c.want {
				t.Fatalf("%+v: got %d lessons, %v", c, len(all), err)
			}
			if newest := all[len(all)-1].Query; !strings.HasPrefix(newest, last) || len(newest) > 510 {
				t.Errorf("%+v: the last lesson is %q", c, newest)
			}
		}
		if db.reads != 1 {
			t.Errorf("%+v: recalling again read %d values, want only the list", c, db.reads)
		}
	}
}
