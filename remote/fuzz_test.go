package remote_test

import (
	"encoding/json"
	"strings"
	"testing"
	"time"
)

func FuzzAnyTaskEndsOrAsksAndKeepsTheTokenOut(f *testing.F) {
	f.Add(paid)
	f.Add(asksWhich)
	f.Add(`"status":{"state":"TASK_STATE_FAILED"},"history":[{"role":"ROLE_AGENT","parts":[null,{"data":{"TOKEN":1}},{"raw":"dGVh","filename":"TOKEN","mediaType":"a/TOKEN"},{"url":"` + origin + `/file"}]}]`)
	f.Add(`"status":{"state":"TASK_STATE_AUTH_REQUIRED","message":{"parts":[{"data":{"request_id":"r","kind":"form","text":"TOKEN","schema":{"type":"object","properties":{"a":{"title":"TOKEN"}}}}}]}}`)
	f.Fuzz(func(t *testing.T, task string) {
		if !json.Valid([]byte("{" + task + "}")) {
			return
		}
		onFakeClock(t, strings.ReplaceAll(task, "TOKEN", token), func(s *team) {
			s.begin(time.Minute)
			logs := s.logs()
			s.has(logs, "!"+token, "!panic")
			s.got("SendMessage", 1)
			if s.pending() == "" && !strings.Contains(logs, "action.completed") && s.count("GetTask") < 2 {
				s.Fatalf("it neither ends, asks nor looks again: %s", logs)
			}
		})
	})
}
