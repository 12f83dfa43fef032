//go:build linux || darwin

package sqlite_test

import (
	"bufio"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"testing"
)

// TestChildProcess is the other process of the tests below. It writes until it is
// killed, and prints each text that the store has acknowledged.
func TestChildProcess(t *testing.T) {
	path := os.Getenv("ERRAND_TEST_STORE")
	if path == "" {
		return
	}
	s := open(t, path)
	for i := 0; ; i++ {
		text := fmt.Sprint("said ", os.Getpid(), " ", i)
		check(t, say(t.Context(), s, "shared", text))
		fmt.Println(text)
	}
}

func TestProcessesShareAFileAndLoseNothingWhenKilled(t *testing.T) {
	path := newPath(t)
	results := make(chan []string)
	const processes = 4
	for range processes {
		child := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^TestChildProcess$")
		child.Env = append(os.Environ(), "ERRAND_TEST_STORE="+path)
		out, err := child.StdoutPipe()
		check(t, err)
		check(t, child.Start())
		go func() {
			var acknowledged []string
			for lines := bufio.NewScanner(out); lines.Scan(); {
				acknowledged = append(acknowledged, lines.Text())
				if len(acknowledged) == 30 {
					_ = child.Process.Kill()
				}
			}
			_ = child.Wait()
			results <- acknowledged
		}()
	}
	var acknowledged []string
	for range processes {
		acknowledged = append(acknowledged, <-results...)
	}
	stored := said(t, open(t, path), "shared")
	for _, text := range acknowledged {
		if !slices.Contains(stored, text) {
			t.Errorf("not stored: %s", text)
		}
	}
	if len(acknowledged) < processes*30 || len(stored) > len(acknowledged)+processes {
		t.Errorf("%d acknowledged and %d stored", len(acknowledged), len(stored))
	}
}

// A limit on the size of files stands in for a full disk.
func TestAFullDiskLosesNothing(t *testing.T) {
	path := newPath(t)
	s := open(t, path)
	var usual syscall.Rlimit
	check(t, syscall.Getrlimit(syscall.RLIMIT_FSIZE, &usual))
	check(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: 1 << 20, Max: usual.Max}))
	var acknowledged []string
	var err error
	for i := 0; err == nil && i < 100; i++ {
		text := fmt.Sprint(i, strings.Repeat(".", 50_000))
		if err = say(t.Context(), s, "a", text); err == nil {
			acknowledged = append(acknowledged, text)
		}
	}
	check(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &usual))
	if err == nil || !strings.Contains(err.Error(), "disk is full") {
		t.Fatalf("got %v", err)
	}
	check(t, say(t.Context(), s, "a", "room again"))
	check(t, s.Close())
	if got := said(t, open(t, path), "a"); !slices.Equal(got, append(acknowledged, "room again")) {
		t.Errorf("%d were acknowledged and %d are stored", len(acknowledged)+1, len(got))
	}
}
