package store

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/go-json-experiment/json"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/errand/errand/event"
	"github.com/errand/errand/internal/textfile"
	"github.com/errand/errand/store/driver"
)

// maxLine is the longest line that Import reads. No SQL store takes a larger value.
const maxLine = 1 << 30

// Import adds the sessions that [Export] wrote, and returns how many there
// were. It adds all or none, and fails with [ErrExists] rather than overwrite
// one. A session that was running is due at once, so stop whatever ran it first.
// Several exports may follow one another in r. A SQLite store takes no other
// writes until r ends. The store must be an [Archiver].
func Import(ctx context.Context, s Store, r io.Reader) (int, error) {
	archiver, err := part[Archiver](s)
	if err != nil {
		return 0, err
	}
	text := transform.NewReader(r, unicode.BOMOverride(transform.Nop))
	in := importer{lines: textfile.NewScanner(text, maxLine, bufio.ScanLines), starts: map[string]int{}}
	err = archiver.Restore(ctx, func(yield func(Snapshot, error) bool) {
		in.yield = yield
		if err := in.read(); err != nil && !errors.Is(err, errRefused) {
			yield(Snapshot{}, fmt.Errorf("line %d: %w", max(in.line, 1), err))
		}
	})
	if exists, ok := errors.AsType[driver.ExistsError](err); ok {
		err = fmt.Errorf("line %d: %w", in.starts[exists.Session], err)
	}
	if err != nil {
		return 0, fmt.Errorf("import: %w", err)
	}
	return in.count, nil
}

var (
	errRefused   = errors.New("the store takes no more")
	errNotExport = errors.New(`this is not an export of errand's, which begins with {"errand_export":1}`)
)

// An importer reads an export line by line, and yields each session once it is whole.
type importer struct {
	lines  *bufio.Scanner
	yield  func(Snapshot, error) bool
	line   int
	starts map[string]int // the line of each session
	count  int

	begun   bool
	tally   *tally    // nil outside an export
	session *Snapshot // being read
}

func (in *importer) read() error {
	for in.lines.Scan() {
		in.line++
		line := bytes.TrimSpace(in.lines.Bytes())
		if len(line) == 0 {
			continue
		}
		var r record
		err := json.Unmarshal(line, &r, lenient)
		if in.tally == nil && (err != nil || r.Format == 0) {
			return errNotExport
		}
		if err != nil {
			return fmt.Errorf("it is damaged or cut short: %w", err)
		}
		if err := in.take(r); err != nil {
			return err
		}
	}
	switch {
	case in.lines.Err() != nil:
		return in.lines.Err()
	case !in.begun:
		return errNotExport
	case in.tally != nil:
		return errors.New(`the export is cut short: it has no "end" line`)
	default:
		return nil
	}
}

func (in *importer) take(r record) error {
	s := in.session
	switch {
	case r.Format != 0 && in.tally == nil:
		if r.Format != exportFormat {
			return fmt.Errorf("the export has format version %d, and this errand reads version %d: upgrade errand", r.Format, exportFormat)
		}
		in.begun, in.tally = true, new(tally)
	case r.Session != nil:
		return in.start(r.Session)
	case r.End != nil:
		if *r.End != *in.tally {
			return fmt.Errorf("lines are missing or repeated: the export was written with %+v and now has %+v", *r.End, *in.tally)
		}
		in.tally = nil
		return in.finish()
	case s != nil && r.Event != nil:
		e, err := event.Unmarshal(r.Event)
		if err != nil {
			return err
		}
		if h, next := e.Head(), int64(len(s.Events))+1; h.SessionID != s.ID || h.Seq != next {
			return fmt.Errorf("event %d of session %q is where event %d of session %q should be", h.Seq, h.SessionID, next, s.ID)
		}
		s.Events = append(s.Events, e)
	case s != nil && r.Blob != nil:
		s.Blobs[r.Blob.ID] = r.Blob.Data
		in.tally.Blobs++
	case s != nil && r.Key != nil:
		s.Keys[r.Key.ID] = r.Key.Seq
		in.tally.Keys++
	case s != nil && r.Value != nil:
		s.Values[Key{Session: s.ID, Owner: r.Value.Owner, Name: r.Value.Name}] = r.Value.Data
		in.tally.Values++
	case s != nil && r.Record != nil:
		s.Records = append(s.Records, *r.Record)
		in.tally.Records++
	default:
		return errors.New(`expected a "session", an "event", "blob", "key", "value" or "record" of one, or the "end"`)
	}
	return nil
}

func (in *importer) start(r *sessionRecord) error {
	if err := in.finish(); err != nil {
		return err
	}
	in.session = &Snapshot{
		Info: Info{
			ID: r.ID, Meta: r.Meta, Status: r.Status, Seq: r.Seq, Base: r.Base,
			Created: r.Created, Updated: r.Updated, WakeAt: r.WakeAt, Topics: r.Topics,
		},
		Blobs: map[string][]byte{}, Keys: map[string]int64{}, Values: map[Key][]byte{},
	}
	in.starts[r.ID] = in.line
	in.tally.Sessions++
	if r.ID != "" {
		in.count++
	}
	return nil
}

// finish hands over the session that has been read, if any.
func (in *importer) finish() error {
	s := in.session
	in.session = nil
	if s == nil {
		return nil
	}
	if err := driver.CheckSnapshot(*s); err != nil {
		in.line = in.starts[s.ID]
		return fmt.Errorf("session %q: %w", s.ID, err)
	}
	if !in.yield(*s, nil) {
		return errRefused
	}
	return nil
}
