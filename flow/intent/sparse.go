package intent

import "slices"

// entry is one number of a sparse vector.
type entry struct {
	at    int32
	value float32
}

// transpose lists, for each of so many columns, the vectors that have it.
func transpose(vectors [][]entry, columns int) [][]entry {
	// Counting first lets all the lists share one block of the right size.
	starts := make([]int32, columns+1)
	for _, vector := range vectors {
		for _, e := range vector {
			starts[e.at+1]++
		}
	}
	for c := range columns {
		starts[c+1] += starts[c]
	}
	all, ends := make([]entry, starts[columns]), slices.Clone(starts)
	for i, vector := range vectors {
		for _, e := range vector {
			all[ends[e.at]] = entry{int32(i), e.value}
			ends[e.at]++
		}
	}
	lists := make([][]entry, columns)
	for c := range lists {
		lists[c] = all[starts[c]:ends[c]]
	}
	return lists
}

// largest returns the n largest of all, which it reorders. Sorting them would
// take longer than the rest of training.
func largest(all []entry, n int) []entry {
	for low, high := 0, len(all); low < n && n < high; {
		// Those above the pivot go to the front, and those below it to the back.
		pivot, above, below := all[(low+high)/2].value, low, high
		for i := low; i < below; {
			switch {
			case all[i].value > pivot:
				all[i], all[above] = all[above], all[i]
				i, above = i+1, above+1
			case all[i].value < pivot:
				below--
				all[i], all[below] = all[below], all[i]
			default:
				i++
			}
		}
		if n <= above {
			high = above
		} else {
			low = below
		}
	}
	return all[:min(n, len(all))]
}
