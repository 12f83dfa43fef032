package event

import "strings"

// Name is "agent.started".
func (RunStarted) Name() string { return "agent.started" }

// Name is "agent.stopped".
func (RunEnded) Name() string { return "agent.stopped" }

// Name is "stop.requested".
func (StopRequested) Name() string { return "stop.requested" }

// Name is "message.text".
func (Text) Name() string { return "message.text" }

// Name is "message.json".
func (JSON) Name() string { return "message.json" }

// Name is "message.file".
func (File) Name() string { return "message.file" }

// Name is "tools.initialized".
func (ToolsInitialized) Name() string { return "tools.initialized" }

// Name is "tools.selected".
func (ToolSelected) Name() string { return "tools.selected" }

// Name is "tools.cancelled".
func (ToolCancelled) Name() string { return "tools.cancelled" }

// Name is "llm.requested".
func (ModelRequested) Name() string { return "llm.requested" }

// Name is "llm.responded".
func (ModelResponded) Name() string { return "llm.responded" }

// Name is "llm.response".
func (TextDelta) Name() string { return "llm.response" }

// Name is "llm.thought".
func (ThoughtDelta) Name() string { return "llm.thought" }

// Name is "llm.message".
func (Message) Name() string { return "llm.message" }

// Name is "llm.withdrawn".
func (Withdrawn) Name() string { return "llm.withdrawn" }

// Name is "action.started".
func (CallStarted) Name() string { return "action.started" }

// Name is "action.completed".
func (CallEnded) Name() string { return "action.completed" }

// Name is "action.rejected".
func (CallRejected) Name() string { return "action.rejected" }

// Name is "approval.requested".
func (ApprovalRequested) Name() string { return "approval.requested" }

// Name is "approval.revoked".
func (ApprovalRevoked) Name() string { return "approval.revoked" }

// Name is "input.requested".
func (InputRequested) Name() string { return "input.requested" }

// Name is "request.answered".
func (Answered) Name() string { return "request.answered" }

// Name is "changes.proposed".
func (ChangesProposed) Name() string { return "changes.proposed" }

// Name is "changes.ended".
func (ChangesEnded) Name() string { return "changes.ended" }

// Name is "call.requested".
func (CallRequested) Name() string { return "call.requested" }

// Name is "action.previewed".
func (CallPreviewed) Name() string { return "action.previewed" }

// Name is "action.delayed".
func (CallDelayed) Name() string { return "action.delayed" }

// Name is "results.shown".
func (ResultsShown) Name() string { return "results.shown" }

// Name is "error.occurred".
func (Error) Name() string { return "error.occurred" }

// Name is "status.updated".
func (Status) Name() string { return "status.updated" }

// Name is "bdi.updated".
func (Plan) Name() string { return "bdi.updated" }

// Name is "artifact.created".
func (Artifact) Name() string { return "artifact.created" }

// Name is "ui.component".
func (Component) Name() string { return "ui.component" }

// Name is "agent.hierarchy".
func (Hierarchy) Name() string { return "agent.hierarchy" }

// Name is "skill.activation.event".
func (SkillActivated) Name() string { return "skill.activation.event" }

// Name is "state.changed".
func (StateChanged) Name() string { return "state.changed" }

// Name is "history.compacted".
func (Compacted) Name() string { return "history.compacted" }

// Name is "session.forked".
func (Forked) Name() string { return "session.forked" }

// Name is the platform and the category, as in "github.issues".
func (e Webhook) Name() string {
	return e.Platform + "." + strings.ReplaceAll(strings.ToLower(e.Category), " ", "_")
}

// Name is "signal." and the topic.
func (e Signal) Name() string { return "signal." + e.Topic }

// Name is the name that the event was stored under.
func (e Unknown) Name() string { return e.Kind }

