package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/errand/errand/internal/giteatest"
)

// A screen passes each text that is shown to a function.
type screen func(text string)

func (s screen) Write(text []byte) (int, error) {
	s(string(text))
	return len(text), nil
}

func TestAChoreGoesFromChatToARecipeToASchedule(t *testing.T) {
	gitea := giteatest.Start(t)
	repo := gitea.AddRepository("shop")
	wontfix := gitea.AddLabel(repo, "wontfix")
	first, kept, later := gitea.AddIssue(repo, "First", wontfix), gitea.AddIssue(repo, "Kept"), 0

	ctx, stop := context.WithTimeout(t.Context(), 2*time.Minute)
	defer stop()
	model, asked := script("tester", "shop"), 0
	var shown strings.Builder
	watch := func(text string) {
		shown.WriteString(text)
		switch {
		case strings.Contains(text, "It will run"): // the conversation is over
			later, asked = gitea.AddIssue(repo, "Later", wontfix), len(model.Requests())
		case strings.Contains(text, `close-wontfix: {"closed":1}`):
			stop()
		}
	}
	err := run(ctx, gitea.URL, gitea.Token, model, person{bufio.NewScanner(strings.NewReader("y\ny\ny\ny\n")), screen(watch)})
	if !errors.Is(err, context.Canceled) {
		t.Fatalf("%v, after:\n%s", err, &shown)
	}
	for number, want := range map[int]string{first: "closed", kept: "open", later: "closed"} {
		if state := giteatest.Field(gitea.Do(fmt.Sprint("GET /repos/", repo, "/issues/", number), nil), "/state"); state != want {
			t.Errorf("issue %d is %s, want %s", number, state, want)
		}
	}
	if cards := strings.Count(shown.String(), "Approve?"); cards != 4 || len(model.Requests()) != asked {
		t.Errorf("%d approvals, and %d model calls after the conversation:\n%s", cards, len(model.Requests())-asked, &shown)
	}
}
