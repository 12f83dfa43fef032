package schedule_test

import (
	"context"
	"testing"
	"testing/synctest"

	"github.com/errand/errand"
	"github.com/errand/errand/schedule"
	"github.com/errand/errand/tool"
)

func TestADeclaredScheduleRunsWithItsOwnClaims(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		names := make(chan string, 1)
		who := tool.Read("who", "Who.", func(ctx context.Context, _ struct{}) (bool, error) {
			names <- errand.CallerOf(ctx).Name
			return true, nil
		})
		n := boot(t, errand.Config{Callers: map[string]errand.Caller{"night": {Name: "Night shift"}}}, tool.Set{who})
		nightly := schedule.Schedule{Name: "nightly", Cron: "@daily", Recipe: "who", As: "night"}
		_, err := n.Add(t.Context(), "ada", nightly)
		refused(t, err, "as nobody else")
		n.declare(nightly)
		equal(t, <-names, "Night shift")
	})
}
