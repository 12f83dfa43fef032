package card_test

import (
	"slices"
	"testing"

	"github.com/errand/errand/internal/card"
)

func FuzzRowsReadBackAsWritten(f *testing.F) {
	f.Add("1,3-5 9–11, 4")
	f.Fuzz(func(t *testing.T, list string) {
		rows, err := card.ParseRows(list)
		if err != nil {
			return
		}
		if again, err := card.ParseRows(card.FormatRows(rows)); rows[0] < 1 || !slices.Equal(rows, again) {
			t.Errorf("%d rows from %d came back as %d: %v", len(rows), rows[0], len(again), err)
		}
	})
}
