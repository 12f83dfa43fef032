package schedule

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand/internal/jsonptr"
	"github.com/errand/errand/tool"
)

type createArguments struct {
	Name   string                    `json:"name" jsonschema:"A short name of letters, digits and hyphens"`
	Cron   string                    `json:"cron" jsonschema:"minute hour day month weekday, as in 0 9 * * MON; or @every 12h"`
	Zone   string                    `json:"zone" jsonschema:"The user's time zone, such as Europe/Berlin. Ask if it is not known"`
	Recipe string                    `json:"recipe,omitzero" jsonschema:"The recipe or tool to run, with no model"`
	Input  map[string]jsontext.Value `json:"input,omitzero" jsonschema:"The recipe's arguments"`
	Text   string                    `json:"text,omitzero" jsonschema:"Instead of a recipe: a request that is complete in itself, since each run is a new conversation"`
}

type pauseArguments struct {
	Name   string `json:"name"`
	Paused bool   `json:"paused" jsonschema:"false resumes it"`
}

type deleteArguments struct {
	Name string `json:"name"`
}

// Tools lets people make, list, pause and delete their own schedules by asking. Each
// new schedule needs approval, whatever the agent's autonomy. They may be given to
// an agent before [Scheduler.Attach] is called.
func (s *Scheduler) Tools() tool.Set {
	create := tool.New("create_schedule", "Do something for the user again and again, at set times.", s.createTool)
	create.Permission, create.Change = tool.Ask, s.describeCreation
	create.Preview = func(ctx context.Context, call tool.Call) (string, error) {
		schedule, err := s.proposed(ctx, call)
		if err != nil {
			return "", err
		}
		times, _ := schedule.timetable()
		return fmt.Sprintf("%s, %s: %s", schedule.Name, times, schedule.task()), nil
	}
	pause := tool.New("pause_schedule", "Pause or resume one of the user's schedules.", s.pauseTool)
	pause.Change = s.describePause
	remove := tool.New("delete_schedule", "Delete one of the user's schedules.", s.deleteTool)
	remove.Change = s.describeDeletion
	create.Idempotent, pause.Idempotent, remove.Idempotent = true, true, true
	return tool.Set{create, tool.Read("list_schedules", "List the user's schedules, with their next and last runs.", s.listTool), pause, remove}
}

// ownSchedules returns the schedules of the person for whom a call is made.
func (s *Scheduler) ownSchedules(ctx context.Context, call tool.Call) (map[string]Entry, error) {
	if s.rt == nil {
		return nil, errors.New("schedules are not running here: the program must call Scheduler.Attach")
	}
	// All who talk to one bot or reach one webhook may share an owner, and no chat hears of a schedule's runs.
	if platform, _, shared := strings.Cut(call.Owner, ":"); shared && slices.Contains([]string{"telegram", "slack", "github", "gitlab"}, platform) {
		return nil, fmt.Errorf("a schedule belongs to one signed-in person, so it cannot be kept from %s: use the console or the terminal", platform)
	}
	return s.own(ctx, call.Owner)
}

var errNoSuchSchedule = errors.New("the user has no schedule of that name: list_schedules gives their names")

func (s *Scheduler) ownSchedule(ctx context.Context, call tool.Call) (Entry, error) {
	own, err := s.ownSchedules(ctx, call)
	name, _ := jsonptr.Get(call.Arguments, "/name")
	entry, found := own[strings.ToLower(jsonptr.Text(name))]
	if err == nil && !found {
		err = errNoSuchSchedule
	}
	return entry, err
}

// proposed returns the schedule that a call would create, if it could.
func (s *Scheduler) proposed(ctx context.Context, call tool.Call) (schedule Schedule, err error) {
	if _, err := s.ownSchedules(ctx, call); err != nil {
		return schedule, err
	}
	if err := json.Unmarshal(call.Arguments, &schedule); err != nil {
		return schedule, err
	}
	_, err = s.checkNew(ctx, call.Owner, schedule)
	return schedule, err
}

func (s *Scheduler) createTool(ctx context.Context, _ createArguments) (Entry, error) {
	call, _ := tool.CallFrom(ctx)
	schedule, err := s.proposed(ctx, call)
	if err != nil {
		return Entry{}, err
	}
	id, err := s.Add(ctx, call.Owner, schedule)
	if err != nil {
		return Entry{}, err
	}
	return s.Get(ctx, id)
}

