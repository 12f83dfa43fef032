// Package retryafter reads the HTTP header Retry-After.
package retryafter

import (
	"math"
	"net/http"
	"strconv"
	"time"
)

// longest leaves room to add to a wait.
const longest = math.MaxInt32 * time.Second

// In reads seconds or a date. A date is measured by the server's own clock.
func In(header http.Header) (wait time.Duration, named bool) {
	value := header.Get("Retry-After")
	if seconds, err := strconv.ParseFloat(value, 64); err == nil && seconds >= 0 {
		return time.Duration(min(seconds, longest.Seconds()) * float64(time.Second)), true
	}
	then, err := http.ParseTime(value)
	if err != nil {
		return 0, false
	}
	now, err := http.ParseTime(header.Get("Date"))
	if err != nil {
		now = time.Now()
	}
	return min(max(then.Sub(now), 0), longest), true
}
