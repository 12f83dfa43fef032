package model

import (
	"errors"
	"slices"

	"github.com/errand/errand/event"
)

// Attempt is one request that a provider may bill. Attempts are kept apart
// because a price depends on the model and on the size of each prompt.
type Attempt struct {
	// Model is "provider:model".
	Model string
	Usage event.Usage
}

// Attempts divides the usage of a call to m, which ended in reply or err, among
// the requests that it took. The last has all that the failed ones do not explain.
func Attempts(m Model, reply *Reply, err error) []Attempt {
	var last Attempt
	var failed []Attempt
	if e, ok := errors.AsType[*Error](err); ok {
		last, failed = Attempt{e.Model, e.Usage}, e.Failed
	} else if reply != nil {
		last, failed = Attempt{reply.Model, reply.Usage}, reply.Failed
	}
	if last.Model == "" {
		last.Model = InfoOf(m).Name
	}
	all, part := last.Usage, Total(failed)
	last.Usage = event.Usage{
		Input: max(all.Input-part.Input, 0), Cached: max(all.Cached-part.Cached, 0), CacheWrite: max(all.CacheWrite-part.CacheWrite, 0),
		Output: max(all.Output-part.Output, 0), Reasoning: max(all.Reasoning-part.Reasoning, 0), Cost: max(all.Cost-part.Cost, 0),
	}
	return append(slices.Clip(failed), last)
}

// Total adds up the usage of attempts.
func Total(attempts []Attempt) event.Usage {
	var sum event.Usage
	for _, a := range attempts {
		sum = sum.Add(a.Usage)
	}
	return sum
}
