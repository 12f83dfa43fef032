// Command chores does everyday chores on a real Gitea and a real Kinto, checks what
// came of them, and prints what each agent spent. The model is scripted unless
// -model names another. From the bench folder, with gitea and kinto on PATH:
//
//	npm ci --prefix tokens/agentica && npm ci --prefix chores/codemode
//	go run ./chores
//	go run ./chores -cpu
//	go run ./chores -agents programs -model URL -name MODEL -dump DIR
//	go run ./chores -agents programs -model URL -name MODEL -on gitea -ask "Lock the oldest bug in tester/shop"
//	go run ./chores -serve
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"
	"time"

	"golang.org/x/text/language"
	"golang.org/x/text/message"
)

var (
	agentNames = flag.String("agents", "programs,calls,agentica,codemode", "errand with programs, errand without, and the peers")
	only       = flag.String("only", "", "do only the chores whose names contain one of these `texts`, with commas between")
	dump       = flag.String("dump", "", "write each run's requests and replies to this `folder`")
	patience   = flag.Duration("timeout", 3*time.Minute, "how long one chore may take the scripted model")
	modelURL   = flag.String("model", "", "use the chat-completions API at this base `URL`, with $OPENAI_API_KEY, in place of the script")
	modelName  = flag.String("name", "default", "the `model` to ask for there")
	ask        = flag.String("ask", "", "with -model, do this `request` in place of the chores, and print the answer")
	askOn      = flag.String("on", "gitea", "the `server` for -ask: gitea or kinto")
	budget     = flag.Int("budget", 0, "errand's Selection.Budget in `tokens`, in place of its default")
	serve      = flag.Bool("serve", false, "only start and seed both servers, and print how to reach them")
	cpu        = flag.Bool("cpu", false, "only measure errand's CPU for a program's call")
	profile    = flag.String("cpuprofile", "", "with -cpu, write a profile to this `file`")
)

var figures = message.NewPrinter(language.English)

func main() {
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "chores:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context) error {
	switch {
	case *cpu:
		return printCPU(ctx)
	case *serve:
		return within(ctx, serveBoth)
	}
	chosen, err := chosenChores()
	if err != nil {
		return err
	}
	var playing []agent
	for name := range strings.SplitSeq(*agentNames, ",") {
		i := slices.IndexFunc(agents, func(a agent) bool { return a.name == name })
		if i < 0 {
			return fmt.Errorf("there is no agent %q: see -help", name)
		}
		playing = append(playing, agents[i])
	}
	return printCosts(ctx, chosen, playing)
}

func chosenChores() ([]chore, error) {
	if *ask != "" {
		if *modelURL == "" || starters[*askOn] == nil {
			return nil, errors.New("-ask needs -model, and -on gitea or -on kinto")
		}
		return []chore{{name: "asked", on: *askOn, request: *ask, collections: allCollections()}}, nil
	}
	chosen := slices.DeleteFunc(slices.Concat(giteaChores, kintoChores), func(c chore) bool {
		return !slices.ContainsFunc(strings.Split(*only, ","), func(text string) bool { return strings.Contains(c.on+" "+c.name, text) })
	})
	if len(chosen) == 0 {
		return nil, fmt.Errorf("no chore's name contains %q", *only)
	}
	return chosen, nil
}

func serveBoth(sc *scope) {
	for _, name := range []string{"gitea", "kinto"} {
		s := starters[name](sc)
		s.fill(allCollections())
		fmt.Printf("%s\n  API       %s\n  document  %s\n  auth      %s=%s\n", name, s.api, s.document, s.scheme, s.secret)
	}
	fmt.Println("Ready. Interrupt to stop both and delete their data.")
	<-sc.Context().Done()
}

// printCosts returns an error if errand with programs fails a chore.
func printCosts(ctx context.Context, chosen []chore, playing []agent) error {
	rows, heading := make([]string, len(chosen)), "| chore |"
	var failures []string
	var failed error
	for _, a := range playing {
		heading += " " + a.title + " |"
		// Each agent gets new servers. No chore changes what another looks at.
		err := within(ctx, func(sc *scope) {
			servers := map[string]*server{}
			for i, c := range chosen {
				if servers[c.on] == nil {
					servers[c.on] = starters[c.on](sc)
				}
				servers[c.on].fill(c.collections)
				out := a.measure(ctx, c, servers[c.on])
				sc.check(ctx.Err())
				rows[i] += " " + out.String() + " |"
				fmt.Fprintf(os.Stderr, "%s, %s %s: %s in %.1f s\n", a.name, c.on, c.name, out, out.took.Seconds())
				if out.err != nil {
					failures = append(failures, fmt.Sprintf("- %s, %s %s: %.600v\n", a.title, c.on, c.name, out.err))
				}
				if out.err != nil && a.name == "programs" {
					failed = errors.New("errand failed a chore")
				}
			}
		})
		if err != nil {
			return err
		}
	}
	fmt.Printf("\nApprovals, round trips, input (of which uncached) + output tokens\n\n%s\n|---%s|\n", heading, strings.Repeat("|--:", len(playing)))
	for i, c := range chosen {
		fmt.Printf("| %s %s |%s\n", c.on, c.name, rows[i])
	}
	fmt.Print("\n", strings.Join(failures, ""))
	return failed
}
