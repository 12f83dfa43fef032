package sqlstore

import (
	"context"
	"slices"
	"sync/atomic"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/errand/errand/store"
	"github.com/errand/errand/store/driver"
)

// A txn locks and loads sessions, lets Go code change them, and saves each once.
// Every txn locks in the order of ids, so none can deadlock with another.
type txn struct {
	Conn
	dialect  *Dialect
	now      time.Time
	sessions map[string]*session
	order    []*session
	// contents are written after the sessions, whose rows guard them.
	contents []func()

	known       *atomic.Pointer[knownSubscriptions]
	subscribers []*subscriber // read-only
}

// A session is one row: as the txn found it, and as it will save it.
type session struct {
	store.Info // zero if it does not exist
	stored     store.Info
	keys       map[string]int64 // those that were looked up or added
	changed    bool
}

func (s *Store) newTxn(c Conn) *txn {
	return &txn{Conn: c, dialect: &s.dialect, known: &s.known, sessions: map[string]*session{}}
}

func (s *Store) transact(ctx context.Context, work func(*txn) error) error {
	var t *txn
	err := s.db.Do(ctx, Write, func(c Conn) error {
		t = s.newTxn(c)
		if err := work(t); err != nil {
			return err
		}
		return t.save()
	})
	if err != nil || s.dialect.Changed == nil {
		return err
	}
	for _, session := range t.order {
		if session.changed {
			s.dialect.Changed(session.ID, session.Seq)
		}
	}
	return nil
}

const (
	columns       = "id, title, owner, parent, queue, created, updated, seq, base, status, epoch, wake_at, topics"
	selectSession = "SELECT " + columns + " FROM errand_sessions WHERE id = $1"
)

func scanInfo(r Row) (store.Info, error) {
	var (
		i                        store.Info
		created, updated, wakeAt int64
		status, topics           string
	)
	err := r.Scan(&i.ID, &i.Title, &i.Owner, &i.Parent, &i.Queue, &created, &updated, &i.Seq, &i.Base, &status, &i.Epoch, &wakeAt, &topics)
	i.Status, i.Created, i.Updated, i.WakeAt = store.Status(status), fromMicros(created), fromMicros(updated), fromMicros(wakeAt)
	if err == nil && topics != "" {
		err = json.Unmarshal([]byte(topics), &i.Topics)
	}
	return i, err
}

// session returns what the txn holds of a session.
func (t *txn) session(id string) *session {
	s := t.sessions[id]
	if s == nil {
		s = new(session)
		t.sessions[id], t.order = s, append(t.order, s)
	}
	return s
}

// hold takes in a row that has been locked.
func (t *txn) hold(r Row) error {
	info, err := scanInfo(r)
	s := t.session(info.ID)
	s.Info, s.stored = info, info
	return err
}

// lock sorts the ids and queues the locking of their sessions.
func (t *txn) lock(ids ...string) {
	slices.Sort(ids)
	for _, id := range ids {
		if t.sessions[id] == nil {
			t.session(id)
			t.Query(t.hold, selectSession+t.dialect.Lock, id)
		}
	}
}

// lookUp queues the search for a key of a locked session.
func (t *txn) lookUp(id, key string) {
	t.Query(func(r Row) error {
		var seq int64
		err := r.Scan(&seq)
		t.session(id).remember(key, seq)
		return err
	}, "SELECT seq FROM errand_keys WHERE session = $1 AND id = $2", id, key)
}

func (s *session) remember(key string, seq int64) {
	if s.keys == nil {
		s.keys = map[string]int64{}
	}
	s.keys[key] = seq
}

// load waits for what is queued and then reads the clock, since locks take time.
func (t *txn) load() error {
	t.Now(&t.now)
	return t.Flush()
}

