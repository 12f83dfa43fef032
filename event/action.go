package event

import (
	"time"

	"github.com/go-json-experiment/json/jsontext"
)

// Action names a call.
type Action struct {
	CallID string `json:"call_id"`
	Tool   string `json:"tool"`
	// Operation is "METHOD /path", for a tool that comes from OpenAPI.
	Operation string `json:"operation,omitzero"`
	// Parent is the call, such as a program, that made this one.
	Parent string `json:"parent,omitzero"`
}

// CallStarted says that a tool is about to run with exactly these arguments.
type CallStarted struct {
	Header
	Action
	Arguments jsontext.Value `json:"arguments,omitzero"`
	// Undo is the inverse, if it is known beforehand. It serves if the reply is lost.
	Undo *Inverse `json:"undo,omitzero"`
}

// CallStatus is how a call ended.
type CallStatus string

// The ways in which a call ends. After CallUnknown, the action may or may not
// have happened.
const (
	CallOK        CallStatus = "ok"
	CallFailed    CallStatus = "failed"
	CallDenied    CallStatus = "denied"
	CallCancelled CallStatus = "cancelled"
	CallUnknown   CallStatus = "unknown"
)

// CallEnded is a call's result.
type CallEnded struct {
	Header
	Action
	Status CallStatus `json:"status"`
	// Result is the whole value, unless it is over [InlineLimit]: then Blob holds it.
	Result jsontext.Value `json:"result,omitzero"`
	Blob   string         `json:"blob,omitzero"`
	Size   int            `json:"size,omitzero"`
	Error  string         `json:"error,omitzero"`
	// Shown is what the model reads, where that is not simply Result or Error.
	Shown string `json:"shown,omitzero"`
	// Note is the part of Shown that comes before the value.
	Note string `json:"note,omitzero"`
	// ShowsImages says that the model also sees the pictures among the call's artifacts.
	ShowsImages bool `json:"shows_images,omitzero"`
	// HTTPStatus and, for a program's call, HTTPHeader are those of an API's reply.
	HTTPStatus int               `json:"http_status,omitzero"`
	HTTPHeader map[string]string `json:"http_header,omitempty"`
	// Undo reverses a write that succeeded.
	Undo *Inverse `json:"undo,omitzero"`
	// Sources lists the documents that the result was drawn from.
	Sources  []string `json:"sources,omitempty"`
	Duration Duration `json:"duration_ms"`
}

// CallRejected says that a call was refused before it ran. The model is told why.
type CallRejected struct {
	Header
	Action
	Arguments jsontext.Value `json:"arguments,omitzero"`
	Reason    string         `json:"reason"`
	Problems  []Problem      `json:"problems,omitempty"`
}

// ApprovalRequested says that a call waits for a person's consent.
type ApprovalRequested struct {
	Header
	RequestID string `json:"request_id"`
	Action
	Arguments jsontext.Value `json:"arguments,omitzero"`
	// Preview is the exact request that would be sent, without credentials.
	Preview   string    `json:"preview,omitzero"`
	Risk      Risk      `json:"risk,omitzero"`
	ExpiresAt time.Time `json:"expires_at,omitzero"`
	// Secrets names the arguments that hold secrets, as dotted paths.
	Secrets []string `json:"secrets,omitempty"`
	// SetID names the change set of which the call is a row, if it is a write.
	SetID string `json:"set_id,omitzero"`
	// Target is where the call would go, and as whom.
	Target Target `json:"target,omitzero"`
	// Binding is a digest of the tool, its operation and its target. An approval
	// counts only while they stay the same.
	Binding string `json:"binding,omitzero"`
	// OffersAlways says that the person may allow the tool for the whole session.
	OffersAlways bool `json:"offers_always,omitzero"`
	// Approvers, if set, are the roles of which whoever approves must hold one. The
	// session's owner cannot, and nobody can edit the call. If several rules name
	// approvers they are asked in turn, and Cleared lists those who have approved.
	Approvers []string   `json:"approvers,omitempty"`
	Cleared   [][]string `json:"cleared,omitempty"`
	// Reason says why a call that was answered is asked about again.
	Reason string `json:"reason,omitzero"`
	// Problems are the faults of a person's edit, which Arguments then holds. Such
	// a request can be denied or edited again, but not approved as it is.
	Problems []Problem `json:"problems,omitempty"`
}

