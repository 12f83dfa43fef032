package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/tiktoken-go/tokenizer/codec"
	"golang.org/x/text/language"
	"golang.org/x/text/message"

	"github.com/errand/errand/internal/scenario"
	"github.com/errand/errand/model"
)

// suite is the tasks on one document.
type suite struct {
	name      string
	scenarios []*scenario.Scenario
}

func loadSuites(only *regexp.Regexp) ([]suite, error) {
	suites := []suite{{name: "shop"}}
	for _, name := range []string{"order", "one-call", "chat"} {
		s, err := scenario.Load(filepath.Join(dataDir, "shop", "scenarios", name+".json"))
		if errors.Is(err, fs.ErrNotExist) { // these have no public source
			log.Printf("The task shop %s is left out: %v", name, err)
			continue
		}
		if err != nil {
			return nil, err
		}
		suites[0].scenarios = append(suites[0].scenarios, s)
	}
	for _, name := range []string{"github", "gitea", "komga", "discord", "unseen/github", "unseen/gitea", "unseen/komga", "unseen/discord"} {
		document := filepath.Join(dataDir, "openapi", path.Base(name)+".json")
		if path.Base(name) == "github" {
			document = gitHub
		}
		scenarios, err := loadTasks(name, document)
		if err != nil {
			return nil, err
		}
		suites = append(suites, suite{strings.ReplaceAll(name, "/", " "), scenarios})
	}
	for i, each := range suites {
		suites[i].scenarios = slices.DeleteFunc(each.scenarios, func(s *scenario.Scenario) bool {
			return !only.MatchString(each.name + " " + s.Name)
		})
	}
	return slices.DeleteFunc(suites, func(s suite) bool { return len(s.scenarios) == 0 }), nil
}

// agent plays a scenario against a run's model and API.
type agent struct {
	name   string
	script func(*scenario.Scenario) scenario.Script
	play   func(context.Context, *scenario.Scenario, *scenario.Run) (turns int, err error)
}

// outcome is what one agent made of one task.
type outcome struct {
	scenario.Cost
	// searches counts the round trips in which the model looked for tools.
	turns, searches int
	err             error
}

var (
	o200k   = codec.NewO200kBase()
	figures = message.NewPrinter(language.English)
)

func (a agent) measure(ctx context.Context, s *scenario.Scenario, dump string) (out outcome) {
	run := scenario.Start(s, a.script(s))
	defer run.Close()
	out.turns, out.err = a.play(ctx, s, run)
	// The harness knows best why a run failed, unless it merely stopped.
	if err := run.Err(); err != nil && (out.err == nil || !errors.Is(err, scenario.ErrUnfinished)) {
		out.err = err
	}
	for _, reply := range run.Replies() {
		if reply.Tool == model.SearchTools {
			out.searches++
		}
	}
	out.Cost = run.Cost(func(text string) []uint {
		ids, _, err := o200k.Encode(text)
		out.err = errors.Join(out.err, err)
		return ids
	})
	if requests := run.Requests(); dump != "" && len(requests) > 0 {
		out.err = errors.Join(out.err, os.WriteFile(dump+"-"+a.name+".json", []byte(requests[len(requests)-1].Prompt), 0o644))
	}
	return out
}

func (o outcome) String() string {
	if o.err != nil {
		return "fails"
	}
	return figures.Sprintf("%d (%d), %d, %d", o.Input, o.Uncached, o.Trips, o.turns)
}

// printCosts returns an error if errand fails a task.
func printCosts(ctx context.Context, o options) error {
	suites, err := loadSuites(o.only)
	if err != nil {
		return err
	}
	printHeading("Input tokens (uncached), round trips, user turns", slices.Concat([]string{"task", "calls"}, o.agents, []string{"errand / Agentica", "searches"})...)
	var failures []string
	for _, each := range suites {
		if err := each.print(ctx, o, &failures); err != nil {
			return err
		}
	}
	if failures != nil {
		fmt.Println("\n- " + strings.Join(failures, "\n- "))
	}
	if slices.ContainsFunc(failures, func(f string) bool { return strings.HasPrefix(f, "errand") }) {
		return errors.New("errand failed a task")
	}
	return nil
}

// print prints a row for each task, and adds why any failed to failures.
func (s suite) print(ctx context.Context, o options, failures *[]string) error {
	agents := map[string]agent{
		"errand": {"errand", scenario.Plain, playErrand},
		"floor":  {"floor", scenario.Plain, playFloor},
	}
	if slices.Contains(o.agents, "Agentica") {
		node, err := startAgentica(ctx, s.scenarios[0].API)
		if err != nil {
			return err
		}
		defer node.Close()
		agents["Agentica"] = agent{"Agentica", agenticaScript, node.play}
	}
	for _, task := range s.scenarios {
		title, dump := s.name+" "+task.Name, ""
		if o.dump != "" {
			dump = filepath.Join(o.dump, s.name+"-"+task.Name)
		}
		row, passed := []string{title, fmt.Sprint(len(task.Steps))}, map[string]outcome{}
		for _, name := range o.agents {
			a, known := agents[name]
			if !known {
				return fmt.Errorf("no agent is named %q", name)
			}
			out := a.measure(ctx, task, dump)
			row = append(row, out.String())
			if out.err != nil {
				*failures = append(*failures, fmt.Sprintf("%s fails %s: %v", name, title, out.err))
			} else {
				passed[name] = out
			}
		}
		ratio := ""
		if ours, theirs := passed["errand"].Input, passed["Agentica"].Input; ours > 0 && theirs > 0 {
			ratio = fmt.Sprintf("%.1f%%", 100*float64(ours)/float64(theirs))
		}
		printRow(append(row, ratio, fmt.Sprint(passed["errand"].searches))...)
	}
	return ctx.Err()
}
