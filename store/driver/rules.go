package driver

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"
	"unicode/utf8"

	"github.com/errand/errand/event"
)

// MaxName is the most bytes in a session id, owner, queue, key, blob id or topic.
// These must also be UTF-8.
const MaxName = 1024

const (
	// maxKey keeps a value's key within what PostgreSQL can index.
	maxKey   = 2048
	maxValue = 16 << 20
)

// CheckCommit reports what is wrong with a commit, whatever its session's state.
func CheckCommit(c Commit) error {
	if c.Session == "" {
		return errors.New("a commit needs a session id")
	}
	if r := c.Release; r != nil {
		if c.Epoch == 0 {
			return errors.New("a release needs the lease's epoch")
		}
		if !cmp.Or(r.Status, Idle).known() {
			return fmt.Errorf("%q is not a session's status", r.Status)
		}
		if err := checkNames(r.Topics...); err != nil {
			return err
		}
	}
	for id := range c.Blobs {
		if err := checkNames(id); err != nil {
			return err
		}
	}
	return cmp.Or(checkNames(c.Session, c.Key, c.Meta.Owner, c.Meta.Parent, c.Meta.Queue), checkEvents(c.Events...), CheckRecords(c.Records))
}

// CheckBroadcast reports what is wrong with a broadcast.
func CheckBroadcast(key string, e event.Event) error { return cmp.Or(checkNames(key), checkEvents(e)) }

// CheckValue reports what is wrong with a value or its key.
func CheckValue(key Key, data []byte) error {
	switch size := len(key.Session) + len(key.Owner) + len(key.Name); {
	case key.Name == "":
		return errors.New("a value's key needs a name")
	case size > maxKey:
		return fmt.Errorf("the key of the value %.40q has %d bytes: the limit is %d", key.Name, size, maxKey)
	case len(data) > maxValue:
		return fmt.Errorf("the value %.40q has %d bytes: the limit is %d", key.Name, len(data), maxValue)
	}
	return checkNames(key.Session, key.Owner, key.Name)
}

func checkNames(names ...string) error {
	for _, name := range names {
		if len(name) > MaxName {
			return fmt.Errorf("the id, owner, queue, key or topic %.20q… has %d bytes: the limit is %d", name, len(name), MaxName)
		}
		if !utf8.ValidString(name) {
			return fmt.Errorf("the id, owner, queue, key or topic %q is not UTF-8", name)
		}
	}
	return nil
}

func checkEvents(events ...event.Event) error {
	for _, e := range events {
		if e == nil {
			return errors.New("an event is nil")
		}
		if event.IsLive(e) {
			return fmt.Errorf("%s is a live delta: store the whole message instead", e.Name())
		}
	}
	return nil
}

func (s Status) known() bool { return slices.Contains(Statuses, s) }

// Apply moves a session's info past a checked commit that is no duplicate, or
// leaves it alone if a condition fails. A session that does not exist yet has
// the zero Info. Keeping the receipt's events, the key and the blobs is up to the caller.
func Apply(c Commit, info *Info, now time.Time) (Receipt, error) {
	if c.If != nil {
		if err := c.If(*info); err != nil {
			return Receipt{}, err
		}
	}
	if c.Epoch != 0 && c.Epoch != info.Epoch {
		return Receipt{}, ErrLeaseLost
	}
	if c.IfSeq != nil && *c.IfSeq != info.Seq {
		return Receipt{}, ErrConflict
	}
	if info.Status == "" {
		*info = Info{ID: c.Session, Meta: c.Meta, Status: Idle, Created: now, Updated: now}
	}
	events := slices.Clone(c.Events)
	for i, e := range events {
		info.Seq++
		info.Updated = now
		h := e.Head()
		h.SessionID, h.Seq = c.Session, info.Seq
		events[i] = event.Stamp(e, h)
	}
	info.Base = cmp.Or(c.Base, info.Base)
	if r := c.Release; r != nil {
		info.Status, info.Epoch, info.WakeAt, info.Topics = cmp.Or(r.Status, Idle), 0, r.WakeAt, sortedSet(r.Topics)
		if info.DueAt(now) {
			info.WakeAt = now
		}
	}
	if c.Wake && info.Epoch == 0 && !info.DueAt(now) {
		info.WakeAt = now
	}
	return Receipt{Seq: info.Seq, Events: events, Owner: info.Owner, Created: info.Created}, nil
}

