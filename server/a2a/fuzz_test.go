package a2a_test

import (
	"encoding/json"
	"strings"
	"testing"

	sdk "github.com/a2aproject/a2a-go/v2/a2a"
)

func TestAMessageHasItsLimits(t *testing.T) {
	ada := serve(t).as("ada")
	for _, sized := range []func(m *sdk.Message, past int){
		func(m *sdk.Message, past int) { m.ContextID = strings.Repeat("c", 128+past) },
		func(m *sdk.Message, past int) { m.Parts[0] = sdk.NewDataPart([]int{1<<53 - 1 + past}) },
		func(m *sdk.Message, past int) {
			for len(m.Parts) < 100+past {
				m.Parts = append(m.Parts, sdk.NewTextPart("more"))
			}
		},
	} {
		at, past := words("Hi"), words("Hi")
		sized(at, 0)
		sized(past, 1)
		ada.send(at, sdk.TaskStateCompleted)
		_, err := ada.try(past)
		ada.fails(err, sdk.ErrInvalidParams)
	}
}

func FuzzNoRequestIsTheServersFaultOrBuysAnything(f *testing.F) {
	methods := []string{"SendMessage", "GetTask", "ListTasks", "CancelTask"}
	const message = `{"configuration":{"historyLength":1},"message":{"messageId":"m","role":"ROLE_USER",`
	f.Add(uint(0), message+`"contextId":"c","parts":[{"text":"buy"},{"raw":"dGVh","filename":"a.txt","mediaType":"text/plain"},{"data":{"a":[1]}}]}}`)
	f.Add(uint(0), message+`"taskId":"TASK","parts":[{"data":{"request_id":"r","decision":"approve","value":{},"files":[]}}]}}`)
	f.Add(uint(1), `{"id":"TASK","historyLength":0}`)
	f.Add(uint(2), `{"contextId":"c","pageSize":1,"pageToken":"TASK","status":"TASK_STATE_WORKING","statusTimestampAfter":"2020-01-01T00:00:00Z"}`)
	f.Add(uint(3), `{"id":"TASK"}`)
	f.Fuzz(func(t *testing.T, method uint, params string) {
		if !json.Valid([]byte(params)) || strings.Contains(params, "slow") || strings.Contains(params, "fail") {
			return
		}
		s := serve(t)
		ada := s.as("ada")
		waiting := ada.send(words("buy"), sdk.TaskStateInputRequired)
		params = strings.ReplaceAll(params, "TASK\"", string(waiting.ID)+`"`)
		_, reply := ada.fetch("POST", s.web.URL+"/a2a?A2A-Version=1.0", `{"jsonrpc":"2.0","id":1,"method":"`+methods[method%uint(len(methods))]+`","params":`+params+`}`)
		s.has(reply, "jsonrpc", "!-32603")
		s.hasBought(0)
	})
}
