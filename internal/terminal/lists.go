package terminal

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"math"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand/event"
	"github.com/errand/errand/internal/card"
	"github.com/errand/errand/program"
	"github.com/errand/errand/store"
	"github.com/errand/errand/tool"
	"github.com/errand/errand/tool/index"
	"github.com/errand/errand/tool/lint"
)

// printRows lines up rows under the first. The last column is cut to fit a terminal.
func (c *Console) printRows(rows [][]string) { (&listing{Console: c}).print(rows) }

// A listing is a table that is printed in parts. Its columns only ever widen.
type listing struct {
	*Console
	widths []int
}

func (t *listing) print(rows [][]string) {
	const widest = 48 // a longer cell pushes only its own row out of line
	heading := t.widths == nil
	if heading {
		t.widths = make([]int, len(rows[0])-1)
	}
	c, widths := t.Console, t.widths
	for _, row := range rows {
		for i := range widths {
			row[i] = line(row[i], 1000)
			if width(row[i]) <= widest {
				widths[i] = max(widths[i], width(row[i]))
			}
		}
	}
	columns := c.out.columns()
	for r, row := range rows {
		text := ""
		for i, w := range widths {
			text += row[i] + strings.Repeat(" ", max(0, w-width(row[i]))+2)
		}
		room := 200
		if c.out.terminal {
			room = max(columns-width(text)-1, 20)
		}
		text = strings.TrimRight(text+line(row[len(widths)], room), " ")
		if r == 0 && heading {
			text = c.out.paint(bold, text)
		}
		c.print(text)
	}
}

func summary(t *tool.Tool) string {
	first, _, _ := strings.Cut(strings.TrimLeft(strings.TrimPrefix(t.Description, t.Operation), " \n:—-"), "\n")
	return first
}

// PrintTools lists a catalogue. A tool whose schema cannot be read is reported,
// and listed as taking any object.
func (c *Console) PrintTools(tools []*tool.Tool, autonomy tool.Autonomy) error {
	rows := [][]string{{"NAME", "RUNS", "OPERATION", "SUMMARY"}}
	for _, t := range tools {
		if !c.JSON {
			rows = append(rows, []string{t.Name, howItRuns(t, autonomy), t.Operation, summary(t)})
			continue
		}
		listed := struct {
			Name        string         `json:"name"`
			Description string         `json:"description"`
			Parameters  jsontext.Value `json:"parameters"`
		}{t.Name, t.Description, jsontext.Value(`{"type":"object","properties":{}}`)}
		if t.Schema != nil {
			if parameters, err := t.Schema(); err == nil {
				listed.Parameters = parameters
			} else {
				c.warn(t.Name + " cannot be called: " + err.Error())
			}
		}
		if err := c.PrintJSON(listed); err != nil {
			return err
		}
	}
	if !c.JSON {
		c.printRows(rows)
	}
	return nil
}

func howItRuns(t *tool.Tool, autonomy tool.Autonomy) string {
	switch {
	case t.Conditional(): // only a call's own arguments can settle it
		return "by its rules"
	case tool.Decide(t, autonomy) == tool.Runs:
		return "freely"
	}
	return "if approved"
}

// PrintMatches shows what one search found.
func (c *Console) PrintMatches(query string, matches []index.Match) error {
	found := struct {
		Query string   `json:"query"`
		Tools []string `json:"tools"`
	}{Query: query}
	rows := [][]string{{"NAME", "OPERATION", "SUMMARY"}}
	for _, m := range matches {
		found.Tools = append(found.Tools, m.Tool.Name)
		rows = append(rows, []string{m.Tool.Name, m.Tool.Operation, summary(m.Tool)})
	}
	switch {
	case c.JSON:
		return c.PrintJSON(found)
	case len(matches) == 0:
		c.Notef("No tool matches %q.", line(query, 80))
	default:
		c.printRows(rows)
	}
	return nil
}

// PrintLint shows each tool's cost, and what will confuse a model.
func (c *Console) PrintLint(reports []lint.Report) error {
	tokens, findings := 0, 0
	for _, r := range reports {
		tokens, findings = tokens+r.Tokens, findings+len(r.Findings)
		if c.JSON {
			if err := c.PrintJSON(r); err != nil {
				return err
			}
			continue
		}
		c.print(c.out.paint(bold, line(r.Name, 200)) + c.out.paint(dim, fmt.Sprintf("  %d tokens", r.Tokens)))
		for _, f := range r.Findings {
			c.print("  " + c.out.paint(yellow, string(f.Rule)) + ": " + line(f.Message, 600))
		}
	}
	c.Notef("%s, about %d tokens in all, %s.", card.Count(len(reports), "tool"), tokens, card.Count(findings, "finding"))
	return nil
}

// PrintSessions lists what a query finds, page by page as it is read. A limit of zero means all.
func (c *Console) PrintSessions(ctx context.Context, from store.Store, query store.Query, limit int) error {
	table := listing{Console: c}
	for left, first := cmp.Or(limit, math.MaxInt), true; left > 0; first = false {
		query.Limit = min(left, 1000)
		page, err := from.List(ctx, query)
		if len(page) == 0 && err == nil && first {
			c.Notef("There are no sessions.")
		}
		if len(page) == 0 || err != nil {
			return err
		}
		var rows [][]string
		if first {
			rows = append(rows, []string{"ID", "STATUS", "UPDATED", "TITLE"})
		}
		for _, info := range page {
			if c.JSON {
				err = cmp.Or(err, c.PrintJSON(info))
			} else {
				rows = append(rows, []string{info.ID, string(info.Status), info.Updated.Local().Format(time.DateTime), info.Title})
			}
		}
		if !c.JSON {
			table.print(rows)
		}
		if err := cmp.Or(err, c.Flush()); err != nil {
			return err
		}
		last := page[len(page)-1]
		query.Before, query.BeforeID, left = last.Updated, last.ID, left-len(page)
	}
	return nil
}

