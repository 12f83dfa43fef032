package retryafter_test

import (
	"net/http"
	"strconv"
	"testing"
	"time"

	"github.com/errand/errand/internal/retryafter"
)

func FuzzAWaitIsNeverNegativeAndCanBeAddedTo(f *testing.F) {
	const date = "Mon, 02 Jan 2006 15:04:05 GMT"
	for _, value := range []string{"120", "0.5", "-1", "NaN", "Inf", "1e300", date, "Fri, 31 Dec 9999 23:59:59 GMT", ""} {
		f.Add(value, date)
	}
	f.Fuzz(func(t *testing.T, value, date string) {
		wait, named := retryafter.In(http.Header{"Retry-After": {value}, "Date": {date}})
		if wait < 0 || 2*wait < wait || !named && wait != 0 {
			t.Fatalf("got %v, %t", wait, named)
		}
		if seconds, err := strconv.ParseUint(value, 10, 20); err == nil && wait != time.Duration(seconds)*time.Second {
			t.Fatalf("got %v", wait)
		}
	})
}
