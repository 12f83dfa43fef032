package catalog

import (
	"context"

	"github.com/errand/errand/tool/index"
)

// Ranking returns the best matches for a message that [Selector.Select] has been given:
// a model's choice if one chose, and otherwise the top of the index's ranking.
func (s *Selector) Ranking(ctx context.Context, text string, top int, chosen []index.Match) ([]index.Match, error) {
	if s.settings.Chooser != nil && !s.whole {
		return chosen, nil
	}
	matches, err := s.index().Search(ctx, s.query(ctx, text, top))
	return s.allowed(matches), s.tolerate(ctx, matches, err)
}