// printList prints items as JSON, or else their rows.
func printList[T any](c *Console, items []T, rows [][]string, ifEmpty string) error {
	switch {
	case len(items) == 0:
		c.Notef("%s", ifEmpty)
	case !c.JSON:
		c.printRows(rows)
	default:
		for _, item := range items {
			if err := c.PrintJSON(item); err != nil {
				return err
			}
		}
	}
	return nil
}

// PrintLog shows stored events, each as soon as it comes if follow is set.
func (c *Console) PrintLog(events iter.Seq2[event.Event, error], follow bool) error {
	for e, err := range events {
		switch {
		case err != nil:
		case event.IsLive(e):
		case c.JSON:
			err = c.printEvent(e)
		default:
			head := e.Head()
			place := fmt.Sprintf("%4d %s ", head.Seq, head.Time.Local().Format(time.TimeOnly))
			text := fmt.Sprintf("%s %s%s", c.out.paint(cyan, fmt.Sprintf("%-18s", line(e.Name(), 60))), margin(head.Path), strings.TrimSpace(Clean(gist(e))))
			c.print(c.out.paint(dim, place) + indent(strings.TrimRight(text, " "), "", strings.Repeat(" ", len(place)+19)))
		}
		if follow {
			err = cmp.Or(err, c.Flush())
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// gist is what a person wants to know of an event in a log.
func gist(e event.Event) string {
	switch e := e.(type) {
	case event.Text:
		return e.Text
	case event.File:
		return e.File.Name + " " + e.File.MediaType
	case event.Artifact:
		return fmt.Sprintf("%s, version %d", e.File.Name, e.Version)
	case event.Forked:
		if e.Later != nil {
			return fmt.Sprintf("Forked from %s at %d. What it did later stands. %s", e.From, e.At, e.Later.Text)
		}
		return fmt.Sprintf("Forked from %s at %d.", e.From, e.At)
	case event.ToolSelected:
		return e.Tool + ": " + e.Reason
	case event.ModelRequested:
		return fmt.Sprintf("%s (%s), %s, %s", e.Model, e.Stage, card.Count(e.Messages, "message"), card.Count(e.Tools, "tool"))
	case event.ModelResponded:
		return fmt.Sprintf("%s in %s, %s", e.Finish, elapsed(time.Duration(e.Duration)), spent(e.Usage))
	case event.Message:
		text := e.Text
		if e.Thought != "" {
			text = "(thought: " + line(e.Thought, 400) + ")\n" + text
		}
		for _, call := range e.Calls {
			text += "\ncalls " + call.Tool + arguments(call.Arguments)
		}
		return text
	case event.CallStarted:
		if e.Tool == program.Name {
			return e.Tool + "\n" + exact(strings.ReplaceAll(word(e.Arguments, "code"), "\r\n", "\n"))
		}
		return callLabel(e.Action) + arguments(e.Arguments)
	case event.CallRequested:
		return callLabel(e.Action) + arguments(e.Arguments) + " " + requester(e)
	case event.CallPreviewed:
		return callLabel(e.Action) + arguments(e.Arguments) + " " + line(e.Error, 160)
	case event.CallDelayed:
		return callLabel(e.Action) + " until " + e.Until.Local().Format(time.DateTime) + ": " + line(e.Reason, 160)
	case event.ChangesProposed:
		text, _ := card.Text(e, card.Options{})
		return e.SetID + " " + text
	case event.ChangesEnded:
		return e.SetID + " " + card.Outcome(e)
	case event.ResultsShown:
		return card.Count(len(e.Texts), "result") + " shortened together for the model"
	case event.CallEnded:
		return fmt.Sprintf("%s %s in %s: %s", callLabel(e.Action), e.Status, elapsed(time.Duration(e.Duration)), line(cmp.Or(e.Error, string(e.Result), e.Shown), 160))
	case event.ApprovalRequested:
		return e.RequestID + " " + e.Reason + "\n" + exact(describeCall(e))
	case event.InputRequested:
		return e.RequestID + " " + e.Message
	case event.Answered:
		text := fmt.Sprintf("%s %s by %s %s%s", e.RequestID, e.Decision, e.By, e.Reason, arguments(append(e.Arguments.Clone(), e.Value...)))
		if e.Except != nil {
			text = strings.TrimSpace(text) + ", except " + card.FormatRows(e.Except)
		}
		return text
	case event.Error:
		return e.Message
	case event.RunEnded:
		return fmt.Sprintf("%s, %s", e.Status, spent(e.Usage))
	default:
		data, _ := event.Marshal(event.Stamp(e, event.Header{}))
		var parts []string
		for _, c := range children(data) {
			if !isOneOf(c.key, "name", "session_id", "run_id", "time") {
				parts = append(parts, c.key+"="+line(string(c.value), 160))
			}
		}
		return strings.Join(parts, " ")
	}
}

// requester says who or what wants a call that no model has made.
func requester(e event.CallRequested) string {
	switch {
	case e.Parent == "":
		return "by " + e.By
	case e.Undoes != nil:
		return "to undo " + e.Undoes.CallID
	case e.Rehearsal:
		return "rehearsed by " + e.Parent
	}
	return "by " + e.Parent
}

func spent(u event.Usage) string {
	text := fmt.Sprintf("%d tokens in, %d out", u.Input, u.Output)
	if u.Cost > 0 {
		text += fmt.Sprintf(", cost %.4g", u.Cost)
	}
	return text
}
