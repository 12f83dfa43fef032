// Command wide times every feature through the library, the command line, HTTP and the
// console, on a usual input and on one ten times as large, and prints a Markdown table. A ratio well
// above ten marks something that grows faster than its job.
//
//	go run ./wide [-only REGEXP] [-errand BINARY] [-keep FOLDER]
//
// Each figure is that of a whole process, start-up included. The model and the API are
// scripted, and their CPU is not counted. The console's figures are its page's main thread
// and script heap, in Chromium.
package main

import (
	"cmp"
	"context"
	"flag"
	"fmt"
	"log"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime/pprof"
	"slices"
	"strconv"
)

var (
	only   = flag.String("only", "", "run the rows whose \"feature/interface\" matches this `regexp`")
	binary = flag.String("errand", "", "the `binary` to measure (default: build it)")
	keep   = flag.String("keep", "", "keep the inputs, and CPU profiles of the library, in this `folder`")
)

// A feature is one job, and the ways in which a user can ask for it.
type feature struct {
	name string
	// unit names what size counts. The large input has ten times as many.
	unit string
	size int
	// prepare writes the input and errand.yaml.
	prepare func(job) error
	// sends, if set, is the method of which the scripted API must get one request for each unit.
	sends string
	// token, if set, gives the one to use in place of the operator's.
	token func() string
	// env has more variables for the server.
	env []string

	library func(context.Context, job) error
	command func(job) command
	http    func(job, client) error
	console *visit
}

// A job is a feature at one size.
type job struct {
	n    int
	dir  string
	mock string // the URL of the scripted model and API
}

func (j job) path(name string) string { return filepath.Join(j.dir, name) }

func (j job) write(name string, data []byte) error { return os.WriteFile(j.path(name), data, 0o600) }

func (j job) configure(format string, args ...any) error {
	return j.write("errand.yaml", fmt.Appendf(nil, format, args...))
}

func (j job) configureMore(settings string) error {
	earlier, err := os.ReadFile(j.path("errand.yaml"))
	return cmp.Or(err, j.configure("%s\n%s", earlier, settings))
}

func main() {
	log.SetFlags(0)
	flag.Parse()
	run := table
	if flag.Arg(0) == "library" {
		run = library
	}
	if err := run(); err != nil {
		log.Fatal(err)
	}
}

func table() error {
	wanted, err := regexp.Compile(*only)
	if err != nil {
		return err
	}
	scratch, err := os.MkdirTemp("", "errand-wide")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	if *binary == "" {
		*binary = filepath.Join(scratch, "errand")
		build := exec.Command("go", "build", "-C", "..", "-o", *binary, "./cmd/errand")
		if out, err := build.CombinedOutput(); err != nil {
			return fmt.Errorf("build errand (run this in bench/): %w: %s", err, out)
		}
	}
	server := httptest.NewServer(mock())
	defer server.Close()
	identities.URL = server.URL + "/login"

	fmt.Println("| Feature | Through | Large input | CPU ms, a tenth | CPU ms, large | Ratio | Peak MB, large |\n|---|---|---|--:|--:|--:|--:|")
	failures := 0
	for i, f := range features() {
		ways := slices.DeleteFunc(f.ways(), func(w way) bool { return !wanted.MatchString(f.name + "/" + w.name) })
		if len(ways) == 0 {
			continue
		}
		var jobs [2]job
		for k, n := range []int{f.size, 10 * f.size} {
			jobs[k] = job{n, filepath.Join(cmp.Or(*keep, scratch), fmt.Sprintf("%d-%d", i, k)), server.URL}
			if err := cmp.Or(os.RemoveAll(jobs[k].dir), os.MkdirAll(jobs[k].dir, 0o700), f.prepare(jobs[k])); err != nil {
				return fmt.Errorf("prepare %s: %w", f.name, err)
			}
		}
		for _, way := range ways {
			var costs [2]cost
			var failure error
			for k, j := range jobs {
				costs[k], err = f.measure(way, j)
				failure = cmp.Or(failure, err)
			}
			fmt.Printf("| %s | %s | %d %s ", f.name, way.name, 10*f.size, f.unit)
			if failure != nil {
				failures++
				fmt.Println("| failed | | | |")
				log.Printf("%.600v", failure.Error())
				continue
			}
			small, large := costs[0], costs[1]
			fmt.Printf("| %d | %d | %.1f | %d |\n", small.cpu.Milliseconds(), large.cpu.Milliseconds(), float64(large.cpu)/float64(small.cpu), large.peak>>20)
		}
	}
	if failures > 0 {
		return fmt.Errorf("%d rows failed", failures)
	}
	return nil
}

// library is the child process that does one job. Its arguments are the feature and the job's fields.
func library() error {
	n, err := strconv.Atoi(flag.Arg(2))
	if err != nil {
		return err
	}
	j := job{n, flag.Arg(3), flag.Arg(4)}
	if *keep != "" {
		profile, err := os.Create(j.path("cpu.pprof"))
		if err != nil {
			return err
		}
		defer profile.Close()
		if err := pprof.StartCPUProfile(profile); err != nil {
			return err
		}
		defer pprof.StopCPUProfile()
	}
	for _, f := range features() {
		if f.name == flag.Arg(1) {
			return f.library(context.Background(), j)
		}
	}
	return fmt.Errorf("no feature is called %q", flag.Arg(1))
}
