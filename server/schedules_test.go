package server_test

import (
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/errand/errand"
	"github.com/errand/errand/schedule"
	"github.com/errand/errand/server"
)

func serveSchedules(t *testing.T) (site, *schedule.Scheduler) {
	schedules := &schedule.Scheduler{MinInterval: time.Second}
	s := serveWith(t, talker(), errand.Config{Poll: 10 * time.Millisecond}, server.Config{Authenticate: byName, Schedules: schedules})
	schedules.Attach(s.rt)
	return s, schedules
}

func TestCallersReachOnlyTheirOwnSchedules(t *testing.T) {
	s, schedules := serveSchedules(t)
	ada, bo, root := s.as("ada"), s.as("bo"), s.as("root")
	s.must(schedules.Declare(t.Context(), schedule.Schedule{Name: "digest", Cron: "@daily", Text: "Go."}))
	declared := ""
	for entry := range schedules.List(t.Context(), schedule.Query{}) {
		declared = entry.ID
	}
	id, err := schedules.Add(t.Context(), "ada", schedule.Schedule{Name: "mine", Cron: "0 9 * * MON", Text: "Go."})
	s.must(err)

	s.has(bo.want(200, "GET /v1/schedules", ""), `{"schedules":[]}`)
	for _, other := range []string{id, declared, "nothing"} {
		bo.want(404, "POST /v1/schedules/"+other+"/pause", "")
		bo.want(404, "DELETE /v1/schedules/"+other, "")
		bo.want(404, "GET /v1/schedules?cursor="+other, "")
	}
	s.has(ada.want(200, "GET /v1/schedules", ""), `{"schedules":[{"id":"`+id)
	s.has(root.want(200, "GET /v1/schedules?limit=1", ""), `"next":"`+declared)
	s.has(root.want(200, "GET /v1/schedules?cursor="+declared, ""), `{"schedules":[{"id":"`+id)
	s.has(root.want(200, "GET /v1/sessions", ""), `{"sessions":[]}`)

	s.has(ada.want(200, "POST /v1/schedules/"+id+"/pause", ""), `"paused":true`)
	s.has(ada.want(200, "POST /v1/schedules/"+id+"/resume", ""), `"paused":false,"next"`)
	ada.want(204, "DELETE /v1/schedules/"+id, "")
	ada.want(404, "POST /v1/schedules/"+id+"/resume", "")
	root.want(400, "DELETE /v1/schedules/"+declared, "")
}

func TestNoCallerWritesToAScheduleOrItsRuns(t *testing.T) {
	s, schedules := serveSchedules(t)
	id, err := schedules.Add(t.Context(), "ada", schedule.Schedule{Name: "mine", Cron: "@every 1s", Text: "Go."})
	s.must(err)
	go s.rt.Work(t.Context())
	var entry schedule.Entry
	for len(entry.Runs) == 0 {
		time.Sleep(10 * time.Millisecond)
		entry, err = schedules.Get(t.Context(), id)
		s.must(err)
	}
	run := entry.Runs[0].Session
	s.as("ada").want(200, "GET /v1/sessions/"+run, "")
	s.as("bo").want(404, "GET /v1/sessions/"+run, "")
	for _, caller := range []site{s.as("ada"), s.as("root")} {
		for _, session := range []string{run, strings.Replace(run, "-20", "-21", 1), "~timer:personal:" + id} {
			path := "POST /v1/sessions/" + url.PathEscape(session)
			s.has(caller.want(400, path+"/messages", `{"text":"Hello"}`), "reserved")
			s.has(caller.want(400, "POST /agui", `{"threadId":"`+session+`","runId":"r","messages":[{"id":"m","role":"user","content":"Hello"}]}`), "reserved")
		}
		caller.want(400, "DELETE /v1/sessions/~timer:personal:"+id, "")
	}
	s.has(s.as("root").want(400, "POST /v1/sessions/"+run+"/events", `{"name":"signal.x"}`), "reserved")
}
