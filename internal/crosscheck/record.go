package crosscheck

// A Record is what was seen outside errand: by the API, and by the people who
// sent messages and gave answers.
type Record struct {
	// Writes are in the order in which the API carried them out.
	Writes []Write
	// Changes are those that somebody else made in the API.
	Changes     []Change
	Inputs      []Input
	Answers     []Answer
	Revocations []Revocation

	// Unwatched says that nobody noted the answers, so the logs must do for them.
	Unwatched bool
	// Strays says that a program may take another way than it did in its rehearsal.
	Strays bool
}

// A Tick orders the facts of a record. Without a clock all are zero.
type Tick int

// A Route is all that an approval is bound to, besides the arguments.
type Route struct {
	Tool, Operation, Address, Identity string
	// Key is the credential, and Line the first line of the request.
	Key, Line string
}

// A Write is one that an API carried out. Apart from an undo's, no two that were
// meant to happen have the same arguments.
type Write struct {
	// Call is errand's id. If the API is not told it, the arguments find the call.
	Call string
	Route
	// Arguments is compact JSON, as the call's events have it.
	Arguments string

	// These tell the settings of the node that sent it. Step marks a flow's own
	// effect, which is no call. Free says that nobody need be asked, EveryTime that
	// "always" does not count, and Forbidden why it must not be sent at all.
	Step, Free, EveryTime bool
	Forbidden             string

	// Thing is the id of what was edited, made or removed. Old and New hold the
	// written fields: a creation has no Old, and a removal no New. Read is the thing
	// as the sender last read it.
	Thing          string
	Old, New, Read map[string]string

	// ReadAt and Checked are when the sender last read the thing and last asked
	// where the call would go. Began is when it set about sending.
	ReadAt, Checked, Began Tick
}

// A Change gives a field a value that no other change or write gives it.
type Change struct {
	Value string
	At    Tick
}

// An Input is a message whose sender was told, at At, that it was stored.
type Input struct {
	Session, ID string
	At          Tick
	// Unleased says that no node held the session just afterwards.
	Unleased bool
}

// An Answer is what a person meant for one row, and what they were shown. Its
// acknowledgement may have been lost, so it counts if a log has an answer by By.
type Answer struct {
	By           string
	At           Tick
	Acknowledged bool

	Call            string
	Approve, Always bool
	// TakesBack marks the refusal of a row that was approved before, and may be on its way.
	TakesBack bool
	Route
	// Arguments are those that were shown, or the person's edit of them.
	Arguments string
	// Saw holds the old values in the set that was shown, and Blind says that this row had none.
	Saw   []string
	Blind bool
}

// A Revocation ends the "always" of a tool. It was acknowledged at At.
type Revocation struct {
	By, Tool string
	At       Tick
}
