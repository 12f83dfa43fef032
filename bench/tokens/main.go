// Command tokens prints how well errand selects tools, and what tasks cost beside
// Agentica and beside a loop that is handed only the tools it needs. The model
// is scripted. From the bench folder:
//
//	npm ci --prefix tokens/agentica
//	go run ./tokens
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/errand/errand/internal/testenv"
)

var (
	dataDir     = testenv.DataPath()
	agenticaDir = filepath.Join(testenv.Root(), "bench", "tokens", "agentica")
	gitHub      = filepath.Join(agenticaDir, "node_modules", "@octokit", "openapi", "generated", "api.github.com.json")
)

type options struct {
	tables, agents   []string
	only             *regexp.Regexp
	dump, embeddings string
}

func main() {
	var o options
	tables := flag.String("tables", "load,selection,cost", "the tables to print")
	agents := flag.String("agents", "errand,Agentica,floor", "the agents in the cost table")
	o.only = regexp.MustCompile("")
	flag.TextVar(o.only, "only", o.only, "play only the tasks whose names match this `regexp`")
	flag.StringVar(&o.dump, "dump", "", "write each run's last request to this `folder`")
	flag.StringVar(&o.embeddings, "embeddings", "", "also rank with the embedding server at this `URL`")
	flag.Parse()
	o.tables, o.agents = strings.Split(*tables, ","), strings.Split(*agents, ",")

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := run(ctx, o)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "tokens:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, o options) error {
	if _, err := os.Stat(gitHub); err != nil {
		return fmt.Errorf("run npm ci --prefix %s first", agenticaDir)
	}
	// Loading is measured first: a child's peak memory starts from its parent's.
	var err error
	if slices.Contains(o.tables, "load") {
		err = printLoad(ctx)
	}
	if slices.Contains(o.tables, "selection") {
		err = errors.Join(err, printSelection(ctx, o.embeddings))
	}
	if slices.Contains(o.tables, "cost") {
		err = errors.Join(err, printCosts(ctx, o))
	}
	return err
}

// printRow prints a row of a Markdown table.
func printRow(cells ...string) { fmt.Println("| " + strings.Join(cells, " | ") + " |") }

// printHeading starts a table whose columns after the first hold figures.
func printHeading(title string, columns ...string) {
	fmt.Printf("\n## %s\n\n", title)
	printRow(columns...)
	fmt.Println("|---" + strings.Repeat("|--:", len(columns)-1) + "|")
}
