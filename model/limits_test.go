package model_test

import (
	"strconv"
	"strings"
	"testing"

	"github.com/errand/errand/model"
	"github.com/errand/errand/model/internal/fixture"
)

func TestTooManyCallsAreNamedAsTheCause(t *testing.T) {
	const n = 21_000
	for i, whole := range []struct{ open, call, end string }{
		{`{"choices":[{"message":{"tool_calls":[`, `{"index":#,"function":{"name":"a"}}`, `]}}]}`},
		{`{"candidates":[{"content":{"parts":[`, `{"functionCall":{"name":"a"}}`, `]}}]}`},
	} {
		calls := make([]string, n)
		for k := range calls {
			calls[k] = strings.Replace(whole.call, "#", strconv.Itoa(k), 1)
		}
		m := cannedModel([]fixture.Protocol{fixture.Chat, fixture.Gemini}[i], whole.open+strings.Join(calls, ",")+whole.end)
		collect(t, m, fixture.Ask("Hi")).fails(t, model.KindInvalid, "more than 20000 tool calls")
	}
}
