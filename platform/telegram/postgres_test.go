package telegram_test

import (
	"slices"
	"testing"
	"time"

	"github.com/errand/errand/internal/pgtest"
	"github.com/errand/errand/internal/telegramtest"
	"github.com/errand/errand/platform/telegram"
	"github.com/errand/errand/store/postgres"
)

func TestTwoNodesOnPostgreSQLAnswerOnce(t *testing.T) {
	url := pgtest.New(t).URL(t)
	w := &world{API: telegramtest.New(), t: t}
	node := func() process {
		s, err := postgres.Open(t.Context(), url)
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _ = s.Close() })
		return w.startOn(s, parrot(), telegram.Config{Pace: 50 * time.Millisecond})
	}
	first := node()
	w.Say(ada, "one")
	w.Await(t, "one")
	second := node()
	w.Say(ada, "two")
	w.Await(t, "two!")
	first.stop()
	w.Say(ada, "three")
	w.Await(t, "three!!")
	second.stop()
	if !slices.Equal(w.texts(), []string{"one", "two!", "three!!"}) {
		t.Errorf("the chat shows %q\n%s", w.texts(), w.log.String())
	}
}
