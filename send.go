package errand

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"mime"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand/event"
	"github.com/errand/errand/internal/fold"
	"github.com/errand/errand/internal/ids"
	"github.com/errand/errand/internal/jsonptr"
	"github.com/errand/errand/internal/live"
	"github.com/errand/errand/internal/schema"
	"github.com/errand/errand/store"
)

// The largest inputs that a session takes.
const (
	MaxText = 16 << 20
	MaxFile = 256 << 20
)

// ErrIDReused says that a message's or a delivery's id was already used for other
// content. The error also matches [ErrInvalid].
var ErrIDReused = errors.New("the id was already used for other content")

// Text is a person's message. Set its ID to make sending it twice count once.
func Text(text string) event.Text { return event.Text{Origin: event.Origin{Human: true}, Text: text} }

// JSON is a person's structured message.
func JSON(value []byte) event.JSON {
	return event.JSON{Origin: event.Origin{Human: true}, Value: value}
}

// File is a person's image, sound or other file. The model can read it, and a
// call can send it in a file field.
func File(name string, data []byte) event.File {
	return event.File{Origin: event.Origin{Human: true}, File: completeFile(event.Attachment{Name: name, Data: data})}
}

// completeFile drops the folders from a name, and fills in the media type.
func completeFile(f event.Attachment) event.Attachment {
	f.Name = cmp.Or(f.Name[strings.LastIndexAny(f.Name, `/\`)+1:], "file")
	if f.MediaType != "" {
		return f
	}
	f.MediaType = mime.TypeByExtension(filepath.Ext(f.Name))
	if f.MediaType == "" && f.Data != nil {
		f.MediaType = http.DetectContentType(f.Data)
	}
	if !utf8.Valid(f.Data) { // both guesses call any text UTF-8, and an API would believe it
		f.MediaType = strings.TrimSuffix(f.MediaType, "; charset=utf-8")
	}
	return f
}

// Send stores messages, webhooks or signals as one input, and returns while the
// run goes on. If one has an ID that the session has seen, nothing is stored: the
// same content counts once, and other content fails with [ErrIDReused].
// It returns the cursor from which to watch or follow. A signal or a quiet webhook
// that the agent does not heed starts no run.
func (s *Session) Send(ctx context.Context, inputs ...event.Event) (after int64, err error) {
	_, after, err = s.send(ctx, inputs)
	return after, err
}

// send also says which session took the input.
func (s *Session) send(ctx context.Context, inputs []event.Event) (to live.Identity, after int64, err error) {
	if len(inputs) == 0 || slices.ContainsFunc(inputs, func(e event.Event) bool { return e == nil || !event.IsInput(e) }) {
		return to, 0, invalid("Send takes one or more messages, webhooks or signals")
	}
	if strings.Contains(s.id, childMark) {
		if info, _ := s.describe(ctx); info.Parent != "" { // an error comes up again in the commit
			return to, 0, invalid("session %q belongs to a sub-agent: write to session %q", s.id, rootOf(info))
		}
	}
	accepted, err := s.accept(ctx, inputs)
	if err != nil {
		return to, 0, err
	}
	return s.storeOnce(ctx, inputs, accepted)
}

// Publish adds messages, webhooks, signals or display events to the session.
// It refuses any other event, so nobody can forge a result or an approval.
func (s *Session) Publish(ctx context.Context, events ...event.Event) error {
	accepted, err := s.accept(ctx, events)
	if err != nil {
		return err
	}
	for _, e := range accepted {
		if event.IsLive(e) {
			if err := s.rt.hubs.Publish(ctx, s.target(), e); err != nil {
				return err
			}
		}
	}
	accepted = slices.DeleteFunc(accepted, event.IsLive)
	if len(accepted) > 0 {
		_, _, err = s.storeOnce(ctx, slices.DeleteFunc(slices.Clone(events), event.IsLive), accepted)
	}
	return err
}

// accept keeps the interceptors from a session that the handle must refuse.
func (s *Session) accept(ctx context.Context, events []event.Event) ([]event.Event, error) {
	err := cmp.Or(checkID(s.id), s.checkNotScheduled())
	if _, annotates := HandlerAs[Annotator](s.rt.handler); err == nil && (annotates || s.rt.interceptsInput()) {
		ctx, err = s.forSender(ctx)
	}
	if err != nil {
		return nil, err
	}
	return s.rt.accept(ctx, s.id, events)
}

// storeOnce stores the events that were accepted for those that were given,
// unless their id has been used.
func (s *Session) storeOnce(ctx context.Context, given, accepted []event.Event) (to live.Identity, after int64, err error) {
	c := store.Commit{Events: accepted, Key: keyOf(accepted), Wake: slices.ContainsFunc(accepted, s.rt.wakes)}
	var proof string
	if c.Key != "" && len(s.rt.config.Interceptors) > 0 {
		if digest := digestOf(c.Key, given, accepted); digest != nil {
			proof = keepBlob(&c.Blobs, digest)
		}
	}
	receipt, after, err := s.write(ctx, c)
	if err != nil || !receipt.Duplicate {
		return live.WrittenTo(receipt), after, err
	}
	info, err := s.Info(ctx) // a duplicate has passed none of the commit's conditions
	if err != nil {
		return to, 0, err
	}
	if proof != "" {
		if _, err := s.rt.store.Blob(ctx, s.id, proof); !errors.Is(err, store.ErrNotFound) {
			return live.IdentityOf(info), after, err
		}
	}
	return live.IdentityOf(info), after, s.rt.checkRepeat(ctx, s.id, after, accepted)
}

// checkRepeat compares events with those that their id first brought after a seq.
func (rt *Runtime) checkRepeat(ctx context.Context, session string, after int64, events []event.Event) error {
	for i, e := range events {
		first, err := rt.store.Read(ctx, session, after+int64(i), 1)
		if err != nil {
			return err
		}
		if len(first) == 0 || contentOf(first[0]) != contentOf(e) {
			return invalid("%w: give this one an id of its own", ErrIDReused)
		}
	}
	return nil
}

// A content is what an input says, apart from who sent it and what was inferred.
type content struct{ name, body, details string }

func contentOf(e event.Event) content {
	c := content{name: e.Name()}
	switch e := e.(type) {
	case event.Text:
		c.body, c.details = e.Text, string(e.Schema)
	case event.JSON:
		c.body = string(e.Value)
	case event.File:
		c.body, c.details = cmp.Or(e.File.Blob, ids.Of(e.File.Data)), e.File.Name+"\n"+e.File.URL+"\n"+e.File.ProviderID
	case event.Webhook:
		c.body = string(e.Payload)
	case event.Signal:
		c.body = string(e.Data)
	}
	return c
}

// digestOf identifies inputs as they were given if interceptors have added to
// them, since what they add, such as the time, may differ in a repeat. It is nil
// if they took anything out, which a digest would let a reader of the store guess.
func digestOf(key string, given, accepted []event.Event) []byte {
	all, added := key, false
	for i := range given {
		before, after := contentOf(given[i]), contentOf(accepted[i])
		if !strings.Contains(after.body, before.body) {
			return nil
		}
		all += ids.Of([]byte(before.body)) + after.name + after.details
		added = added || after.body != before.body
	}
	if !added {
		return nil
	}
	return []byte(ids.Of([]byte(all)))
}

// Broadcast stores an event once, and wakes only the sessions that wait for its
// name. It takes what [Session.Publish] takes. This runtime's listeners hear it
// before Broadcast returns, and its watchers are shown a display event.
func (rt *Runtime) Broadcast(ctx context.Context, e event.Event) error {
	if rt.closed() {
		return ErrClosed
	}
	events, err := rt.accept(ctx, "", []event.Event{e})
	if err != nil {
		return err
	}
	e = event.Stamp(withOwnBytes(events[0]), event.Header{Time: time.Now().UTC()})
	if !event.IsLive(e) {
		receipt, woken, err := rt.store.Broadcast(ctx, keyOf(events), e)
		if err != nil {
			return err
		}
		if receipt.Duplicate {
			return rt.checkRepeat(ctx, "", receipt.Seq-1, events)
		}
		e = receipt.Events[0]
		rt.spawn(func() { rt.startWoken(woken) })
	}
	rt.hubs.Broadcast(e)
	return nil
}

// accept passes inputs through the interceptors, and checks what comes out.
func (rt *Runtime) accept(ctx context.Context, session string, events []event.Event) ([]event.Event, error) {
	accepted := make([]event.Event, 0, len(events))
	for _, e := range events {
		e, err := checkPublished(e)
		if err != nil {
			return nil, err
		}
		if event.IsInput(e) {
			e, err = rt.interceptInput(ctx, session, e)
			if err != nil {
				return nil, err
			}
			e, err = checkPublished(e)
			if err != nil { // not the caller's to mend, so not ErrInvalid
				return nil, errors.New("an input interceptor returned what cannot be stored: " + err.Error())
			}
		}
		if err := rt.checkPage(ctx, fold.OriginOf(e).Page); err != nil {
			return nil, err
		}
		accepted = append(accepted, event.Stamp(e, event.Header{}))
	}
	return accepted, nil
}

// checkPublished returns e in the form in which any store would give it back.
func checkPublished(e event.Event) (event.Event, error) {
	if e == nil || !event.IsInput(e) && !event.IsDisplay(e) {
		return nil, invalid("a %T cannot be published: only messages, webhooks, signals and display events can", e)
	}
	if key := keyOf([]event.Event{e}); len(key) > store.MaxName || !utf8.ValidString(key) {
		return nil, invalid("a message's or a delivery's id must be UTF-8 text of up to %d bytes", store.MaxName-len("github:"))
	}
	var err error
	switch e := e.(type) {
	case event.Text:
		e.Text = strings.ToValidUTF8(e.Text, "\uFFFD")
		if strings.TrimSpace(e.Text) == "" {
			return nil, invalid("the message is empty")
		}
		if len(e.Text) > MaxText {
			return nil, invalid("the message is over %d MiB: send it as a file", MaxText>>20)
		}
		e.Schema, err = checkJSON("the answer's schema", e.Schema)
		if err == nil && e.Schema != nil {
			e.Schema = schema.Unwrap(e.Schema)
			if schema.Explodes(e.Schema) {
				return nil, invalid("the answer's schema has over a million values once its references are written out: simplify it")
			}
			if _, err := schema.CompileStrict(e.Schema); err != nil {
				return nil, invalid("the answer's schema is not valid: %w", err)
			}
		}
		return e, err
	case event.JSON:
		e.Value, err = checkJSON("the message", e.Value)
		if err == nil && e.Value == nil {
			err = invalid("the message is empty")
		}
		return e, err
	case event.File:
		e.File, err = checkFile(e.File)
		return e, err
	case event.Artifact:
		e.File, err = checkFile(e.File)
		e.Version = max(e.Version, 1)
		return e, err
	case event.Webhook:
		if e.Platform != "github" && e.Platform != "gitlab" {
			return nil, invalid("a webhook's platform is github or gitlab, not %q", e.Platform)
		}
		e.Payload, err = checkJSON("the payload", e.Payload)
		return e, err
	case event.Signal:
		if e.Topic == "" {
			return nil, invalid("the signal has no topic")
		}
		e.Data, err = checkJSON("the signal's data", e.Data)
		return e, err
	case event.Status:
		if sum := e.Progress + e.Total; math.IsNaN(sum) || math.IsInf(sum, 0) {
			e.Progress, e.Total = 0, 0 // as from 0/0: unknown
		}
		return e, nil
	case event.Component:
		e.Props, err = checkJSON("the component's props", e.Props)
		return e, err
	default:
		return e, nil
	}
}

// checkFile does not copy the bytes, which may be very many: a commit does that.
// Whatever else keeps or changes them needs [withOwnBytes].
func checkFile(f event.Attachment) (event.Attachment, error) {
	if len(f.Data) > MaxFile {
		return f, invalid("the file %q is over %d MiB", f.Name, MaxFile>>20)
	}
	if f.Blob != "" {
		return f, invalid("the file %q must bring its data, not a blob's id", f.Name)
	}
	return completeFile(f), nil
}

// withOwnBytes returns an event whose file, if it has one, shares nothing with its sender's.
func withOwnBytes(e event.Event) event.Event {
	switch e := e.(type) {
	case event.File:
		e.File.Data = slices.Clone(e.File.Data)
		return e
	case event.Artifact:
		e.File.Data = slices.Clone(e.File.Data)
		return e
	default:
		return e
	}
}

// keyOf returns what makes a batch of inputs count once.
func keyOf(events []event.Event) string {
	for _, e := range events {
		if hook, ok := e.(event.Webhook); ok && hook.Delivery != "" {
			return fmt.Sprintf("%s:%s", hook.Platform, hook.Delivery)
		}
		if origin := fold.OriginOf(e); origin.ID != "" {
			return "input:" + origin.ID
		}
	}
	return ""
}

// checkJSON returns a compact copy of an optional value.
func checkJSON(what string, value jsontext.Value) (jsontext.Value, error) {
	value, err := jsonptr.Check(value)
	if err != nil {
		return nil, invalid("%s is not valid JSON: %w", what, err)
	}
	return value, nil
}
