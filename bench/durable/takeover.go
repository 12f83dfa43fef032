package main

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"time"

	"github.com/errand/errand"
)

// victimVariable, set to a store's location, makes this program the node that is killed.
const victimVariable = "DURABLE_VICTIM"

// victim holds atOnce runs, and prints a line as each begins.
func victim(ctx context.Context, location string) error {
	hold := handlerFunc(func(ctx context.Context, _ *errand.Turn) error {
		fmt.Println("running")
		<-ctx.Done()
		return ctx.Err()
	})
	return withRuntime(ctx, location, hold, func(rt *errand.Runtime) error {
		if err := new(meter).time(func(id string) error {
			_, err := rt.Session(id).Send(ctx, errand.Text("Go"))
			return err
		}); err != nil {
			return err
		}
		_, err := io.Copy(io.Discard, os.Stdin) // it ends if the parent does
		return err
	})
}

// takeover kills a process that holds runs, and times how long this one, with
// the default lease, takes to go on with them.
func takeover(ctx context.Context, db *database) error {
	heading(fmt.Sprint(atOnce, " runs, killed after"), "first taken over", "all taken over")
	for _, lifetime := range []time.Duration{0, time.Second, 7 * time.Second} { // the last outlives its first lease
		location, err := db.fresh()
		if err != nil {
			return err
		}
		taken := make(chan struct{}, atOnce)
		heir := handlerFunc(func(context.Context, *errand.Turn) error {
			taken <- struct{}{}
			return nil
		})
		if err := withRuntime(ctx, location, heir, func(rt *errand.Runtime) error {
			ctx, cancel := context.WithTimeout(ctx, time.Minute)
			defer cancel()
			kill, err := startVictim(ctx, location)
			if err != nil {
				return err
			}
			go rt.Work(ctx)
			time.Sleep(lifetime)
			killed, early := time.Now(), len(taken)
			kill()
			if early > 0 {
				return fmt.Errorf("%d runs were taken from a live node", early)
			}
			var after []time.Duration
			for len(after) < atOnce {
				select {
				case <-taken:
					after = append(after, time.Since(killed).Round(10*time.Millisecond))
				case <-ctx.Done():
					return fmt.Errorf("only %d runs were taken over: %w", len(after), ctx.Err())
				}
			}
			row(lifetime, after[0], after[atOnce-1])
			return nil
		}); err != nil {
			return err
		}
	}
	return nil
}

// startVictim returns once all the victim's runs have begun.
func startVictim(ctx context.Context, location string) (kill func(), err error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	cmd := exec.CommandContext(ctx, self)
	cmd.Env, cmd.Stderr = append(os.Environ(), victimVariable+"="+location), os.Stderr
	if _, err := cmd.StdinPipe(); err != nil {
		return nil, err
	}
	out, err := cmd.StdoutPipe()
	if err != nil {
		return nil, err
	}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	lines := bufio.NewScanner(out)
	for range atOnce {
		if !lines.Scan() {
			return nil, fmt.Errorf("the other node ended early: %w", cmd.Wait())
		}
	}
	return func() { _, _ = cmd.Process.Kill(), cmd.Wait() }, nil
}
