package store

import (
	"bufio"
	"cmp"
	"context"
	"io"
	"maps"
	"slices"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand/event"
)

const exportFormat = 1

// A record is one line of an export, and has one field set.
type record struct {
	Format  int            `json:"errand_export,omitzero"`
	Session *sessionRecord `json:"session,omitzero"`
	Event   jsontext.Value `json:"event,omitzero"`
	Blob    *blobRecord    `json:"blob,omitzero"`
	Key     *keyRecord     `json:"key,omitzero"`
	Value   *valueRecord   `json:"value,omitzero"`
	Record  *Record        `json:"record,omitzero"`
	End     *tally         `json:"end,omitzero"`
}

type sessionRecord struct {
	ID string `json:"id"`
	Meta
	Status  Status    `json:"status"`
	Seq     int64     `json:"seq"`
	Base    int64     `json:"base,omitzero"`
	Created time.Time `json:"created"`
	Updated time.Time `json:"updated"`
	WakeAt  time.Time `json:"wake_at,omitzero"`
	Topics  []string  `json:"topics,omitempty"`
}

type blobRecord struct {
	ID   string `json:"id"`
	Data []byte `json:"data"`
}

type keyRecord struct {
	ID  string `json:"id"`
	Seq int64  `json:"seq"`
}

type valueRecord struct {
	Owner string `json:"owner,omitzero"`
	Name  string `json:"name"`
	Data  []byte `json:"data"`
}

// A tally ends an export, so that one that has lost lines is noticed.
type tally struct {
	Sessions int `json:"sessions"`
	Blobs    int `json:"blobs"`
	Keys     int `json:"keys"`
	Values   int `json:"values,omitzero"`
	Records  int `json:"records,omitzero"`
}

// Text is kept even when it is not well formed, as in events.
var lenient = json.JoinOptions(jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))

// Export writes the named sessions and their descendants, or the whole store if
// none is named, as JSON Lines that [Import] reads. Each line is an object with
// one member: first "errand_export", the format's version; then for each
// session a "session" followed by every "event", "blob", "key", "value" and "record" of it;
// and last "end". The store must be an [Archiver].
func Export(ctx context.Context, s Store, w io.Writer, sessions ...string) error {
	archiver, err := part[Archiver](s)
	if err != nil {
		return err
	}
	buffer := bufio.NewWriter(w)
	out := exporter{encoder: jsontext.NewEncoder(buffer, lenient)}
	out.write(record{Format: exportFormat})
	for snapshot, err := range archiver.Snapshots(ctx, sessions...) {
		if err != nil {
			return err
		}
		out.session(snapshot)
		if out.err != nil {
			return out.err
		}
	}
	out.write(record{End: &out.tally})
	if out.err != nil {
		return out.err
	}
	return buffer.Flush()
}

// An exporter writes records and counts them. After an error it writes no more.
type exporter struct {
	encoder *jsontext.Encoder
	tally   tally
	err     error // the first
}

func (x *exporter) write(r record) {
	if x.err == nil {
		x.err = json.MarshalEncode(x.encoder, r)
	}
}

func (x *exporter) session(s Snapshot) {
	x.write(record{Session: &sessionRecord{s.ID, s.Meta, s.Status, s.Seq, s.Base, s.Created.UTC(), s.Updated.UTC(), s.WakeAt.UTC(), s.Topics}})
	var line []byte
	for _, e := range s.Events {
		if x.err == nil {
			line, x.err = event.Append(line[:0], e)
			x.write(record{Event: line})
		}
	}
	for _, id := range slices.Sorted(maps.Keys(s.Blobs)) {
		x.write(record{Blob: &blobRecord{id, s.Blobs[id]}})
	}
	for _, key := range slices.Sorted(maps.Keys(s.Keys)) {
		x.write(record{Key: &keyRecord{key, s.Keys[key]}})
	}
	byName := func(a, b Key) int { return cmp.Or(cmp.Compare(a.Owner, b.Owner), cmp.Compare(a.Name, b.Name)) }
	for _, key := range slices.SortedFunc(maps.Keys(s.Values), byName) {
		x.write(record{Value: &valueRecord{key.Owner, key.Name, s.Values[key]}})
	}
	inOrder := func(a, b Record) int { return cmp.Or(cmp.Compare(a.List, b.List), a.Compare(b)) }
	for _, r := range slices.SortedFunc(slices.Values(s.Records), inOrder) {
		r.Time, r.Updated = r.Time.UTC(), r.Updated.UTC()
		x.write(record{Record: &r})
	}
	x.tally.Sessions++
	x.tally.Records += len(s.Records)
	x.tally.Blobs += len(s.Blobs)
	x.tally.Keys += len(s.Keys)
	x.tally.Values += len(s.Values)
}
