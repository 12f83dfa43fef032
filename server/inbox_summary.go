package server

import (
	"context"
	"fmt"
	"net/http"
	"strconv"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/errand/errand/internal/inbox"
	"github.com/errand/errand/store"
)

// inboxSummary is all of an inbox, in few bytes.
type inboxSummary struct {
	// Cards counts those that the caller can answer.
	Cards    int `json:"cards"`
	Sessions int `json:"sessions"`
	// Version changes when any page does.
	Version string `json:"version"`
}

func (s *Server) summarizeInbox(w http.ResponseWriter, r *http.Request, caller Caller) error {
	var count inbox.Count
	var err error
	if records, ok := s.roleRecords(caller); ok {
		count, err = s.roleCounter.Count(r.Context(), records, caller)
	}
	if err != nil {
		return err
	}
	if err := s.countOwn(r.Context(), caller, &count); err != nil {
		return err
	}
	return reply(w, http.StatusOK, inboxSummary{count.Cards, count.Sessions, strconv.FormatUint(count.Version, 36)})
}

// countOwn adds what waits in the caller's own sessions to a count.
func (s *Server) countOwn(ctx context.Context, caller Caller, count *inbox.Count) error {
	infos, err := s.resting(ctx, caller)
	if err != nil {
		return err
	}
	now := time.Now()
	answerable := map[[2]string]bool{}
	_, err = s.cards.visit(ctx, s, infos, 0, func(info store.Info, open *openCards) {
		cards := open.unexpired(now)
		for _, c := range cards {
			if caller.Operator || !c.forApprovers {
				answerable[[2]string{info.ID, c.id}] = true
			}
		}
		if len(cards) > 0 {
			count.Sessions++
			count.Version += xxhash.Sum64String(fmt.Sprint(cards[0].id, info.Seq, len(cards)))
		}
	})
	count.Cards += len(answerable)
	return err
}

// resting lists all the caller's sessions in which something may wait for a person.
func (s *Server) resting(ctx context.Context, caller Caller) (all []store.Info, err error) {
	seen := map[string]bool{} // one may pass from the first status to the second meanwhile
	for _, status := range restingStatuses {
		infos, err := s.listAll(ctx, caller, status, time.Time{})
		if err != nil {
			return nil, err
		}
		for _, info := range infos {
			if !seen[info.ID] {
				seen[info.ID], all = true, append(all, info)
			}
		}
	}
	return all, nil
}
