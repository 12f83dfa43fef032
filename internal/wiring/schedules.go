package wiring

import (
	"context"
	"time"
	_ "time/tzdata" // Windows and small containers have no time zones of their own

	"github.com/errand/errand/schedule"
)

// Scheduler returns the agent's schedules. [Setup.Runtime] attaches it.
func (s *Setup) Scheduler() *schedule.Scheduler {
	if s.scheduler == nil {
		s.scheduler = &schedule.Scheduler{PerOwner: s.ScheduleLimits.PerOwner, MinInterval: time.Duration(s.ScheduleLimits.MinInterval)}
	}
	return s.scheduler
}

// DeclareSchedules makes the store's declared schedules those of the settings.
func (s *Setup) DeclareSchedules(ctx context.Context) error {
	return s.LocateSchedule(s.Scheduler().Declare(ctx, s.DeclaredSchedules()...))
}
