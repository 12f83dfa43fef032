package server

import (
	"context"
	"errors"
	"net/http"

	"github.com/errand/errand"
)

// checkBudget refuses a message from a caller whose budget is spent, before anything
// is stored. In somebody else's session the run spends the owner's, and checks that itself.
func (s *Server) checkBudget(ctx context.Context, caller Caller, id string) error {
	renews, err := s.rt.CheckBudget(ctx, caller.ID)
	if !errors.Is(err, errand.ErrLimit) {
		return err
	}
	if session, err := s.open(ctx, caller, id); err == nil && session.info.Owner != caller.ID {
		return nil
	}
	return &refusal{status: http.StatusTooManyRequests, message: err.Error(), until: renews}
}
