// Package doubt names the reasons for which a rule cannot be evaluated that a refusal
// may tell. Any other error can quote the policy or a claim, so only the operator's log has it.
package doubt

// A Cause is such a reason.
type Cause string

func (c Cause) Error() string { return string(c) }

// A Denial is the error of a rule that denies a call because it could not be evaluated.
// Only such an error explains a refusal.
type Denial struct{ Err error }

func (d Denial) Error() string { return d.Err.Error() }
func (d Denial) Unwrap() error { return d.Err }

// TooCostly says that a condition was stopped at its limit.
const TooCostly Cause = "the arguments are too large for its condition, which was stopped at its limit on cost"

// MixedSigns says that a change set has no total.
const MixedSigns Cause = "its total would mix positive and negative rows, which hide each other"