func (s *Scheduler) listTool(ctx context.Context, _ struct{}) (list []Entry, err error) {
	call, _ := tool.CallFrom(ctx)
	own, err := s.ownSchedules(ctx, call)
	list = []Entry{}
	for _, name := range slices.Sorted(maps.Keys(own)) {
		entry := own[name]
		entry.Runs = entry.Runs[:min(len(entry.Runs), 3)]
		list, err = append(list, entry), errors.Join(err, s.addOutcomes(ctx, entry))
	}
	return list, err
}

func (s *Scheduler) pauseTool(ctx context.Context, in pauseArguments) (Entry, error) {
	call, _ := tool.CallFrom(ctx)
	entry, err := s.ownSchedule(ctx, call)
	if err != nil {
		return Entry{}, err
	}
	if err := s.SetPaused(ctx, entry.ID, in.Paused); err != nil {
		return Entry{}, err
	}
	entry, err = s.Get(ctx, entry.ID)
	entry.Runs = nil
	return entry, err
}

func (s *Scheduler) deleteTool(ctx context.Context, _ deleteArguments) (string, error) {
	call, _ := tool.CallFrom(ctx)
	entry, err := s.ownSchedule(ctx, call)
	if errors.Is(err, errNoSuchSchedule) { // as when the call is repeated after a crash
		return "There is no schedule of that name.", nil
	}
	if err != nil {
		return "", err
	}
	return "It is deleted.", s.Delete(ctx, entry.ID)
}

// task says what each run does.
func (s Schedule) task() string {
	switch {
	case s.Recipe == "":
		return "ask the agent: " + s.Text
	case s.hasInput():
		return fmt.Sprintf("run %s with %s", s.Recipe, s.Input)
	}
	return "run " + s.Recipe
}

// inWords is a line of a card. Its label spares a short text the quotes of a
// value, and a long one is shown whole, as added lines.
func inWords(name, words string) tool.FieldChange {
	field := tool.FieldChange{Name: name, New: jsonptr.Quote(words)}
	if len(words) <= 160 && !strings.Contains(words, "\n") {
		field.NewLabel = words
	}
	return field
}

func undoWith(toolName string, arguments any) func(*tool.Result) *tool.Inverse {
	encoded, _ := json.Marshal(arguments) // they have been JSON before
	return func(*tool.Result) *tool.Inverse { return &tool.Inverse{Tool: toolName, Arguments: encoded} }
}

func (s *Scheduler) describeCreation(ctx context.Context, call tool.Call, _ tool.Look) (tool.Change, error) {
	schedule, err := s.proposed(ctx, call)
	if err != nil {
		return tool.Change{}, err
	}
	times, _ := schedule.timetable()
	var next []string
	for _, tick := range times.upcoming(3) {
		next = append(next, tick.Format("Mon 2 Jan 2006 15:04"))
	}
	return tool.Change{
		Summary: "Create a schedule", Subject: schedule.Name,
		Fields: []tool.FieldChange{inWords("when", times.String()), inWords("next", strings.Join(next, ", ")), inWords("does", schedule.task())},
		Undo:   undoWith("delete_schedule", deleteArguments{schedule.Name}), UndoTool: "delete_schedule",
	}, nil
}

func (s *Scheduler) describePause(ctx context.Context, call tool.Call, _ tool.Look) (tool.Change, error) {
	entry, err := s.ownSchedule(ctx, call)
	paused, _ := jsonptr.Get(call.Arguments, "/paused")
	change := tool.Change{
		Summary: "Resume a schedule", Subject: entry.Name,
		Fields: []tool.FieldChange{inWords("when", entry.When), inWords("does", entry.task())},
		Undo:   undoWith("pause_schedule", pauseArguments{entry.Name, entry.Paused}), UndoTool: "pause_schedule",
	}
	if paused.Kind() == 't' {
		change.Summary = "Pause a schedule"
	}
	return change, err
}

func (s *Scheduler) describeDeletion(ctx context.Context, call tool.Call, _ tool.Look) (tool.Change, error) {
	entry, err := s.ownSchedule(ctx, call)
	if entry.Zone == "" { // the tool requires one
		entry.Zone = "UTC"
	}
	return tool.Change{
		Summary: "Delete a schedule", Subject: entry.Name,
		Fields: []tool.FieldChange{inWords("when", entry.When), inWords("does", entry.task())},
		Undo:   undoWith("create_schedule", entry.Schedule), UndoTool: "create_schedule",
	}, err
}