// Target tells a person where a call goes, and as whom. It holds no credential.
type Target struct {
	// Name is what the API or the server calls itself.
	Name    string `json:"name,omitzero"`
	Address string `json:"address,omitzero"`
	// Identity names the account, where the credential tells it.
	Identity string `json:"identity,omitzero"`
}

// ApprovalRevoked says that a tool which was allowed for the session asks again.
type ApprovalRevoked struct {
	Header
	// Tool is named as in [Answered.AllowTool].
	Tool string `json:"tool"`
	By   string `json:"by"`
}

// InputKind says why a person is asked for input.
type InputKind string

// The reasons for asking a person.
const (
	// AskFields asks for the arguments that only a person may fill.
	AskFields InputKind = "fields"
	// AskQuestion is a question from a tool, a flow or the offline model.
	AskQuestion InputKind = "question"
	// AskOutcome asks whether an interrupted action happened.
	AskOutcome InputKind = "outcome"
	// AskSignIn asks the session's owner to sign in to the service behind a tool.
	AskSignIn InputKind = "sign_in"
)

// The values of the "outcome" field that answers [AskOutcome].
const (
	OutcomeHappened    = "happened"
	OutcomeNotHappened = "not_happened"
	OutcomeRetry       = "retry"
)

// InputRequested says that a run waits for a person to supply values.
type InputRequested struct {
	Header
	RequestID string `json:"request_id"`
	Action
	Kind    InputKind `json:"kind"`
	Message string    `json:"message"`
	// URL is where to sign in. The message holds it too.
	URL string `json:"url,omitzero"`
	// Schema describes the object that is wanted. A property whose format is
	// "binary" takes a file, and one whose format is "password" a secret.
	Schema    jsontext.Value `json:"schema,omitzero"`
	Arguments jsontext.Value `json:"arguments,omitzero"`
	// ForPage says that the question is a call to a [Page]'s tool, which the page
	// answers with {"result": any value} or {"error": text}.
	ForPage bool `json:"for_page,omitzero"`
	// State goes back to the tool that asked.
	State string `json:"state,omitzero"`
}

// Decision is a person's reply to a request.
type Decision string

// A request is approved or denied. Approving an input request supplies its value.
const (
	Approve Decision = "approve"
	Deny    Decision = "deny"
)

// Answered is what a person said to a request.
type Answered struct {
	Header
	RequestID string   `json:"request_id"`
	CallID    string   `json:"call_id,omitzero"`
	Decision  Decision `json:"decision"`
	By        string   `json:"by"`
	// Caller is the ID of whoever answered, if that is known, and Operator marks the operator.
	Operator bool   `json:"operator,omitzero"`
	Caller   string `json:"caller,omitzero"`
	Reason   string `json:"reason,omitzero"`
	// Arguments replaces those of an approved call.
	Arguments jsontext.Value `json:"arguments,omitzero"`
	// Value answers an input request. Files and secrets appear as references.
	Value jsontext.Value `json:"value,omitzero"`
	Files []Attachment   `json:"files,omitempty"`
	// SetID marks an answer that was given to a whole change set. Each row that
	// waited gets one, and so does the set: its Except lists the rows left out.
	SetID  string `json:"set_id,omitzero"`
	Except []int  `json:"except,omitempty"`
	// AllowTool names a tool that needs no approval for the rest of the session.
	// A sub-agent's is named "agent/tool".
	AllowTool string `json:"allow_tool,omitzero"`
	// Page, if set, replaces that of the last message.
	Page *Page `json:"page,omitzero"`
}
