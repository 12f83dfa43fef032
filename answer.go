package errand

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand/event"
	"github.com/errand/errand/internal/jsonptr"
	"github.com/errand/errand/internal/schema"
	"github.com/errand/errand/store"
)

// ErrNotPending is returned for an answer to a request that was already
// answered, was withdrawn, has expired or never existed.
var ErrNotPending = errors.New("nothing waits for this answer")

// Answer is a person's reply to an [event.ApprovalRequested] or an
// [event.InputRequested].
type Answer struct {
	// RequestID may be left out when just one request waits.
	RequestID string
	// Decision is required. To supply input, approve with a Value.
	Decision event.Decision
	// By records who answered. Reason is passed to the model with a denial.
	By     string
	Reason string
	// Arguments replaces those of the call that is approved.
	Arguments jsontext.Value
	// Always allows the call's tool for the rest of the session, if the request
	// offers that. See [Session.Allowed].
	Always bool
	// Value is an object that fits the request's schema. Secrets in it are kept
	// out of the log. A file field may name a file that the session already has.
	Value jsontext.Value
	// Files fills file fields, by the names of the schema's properties.
	Files map[string][]event.Attachment
}

// request is what approvals and requests for input have in common.
type request struct {
	id string
	event.Action
	expires time.Time
}

func requestOf(e event.Event) request {
	switch e := e.(type) {
	case event.ApprovalRequested:
		return request{e.RequestID, e.Action, e.ExpiresAt}
	case event.InputRequested:
		return request{id: e.RequestID, Action: e.Action}
	default:
		return request{}
	}
}

// openRequests is a fold that finds what waits for a person.
type openRequests struct {
	list []event.Event
	// ofChild holds what each child has waited for.
	ofChild map[string][]string
}

func (open *openRequests) apply(e event.Event) {
	drop := func(over func(request) bool) {
		open.list = slices.DeleteFunc(open.list, func(r event.Event) bool { return over(requestOf(r)) })
	}
	switch e := e.(type) {
	case event.ApprovalRequested, event.InputRequested:
		open.list = append(open.list, e)
	case event.Answered:
		drop(func(r request) bool { return r.id == e.RequestID })
	case event.CallEnded:
		drop(func(r request) bool { return r.CallID == e.CallID })
	case event.Hierarchy:
		if open.ofChild == nil {
			open.ofChild = map[string][]string{}
		}
		if open.ofChild[e.Child] = append(open.ofChild[e.Child], e.Requests...); e.Phase == event.ChildEnded {
			drop(func(r request) bool { return slices.Contains(open.ofChild[e.Child], r.id) })
		}
	case event.StopRequested, event.StateChanged:
		open.list = nil
	case event.ModelRequested: // every call has had its result, children's too
		open.list = nil
	default:
		if withdraws(e) {
			open.list = nil
		}
	}
}

func (open openRequests) unexpired() []event.Event {
	return slices.DeleteFunc(open.list, func(e event.Event) bool {
		expires := requestOf(e).expires
		return !expires.IsZero() && !time.Now().Before(expires)
	})
}

// Pending returns the requests that wait for a person, oldest first, with those
// of sub-agents. Each is an [event.ApprovalRequested] or an [event.InputRequested].
func (s *Session) Pending(ctx context.Context) ([]event.Event, error) {
	open, _, err := s.pending(ctx)
	return open, err
}

func (s *Session) pending(ctx context.Context) (requests []event.Event, info store.Info, err error) {
	if info, err = s.Info(ctx); err != nil {
		return nil, info, err
	}
	var open openRequests
	for e, err := range s.Log(ctx, info.Base) {
		if err != nil {
			return nil, info, err
		}
		open.apply(e)
		info.Seq = e.Head().Seq
	}
	return open.unexpired(), info, nil
}

// Answer stores a person's reply and starts the session again, in this process.
// Of several answers to one request only the first counts; the others fail with
// [ErrNotPending]. It returns the cursor to follow from.
func (s *Session) Answer(ctx context.Context, a Answer) (after int64, err error) {
	if a.Decision != event.Approve && a.Decision != event.Deny {
		return 0, invalid("an answer's decision is %q or %q", event.Approve, event.Deny)
	}
	if err := checkID(s.id); err != nil {
		return 0, err
	}
	// One at a time, so that a losing answer's secret cannot replace the winner's.
	defer s.takeTurn()()
	for {
		open, info, err := s.pending(ctx)
		if err != nil {
			return 0, err
		}
		if info.Parent != "" {
			return 0, invalid("session %q belongs to a sub-agent: answer in session %q", s.id, rootOf(info))
		}
		asked, err := s.findRequest(ctx, open, a.RequestID)
		if err != nil {
			return 0, err
		}
		a.RequestID = requestOf(asked).id // after a conflict it must be the same request
		answered, err := s.checkAnswer(asked, a)
		if err != nil {
			return 0, err
		}
		after, err = s.commit(ctx, store.Commit{Events: []event.Event{answered}, IfSeq: &info.Seq, Wake: true})
		if !errors.Is(err, store.ErrConflict) {
			return after, err
		}
	}
}

