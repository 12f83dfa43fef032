package fold

import (
	"context"
	"fmt"

	"github.com/errand/errand/event"
	"github.com/errand/errand/internal/clip"
	"github.com/errand/errand/internal/result"
	"github.com/errand/errand/model"
)

// FindResult returns the result behind an id that a request has shown, among the
// events after a seq. A webhook's or a signal's payload counts as one.
func FindResult(ctx context.Context, log WholeLog, after int64, ref string) (event.CallEnded, error) {
	id := ref
	refs := map[string]string{}
	var latest []string
	for e, err := range log.Log(ctx, after) {
		if err != nil {
			return event.CallEnded{}, err
		}
		switch e := e.(type) {
		case event.Message:
			for _, c := range e.Calls {
				refs[c.ID] = c.Ref
				if c.Ref == ref {
					id = c.ID
				}
			}
		case event.CallEnded:
			if e.CallID == id {
				return e, nil
			}
			if e.Parent == "" && e.Tool != result.ReadName && e.Tool != model.SearchTools {
				latest = appendBounded(latest, refs[e.CallID]+" ("+e.Tool+")", 5)
			}
		case event.Webhook:
			if inputRef(e) == ref {
				return event.CallEnded{Result: e.Payload}, nil
			}
		case event.Signal:
			if inputRef(e) == ref {
				return event.CallEnded{Result: e.Data}, nil
			}
		}
	}
	return event.CallEnded{}, fmt.Errorf("no finished call has the id %q; the latest are %q", clip.Text(ref, 80), latest)
}
