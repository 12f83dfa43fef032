package sqlstore

import (
	"context"
	"fmt"
)

// A driver and its database each copy a value that is written, so a large blob is
// stored in parts. The first is in errand_blobs, and any others in errand_blob_parts.
const partSize = 1 << 20

func (t *txn) addBlobs(session string, blobs map[string][]byte) {
	for id, data := range blobs {
		t.Exec("INSERT INTO errand_blobs VALUES ($1, $2, $3) ON CONFLICT DO NOTHING", session, id, notNull(data[:min(len(data), partSize)]))
		for at := partSize; at < len(data); at += partSize {
			t.Exec("INSERT INTO errand_blob_parts VALUES ($1, $2, $3, $4, $5) ON CONFLICT DO NOTHING",
				session, id, int64(at), int64(len(data)), data[at:min(len(data), at+partSize)])
		}
	}
}

// queryBlobs fills a map with the blobs that a condition picks.
func queryBlobs(c Conn, blobs map[string][]byte, where string, args ...any) {
	c.Query(func(r Row) error {
		var id string
		var at, size int64
		var data []byte
		if err := r.Scan(&id, &at, &size, &data); err != nil {
			return err
		}
		whole, begun := blobs[id]
		if !begun && at == 0 {
			blobs[id] = notNull(data)
			return nil
		}
		if int64(len(whole)) < size { // the parts come in any order
			whole = append(make([]byte, 0, size), whole...)[:size]
		}
		if at < 0 || at+int64(len(data)) > int64(len(whole)) {
			return fmt.Errorf("blob %q is damaged: restore the store from a backup", id)
		}
		copy(whole[at:], data)
		blobs[id] = whole
		return nil
	}, "SELECT id, 0, 0, data FROM errand_blobs WHERE "+where+" UNION ALL SELECT id, place, size, data FROM errand_blob_parts WHERE "+where, args...)
}

// Blob implements [store.Store].
func (s *Store) Blob(ctx context.Context, session, id string) ([]byte, error) {
	found := map[string][]byte{}
	err := s.db.Do(ctx, Read, func(c Conn) error {
		clear(found)
		queryBlobs(c, found, "session = $1 AND id = $2", session, id)
		return nil
	})
	if err == nil && len(found) == 0 {
		err = fmt.Errorf("blob %q of %w", id, notFound(session))
	}
	return found[id], err
}
