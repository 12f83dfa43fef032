// Command chore takes a chore from chat to a recipe to a schedule, on a Gitea of yours.
// After the one conversation, no model is asked.
//
//	GITEA_TOKEN=… go run ./examples/chore https://git.example.com OWNER REPO
//
// It closes the issues that have the label wontfix, and asks before each change. The model
// is a script, so it needs no key: put a real one in its place.
package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"os/signal"
	"strings"
	"time"

	"github.com/errand/errand"
	"github.com/errand/errand/event"
	"github.com/errand/errand/model"
	"github.com/errand/errand/program"
	"github.com/errand/errand/recipe"
	"github.com/errand/errand/schedule"
	"github.com/errand/errand/tool"
	"github.com/errand/errand/tool/openapi"
)

func main() {
	if len(os.Args) != 4 {
		log.Fatal("usage: GITEA_TOKEN=… chore URL OWNER REPO")
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	person := person{bufio.NewScanner(os.Stdin), os.Stdout}
	err := run(ctx, os.Args[1], os.Getenv("GITEA_TOKEN"), script(os.Args[2], os.Args[3]), person)
	stop()
	if err != nil && !errors.Is(err, context.Canceled) {
		log.Fatal(err)
	}
}

func run(ctx context.Context, url, token string, m model.Model, ada person) error {
	gitea, err := openapi.Load(ctx, url+"/swagger.v1.json", openapi.Config{BaseURL: url + "/api/v1", Auth: map[string]string{"bearer": token}})
	if err != nil {
		return err
	}
	book, err := recipe.Open(ctx, gitea, recipe.Config{Personal: true})
	if err != nil {
		return err
	}
	schedules := &schedule.Scheduler{MinInterval: time.Second}
	rt := errand.New(&errand.Agent{Model: m, Tools: book, Builtins: append(tool.Set{program.Tool()}, schedules.Tools()...)}, errand.Config{})
	defer rt.Close(context.WithoutCancel(ctx))
	schedules.Attach(rt)
	if err := book.Attach(rt); err != nil {
		return err
	}

	chat := rt.Session("chat").OwnedBy("ada")
	for _, request := range []string{"Close the wontfix issues.", "Save that, with the repository as a parameter.", "Run it every two seconds."} {
		fmt.Fprintln(ada.screen, ">", request)
		after, err := chat.Send(ctx, errand.Text(request))
		if err == nil {
			err = ada.follow(ctx, chat, after)
		}
		if err != nil {
			return err
		}
	}

	ctx, stop := context.WithCancel(ctx)
	defer stop()
	go rt.Work(ctx) // which makes the schedule tick
	return ada.followTicks(ctx, rt, schedules)
}

// A person reads what happens, and answers each change set.
type person struct {
	keyboard *bufio.Scanner
	screen   io.Writer
}

// follow shows a session until it is done.
func (p person) follow(ctx context.Context, session *errand.Session, after int64) error {
	for e, err := range session.Follow(ctx, after) {
		if err != nil {
			return err
		}
		switch e := e.(type) {
		case event.Message:
			if e.Text != "" {
				fmt.Fprintln(p.screen, e.Text)
			}
		case event.CallEnded:
			if e.Parent == "" {
				fmt.Fprintf(p.screen, "  %s: %.60s%s\n", e.Tool, e.Result, e.Error)
			}
		}
	}
	sets, err := session.PendingChanges(ctx)
	if err != nil || len(sets) == 0 {
		return err
	}
	after, err = session.Answer(ctx, errand.Answer{RequestID: sets[0].SetID, Decision: p.decide(sets[0])})
	if err != nil {
		return err
	}
	return p.follow(ctx, session, after)
}

func (p person) decide(set errand.ChangeSet) event.Decision {
	for _, row := range set.Rows {
		fmt.Fprintf(p.screen, "  %s: %q\n", row.Summary, row.Subject)
		for _, field := range row.Fields {
			fmt.Fprintf(p.screen, "    %s %s\n%s", field.Name, field.New, field.Diff)
		}
	}
	fmt.Fprintln(p.screen, "Approve? [y/N]")
	if p.keyboard.Scan() && strings.TrimSpace(p.keyboard.Text()) == "y" {
		return event.Approve
	}
	return event.Deny
}

// followTicks follows each run of the schedule, whose writes need approval like any others.
func (p person) followTicks(ctx context.Context, rt *errand.Runtime, schedules *schedule.Scheduler) error {
	seen := map[string]bool{"": true} // a tick that was skipped has no session
	for ; ctx.Err() == nil; time.Sleep(200 * time.Millisecond) {
		for entry, err := range schedules.List(ctx, schedule.Query{Owner: "ada"}) {
			for _, tick := range entry.Runs {
				if err == nil && !seen[tick.Session] {
					seen[tick.Session] = true
					err = p.follow(ctx, rt.Session(tick.Session), 0)
				}
			}
			if err != nil {
				return err
			}
		}
	}
	return ctx.Err()
}
