package driver

import (
	"cmp"
	"errors"
	"fmt"
	"time"
)

// A Record is a row of a list that is kept beside the logs, such as an approver's
// inbox or the audit record. It is written in the commit that it tells of.
type Record struct {
	// List and ID name it. A later record of the same name replaces it.
	List string `json:"list"`
	ID   string `json:"id"`
	// Time places it in its list, and Updated is what retention goes by. Both are
	// kept in whole microseconds.
	Time    time.Time `json:"time"`
	Updated time.Time `json:"updated"`
	// Session is the root session that it tells of, and Owner is that session's.
	Session string `json:"session"`
	Owner   string `json:"owner,omitzero"`
	// Group, if set, names the records of its list that can be read together with it.
	Group string `json:"group,omitzero"`
	// Lasting keeps it when the session is deleted, until it expires or its owner is erased.
	Lasting bool `json:"lasting,omitzero"`
	// Data is read-only. In a commit, nil removes the record.
	Data []byte `json:"data"`
}

// OwnList names a list that is erased with an owner, whoever owns its records.
func OwnList(owner string) string { return "own:" + owner }

// Compare orders the records of a list.
func (r Record) Compare(other Record) int {
	return cmp.Or(cmp.Compare(r.Time.UnixMicro(), other.Time.UnixMicro()), cmp.Compare(r.ID, other.ID))
}

// RecordQuery selects a page of a list.
type RecordQuery struct {
	List string
	// After continues the listing beyond a record's Time and ID. Zero means from the start.
	After   time.Time
	AfterID string
	// Backward begins with the newest.
	Backward bool
	// Limit is the most records. Zero means 100.
	Limit int
}

// Size is the number of records that the query asks for.
func (q RecordQuery) Size() int { return cmp.Or(max(q.Limit, 0), 100) }

// CheckRecords reports what is wrong with records that are to be stored or removed.
func CheckRecords(records []Record) error {
	for _, r := range records {
		switch size := len(r.List) + len(r.ID); {
		case r.List == "" || r.ID == "":
			return errors.New("a record needs a list and an id")
		case size > maxKey:
			return fmt.Errorf("the list and the id of the record %.40q have %d bytes: the limit is %d", r.ID, size, maxKey)
		case r.Data != nil && (r.Session == "" || r.Time.UnixMicro() <= 0):
			return fmt.Errorf("the record %.40q needs a session and a time", r.ID)
		}
		if err := checkNames(r.Session, r.Owner, r.Group); err != nil {
			return err
		}
	}
	return nil
}
