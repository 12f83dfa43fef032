// Command scale measures the costs that could grow faster than their job: a turn in a
// long session, a very large result, and listing and pruning many sessions.
//
//	go run ./scale [turns] [served] [result] [sessions]
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/pprof"
	"strings"
	"syscall"
	"time"
)

var (
	profile = flag.String("cpuprofile", "", "write a CPU profile of this process to a file")
	binary  = flag.String("errand", "", "the `binary` to measure (default: build it)")
)

func main() {
	flag.Parse()
	log.SetFlags(0)
	if err := run(context.Background(), flag.Args()); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, names []string) error {
	parts := map[string]func(ctx context.Context, dir string) error{"turns": turns, "served": servedTurns, "result": largeResult, "sessions": manySessions}
	if len(names) == 0 {
		names = []string{"turns", "served", "result", "sessions"}
	}
	dir, err := os.MkdirTemp("", "scale")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	if *binary == "" {
		*binary = filepath.Join(dir, "errand")
		if out, err := exec.CommandContext(ctx, "go", "build", "-C", "..", "-o", *binary, "./cmd/errand").CombinedOutput(); err != nil {
			return fmt.Errorf("build errand: %w: %s", err, out)
		}
	}
	if *profile != "" {
		file, err := os.Create(*profile)
		if err != nil {
			return err
		}
		_ = pprof.StartCPUProfile(file) // it fails only if one is running
		defer pprof.StopCPUProfile()
	}
	for _, name := range names {
		if parts[name] == nil {
			return fmt.Errorf("the parts are turns, served, result and sessions, not %q", name)
		}
		if err := parts[name](ctx, dir); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
	}
	return nil
}

func spent(u *syscall.Rusage) time.Duration { return time.Duration(u.Utime.Nano() + u.Stime.Nano()) }

func ownCPU() time.Duration {
	var u syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &u) // its arguments are valid
	return spent(&u)
}

// command runs the binary, and returns its CPU time and peak memory. GNU time starts
// it, since a child of this process would inherit this one's peak.
func command(ctx context.Context, dir string, args ...string) (string, error) {
	report := filepath.Join(dir, "time")
	var complaints strings.Builder
	c := exec.CommandContext(ctx, "time", append([]string{"-o", report, "-f", "%U %S %M", *binary}, args...)...)
	c.Env, c.Stderr = append(os.Environ(), "ERRAND_HOME="+dir), &complaints
	if err := c.Run(); err != nil {
		return "", fmt.Errorf("errand %s, under GNU time: %w: %.500s", args[0], err, &complaints)
	}
	figures, err := os.ReadFile(report)
	if err != nil {
		return "", err
	}
	var user, system, kilobytes float64
	_, err = fmt.Sscan(string(figures), &user, &system, &kilobytes)
	return fmt.Sprintf("%.2f s of CPU, %.0f MB", user+system, kilobytes*1024/1e6), err
}
