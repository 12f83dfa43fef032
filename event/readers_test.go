package event_test

import (
	"go/ast"
	"go/parser"
	"go/token"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/errand/errand/event"
)

// readers are the functions in which a forgotten event is a fault. Each type of
// event has a case in one of them, or is listed here as passed over on purpose.
// A default arm covers nothing. Other switches pick the events that they like.
var readers = []struct {
	dir, functions, passedOver string
}{
	{
		// What is passed over changes neither a request nor a call.
		dir: "internal/fold", functions: "State.apply State.applyToCall",
		passedOver: `ApprovalRevoked CallPreviewed Component StopRequested TextDelta ThoughtDelta Unknown Withdrawn`,
	},
	{
		// Input and requests are shown by the prompt, and the rest only by "errand log".
		dir: "internal/terminal", functions: "view.show view.display",
		passedOver: `Answered ApprovalRequested ApprovalRevoked CallPreviewed ChangesProposed File JSON ResultsShown RunStarted
			StopRequested Text ToolCancelled ToolSelected ToolsInitialized Unknown Webhook`,
	},
	{
		// What is passed over reaches every caller as package outward leaves it, so it must hold nothing private.
		dir: "server", functions: "view.of view.withoutCause",
		passedOver: `Answered ApprovalRequested ApprovalRevoked Artifact CallDelayed CallRejected CallRequested CallStarted
			ChangesEnded Component File JSON ModelRequested ModelResponded Plan RunStarted SkillActivated Status StopRequested Text TextDelta
			ThoughtDelta ToolCancelled ToolSelected ToolsInitialized Unknown Webhook
			ChangesProposed Compacted Forked InputRequested Message`,
	},
	{
		// A run's end and its requests are sent by Finish.
		dir: "server/internal/agui", functions: "Run.Add",
		passedOver: `Answered ApprovalRequested ApprovalRevoked CallPreviewed CallStarted ChangesProposed Compacted Error File Forked
			InputRequested JSON ModelRequested ModelResponded ResultsShown RunEnded RunStarted Signal StopRequested Text ToolCancelled ToolSelected
			ToolsInitialized Unknown Webhook`,
	},
	{
		dir: "telemetry", functions: "recorder.record",
		passedOver: `Answered ApprovalRequested ApprovalRevoked Artifact CallPreviewed CallRejected Compacted Component File Forked InputRequested
			JSON ModelRequested Plan ResultsShown Signal SkillActivated StateChanged Status StopRequested TextDelta ThoughtDelta
			ToolCancelled ToolSelected ToolsInitialized Unknown Webhook Withdrawn`,
	},
}

func TestEveryReaderDecidesOnEveryEvent(t *testing.T) {
	all := declaredEvents(t)
	for _, reader := range readers {
		handled := casesIn(t, reader.dir, strings.Fields(reader.functions))
		passedOver := strings.Fields(reader.passedOver)
		for _, name := range all {
			if !slices.Contains(handled, name) && !slices.Contains(passedOver, name) {
				t.Errorf("%s: %s has no case for event.%s: add one, or list it as passed over", reader.dir, reader.functions, name)
			}
		}
		for _, name := range passedOver {
			if slices.Contains(handled, name) || !slices.Contains(all, name) {
				t.Errorf("%s: %s is listed as passed over, but has a case or is no event", reader.dir, name)
			}
		}
	}
}

// Unmarshal knows the events that All returns, and would read any other as Unknown.
func TestAllListsEveryEvent(t *testing.T) {
	for _, name := range declaredEvents(t) {
		if !slices.ContainsFunc(event.All(), func(e event.Event) bool { return reflect.TypeOf(e).Name() == name }) {
			t.Errorf("All lacks %s", name)
		}
	}
}

// declaredEvents names the types that have the method which seals Event.
func declaredEvents(t *testing.T) (names []string) {
	t.Helper()
	for method := range methodsIn(t, "event") {
		if name, seals := strings.CutSuffix(method, ".with"); seals {
			names = append(names, name)
		}
	}
	if len(names) < len(event.All()) {
		t.Fatalf("the source declares only %v", names)
	}
	return names
}

// casesIn names the events that the methods' switches have a case for.
func casesIn(t *testing.T, dir string, names []string) (events []string) {
	t.Helper()
	methods := methodsIn(t, dir)
	for _, name := range names {
		if methods[name] == nil {
			t.Fatalf("%s has no method %s: say where its switch has gone", dir, name)
		}
		for _, statement := range methods[name].Body.List {
			typeSwitch, ok := statement.(*ast.TypeSwitchStmt)
			if !ok {
				continue
			}
			for _, clause := range typeSwitch.Body.List {
				for _, listed := range clause.(*ast.CaseClause).List {
					if qualified, ok := listed.(*ast.SelectorExpr); ok {
						events = append(events, qualified.Sel.Name)
					}
				}
			}
		}
	}
	return events
}

// methodsIn returns a package's methods by names such as "Run.Add".
func methodsIn(t *testing.T, dir string) map[string]*ast.FuncDecl {
	t.Helper()
	paths, _ := filepath.Glob(filepath.Join("..", dir, "*.go")) // the pattern is well formed
	methods := map[string]*ast.FuncDecl{}
	for _, path := range paths {
		if strings.HasSuffix(path, "_test.go") {
			continue
		}
		file, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.SkipObjectResolution)
		if err != nil {
			t.Fatal(err)
		}
		for _, declaration := range file.Decls {
			method, ok := declaration.(*ast.FuncDecl)
			if !ok || method.Recv == nil {
				continue
			}
			receiver := method.Recv.List[0].Type
			if pointer, ok := receiver.(*ast.StarExpr); ok {
				receiver = pointer.X
			}
			if name, ok := receiver.(*ast.Ident); ok {
				methods[name.Name+"."+method.Name.Name] = method
			}
		}
	}
	return methods
}
