package fold

import "iter"

// Tails yields ever earlier seqs from end back to base, for a fold that needs only
// the end of a log but cannot know how much. Reading after each costs little more
// in all than reading after the last.
func Tails(base, end int64) iter.Seq[int64] {
	return func(yield func(int64) bool) {
		for reach := int64(16); yield(max(base, end-reach)) && end-reach > base; {
			reach *= 8
		}
	}
}
