package store

import (
	"slices"

	"github.com/errand/errand/store/driver"
)

// The data that a store takes and gives. Package driver declares and documents it,
// so that [Memory] can follow the same rules as any other store.
type (
	Info     = driver.Info     // describes a session without reading its log
	Meta     = driver.Meta     // is what is fixed when a session is created
	Status   = driver.Status   // is a session's state in a list
	Commit   = driver.Commit   // is one atomic change to a session
	Release  = driver.Release  // says how a session rests
	Receipt  = driver.Receipt  // says what a commit did
	Snapshot = driver.Snapshot // is all that a store knows of a session
	Key      = driver.Key      // names one of the [Values] by Session, Owner and Name
)

// The statuses of a session.
const (
	Idle     = driver.Idle
	Running  = driver.Running
	Waiting  = driver.Waiting  // for a person
	Sleeping = driver.Sleeping // for a timer or a child
	Stopped  = driver.Stopped
	Failed   = driver.Failed
)

// Statuses lists every status.
func Statuses() []Status { return slices.Clone(driver.Statuses) }

// MaxName is the most bytes in a session id, owner, queue, key, blob id or topic.
const MaxName = driver.MaxName

// Errors that callers tell apart with [errors.Is].
var (
	ErrNotFound  = driver.ErrNotFound
	ErrFull      = driver.ErrFull
	ErrConflict  = driver.ErrConflict
	ErrLeaseLost = driver.ErrLeaseLost
	ErrExists    = driver.ErrExists
)
