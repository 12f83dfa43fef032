package errand

import (
	"context"
	"fmt"
	"io"
	"iter"
	"time"

	"github.com/errand/errand/event"
	"github.com/errand/errand/internal/ledger"
	"github.com/errand/errand/store"
)

// AuditRecord says of one write who asked for it (Asker), who approved it (Answers),
// where and as whom it was sent (Target), and what came of it (Outcome). It is stored
// in the commit that announces the write, and outlives the session.
type AuditRecord = ledger.Write

// AuditQuery selects audit records. Its zero value selects all.
type AuditQuery struct {
	// Owner and Session filter when set.
	Owner, Session string
	// Since and Until bound the time at which a write was proposed. Until is not included.
	Since, Until time.Time
}

// Audit yields the records of writes, oldest first. The store must be a [store.Recorder].
func (rt *Runtime) Audit(ctx context.Context, q AuditQuery) iter.Seq2[AuditRecord, error] {
	return func(yield func(AuditRecord, error) bool) {
		from := store.RecordQuery{After: q.Since, Limit: 500}
		for {
			page, err := rt.mergeRecords(ctx, []string{ledger.AuditList}, from)
			if err != nil {
				yield(AuditRecord{}, err)
				return
			}
			for _, record := range page {
				from.After, from.AfterID = record.Time, record.ID
				if !q.Until.IsZero() && !record.Time.Before(q.Until) {
					return
				}
				if q.Owner != "" && record.Owner != q.Owner || q.Session != "" && record.Session != q.Session {
					continue
				}
				if write, err := rt.readWrite(ctx, record); !yield(write, err) || err != nil {
					return
				}
			}
			if len(page) < from.Limit {
				return
			}
		}
	}
}

// readWrite counts a write as cancelled if its session was deleted while it waited.
func (rt *Runtime) readWrite(ctx context.Context, record store.Record) (AuditRecord, error) {
	write, err := ledger.Decode[AuditRecord](record)
	if err != nil {
		return write, fmt.Errorf("the audit record of %s is damaged: %w", record.ID, err)
	}
	if write.Outcome != ledger.Waiting {
		return write, nil
	}
	infos, err := rt.store.Infos(ctx, write.Session)
	if err == nil && (len(infos) == 0 || infos[0].Owner != record.Owner || infos[0].Created.After(write.Time.Add(clockSlack))) {
		write.Outcome, write.Error = event.CallCancelled, "The session was deleted before it was sent."
	}
	return write, err
}

// WriteAudit writes records as JSON Lines if the format is "json", and as "csv" with
// a header and with cells that no spreadsheet takes for a formula.
func WriteAudit(w io.Writer, format string, records iter.Seq2[AuditRecord, error]) error {
	switch format {
	case "json":
		return ledger.WriteJSON(w, records)
	case "csv":
		return ledger.WriteCSV(w, records)
	}
	return invalid("the format %.20q is neither json nor csv", format)
}

// clockSlack is how far the store's clock may be ahead of a node's, where the two are compared.
const clockSlack = 5 * time.Second
