package card_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/rivo/uniseg"

	"github.com/errand/errand/event"
	"github.com/errand/errand/internal/card"
)

var gitea = event.Target{Name: "Gitea", Address: "https://git.example.com", Identity: "release-bot"}

// closing returns a set that closes some issues and then deletes a label.
func closing(subjects ...string) (set event.ChangesProposed) {
	state := event.FieldChange{Name: "state", Old: jsontext.Value(`"open"`), New: jsontext.Value(`"closed"`)}
	for i, subject := range subjects {
		set.Rows = append(set.Rows, event.Row{
			Number: i + 1, RequestID: "r", Target: gitea, Summary: "Edit an issue", Subject: subject, Undoable: true, Fields: []event.FieldChange{state},
		})
	}
	set.Rows = append(set.Rows, event.Row{Number: len(subjects) + 1, RequestID: "r", Target: gitea, Summary: "Delete a label", Subject: "wontfix"})
	return set
}

func TestRowsAreGroupedAndLinedUp(t *testing.T) {
	got, whole := card.Text(closing("#146 Cart total flickers", "#141 Typo on the checkout page"), card.Options{Width: 80})
	want := `3 changes to Gitea at git.example.com, as release-bot

Edit an issue                                          can be undone
  1  #146 Cart total flickers        state  open → closed
  2  #141 Typo on the checkout page  state  open → closed
Delete a label                                         cannot be undone
  3  wontfix`
	if got != want || !whole {
		t.Errorf("got (whole: %v)\n%s", whole, got)
	}
}

func TestACardSaysAllThatARowDoes(t *testing.T) {
	set := event.ChangesProposed{Undoes: "set_1", Reason: "Asked again.", Skipped: []event.Skipped{{Summary: "Merge", Subject: "#4", Reason: "it has no inverse"}}}
	set.Rows = []event.Row{
		{Number: 1, RequestID: "r", Target: gitea, Summary: "Edit", Subject: "#1", Reason: "Somebody has changed it.", NoUndo: "its old value is unknown", Fields: []event.FieldChange{
			{Name: "milestone", Title: "Milestone", Old: jsontext.Value(`null`), New: jsontext.Value(`3`), NewLabel: "v2"},
			{Name: "title", Unknown: true, New: jsontext.Value(`""`)},
			{Name: "due", Old: jsontext.Value(`"7"`)},
			{Name: "body", Diff: "@@ -1 +1 @@\n-old\n+new\n"},
		}},
		{Number: 2, Target: event.Target{Name: "Notes"}, Summary: "Add a note", Fields: []event.FieldChange{{Name: "text", New: jsontext.Value(`"hi"`)}}},
	}
	got, _ := card.Text(set, card.Options{})
	want := `Undo: 2 changes
Asked again.

Edit (cannot be undone)
  to Gitea at git.example.com, as release-bot
  (its old value is unknown)
  1  #1
       ! Somebody has changed it.
       Milestone  (none) → v2
       title  (unknown) → ""
       due  "7" → (left out)
       body
         @@ -1 +1 @@
         -old
         +new
Add a note (needs no approval, cannot be undone)
  to Notes
  2  text  hi

Left alone: 1 change
  - Merge: #4 (it has no inverse)`
	if got != want {
		t.Errorf("got\n%s", got)
	}
}

func TestLimitsHoldAndSayWhatTheyLeaveOut(t *testing.T) {
	set := closing(slices.Repeat([]string{"#1 購物車 total flickers on a very narrow screen"}, 999)...)
	set.Rows[0].Fields = []event.FieldChange{{Name: "body", Diff: strings.Repeat("+a line\n", 5000)}}
	for _, o := range []card.Options{{Rows: 10, RowLines: 5, Width: 30}, {Bytes: 4000}, {Bytes: 600, Width: 60}} {
		text, whole := card.Text(set, o)
		for _, want := range []string{"1,000 changes", "1000  wontfix", "not shown (rows", "more lines"} {
			if whole || !strings.Contains(text, want) {
				t.Errorf("%+v: no %q in\n%s", o, want, text)
			}
		}
		for line := range strings.Lines(text) {
			if o.Width > 0 && uniseg.StringWidth(line) > o.Width {
				t.Errorf("%+v: too wide: %q", o, line)
			}
		}
		if o.Bytes > 0 && len(text) > o.Bytes {
			t.Errorf("%+v: %d bytes", o, len(text))
		}
	}
	text, whole := card.Text(closing(strings.Repeat("long ", 1000)), card.Options{Bytes: 300})
	if whole || len(text) > 300 || !strings.HasSuffix(text, "In all: 2 changes.") {
		t.Errorf("got %q", text)
	}
}

func TestTextFromToolsStaysText(t *testing.T) {
	text, _ := card.Text(closing("a\n  2  b\x1b[2J\u202e\u2028\xff"), card.Options{})
	if want := `a\n  2  b\x1b[2J\u202e\u2028` + "\uFFFD"; !strings.Contains(text, want) {
		t.Errorf("got %q", text)
	}
}

func TestTheOutcomeNamesTheRowsThatWereNotDone(t *testing.T) {
	got := card.Outcome(event.ChangesEnded{Done: []int{1, 3}, Denied: []int{2}, Failed: []int{4}, NotTried: []int{5, 6}, Undoable: 2})
	if want := "2 changes made, 1 failed (row 4), 1 not approved (row 2), 2 not tried (rows 5-6). 2 can be undone."; got != want {
		t.Errorf("got %q", got)
	}
}

func TestRowLists(t *testing.T) {
	rows, err := card.ParseRows("7, 1,3-5 4")
	if got := fmt.Sprintln(rows, card.FormatRows(rows), err); got != "[1 3 4 5 7] 1,3-5,7 <nil>\n" {
		t.Errorf("got %s", got)
	}
	for _, bad := range []string{"", ",", "0", "5-3", "-1", "1-", "a", "1-99999999999", "1.5"} {
		if rows, err := card.ParseRows(bad); err == nil {
			t.Errorf("%q gave %v", bad, rows)
		}
	}
}

func TestACardSaysWhereEachThingIs(t *testing.T) {
	set := closing("#1", "#2", "#3")
	for i, place := range []string{"acme/shop", "acme/blog", "acme/vault", "acme/labels"} {
		set.Rows[i].Place = place
	}
	got, _ := card.Text(set, card.Options{Rows: 3})
	for _, want := range []string{"#1 (in acme/shop)", "#2 (in acme/blog)", "writing state, in acme/vault", "  in acme/labels\n  4  wontfix"} {
		if !strings.Contains(got, want) {
			t.Errorf("no %q in\n%s", want, got)
		}
	}
}
