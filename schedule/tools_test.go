package schedule_test

import (
	"strings"
	"testing"
	"testing/synctest"

	"github.com/errand/errand"
	"github.com/errand/errand/event"
	"github.com/errand/errand/schedule"
)

const monday = `{"name":"weekly","cron":"0 9 * * MON","zone":"Europe/Berlin","recipe":"tidy","input":{"days":7}}`

// use has a tool called in an owner's session, and approves it. It returns the card,
// if there was one, and the result or the refusal.
func (n node) use(owner, toolName, arguments string) (card, result string) {
	n.t.Helper()
	session := n.rt.Session("chat-" + owner).OwnedBy(owner)
	_, after, err := session.Call(n.t.Context(), toolName, []byte(arguments), owner)
	must(n.t, err)
	return n.approve(session, after)
}

func (n node) approve(session *errand.Session, after int64) (card, result string) {
	n.t.Helper()
	synctest.Wait()
	sets, err := session.PendingChanges(n.t.Context())
	must(n.t, err)
	for _, set := range sets {
		card = set.Rows[0].Summary + " " + set.Rows[0].Subject
		for _, field := range set.Rows[0].Fields {
			card += "\n" + field.Name + ": " + field.NewLabel
		}
		_, err := session.Answer(n.t.Context(), errand.Answer{RequestID: set.SetID, Decision: event.Approve})
		must(n.t, err)
		synctest.Wait()
	}
	for e, err := range session.Log(n.t.Context(), after) {
		must(n.t, err)
		switch e := e.(type) {
		case event.CallEnded:
			result = string(e.Result) + e.Error
		case event.CallRejected:
			result = e.Reason
		}
	}
	return card, result
}

func contains(t *testing.T, text, part string) {
	t.Helper()
	if !strings.Contains(text, part) {
		t.Fatalf("%q lacks %q", text, part)
	}
}

func TestAPersonApprovesAScheduleAndItRunsAsThem(t *testing.T) {
	onOneNode(t, func(t *testing.T, n node) {
		card, _ := n.use("ada", "create_schedule", monday)
		equal(t, card, `Create a schedule weekly
when: at 09:00 on Monday (Europe/Berlin)
next: Mon 3 Jan 2000 09:00, Mon 10 Jan 2000 09:00, Mon 17 Jan 2000 09:00
does: run tidy with {"days":7}`)
		sleepUntil("2000-01-03 08:05")
		info, err := n.rt.Session(n.only().Runs[0].Session).Info(t.Context())
		must(t, err)
		equal(t, info.Owner, "ada")
		_, listed := n.use("ada", "list_schedules", `{}`)
		contains(t, listed, `"status":"done"`)
	})
}

func TestPeopleReachOnlyTheirOwnSchedules(t *testing.T) {
	onOneNode(t, func(t *testing.T, n node) {
		n.use("ada", "create_schedule", monday)
		for _, other := range []string{"bo", ""} {
			_, result := n.use(other, "list_schedules", `{}`)
			equal(t, result, "[]")
			n.use(other, "pause_schedule", `{"name":"weekly","paused":true}`)
			n.use(other, "delete_schedule", `{"name":"weekly"}`)
			equal(t, n.only().Paused, false)
		}
		_, result := n.use("telegram:42", "create_schedule", monday)
		contains(t, result, "one signed-in person")

		n.use("ada", "pause_schedule", `{"name":"Weekly","paused":true}`)
		equal(t, n.only().Paused, true)
		card, _ := n.use("ada", "delete_schedule", `{"name":"weekly"}`)
		contains(t, card, "Delete a schedule weekly\nwhen: at 09:00 on Monday")
		equal(t, len(n.list(schedule.Query{})), 0)

		session := n.rt.Session("chat-ada")
		_, after, err := session.Undo(t.Context(), "", "ada")
		must(t, err)
		n.approve(session, after)
		equal(t, n.only().Owner, "ada")
	})
}

func TestNobodyIsAskedAboutAScheduleThatCannotBe(t *testing.T) {
	onOneNode(t, func(t *testing.T, n node) {
		for wrong, want := range map[[2]string]string{
			{"0 9", "* 9"}: "15 minutes apart", {"tidy", "tidi"}: `did you mean "tidy"`, {"7", `"x"`}: "does not fit tidy", {"Europe/", ""}: "not a time zone",
		} {
			card, result := n.use("ada", "create_schedule", strings.Replace(monday, wrong[0], wrong[1], 1))
			equal(t, card, "")
			contains(t, result, want)
		}
	})
}

func TestErasingAPersonEndsTheirSchedules(t *testing.T) {
	onOneNode(t, func(t *testing.T, n node) {
		n.use("ada", "create_schedule", monday)
		_, err := n.rt.Erase(t.Context(), "ada")
		must(t, err)
		sleepUntil("2000-01-04 00:00")
		equal(t, len(n.list(schedule.Query{})), 0)
		equal(t, titles(t, n.rt.Store()), nil)
	})
}
