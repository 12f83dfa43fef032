// Command durable measures the stores under a real runtime, with a scripted
// model: what waiting sessions cost, durable events a second, and the time to
// take over from a dead process. It starts a PostgreSQL server of its own if
// the programs are installed.
//
//	go run ./durable [-sessions 1000000] [-stores sqlite,postgres] [rate] [takeover] [waiting]
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"slices"
	"strings"
	"time"
)

var (
	sessions = flag.Int("sessions", 1_000_000, "the waiting sessions to set beside a thousand")
	stores   = flag.String("stores", "sqlite,postgres", "the stores to measure")
	folder   = flag.String("dir", "", "a folder on the disk to measure SQLite on (default: the temporary one)")
	length   = flag.Duration("time", 2*time.Second, "the length of each round of a rate")
)

// atOnce is the number of sessions that run side by side.
const atOnce = 200

var parts = map[string]func(context.Context, *database) error{"rate": rate, "takeover": takeover, "waiting": waiting}

func main() {
	flag.Parse()
	log.SetFlags(0)
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := run(ctx, flag.Args())
	stop()
	if err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, names []string) error {
	if location := os.Getenv(victimVariable); location != "" {
		return victim(ctx, location)
	}
	if len(names) == 0 {
		names = []string{"rate", "takeover", "waiting"}
	}
	if slices.ContainsFunc(names, func(name string) bool { return parts[name] == nil }) {
		return errors.New("the parts are rate, takeover and waiting")
	}
	for kind := range strings.SplitSeq(*stores, ",") {
		if err := measure(ctx, kind, names); err != nil {
			return fmt.Errorf("%s: %w", kind, err)
		}
	}
	return nil
}

func measure(ctx context.Context, kind string, names []string) error {
	db, err := newDatabase(kind)
	if err != nil {
		return err
	}
	defer db.close()
	for _, name := range names {
		fmt.Printf("\n## %s: %s\n\n", kind, name)
		if err := parts[name](ctx, db); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
	}
	return nil
}

// row prints a line of a Markdown table.
func row(cells ...any) {
	for _, cell := range cells {
		fmt.Printf("| %v ", cell)
	}
	fmt.Println("|")
}

func heading(cells ...any) {
	row(cells...)
	fmt.Println(strings.Repeat("|---", len(cells)) + "|")
}