// commit applies c to its locked session, and calls log to write its events
// after a seq.
func (t *txn) commit(c store.Commit, log func(after int64)) (store.Receipt, error) {
	s := t.session(c.Session)
	if seq, ok := s.keys[c.Key]; ok {
		return store.Receipt{Seq: seq, Duplicate: true}, nil
	}
	after := s.Seq
	receipt, err := driver.Apply(c, &s.Info, t.now)
	if err != nil {
		return receipt, err
	}
	s.changed = true
	if driver.Claims(c, s.Info, t.now) {
		receipt.Claimed = new(t.claim(s, c.Claim))
	}
	if c.Key != "" {
		s.remember(c.Key, s.Seq)
	}
	t.contents = append(t.contents, func() {
		log(after)
		t.addBlobs(c.Session, c.Blobs)
		t.putRecords(c.Records)
		if c.Key != "" {
			t.addKey(c.Session, c.Key, receipt.Seq)
		}
	})
	return receipt, nil
}

func (t *txn) addKey(session, key string, seq int64) {
	t.Exec("INSERT INTO errand_keys VALUES ($1, $2, $3) ON CONFLICT DO NOTHING", session, key, seq)
}

// notNull keeps empty bytes apart from NULL, which drivers take nil for.
func notNull(data []byte) []byte {
	if data == nil {
		return []byte{}
	}
	return data
}

// save queues the writing of all that has changed, like statements together.
func (t *txn) save() error {
	for _, existed := range []bool{true, false} {
		for _, s := range t.order {
			if existed != (s.stored.Status != "") {
				continue
			}
			if err := t.saveSession(s.stored, s.Info); err != nil {
				return err
			}
		}
	}
	for _, s := range t.order {
		t.saveTopics(s.stored, s.Info)
	}
	for _, write := range t.contents {
		write()
	}
	return nil
}

// saveSession names only the columns that need it, because SQLite rewrites
// the index of each column that an UPDATE names.
func (t *txn) saveSession(was, s store.Info) error {
	var topics []byte
	if len(s.Topics) > 0 {
		var err error
		if topics, err = json.Marshal(s.Topics); err != nil {
			return err
		}
	}
	insert := func(onConflict string) {
		t.Exec("INSERT INTO errand_sessions VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13)"+onConflict,
			s.ID, s.Title, s.Owner, s.Parent, s.Queue, micros(s.Created), micros(s.Updated), s.Seq, s.Base,
			string(s.Status), s.Epoch, micros(s.WakeAt), string(topics))
	}
	sameState := s.Status == was.Status && s.Epoch == was.Epoch && s.WakeAt.Equal(was.WakeAt) && slices.Equal(was.Topics, s.Topics)
	switch {
	case sameState && s.Seq == was.Seq && s.Base == was.Base:
	case s.Status == "":
		t.Exec("DELETE FROM errand_sessions WHERE id = $1", was.ID)
		for _, table := range []string{"errand_log", "errand_blobs", "errand_blob_parts", "errand_keys", "errand_values"} {
			t.Exec("DELETE FROM "+table+" WHERE session = $1", was.ID)
		}
		t.Exec("DELETE FROM errand_records WHERE owner = $1 AND session = $2 AND lasting = 0", was.Owner, was.ID)
	case was.Status == "":
		insert("") // A missing row cannot be locked. If two make it at once, one starts again.
	case t.dialect.Upsert:
		insert(` ON CONFLICT (id) DO UPDATE SET updated = excluded.updated, seq = excluded.seq, base = excluded.base,
			status = excluded.status, epoch = excluded.epoch, wake_at = excluded.wake_at, topics = excluded.topics`)
	case sameState:
		t.Exec("UPDATE errand_sessions SET updated = $2, seq = $3, base = $4 WHERE id = $1",
			s.ID, micros(s.Updated), s.Seq, s.Base)
	default:
		t.Exec(`UPDATE errand_sessions SET updated = $2, seq = $3, base = $4,
			status = $5, epoch = $6, wake_at = $7, topics = $8 WHERE id = $1`,
			s.ID, micros(s.Updated), s.Seq, s.Base, string(s.Status), s.Epoch, micros(s.WakeAt), string(topics))
	}
	return nil
}

func (t *txn) saveTopics(was, s store.Info) {
	if slices.Equal(was.Topics, s.Topics) {
		return
	}
	for _, topic := range was.Topics {
		t.Exec("DELETE FROM errand_topics WHERE topic = $1 AND session = $2", topic, was.ID)
	}
	for _, topic := range s.Topics {
		t.Exec("INSERT INTO errand_topics VALUES ($1, $2)", topic, s.ID)
	}
}
