package errand

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand/event"
	"github.com/errand/errand/internal/sent"
	"github.com/errand/errand/model"
	"github.com/errand/errand/store"
)

// This file keeps what each model request held, and gives it back.

// SentRequest is what a model was sent. It holds the instructions and all else that
// interceptors have added, so show it only to the operator.
type SentRequest struct {
	// Body is the provider's raw request body, of the last attempt. For a model that
	// has none, such as a scripted one, it is the [model.Request] as JSON.
	Body []byte
	// Previous is the seq of the request of that stage before it, or zero.
	Previous int64
}

// Request returns what the model was sent at the [event.ModelRequested] with that
// seq. It is there once the model has responded.
func (s *Session) Request(ctx context.Context, seq int64) (request SentRequest, err error) {
	if _, err := s.Info(ctx); err != nil {
		return request, err
	}
	var upTo []event.ModelRequested
	for e, err := range s.Log(ctx, 0) {
		if err != nil {
			return request, err
		}
		if e.Head().Seq > seq {
			break
		}
		if requested, ok := e.(event.ModelRequested); ok {
			upTo = append(upTo, requested)
		}
	}
	if len(upTo) == 0 || upTo[len(upTo)-1].Seq != seq {
		return request, invalid("event %d of session %q is no llm.requested: the session's log lists those that are", seq, s.id)
	}
	stage := upTo[len(upTo)-1].Stage
	upTo = slices.DeleteFunc(upTo, func(e event.ModelRequested) bool { return e.Stage != stage })
	if len(upTo) > 1 {
		request.Previous = upTo[len(upTo)-2].Seq
	}
	request.Body, err = sent.Body(func(yield func([]byte, error) bool) {
		for _, e := range slices.Backward(upTo) {
			record, err := []byte(nil), store.ErrNotFound
			if e.Body != "" {
				record, err = s.ReadFile(ctx, event.Attachment{Blob: e.Body})
			}
			if (e.Seq == seq || !errors.Is(err, store.ErrNotFound)) && !yield(record, err) {
				return
			}
		}
	})
	if errors.Is(err, store.ErrNotFound) {
		err = fmt.Errorf("%w: it is still under way, its run was cut short, or a release that kept no bodies made it", err)
	}
	if err != nil {
		return request, fmt.Errorf("the body of request %d: %w", seq, err)
	}
	return request, nil
}

// bodyPrefix begins the ids of the blobs that hold requests. An event names its blob
// before the body is known.
const bodyPrefix = "sent_"

// A bodyKeeper records one request while it is made.
type bodyKeeper struct {
	// mu is for interceptors, which may ask several models at once.
	mu     sync.Mutex
	last   sent.Known
	record []byte
}

// keeperFor returns a keeper that knows the last request of a stage whose requests extend each other.
func (r *run) keeperFor(ctx context.Context, stage event.Stage) *bodyKeeper {
	keeper := new(bodyKeeper)
	if !extends(stage) {
		return keeper
	}
	if r.lastSent.stage == stage {
		keeper.last = r.lastSent.known
	} else if id := r.turn.lastBody(stage); id != "" {
		record, _ := r.turn.rt.store.Blob(ctx, r.turn.info.ID, id) // without it, the body is stored whole
		keeper.last = sent.KnownFrom(record)
	}
	return keeper
}

func extends(stage event.Stage) bool { return stage == event.StageCall || stage == event.StageDescribe }

// lastSent is what a run remembers of its last request, which spares reading it.
type lastSent struct {
	stage event.Stage
	known sent.Known
}

func (k *bodyKeeper) take(body ...[]byte) {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.record = sent.Record(k.last, body...)
}

// keepBody adds a request's record to the next commit. Req stands in if no body was seen.
func (r *run) keepBody(requested event.ModelRequested, k *bodyKeeper, req *model.Request) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.record == nil {
		body, _ := json.Marshal(req, jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true)) // what was encoded is still of use
		k.record = sent.Record(k.last, body)
	}
	if extends(requested.Stage) {
		r.lastSent = lastSent{requested.Stage, sent.KnownFrom(k.record)}
	}
	t := r.turn
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.blobs == nil {
		t.blobs = map[string][]byte{}
	}
	t.blobs[requested.Body] = k.record
}

// lastBody returns the id of the record of a stage's last request, if the turn holds that.
func (t *Turn) lastBody(stage event.Stage) string {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, e := range slices.Backward(t.log) {
		if requested, ok := e.(event.ModelRequested); ok && requested.Stage == stage {
			return requested.Body
		}
	}
	return ""
}
