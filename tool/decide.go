package tool

import (
	"fmt"

	"github.com/errand/errand/event"
)

// Autonomy says which calls wait for approval. With the zero value, every call
// that is not read-only does.
type Autonomy string

// The levels of autonomy.
const (
	Manual     Autonomy = "manual"     // every call asks, reads too
	Cautious   Autonomy = "cautious"   // calls of medium risk and above ask
	Supervised Autonomy = "supervised" // calls of high risk and above ask
	Full       Autonomy = "full"       // only critical calls ask
)

// Check refuses a level that does not exist.
func (a Autonomy) Check() error {
	switch a {
	case "", Manual, Cautious, Supervised, Full:
		return nil
	}
	return fmt.Errorf("the autonomy %q is not one of manual, cautious, supervised and full", a)
}

// Verdict is what a call needs before it runs. A greater one is stricter, so
// max combines those of several policies.
type Verdict int

// The verdicts.
const (
	// Runs needs nobody's word.
	Runs Verdict = iota
	// Asks needs an approval, which a person may give for the whole session.
	Asks
	// AsksEveryTime needs an approval of each call.
	AsksEveryTime
	// Refused never runs.
	Refused
)

// Decide says what a tool's calls need, as far as that is known without a call.
// [Batch.Judge] has the last word.
func Decide(t *Tool, autonomy Autonomy) Verdict { return decide(t, t.Permission, autonomy) }

func decide(t *Tool, permission Permission, autonomy Autonomy) Verdict {
	switch {
	case permission == Deny:
		return Refused
	case autonomy == Manual || permission == Ask:
		return AsksEveryTime
	case permission == Allow:
		return Runs
	case t.RiskClass() == event.RiskCritical:
		return AsksEveryTime
	case autonomy.trusts(t):
		return Runs
	default:
		return Asks
	}
}

// trusts reports whether a tool that is not critical runs unasked at this level.
func (a Autonomy) trusts(t *Tool) bool {
	risk := t.RiskClass()
	switch a {
	case "":
		return t.ReadOnly
	case Cautious:
		return risk == event.RiskLow
	case Supervised:
		return risk == event.RiskLow || risk == event.RiskMedium
	default:
		return a == Full
	}
}

// Permission returns the verdict in a policy's words.
func (v Verdict) Permission() Permission {
	switch v {
	case Runs:
		return Allow
	case Refused:
		return Deny
	default:
		return Ask
	}
}
