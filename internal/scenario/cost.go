package scenario

// Cost is what a run's requests add up to.
type Cost struct {
	Trips int
	// Input is in tokens. Uncached counts those that follow the longest prefix that
	// a request shares with an earlier one.
	Input, Uncached int
	// Output is the tokens of the replies' text, and of their calls' names and arguments.
	Output int
}

// Cost prices the requests so far with a tokenizer.
func (r *Run) Cost(encode func(text string) []uint) Cost {
	var cost Cost
	var earlier [][]uint
	for _, req := range r.Requests() {
		ids, cached := encode(req.Prompt), 0
		for _, other := range earlier {
			shared := 0
			for shared < min(len(ids), len(other)) && ids[shared] == other[shared] {
				shared++
			}
			cached = max(cached, shared)
		}
		earlier = append(earlier, ids)
		cost = Cost{Trips: cost.Trips + 1, Input: cost.Input + len(ids), Uncached: cost.Uncached + len(ids) - cached}
	}
	for _, reply := range r.Replies() {
		cost.Output += len(encode(reply.Text))
		for _, call := range reply.Calls() {
			cost.Output += len(encode(call.Tool + string(compact(call.Arguments))))
		}
	}
	return cost
}
