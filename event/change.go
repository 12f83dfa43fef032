package event

import (
	"time"

	"github.com/go-json-experiment/json/jsontext"
)

// ChangesProposed says that some writes are one change set. Each row that needs
// approval also has an [ApprovalRequested], in the same commit.
type ChangesProposed struct {
	Header
	SetID string `json:"set_id"`
	Rows  []Row  `json:"rows"`
	// Approvers are the roles that any of the rows waits for.
	Approvers []string `json:"approvers,omitempty"`
	// Agent is the one whose tools they are.
	Agent string `json:"agent,omitzero"`
	// Parent is the call, such as a program, that makes the writes.
	Parent string `json:"parent,omitzero"`
	// Continues is the set that the rows were first in, if they are asked about again.
	Continues string `json:"continues,omitzero"`
	// Reason is what a person should know besides the rows.
	Reason string `json:"reason,omitzero"`
	// Undoes is the set that this one reverses, and Skipped what it leaves alone.
	Undoes  string    `json:"undoes,omitzero"`
	Skipped []Skipped `json:"skipped,omitempty"`
	// Schemas holds the schema of each tool's arguments, for editing them in a form.
	Schemas   map[string]jsontext.Value `json:"schemas,omitempty"`
	ExpiresAt time.Time                 `json:"expires_at,omitzero"`
}

// Row is one write of a change set. Its words come from the tool and from the
// API's data, never from a model's prose.
type Row struct {
	// Number counts from 1. It is how an answer picks rows.
	Number int `json:"number"`
	Action
	// RequestID is that of the row's request. A row that needs no approval has
	// none, and holds its Arguments itself.
	RequestID string         `json:"request_id,omitzero"`
	Arguments jsontext.Value `json:"arguments,omitzero"`
	Target    Target         `json:"target,omitzero"`
	// Approvers are those of the row's request. AllowedBy is whose "always" has spared it one.
	AllowedBy string   `json:"allowed_by,omitzero"`
	Approvers []string `json:"approvers,omitempty"`

	// Summary says what kind of write it is, Subject to which thing, and Place
	// where that is. Fields ends with the other arguments that decide what it does.
	Summary string        `json:"summary"`
	Subject string        `json:"subject,omitzero"`
	Place   string        `json:"place,omitzero"`
	Fields  []FieldChange `json:"fields,omitempty"`
	// Undoable says that errand knows the inverse. Otherwise NoUndo may say why not.
	Undoable bool   `json:"undoable,omitzero"`
	NoUndo   string `json:"no_undo,omitzero"`
	// Reason says why the row is asked about again. Held adds that somebody has
	// changed the thing meanwhile, which only a person may wave through.
	Reason string `json:"reason,omitzero"`
	Held   bool   `json:"held,omitzero"`

	// Thing is the same for all rows that write to one thing. Before and After hold
	// a digest of each written field, by which a change by somebody else is noticed.
	Thing  string            `json:"thing,omitzero"`
	Before map[string]string `json:"before,omitempty"`
	After  map[string]string `json:"after,omitempty"`
}

// FieldChange is what a row does to one field.
type FieldChange struct {
	Name  string `json:"name"`
	Title string `json:"title,omitzero"`
	// Old is absent if it is unknown or the thing is new. New is absent for a field
	// that a write of the whole thing leaves out.
	Old jsontext.Value `json:"old,omitzero"`
	New jsontext.Value `json:"new,omitzero"`
	// OldLabel and NewLabel are to be shown in place of a value, such as an id's name.
	OldLabel string `json:"old_label,omitzero"`
	NewLabel string `json:"new_label,omitzero"`
	// Unknown says that the thing exists, but its old value could not be read.
	Unknown bool `json:"unknown,omitzero"`
	// Diff replaces both values for long text, and for base64 that holds text. It
	// is a unified diff without the two lines that name files.
	Diff string `json:"diff,omitzero"`
}

