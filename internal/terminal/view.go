package terminal

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/errand/errand/builtin"
	"github.com/errand/errand/event"
	"github.com/errand/errand/internal/card"
	"github.com/errand/errand/model"
	"github.com/errand/errand/program"
)

// A view shows the events of runs as they happen.
type view struct {
	*Console
	// typed says that the answer is JSON, which comes with the end of the run.
	typed bool
	// choices are those of the latest component.
	choices []string
	// newChoices says that no prompt has followed them yet.
	newChoices bool
	// ownCall is the person's own latest call, whose result is the command's.
	ownCall string
	tally   tally
	// waitsUntil is the end of the latest wait that was announced.
	waitsUntil time.Time

	mu        sync.Mutex // guards what the spinner reads
	busy      []*activity
	draft     *draft
	thought   string
	thinkFrom time.Time
}

// An activity is something under way, with a line of its own while it lasts.
type activity struct {
	id, path, label, status string
	began                   time.Time
}

func (v *view) show(e event.Event) error {
	if text, ok := e.(event.Text); ok && text.Path == "" {
		v.typed, v.choices = text.Schema != nil, nil
	}
	if v.JSON {
		return cmp.Or(v.printEvent(e), v.Flush())
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	v.tally.add(e)
	path := e.Head().Path
	switch e := e.(type) {
	case event.CallRequested:
		if e.Parent == "" && path == "" {
			v.ownCall = e.CallID
		}
	case event.ChangesEnded:
		v.changesEnded(e)
	case event.CallDelayed:
		v.showWait(path, callLabel(e.Action)+": "+e.Reason, e.Until)
	case event.ModelRequested:
		v.busy = append(v.busy, &activity{id: "model" + path, path: path, label: stageLabel(e.Stage), began: time.Now()})
	case event.ModelResponded:
		v.end("model" + path)
	case event.ThoughtDelta:
		v.think(e)
	case event.TextDelta:
		if path == "" && v.out.terminal && !v.typed {
			v.foldThought()
			v.draft = cmp.Or(v.draft, new(draft))
			v.prose(v.draft.add(e.Text))
		}
	case event.Withdrawn:
		if path == "" {
			if v.draft != nil && v.draft.taken > 0 {
				v.step("", yellow, "!", "The text above was withdrawn.")
			}
			v.draft, v.thought = nil, ""
		}
	case event.Message:
		v.message(e)
	case event.CallStarted:
		v.callStarted(e)
	case event.CallEnded:
		v.callEnded(e)
	case event.InputRequested:
		v.end(e.CallID)
	case event.CallRejected:
		if e.Parent == "" && e.CallID != v.ownCall { // a program is told, and may have expected it
			v.step(path, yellow, "!", callLabel(e.Action)+" was refused: "+strings.TrimSpace(e.Reason+" "+problems(e.Problems)))
		}
	case event.Status:
		v.status(e)
	case event.Error:
		if e.Recoverable {
			v.step(path, yellow, "!", e.Message)
		}
	case event.RunEnded:
		if e.WaitingFor == event.ForTimer {
			v.showWait(path, "Ctrl-C stops the run.", e.WakeAt)
		}
		if path == "" && e.Output != nil {
			v.print(exact(string(e.Output)))
		}
		if path != "" && e.Status == event.Failed { // its parent is not told the cause
			v.step(path, red, "✗", e.Error)
		}
		if path == "" && e.Receipt != nil && e.Status != event.Waiting {
			v.step(path, dim, "≣", e.Receipt.Text)
		}
	default:
		v.display(e)
	}
	return v.Flush()
}

// display shows the events that need no memory of others.
func (v *view) display(e event.Event) {
	path := e.Head().Path
	switch e := e.(type) {
	case event.Plan:
		v.step(path, cyan, "≡", "Plan")
		for i, items := range [][]string{e.Beliefs, e.Desires, e.Intentions} {
			for _, item := range items {
				v.step(path, dim, " ", []string{"knows: ", "wants: ", "will:  "}[i]+item)
			}
		}
	case event.Artifact:
		v.step(path, cyan, "▤", fmt.Sprintf("%s (version %d, %s)", e.File.Name, e.Version, e.File.MediaType))
	case event.Component:
		if path == "" {
			v.choices = builtin.Choices(e)
			v.newChoices = len(v.choices) > 0
		}
		if text := Clean(builtin.Text(e)); path == "" && !v.typed {
			v.print(text)
		} else {
			v.say(indent(text, margin(path), margin(path)))
		}
	case event.SkillActivated:
		v.step(path, cyan, "✦", "Skill "+e.Skill)
	case event.Hierarchy:
		switch {
		case e.Phase == event.Handover:
			v.step(path, cyan, "→", e.Agent+" takes over")
		case e.Phase == event.ChildBegan && e.Child != "":
			v.step(path, cyan, "↳", e.Agent+": "+e.Task)
		}
	case event.Signal:
		if e.RunID != "" && !strings.HasPrefix(e.Topic, "flow.") { // a flow keeps its own records in signals
			v.step(path, dim, "·", e.Name()+arguments(e.Data))
		}
	case event.Compacted:
		v.step(path, dim, "·", fmt.Sprintf("History summarised from about %d to %d tokens", e.Before, e.After))
	case event.Forked:
		v.step(path, dim, "·", gist(e))
	case event.StateChanged:
		v.step(path, dim, "·", "State "+e.To)
	}
}

// margin sets a sub-agent's lines off from its parent's.
func margin(path string) string {
	if path == "" {
		return ""
	}
	return strings.Repeat("  ", 1+strings.Count(path, "/")) + line(path[strings.LastIndex(path, "/")+1:], 24) + " │ "
}

// step writes one line of progress.
func (v *view) step(path string, s style, mark, text string) {
	v.say(margin(path) + v.err.paint(s, mark) + " " + line(text, 600))
}

func (v *view) end(id string) (ended *activity) {
	if i := slices.IndexFunc(v.busy, func(a *activity) bool { return a.id == id }); i >= 0 {
		ended = v.busy[i]
		v.busy = slices.Delete(v.busy, i, i+1)
	}
	return ended
}

func (v *view) message(e event.Message) {
	if e.Path != "" {
		return
	}
	v.foldThought()
	text := e.Text
	if v.draft != nil {
		text, v.draft = text[min(v.draft.taken, len(text)):], nil
	}
	switch {
	case strings.TrimSpace(text) == "" || v.typed && len(e.Calls) == 0:
	case v.out.terminal && !v.typed:
		v.prose(text)
	case len(e.Calls) > 0: // words on the way to the answer
		v.say(strings.TrimSpace(Clean(text)))
	default:
		v.print(strings.TrimRight(Clean(text), "\n"))
	}
	if len(e.Sources) > 0 {
		v.say(v.err.paint(dim, "Sources: "+line(strings.Join(e.Sources, ", "), 2000)))
	}
}

func (v *view) prose(text string) {
	if strings.TrimSpace(text) != "" {
		v.print(markdown(text, v.out.columns()-1, v.out.palette) + "\n")
	}
}

// think keeps the latest of the reasoning for the spinner's line.
func (v *view) think(e event.ThoughtDelta) {
	if e.Path != "" || !v.err.terminal {
		return
	}
	if v.thought == "" {
		v.thinkFrom = time.Now()
	}
	v.thought = tail(v.thought+e.Text, 2000)
}

func (v *view) foldThought() {
	if v.thought != "" {
		v.say(v.err.paint(dim, "▸ Thought for "+elapsed(time.Since(v.thinkFrom))))
		v.thought = ""
	}
}

// displaying lists the built-in tools whose own events already show their work.
var displaying = []string{"update_plan", "create_artifact", "show", "use_skill", "hand_over"}

func (v *view) callEnded(e event.CallEnded) {
	if v.tally.folded(e.Action) {
		v.foldedEnded(e)
		return
	}
	label, took := callLabel(e.Action), " "+v.err.paint(dim, elapsed(time.Duration(e.Duration)))
	began := v.end(e.CallID)
	if n := v.tally.calls(e.CallID); n > 0 || e.Tool == program.Name {
		label, took = label+" made "+card.Count(n, "call"), ""
	} else if began != nil {
		label = began.label
	}
	defer v.showCalls(e)
	label = line(label, v.err.columns()-width(margin(e.Path))-12)
	switch {
	case e.Tool == model.AskPerson:
	case e.CallID == v.ownCall && (e.Tool != program.Name || v.tally.calls(e.CallID) == 0):
		delete(v.tally.inner, e.CallID) // an undo's outcome has said it all
	case e.CallID == v.ownCall:
		v.step(e.Path, dim, "·", label)
	case e.Status == event.CallOK && e.Operation == "" && slices.Contains(displaying, e.Tool):
	case e.Status == event.CallOK:
		v.say(margin(e.Path) + v.err.paint(green, "✓ ") + label + took)
	case e.Status == event.CallFailed:
		v.say(margin(e.Path) + v.err.paint(red, "✗ ") + label + took + "\n" + margin(e.Path) + "  " + line(e.Error, 600))
	default:
		v.step(e.Path, yellow, "–", label+": "+e.Error)
	}
}

func (v *view) status(e event.Status) {
	text := e.Text
	if e.From != "" { // it is written for the model, and the log has it whole
		text = "Gave the model notes from " + e.From
	}
	if e.Total > 0 {
		text = fmt.Sprintf("%s (%g of %g)", text, e.Progress, e.Total)
	}
	if i := slices.IndexFunc(v.busy, func(a *activity) bool { return a.id == e.CallID }); i >= 0 && v.err.terminal {
		v.busy[i].status = text
	} else if text != "" {
		v.step(e.Path, dim, "·", text)
	}
}

func stageLabel(stage event.Stage) string {
	switch stage {
	case event.StageSelect, event.StageCancel:
		return "Choosing tools"
	case event.StageCompact:
		return "Summarising the history"
	default:
		return "Thinking"
	}
}

func callLabel(a event.Action) string { return cmp.Or(a.Operation, a.Tool) }

func arguments(value []byte) string {
	if len(value) <= len("{}") {
		return ""
	}
	return " " + line(string(value), 200)
}

func problems(list []event.Problem) string {
	var texts []string
	for _, p := range list {
		texts = append(texts, strings.TrimPrefix(p.Path+": "+p.Message, ": "))
	}
	return strings.Join(texts, "; ")
}

func elapsed(d time.Duration) string {
	if d < time.Second {
		return fmt.Sprintf("%d ms", d.Milliseconds())
	}
	return fmt.Sprintf("%.1f s", d.Seconds())
}
