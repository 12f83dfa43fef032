package slack_test

import (
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/errand/errand"
	"github.com/errand/errand/internal/slacktest"
	"github.com/errand/errand/internal/trackertest"
	"github.com/errand/errand/model/modeltest"
	"github.com/errand/errand/platform/slack"
)

func managedByBob() slack.Config {
	return slack.Config{Roles: map[string][]string{"manager": {bob}}, Approvals: map[string]string{"manager": desk}}
}

// refuseFor refuses the posts to a channel for a time.
func (w *world) refuseFor(d time.Duration, channel string, refusal slacktest.Refusal) {
	began := time.Now()
	w.Refuse(func(c slacktest.Call) *slacktest.Refusal {
		if c.Method == "chat.postMessage" && c.Channel == channel && time.Since(began) < d {
			return &refusal
		}
		return nil
	})
}

func TestAReplyOutlastsAMigrationOfTheWorkspace(t *testing.T) {
	inWorld(t, func(_ *testing.T, w *world) {
		w.start(parrot(), slack.Config{})
		w.refuseFor(time.Minute, direct, slacktest.Refusal{Error: "org_login_required"})
		w.Say(ada, direct, "", "one")
		time.Sleep(5 * time.Minute)
		w.expect(direct, "one")
	})
}

func TestARateLimitRepeatsNothingInTheApproversChannel(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		all := make([]int, 200)
		for i := range all {
			all[i] = i + 1
		}
		w.start(tracking(new(trackertest.Tracker), trackertest.Closing(len(all)), needs("manager", all...)), managedByBob())
		w.refuseFor(time.Minute, desk, slacktest.Refusal{RetryAfter: 30})
		w.Say(ada, direct, "", "Close")
		time.Sleep(5 * time.Minute)
		if shown := w.shown(desk); len(shown) != 2 || !strings.HasPrefix(shown[0], "changes.txt") {
			t.Errorf("want the file and the card, got %d messages: %.40q", len(shown), shown)
		}
	})
}

func TestAFileInASharedChannelIsLookedUp(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		file := w.File(base, "a.txt", "the file's words")
		w.client = transport(func(r *http.Request) (*http.Response, error) {
			if r.URL.Path != "/api/files.info" {
				return w.RoundTrip(r)
			}
			reply, err := json.Marshal(map[string]any{"ok": r.FormValue("file") == file["id"], "file": file})
			return &http.Response{StatusCode: http.StatusOK, Header: http.Header{"Content-Type": {"application/json"}}, Body: io.NopCloser(strings.NewReader(string(reply)))}, err
		})
		w.start(&errand.Agent{Model: modeltest.New(modeltest.Say("Read."))}, slack.Config{})
		w.Send(ada, direct, "", map[string]any{"subtype": "file_share", "files": []any{map[string]any{"id": file["id"], "file_access": "check_file_info"}}})
		w.expect(direct, "Read.")
		if len(w.Calls(file["id"].(string))) != 1 {
			t.Error("the file was not fetched")
		}
	})
}

func TestApproversSeeTheOutcomeOfASubAgentsSet(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		k := new(trackertest.Tracker)
		worker := tracking(k, trackertest.Closing(2), needs("manager", 1, 2))
		worker.Name = "worker"
		lead := modeltest.New(modeltest.Call("delegate", `{"agent":"worker","task":"Close"}`), modeltest.Say("Done"))
		w.start(&errand.Agent{Model: lead, Team: []*errand.Agent{worker}}, managedByBob())
		w.Say(ada, direct, "", "Close")
		w.Press(bob, w.cardIn(desk), "Approve")
		w.expectClosed(k, "[1 2]")
		w.Await(t, "Asked by <@UADA>. Approved by <@UBOB>. 2 changes made.")
	})
}