func (s *Session) findRequest(ctx context.Context, open []event.Event, id string) (event.Event, error) {
	if id == "" && len(open) > 1 {
		return nil, invalid("%d requests wait in session %q: say which one is meant", len(open), s.id)
	}
	for _, e := range open {
		if r := requestOf(e); id == "" || id == r.id {
			return e, nil
		}
	}
	why := "no request is open"
	if id != "" {
		why = "the request was withdrawn, has expired or does not exist"
	}
	for e, err := range s.Log(ctx, 0) {
		if a, ok := e.(event.Answered); err == nil && ok && (id == "" || id == a.RequestID) {
			why = fmt.Sprintf("the request was already answered (%s, by %s)", a.Decision, a.By)
		}
	}
	return nil, fmt.Errorf("%w in session %q: %s", ErrNotPending, s.id, why)
}

// checkAnswer checks an answer against its request, and returns it as it may be stored.
func (s *Session) checkAnswer(asked event.Event, a Answer) (answered event.Answered, err error) {
	r := requestOf(asked)
	answered = event.Answered{RequestID: r.id, CallID: r.CallID, Decision: a.Decision, By: cmp.Or(a.By, "user"), Reason: a.Reason}
	if a.Decision == event.Deny {
		return answered, nil
	}
	hide := func(field string, secret jsontext.Value) jsontext.Value {
		return s.rt.secrets.hide(s.id, cmp.Or(r.CallID, r.id), field, secret)
	}
	if input, ok := asked.(event.InputRequested); ok {
		if a.Arguments != nil {
			return answered, invalid("the request asks for input, so it takes a value and not arguments")
		}
		answered.Value, answered.Files, err = readInput(input, a, hide)
		return answered, err
	}
	if a.Value != nil || len(a.Files) > 0 {
		return answered, invalid("the request asks for approval, so it takes no input: edit its arguments instead")
	}
	approval := asked.(event.ApprovalRequested)
	if approval.Problems != nil && a.Arguments == nil {
		return answered, invalid("the edit was refused, so mend it or deny the call:\n%s", listProblems(approval.Problems))
	}
	if a.Always && approval.OffersAlways {
		answered.AllowTool = allowedName(approval)
	}
	if answered.Arguments, err = checkJSON("the edit", a.Arguments); err != nil || answered.Arguments == nil {
		return answered, err
	}
	if answered.Arguments.Kind() != '{' {
		return answered, invalid("the edited arguments must be a JSON object")
	}
	answered.Arguments = hideEdited(answered.Arguments, approval.Secrets, "", "", hide)
	return answered, nil
}

type hideFunc func(field string, secret jsontext.Value) jsontext.Value

// hideEdited hides whatever an edit has put in a secret field. Name is the
// value's dotted path, and field the same with the indexes of arrays.
func hideEdited(value jsontext.Value, secrets []string, name, field string, hide hideFunc) jsontext.Value {
	if slices.Contains(secrets, name) {
		if value.Kind() == '"' && secretRef.Match(value) {
			return value
		}
		return hide(field, value)
	}
	return jsonptr.Map(value, func(key string, v jsontext.Value) (string, jsontext.Value) {
		inner := name
		if value.Kind() == '{' {
			inner = strings.TrimPrefix(name+"."+key, ".")
		}
		return key, hideEdited(v, secrets, inner, strings.TrimPrefix(field+"."+key, "."), hide)
	})
}

func readInput(asked event.InputRequested, a Answer, hide hideFunc) (value jsontext.Value, files []event.Attachment, err error) {
	if value, err = checkJSON("the answer", a.Value); err != nil {
		return nil, nil, err
	}
	if value == nil {
		value = jsontext.Value("{}")
	}
	for _, name := range slices.Sorted(maps.Keys(a.Files)) {
		var refs []string
		for _, f := range a.Files[name] {
			if f, err = checkFile(f); err != nil {
				return nil, nil, err
			}
			files, refs = append(files, f), append(refs, fileRef(f))
		}
		pointer := jsonptr.Append("", name)
		field, _ := jsonptr.Get(asked.Schema, "/properties"+pointer)
		named, _ := json.Marshal(refs)
		if len(refs) == 1 && !takesMany(field) {
			named = jsonptr.Quote(refs[0])
		}
		if value, err = jsonptr.Set(value, pointer, named); err != nil {
			return nil, nil, invalid("the answer must be a JSON object")
		}
	}
	if asked.Schema == nil {
		return value, files, nil
	}
	validator, err := schema.Compile(asked.Schema)
	if err != nil {
		return nil, nil, fmt.Errorf("the request's schema is not valid: %w", err)
	}
	value = validator.Repair(value)
	if problems := validator.Validate(value); problems != nil {
		return nil, nil, invalid("the answer does not fit the request (%s):\n%s", asked.Message, listProblems(problems))
	}
	parts := schema.Split(asked.Schema, nil)
	if validator, err = schema.Compile(parts.Open); err != nil {
		return nil, nil, err
	}
	for _, field := range parts.Locate(validator, value) {
		if secret, ok := jsonptr.Get(value, field.Pointer); ok && field.Kind == schema.SecretField {
			value, _ = jsonptr.Set(value, field.Pointer, hide(propertyName(field), secret))
		}
	}
	return value, files, nil
}