// Skipped is a write that an undo leaves alone.
type Skipped struct {
	Summary string `json:"summary"`
	Subject string `json:"subject,omitzero"`
	Reason  string `json:"reason"`
}

// ChangesEnded says that every row of a set has its result. Rows that were asked
// about again count under the set that they were first in.
type ChangesEnded struct {
	Header
	SetID string `json:"set_id"`
	// These hold the numbers of rows. After Unknown, the write may have happened.
	Done     []int `json:"done,omitempty"`
	Failed   []int `json:"failed,omitempty"`
	Unknown  []int `json:"unknown,omitempty"`
	Denied   []int `json:"denied,omitempty"`
	NotTried []int `json:"not_tried,omitempty"`
	// Undoable counts the rows that were done and have an inverse.
	Undoable int `json:"undoable,omitzero"`
}

// Inverse is the call that reverses a write.
type Inverse struct {
	Tool      string         `json:"tool"`
	Arguments jsontext.Value `json:"arguments,omitzero"`
	// Expect holds a digest of each field as the write left it.
	Expect map[string]string `json:"expect,omitempty"`
}

// CallPreviewed says that a thing was read to show or check a row's old values.
// No model sees such a read.
type CallPreviewed struct {
	Header
	// Action names the read's tool. Its Parent is the row's call.
	Action
	Arguments jsontext.Value `json:"arguments,omitzero"`
	Error     string         `json:"error,omitzero"`
}

// CallRequested says that something other than a model wants a call: a program,
// an undo, or a person. Such a call stays out of the model's history.
type CallRequested struct {
	Header
	Action
	Arguments jsontext.Value `json:"arguments,omitzero"`
	// By is the person who wants a call that has no parent.
	By string `json:"by,omitzero"`
	// Files are those that the person gives the session with the call.
	Files []Attachment `json:"files,omitempty"`
	// Query holds the values in a link to a next page that no argument takes.
	Query map[string][]string `json:"query,omitempty"`

	// Rehearsal marks a program's call from a rehearsal. A write is then held as the
	// row with that Number, until the program reaches it for real and requests the
	// same call again. Uses lists the ids that it takes from earlier rows, and
	// Warning tells how the rehearsal went on.
	Rehearsal bool   `json:"rehearsal,omitzero"`
	Number    int    `json:"number,omitzero"`
	Uses      []Use  `json:"uses,omitempty"`
	Warning   string `json:"warning,omitzero"`

	// Undoes is set if the call reverses a write.
	Undoes *Undone `json:"undoes,omitzero"`
}

// Use is a place in a call's arguments that takes an id from an earlier write's result.
type Use struct {
	// Pointer is the place, and Path the id's place in the result of the call CallID.
	// Both are JSON Pointers.
	Pointer string `json:"pointer"`
	CallID  string `json:"call_id"`
	Path    string `json:"path"`
}

// Undone is a write that is to be reversed.
type Undone struct {
	SetID  string `json:"set_id"`
	CallID string `json:"call_id"`
	// Agent is whose tool made the write, and Address where it went.
	Agent   string `json:"agent,omitzero"`
	Address string `json:"address,omitzero"`
	Summary string `json:"summary"`
	Subject string `json:"subject,omitzero"`
	// Expect is that of the write's [Inverse].
	Expect map[string]string `json:"expect,omitempty"`
}

// CallDelayed says that a service has asked for a call to be sent again later,
// or is still at work on it.
type CallDelayed struct {
	Header
	Action
	Until  time.Time `json:"until"`
	Reason string    `json:"reason"`
	// Uncertain says that an earlier attempt may have happened.
	Uncertain bool `json:"uncertain,omitzero"`
	// Job names the work that the call has begun elsewhere. The call is then not
	// sent again: from Until on, its tool is asked how that work stands.
	Job string `json:"job,omitzero"`
}

// ResultsShown replaces what the model reads of one step's results, so that
// together they fit one budget.
type ResultsShown struct {
	Header
	// Texts is by call id.
	Texts map[string]string `json:"texts"`
}
