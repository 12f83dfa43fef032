package main

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"syscall"
	"time"

	"github.com/errand/errand/bench/internal/peer"
	"github.com/errand/errand/internal/testenv"
)

// printLoad measures whole processes that load GitHub's document.
func printLoad(ctx context.Context) error {
	dir, err := os.MkdirTemp("", "errand-bench")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	binary := filepath.Join(dir, "errand")
	build := exec.CommandContext(ctx, "go", "build", "-o", binary, "./cmd/errand")
	build.Dir = testenv.Root()
	if output, err := build.CombinedOutput(); err != nil {
		return fmt.Errorf("building errand: %w\n%s", err, output)
	}

	printHeading("GitHub's document, whole process, median of five", "", "CPU time", "peak memory")
	for _, each := range []struct {
		name    string
		command func() *exec.Cmd
	}{
		{"errand loads it, indexes it and answers one search", func() *exec.Cmd {
			cmd := exec.CommandContext(ctx, binary, "tools", "search", "--api", gitHub, "merge a pull request")
			cmd.Dir, cmd.Env = dir, append(os.Environ(), "ERRAND_HOME="+dir)
			return cmd
		}},
		{"Agentica loads it", func() *exec.Cmd { return peer.Command(ctx, agenticaDir, gitHub) }},
	} {
		var times []time.Duration
		var peaks []int64
		for range 5 {
			cmd := each.command()
			if output, err := cmd.CombinedOutput(); err != nil {
				return fmt.Errorf("%s: %w\n%s", cmd, err, output)
			}
			times = append(times, cmd.ProcessState.UserTime()+cmd.ProcessState.SystemTime())
			peaks = append(peaks, peakBytes(cmd.ProcessState))
		}
		printRow(each.name, fmt.Sprintf("%.2f s", median(times).Seconds()), fmt.Sprint(median(peaks)/1e6, " MB"))
	}
	return nil
}

func peakBytes(state *os.ProcessState) int64 {
	peak := state.SysUsage().(*syscall.Rusage).Maxrss
	if runtime.GOOS == "darwin" {
		return peak
	}
	return peak << 10
}

func median[T cmp.Ordered](values []T) T { return slices.Sorted(slices.Values(values))[len(values)/2] }
