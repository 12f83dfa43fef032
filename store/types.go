package store

import (
	"slices"

	"github.com/errand/errand/store/driver"
)

// Package driver declares the data that a store takes and gives, and documents its
// fields, so that [Memory] can follow the same rules as any other store.

type (
	// Info describes a session without reading its log.
	Info = driver.Info
	// Meta is what is fixed when a session is created.
	Meta = driver.Meta
	// Status is a session's state in a list.
	Status = driver.Status
	// Commit is one atomic change to a session.
	Commit = driver.Commit
	// Release says how a session rests.
	Release = driver.Release
	// Receipt says what a commit did.
	Receipt = driver.Receipt
	// Snapshot is all that a store knows of a session.
	Snapshot = driver.Snapshot
	// Key names one of the [Values] by Session, Owner and Name.
	Key = driver.Key
	// Record is a row of one of a [Recorder]'s lists.
	Record = driver.Record
	// RecordQuery selects a page of records.
	RecordQuery = driver.RecordQuery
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
