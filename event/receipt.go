package event

// Receipt is errand's own account of what was changed. It comes from the results
// of calls, never from a model's words.
type Receipt struct {
	// Text says it all in a sentence or two.
	Text string `json:"text"`
	// Changes are the writes that happened or may have, by kind.
	Changes []Changed `json:"changes,omitempty"`
	// Failed and NotSent count the other writes that were proposed.
	Failed  int `json:"failed,omitzero"`
	NotSent int `json:"not_sent,omitzero"`
}

// Changed is some writes of one kind.
type Changed struct {
	Summary string `json:"summary"`
	// Subjects names the first few of the things.
	Subjects []string `json:"subjects,omitempty"`
	Count    int      `json:"count"`
	// Unknown says that they may or may not have happened.
	Unknown bool `json:"unknown,omitzero"`
}
