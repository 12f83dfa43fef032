package model

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"slices"
)

// Fallback returns a model that asks each model in turn until one replies. A
// [Chunk] with Retry marks each change, and withdraws what was written before.
// Each model first uses up its own retries, so give the early ones few.
func Fallback(first Model, others ...Model) Model {
	return append(fallback{first}, others...)
}

// fallback lists models in the order in which they are asked. It is never empty.
type fallback []Model

func (f fallback) Stream(ctx context.Context, req *Request) iter.Seq2[Chunk, error] {
	return func(yield func(Chunk, error) bool) {
		var failed []Attempt
		var failures []error
		for i, m := range f {
			err := ErrNoReply
			for chunk, failure := range m.Stream(ctx, req) {
				if failure != nil {
					err = failure
					break
				}
				if chunk.Reply != nil {
					reply := *chunk.Reply
					reply.Model = cmp.Or(reply.Model, InfoOf(m).Name)
					reply.Usage, reply.Failed = reply.Usage.Add(Total(failed)), append(failed, reply.Failed...)
					chunk.Reply = &reply
				}
				if !yield(chunk, nil) || chunk.Reply != nil {
					return
				}
			}
			if ctx.Err() != nil {
				yield(Chunk{}, err)
				return
			}
			failed = append(failed, Attempts(m, nil, err)...)
			failures = append(failures, err)
			if i < len(f)-1 && !yield(Chunk{Retry: err}, nil) {
				return
			}
		}
		yield(Chunk{}, allFailed(failures, failed))
	}
}

// allFailed tells of every failure. Its kind is a full context if any model had
// one, since a caller can cure that, and otherwise that of the last.
func allFailed(failures []error, failed []Attempt) error {
	all := errors.Join(failures...)
	summary := &Error{Kind: KindOf(failures[len(failures)-1]), Message: all.Error(), Usage: Total(failed), Failed: failed}
	if slices.ContainsFunc(failures, func(err error) bool { return KindOf(err) == KindOverflow }) {
		summary.Kind = KindOverflow
	}
	return fallbackError{summary, all}
}

// fallbackError reads as one [Error], and keeps each failure reachable.
type fallbackError struct {
	summary *Error
	all     error
}

func (e fallbackError) Error() string   { return e.summary.Error() }
func (e fallbackError) Unwrap() []error { return []error{e.summary, e.all} }

// Info has the first model's name and the tightest limits, so that a request fits all.
func (f fallback) Info() Info {
	tighter := func(a, b int) int { return min(cmp.Or(a, b), cmp.Or(b, a)) }
	info := InfoOf(f[0])
	for _, m := range f[1:] {
		other := InfoOf(m)
		info.Others = slices.Concat(info.Others, []string{other.Name}, other.Others)
		info.ContextWindow, info.MaxTools = tighter(info.ContextWindow, other.ContextWindow), tighter(info.MaxTools, other.MaxTools)
	}
	return info
}

// Check covers every model, so that a broken spare is not found when it is needed.
func (f fallback) Check() error {
	var faults []error
	for _, m := range f {
		faults = append(faults, Check(m))
	}
	return errors.Join(faults...)
}

// Limit returns a model that runs at most n of m's requests at once. The others
// wait their turn, or until their context ends. Below one, n is no limit.
func Limit(m Model, n int) Model {
	if n < 1 {
		return m
	}
	return &limited{m, make(chan struct{}, n)}
}

// limited holds a slot for each request that is running.
type limited struct {
	model Model
	slots chan struct{}
}

func (l *limited) Stream(ctx context.Context, req *Request) iter.Seq2[Chunk, error] {
	return func(yield func(Chunk, error) bool) {
		if last, err := l.relay(ctx, req, yield); last.Reply != nil || err != nil {
			yield(last, err)
		}
	}
}

// relay holds back the stream's end until the slot is free, so that whoever
// receives it can make the next request at once.
func (l *limited) relay(ctx context.Context, req *Request, yield func(Chunk, error) bool) (Chunk, error) {
	select {
	case l.slots <- struct{}{}:
		defer func() { <-l.slots }()
	case <-ctx.Done():
		return Chunk{}, ctx.Err()
	}
	for chunk, err := range l.model.Stream(ctx, req) {
		if chunk.Reply != nil || err != nil {
			return chunk, err
		}
		if !yield(chunk, nil) {
			break
		}
	}
	return Chunk{}, nil
}

func (l *limited) Info() Info   { return InfoOf(l.model) }
func (l *limited) Check() error { return Check(l.model) }
