// Package total adds up the rows of a change set for a rule, whether that is written in Go or in CEL.
package total

import "github.com/errand/errand/internal/doubt"

// Of adds up one number of each row. It fails if their signs differ: the API may
// refuse the row that offsets the others, which would then have passed a limit unseen.
func Of(rows []float64) (float64, error) {
	var positive, negative float64
	for _, n := range rows {
		positive += max(n, 0)
		negative += min(n, 0)
	}
	if positive > 0 && negative < 0 {
		return 0, doubt.MixedSigns
	}
	return positive + negative, nil
}
