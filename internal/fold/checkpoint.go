package fold

import (
	"fmt"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand/event"
	"github.com/errand/errand/model"
)

// checkpointVersion grows when a checkpoint can no longer be read as before.
const checkpointVersion = 0

// Checkpoint is the part of the state that a compaction stores, so that later
// runs need no older event. Its JSON is a stored format: keys are never renamed.
type Checkpoint struct {
	Version int `json:"version,omitzero"`

	// Initialized says that tools have been offered.
	Initialized bool    `json:"initialized,omitzero"`
	Offered     []Offer `json:"offered,omitempty"`
	// Prefix identifies the model, instructions and tools of the last request.
	Prefix string `json:"prefix,omitzero"`
	// Model is the one that the session was forked for.
	Model string `json:"model,omitzero"`
	// Agent is the one that the conversation was last handed to.
	Agent  string                 `json:"agent,omitzero"`
	Skills []event.SkillActivated `json:"skills,omitempty"`
	// Narrowed holds the patterns of the tools that the request's skills allow.
	Narrowed []string    `json:"narrowed,omitempty"`
	Plan     *event.Plan `json:"plan,omitzero"`
	// Day is the last date that the model was told.
	Day string `json:"day,omitzero"`
	// Refused is the size of a request that the present model found too large.
	Refused int `json:"refused,omitzero"`
	// Earlier holds the last few requests and Called the last few tools, for the index.
	Earlier []string `json:"earlier,omitempty"`
	Called  []string `json:"called,omitempty"`
	// Lesson is what the present request will teach the index.
	Lesson Lesson `json:"lesson,omitzero"`

	Files Files `json:"files"`

	// Page is the person's, and PageTold a digest of what the model last read of it.
	Page     *event.Page `json:"page,omitzero"`
	PageTold string      `json:"page_told,omitzero"`

	// The present request, the shape of its answer, and what it has used.
	Request  string         `json:"request,omitzero"`
	Payload  bool           `json:"payload,omitzero"`
	Schema   jsontext.Value `json:"schema,omitzero"`
	Steps    int            `json:"steps,omitzero"`
	Spent    event.Usage    `json:"spent"`
	Children int            `json:"children,omitzero"`
}

func readCheckpoint(e event.Compacted) (Checkpoint, error) {
	var stored Checkpoint
	if e.State == nil {
		return stored, nil
	}
	err := json.Unmarshal(e.State, &stored)
	if err == nil && stored.Version > checkpointVersion {
		err = fmt.Errorf("its version is %d", stored.Version)
	}
	if err != nil {
		return stored, fmt.Errorf("the state in event %d cannot be read (%w): use the release of errand that wrote it, or restore the session", e.Seq, err)
	}
	return stored, nil
}

// applyCompaction puts the summary in place of the history before e.Keep.
func (s *State) applyCompaction(e event.Compacted) error {
	stored, err := readCheckpoint(e)
	if err != nil {
		return err
	}
	if plan := s.kept.Plan; plan != nil && plan.Seq >= e.Keep {
		stored.Plan = plan // it may have been published while the summary was written
	}
	s.kept, s.last = stored, nil
	cut := slices.IndexFunc(s.entries, func(kept entry) bool { return kept.seq >= e.Keep })
	if cut < 0 {
		cut = len(s.entries)
	}
	s.history = slices.Concat([]model.Message{{Role: model.RoleUser, Text: e.Summary}}, s.history[cut:])
	s.entries = slices.Concat([]entry{{seq: e.Keep - 1, summary: true}}, s.entries[cut:])
	s.notes = slices.DeleteFunc(s.notes, func(n note) bool { return n.seq < e.Keep })
	s.forgetPageNote()
	s.resetPrefix("compaction")
	return nil
}

// Cut returns how many messages to drop so that about budget tokens stay, and the
// seq from which the log still gives the rest. A cut never parts a call from its
// results, and never drops a message that awaits its reply. Zero means that
// there is nothing to drop but the last summary.
func (s *State) Cut(budget int) (cut int, keep int64) {
	n := len(s.history)
	lowest := make([]int64, n+1) // the lowest seq that stays after a cut at i
	lowest[n] = s.lastSeq + 1
	if len(s.inbox) > 0 {
		lowest[n] = s.inbox[0].Head().Seq
	}
	for i := n - 1; i >= 0; i-- {
		lowest[i] = min(lowest[i+1], s.entries[i].seq)
	}
	highest, left := int64(0), s.Tokens(0, n)
	for i := 1; i <= n; i++ {
		highest, left = max(highest, s.entries[i-1].seq), left-s.Tokens(i-1, i)
		awaitsReply := i == n && s.history[n-1].Role == model.RoleUser && len(s.inbox) == 0
		if highest >= lowest[i] || awaitsReply || s.entries[i-1].summary {
			continue
		}
		cut, keep = i, lowest[i]
		if left <= budget {
			break
		}
	}
	return cut, keep
}
