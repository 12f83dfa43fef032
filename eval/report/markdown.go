package report

import (
	"bufio"
	"fmt"
	"net/url"
	"strings"
	"unicode"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand/eval"
)

// markdown writes the pages of a result. Its writer keeps the first error.
type markdown struct {
	*bufio.Writer
	result *eval.Result
}

func (m markdown) linef(format string, args ...any) { fmt.Fprintf(m, format+"\n", args...) }

func (m markdown) row(cells ...string) { m.linef("| %s |", strings.Join(cells, " | ")) }

func (m markdown) table(heads ...string) {
	m.row(heads...)
	m.linef("%s|", strings.Repeat("| --- ", len(heads)))
}

func (m markdown) section(heading string) { m.linef("\n## %s\n", heading) }

// block shows text as it is, in a fence that the text cannot close.
func (m markdown) block(language, text string) {
	longest, run := 2, 0
	for _, r := range text {
		run++
		if r != '`' {
			run = 0
		}
		longest = max(longest, run)
	}
	fence := strings.Repeat("`", longest+1)
	m.linef("%s%s\n%s\n%s", fence, language, printable(text), fence)
}

// printable replaces the control characters that a terminal would obey.
func printable(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) && r != '\n' && r != '\t' {
			return ' '
		}
		return r
	}, text)
}

// inline makes text safe within a line, a cell or a link.
func inline(text string) string {
	var b strings.Builder
	for _, r := range strings.Join(strings.Fields(printable(text)), " ") {
		switch {
		case r == '<':
			b.WriteString("&lt;")
			continue
		case strings.ContainsRune("\\`*_[]|&~$#>", r):
			b.WriteByte('\\')
		}
		b.WriteRune(r)
	}
	return b.String()
}

// cells draws a rate as ten squares, rounded down.
func cells(part, whole int) string {
	full := 10 * part / max(whole, 1)
	return strings.Repeat("■", full) + strings.Repeat("□", 10-full)
}

func (m markdown) overall(dirs []string) error {
	r := m.result
	m.linef("# %s\n\nMeasured: %s.", title(r), inline(subject(r)))
	m.section("Summary")
	m.linef("- Scenarios: %s", count(r.Summary.Scenarios))
	for _, f := range Figures(r) {
		m.linef("- %s: %s (%s)", f.Label, f.Value, f.Note)
	}
	m.section("Experiments")
	if isCall(r) {
		m.table("Name", "Select", "Call", "Time/Avg")
	} else {
		m.table("Name", "Status", "Time/Avg")
	}
	for i, g := range r.Scenarios {
		s := g.Summary
		row := []string{fmt.Sprintf("[%s](./%s/%s)", inline(g.Name), url.PathEscape(dirs[i]), markdownFile)}
		if isCall(r) {
			row = append(row, cells(s.Selected, s.Trials))
		}
		m.row(append(row, cells(s.Passed, s.Trials), duration(s.MeanTime))...)
	}
	if r.Summary.Failed > 0 {
		m.section("First faults")
		for _, kind := range faultKinds(r.Summary) {
			m.linef("- %s: %s", kind, count(r.Summary.Faults[kind]))
		}
	}
	if e := r.Estimate; e != nil {
		m.section("Estimate (" + eval.ModelLabelled + ")")
		m.linef("The opinion of %s, which changes no result above.\n", inline(e.Model))
		if e.Scored > 0 {
			m.linef("Mean score: %.1f of 10, over %s trials.\n", e.MeanScore, count(e.Scored))
		}
		if text := e.WhyFailed + e.Error; text != "" {
			m.block("text", text)
		}
	}
	return nil
}

func (m markdown) scenario(g eval.Group) error {
	s := g.Summary
	m.linef("# %s", inline(g.Name))
	m.section("Summary")
	m.linef("- Trials: %s (%s)\n- Mean time: %s\n- Tokens: %s", count(s.Trials), counts(s), duration(s.MeanTime), tokens(s.Usage))
	m.section("Events")
	first := "No"
	if isCall(m.result) {
		first = "Name"
	}
	m.table(first, "Type", "Time")
	for _, t := range g.Trials {
		m.row(fmt.Sprintf("[%d](./%s)", t.Number, trialFile(t)), string(t.Outcome), duration(t.Duration))
	}
	return m.expectation(g)
}

func (m markdown) expectation(g eval.Group) error {
	m.section("Prompt")
	m.block("text", g.Prompt)
	if g.Expected.IsZero() {
		return nil
	}
	m.section("Expected")
	expected, err := json.Marshal(g.Expected, jsontext.WithIndent("  "))
	m.block("json", string(expected))
	return err
}

func (m markdown) trial(g eval.Group, t eval.Trial) error {
	m.linef("# %d. %s: %s", t.Number, inline(g.Name), t.Outcome)
	m.section("Summary")
	m.linef("- Time: %s\n- Tokens: %s\n- Recall: %s", duration(t.Duration), tokens(t.Usage), percent(t.Recall))
	if t.Usage.Cost > 0 {
		m.linef("- Cost: %s", cost(t.Usage.Cost))
	}
	if len(t.Faults) > 0 {
		m.section("Faults")
	}
	for i, f := range t.Faults {
		m.linef("%d. **%s**: %s", i+1, faultLabel(f), inline(f.Message))
	}
	if t.Error != "" {
		m.section("Error")
		m.block("text", t.Error)
	}
	if err := m.expectation(g); err != nil {
		return err
	}
	if isCall(m.result) {
		m.history(t.Timeline)
	} else {
		m.section("Selections")
		m.table("Rank", "Operation", "Reason")
	}
	for i, c := range t.Ranking {
		name := inline(choiceName(c))
		if c.Expected {
			name = "**" + name + "**"
		}
		m.row(fmt.Sprint(i+1), name, inline(c.Reason))
	}
	if e := t.Estimate; e != nil {
		m.section("Estimate (" + eval.ModelLabelled + ")")
		m.block("text", verdict(e))
	}
	return nil
}

func (m markdown) history(steps []eval.Step) {
	m.section("History")
	for i, s := range steps {
		heading := stepTitle(s)
		if s.Approved {
			heading += ", approved"
		}
		m.linef("### %d. %s\n", i+1, inline(strings.TrimSuffix(heading+": "+s.Status, ": ")))
		for _, text := range []string{s.Text, s.Result} {
			if text != "" {
				m.block("text", text)
				m.linef("")
			}
		}
	}
}

func stepTitle(s eval.Step) string {
	title := s.Title
	if s.Kind == "person" {
		title = "person: " + title
	}
	if s.Agent != "" {
		return s.Agent + " › " + title
	}
	return title
}

func faultLabel(f eval.Fault) string {
	if f.Step > 0 {
		return fmt.Sprintf("%s at step %d", f.Kind, f.Step)
	}
	return string(f.Kind)
}

func verdict(e *eval.Estimate) string {
	if e.Error != "" {
		return "No score: " + e.Error
	}
	return fmt.Sprintf("%g of 10. %s", e.Score, e.Reasons)
}
