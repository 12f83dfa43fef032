package schedule_test

import (
	"context"
	"fmt"
	"log"

	"github.com/errand/errand"
	"github.com/errand/errand/model/offline"
	"github.com/errand/errand/schedule"
)

func Example() {
	ctx, stop := context.WithCancel(context.Background())
	var schedules schedule.Scheduler
	agent := &errand.Agent{Model: offline.New(), Builtins: schedules.Tools()} // people may make their own
	rt := errand.New(agent, errand.Config{})
	schedules.Attach(rt)

	err := schedules.Declare(ctx, schedule.Schedule{Name: "digest", Cron: "0 9 * * MON-FRI", Zone: "Europe/Berlin", Text: "Summarise the new issues."})
	if err != nil {
		log.Fatal(err)
	}
	for entry, err := range schedules.List(ctx, schedule.Query{}) {
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(entry.Name, entry.When)
	}
	stop()       // a server would go on
	rt.Work(ctx) // which makes the schedules tick
	// Output: digest at 09:00 on Monday to Friday (Europe/Berlin)
}
