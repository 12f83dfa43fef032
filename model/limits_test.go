package model_test

import (
	"strconv"
	"testing"

	"github.com/errand/errand/model"
	"github.com/errand/errand/model/internal/fixture"
)

func TestTooManyCallsAreNamedAsTheCause(t *testing.T) {
	calls := make([]model.Call, 20_001)
	for i := range calls {
		calls[i] = model.Call{ID: strconv.Itoa(i), Name: "a", Arguments: "{}"}
	}
	m := cannedModel(fixture.Chat, fixture.Chat.Text(fixture.Answer{Calls: calls}))
	collect(t, m, fixture.Ask("Hi")).fails(t, model.KindInvalid, "more than 20000 tool calls")
}
