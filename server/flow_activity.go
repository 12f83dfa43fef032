package server

import (
	"cmp"
	"net/http"
	"slices"

	"github.com/errand/errand/event"
	"github.com/errand/errand/store"
)

// flowSessions is how many of the most recent sessions are counted.
const flowSessions = 1000

// A move is one kind of state.changed.
type move struct {
	From   string `json:"from"`
	To     string `json:"to"`
	Reason string `json:"reason"`
}

// A flowTally is where one session is in its flow, and how it got there.
type flowTally struct {
	state  string
	moves  map[move]int
	missed map[string]int
}

func (t *flowTally) add(e event.StateChanged) {
	if t.moves == nil {
		t.moves, t.missed = map[move]int{}, map[string]int{}
	}
	t.state = e.To
	t.moves[move{e.From, e.To, e.Reason}]++
	if e.Missed {
		t.missed[e.From]++
	}
}

type moveActivity struct {
	move
	Count int `json:"count"`
}

// flowActivity counts what one session, or the most recent ones, did in the flow.
func (s *Server) flowActivity(w http.ResponseWriter, r *http.Request, caller Caller) error {
	infos, err := s.activeSessions(r, caller)
	if err != nil {
		return err
	}
	present, missed, moves := map[string]int{}, map[string]int{}, map[move]int{}
	_, err = s.tallies.visit(r.Context(), s, infos, 0, func(_ store.Info, t *tally) {
		if t.flow.state != "" {
			present[t.flow.state]++
		}
		for name, n := range t.flow.missed {
			missed[name] += n
		}
		for m, n := range t.flow.moves {
			moves[m] += n
		}
	})
	if err != nil {
		return err
	}
	activity := struct {
		Sessions int  `json:"sessions"`
		Partial  bool `json:"partial"`
		// Present and Missed count sessions and missed intents, by state.
		Present     map[string]int `json:"present"`
		Missed      map[string]int `json:"missed"`
		Transitions []moveActivity `json:"transitions"`
	}{Sessions: len(infos), Partial: len(infos) == flowSessions, Present: present, Missed: missed}
	for m, n := range moves {
		activity.Transitions = append(activity.Transitions, moveActivity{m, n})
	}
	slices.SortFunc(activity.Transitions, func(a, b moveActivity) int {
		return cmp.Or(b.Count-a.Count, cmp.Compare(a.From, b.From), cmp.Compare(a.To, b.To), cmp.Compare(a.Reason, b.Reason))
	})
	return reply(w, http.StatusOK, activity)
}

func (s *Server) activeSessions(r *http.Request, caller Caller) ([]store.Info, error) {
	if r.PathValue("id") == "" {
		infos, _, err := s.list(r.Context(), caller, store.Query{Limit: flowSessions})
		return infos, err
	}
	session, err := s.open(r.Context(), caller, r.PathValue("id"))
	return []store.Info{session.info}, err
}