// Claims reports whether a commit that has been applied goes on to take the lease.
func Claims(c Commit, info Info, now time.Time) bool {
	return c.Claim > 0 && info.Epoch == 0 && info.DueAt(now)
}

// DueAt reports whether the session can be claimed at that time.
func (i Info) DueAt(t time.Time) bool { return !i.WakeAt.IsZero() && !i.WakeAt.After(t) }

// Expired reports whether the session was last updated before that time, and
// neither runs nor waits for a person, a timer, a child or a broadcast.
func (i Info) Expired(before time.Time) bool {
	atRest := i.Status == Idle || i.Status == Stopped || i.Status == Failed
	return atRest && i.WakeAt.IsZero() && len(i.Topics) == 0 && i.Updated.Before(before)
}

// Restore moves the info of the snapshot's session, zero if there is none, past
// its restoring, and returns the events and keys to keep. A session that was
// running loses its lease and is due at once.
func Restore(s Snapshot, info *Info, now time.Time) ([]event.Event, map[string]int64, error) {
	if err := CheckSnapshot(s); err != nil {
		return nil, nil, fmt.Errorf("session %q: %w", s.ID, err)
	}
	if s.ID != "" && info.Status != "" {
		return nil, nil, ExistsError{Session: s.ID}
	}
	keys := make(map[string]int64, len(s.Keys))
	for key, seq := range s.Keys {
		keys[key] = info.Seq + seq
	}
	receipt, err := Apply(Commit{Session: s.ID, Events: s.Events}, info, now)
	if s.ID != "" {
		*info = s.Info
		info.Epoch, info.Topics = 0, sortedSet(s.Topics)
		if s.Status == Running {
			info.WakeAt = now
		}
	}
	return receipt.Events, keys, err
}

// Renumbered returns the snapshot with its events counted from 1. That changes
// only a log of broadcasts that has been trimmed.
func Renumbered(s Snapshot) Snapshot {
	dropped := s.Seq - int64(len(s.Events))
	if s.ID != "" || dropped == 0 {
		return s
	}
	keys := make(map[string]int64, len(s.Keys))
	for key, seq := range s.Keys {
		keys[key] = seq - dropped
	}
	receipt, _ := Apply(Commit{Events: s.Events}, new(Info), time.Time{}) // it has no condition to fail
	s.Events, s.Keys, s.Seq, s.Base = receipt.Events, keys, receipt.Seq, 0
	return s
}

// ExistsError is [ErrExists] with what it is about: a session or, if Name is set, a value.
type ExistsError Key

// Error names it, and says what to do.
func (e ExistsError) Error() string {
	if e.Name != "" {
		return fmt.Sprintf("the value %q of %q: %v, with other data: import into an empty store, or export sessions by id", e.Name, e.Owner, ErrExists)
	}
	return fmt.Sprintf("session %q: %v: delete it there first, or leave it out", e.Session, ErrExists)
}

// Unwrap supports [errors.Is].
func (ExistsError) Unwrap() error { return ErrExists }

// CheckSnapshot reports what is wrong with a snapshot, whatever the store holds.
func CheckSnapshot(s Snapshot) error {
	if s.ID != "" && !s.Status.known() {
		return fmt.Errorf("%q is not a session's status", s.Status)
	}
	if s.Seq != int64(len(s.Events)) {
		return fmt.Errorf("it has %d events, but seq %d", len(s.Events), s.Seq)
	}
	if _, ok := s.Keys[""]; ok {
		return errors.New("a key is empty")
	}
	for key, data := range s.Values {
		if key.Session != s.ID {
			return fmt.Errorf("the value %q belongs to session %q", key.Name, key.Session)
		}
		if err := CheckValue(key, data); err != nil {
			return err
		}
	}
	names := append([]string{s.ID, s.Owner, s.Parent, s.Queue}, s.Topics...)
	names = slices.AppendSeq(slices.AppendSeq(names, maps.Keys(s.Blobs)), maps.Keys(s.Keys))
	return cmp.Or(checkNames(names...), checkEvents(s.Events...), CheckRecords(s.Records))
}

func sortedSet(names []string) []string { return slices.Compact(slices.Sorted(slices.Values(names))) }
