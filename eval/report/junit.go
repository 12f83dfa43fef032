package report

import (
	"encoding/xml"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/errand/errand/eval"
	"github.com/errand/errand/event"
)

// junitCounts holds the totals that JUnit XML puts on a suite and on the whole.
type junitCounts struct {
	Name     string `xml:"name,attr"`
	Tests    int    `xml:"tests,attr"`
	Failures int    `xml:"failures,attr"`
	Errors   int    `xml:"errors,attr"`
	Time     string `xml:"time,attr"`
}

// junitSuite is one scenario.
type junitSuite struct {
	junitCounts
	Timestamp string      `xml:"timestamp,attr"`
	Cases     []junitCase `xml:"testcase"`
}

// junitCase is one trial.
type junitCase struct {
	Name    string        `xml:"name,attr"`
	Class   string        `xml:"classname,attr"`
	Time    string        `xml:"time,attr"`
	Failure *junitProblem `xml:"failure"`
	Error   *junitProblem `xml:"error"`
}

// junitProblem is a trial's failure or error.
type junitProblem struct {
	Type    string `xml:"type,attr"`
	Message string `xml:"message,attr"`
	Text    string `xml:",chardata"`
}

// JUnit writes one test case for each trial.
func JUnit(w io.Writer, r *eval.Result) error {
	seconds := func(d event.Duration) string { return fmt.Sprintf("%.3f", time.Duration(d).Seconds()) }
	s := r.Summary
	totals := junitCounts{"errand." + r.Benchmark, s.Trials, s.Failed, s.Errors, seconds(r.Duration)}
	suite := junitSuite{junitCounts: totals, Timestamp: r.Started.UTC().Format("2006-01-02T15:04:05")}
	for _, g := range r.Scenarios {
		for _, t := range g.Trials {
			c := junitCase{Name: g.Name, Class: totals.Name, Time: seconds(t.Duration)}
			if t.Number > 1 {
				c.Name += fmt.Sprint(" #", t.Number)
			}
			lines := []string{"Prompt: " + g.Prompt, "Expected: " + g.Expected.String()}
			for _, f := range t.Faults {
				lines = append(lines, faultLabel(f)+": "+f.Message)
			}
			switch t.Outcome {
			case eval.Failure:
				c.Failure = &junitProblem{string(t.Faults[0].Kind), t.Why(), strings.Join(lines, "\n")}
			case eval.Error:
				c.Error = &junitProblem{"error", t.Why(), strings.Join(lines, "\n")}
			case eval.Success:
			}
			suite.Cases = append(suite.Cases, c)
		}
	}
	if _, err := io.WriteString(w, xml.Header); err != nil {
		return err
	}
	encoder := xml.NewEncoder(w)
	encoder.Indent("", "  ")
	return encoder.Encode(struct {
		XMLName xml.Name `xml:"testsuites"`
		junitCounts
		Suite junitSuite `xml:"testsuite"`
	}{junitCounts: totals, Suite: suite})
}