func (e RunStarted) with(h Header) Event        { e.Header = h; return e }
func (e RunEnded) with(h Header) Event          { e.Header = h; return e }
func (e StopRequested) with(h Header) Event     { e.Header = h; return e }
func (e Text) with(h Header) Event              { e.Header = h; return e }
func (e JSON) with(h Header) Event              { e.Header = h; return e }
func (e File) with(h Header) Event              { e.Header = h; return e }
func (e ToolsInitialized) with(h Header) Event  { e.Header = h; return e }
func (e ToolSelected) with(h Header) Event      { e.Header = h; return e }
func (e ToolCancelled) with(h Header) Event     { e.Header = h; return e }
func (e ModelRequested) with(h Header) Event    { e.Header = h; return e }
func (e ModelResponded) with(h Header) Event    { e.Header = h; return e }
func (e TextDelta) with(h Header) Event         { e.Header = h; return e }
func (e ThoughtDelta) with(h Header) Event      { e.Header = h; return e }
func (e Message) with(h Header) Event           { e.Header = h; return e }
func (e Withdrawn) with(h Header) Event         { e.Header = h; return e }
func (e CallStarted) with(h Header) Event       { e.Header = h; return e }
func (e CallEnded) with(h Header) Event         { e.Header = h; return e }
func (e CallRejected) with(h Header) Event      { e.Header = h; return e }
func (e ApprovalRequested) with(h Header) Event { e.Header = h; return e }
func (e ApprovalRevoked) with(h Header) Event   { e.Header = h; return e }
func (e InputRequested) with(h Header) Event    { e.Header = h; return e }
func (e Answered) with(h Header) Event          { e.Header = h; return e }
func (e ChangesProposed) with(h Header) Event   { e.Header = h; return e }
func (e ChangesEnded) with(h Header) Event      { e.Header = h; return e }
func (e CallRequested) with(h Header) Event     { e.Header = h; return e }
func (e CallPreviewed) with(h Header) Event     { e.Header = h; return e }
func (e CallDelayed) with(h Header) Event       { e.Header = h; return e }
func (e ResultsShown) with(h Header) Event      { e.Header = h; return e }
func (e Error) with(h Header) Event             { e.Header = h; return e }
func (e Status) with(h Header) Event            { e.Header = h; return e }
func (e Plan) with(h Header) Event              { e.Header = h; return e }
func (e Artifact) with(h Header) Event          { e.Header = h; return e }
func (e Component) with(h Header) Event         { e.Header = h; return e }
func (e Hierarchy) with(h Header) Event         { e.Header = h; return e }
func (e SkillActivated) with(h Header) Event    { e.Header = h; return e }
func (e StateChanged) with(h Header) Event      { e.Header = h; return e }
func (e Compacted) with(h Header) Event         { e.Header = h; return e }
func (e Forked) with(h Header) Event            { e.Header = h; return e }
func (e Webhook) with(h Header) Event           { e.Header = h; return e }
func (e Signal) with(h Header) Event            { e.Header = h; return e }
func (e Unknown) with(h Header) Event           { e.Header = h; return e }

// All returns the zero value of every type of event.
func All() []Event {
	return []Event{
		RunStarted{}, RunEnded{}, StopRequested{}, Text{}, JSON{}, File{},
		ToolsInitialized{}, ToolSelected{}, ToolCancelled{}, ModelRequested{}, ModelResponded{}, TextDelta{},
		ThoughtDelta{}, Message{}, Withdrawn{}, CallStarted{}, CallEnded{}, CallRejected{},
		ApprovalRequested{}, ApprovalRevoked{}, InputRequested{}, Answered{}, Error{}, Status{}, Plan{},
		Artifact{}, Component{}, Hierarchy{}, SkillActivated{}, StateChanged{}, Compacted{},
		ChangesProposed{}, ChangesEnded{}, CallRequested{}, CallPreviewed{}, CallDelayed{}, ResultsShown{},
		Forked{}, Webhook{}, Signal{}, Unknown{},
	}
}
