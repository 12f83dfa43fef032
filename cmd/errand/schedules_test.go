package main

import (
	"strings"
	"testing"
)

func TestAServerRunsTheSchedulesOfItsSettings(t *testing.T) {
	w := newWorld(t)
	const settings = "yes: true\napi: api.yaml\n"
	w.write("ours.yaml", settings+`schedules: [{name: order, cron: "@every 2s", recipe: placeOrder, input: {body: {title: Dune}}}]`)
	w.write("theirs.yaml", settings)
	w.errand("schedules", "--config", "ours.yaml").exits(0, "when errand serve next starts")
	w.serveUntil([]string{`{"title":"Dune"}`}, "--config", "ours.yaml")
	w.listening(nil, "serve", "--config", "theirs.yaml").terminate() // another agent leaves it alone

	w.errand("schedules", "pause", "order", "--config", "ours.yaml").exits(0)
	listed := w.errand("schedules", "--config", "ours.yaml").exits(0).stdout.String()
	for _, want := range []string{"order", "paused", "every 2 seconds"} {
		if !strings.Contains(listed, want) {
			t.Errorf("the list lacks %q:\n%s", want, listed)
		}
	}
	w.errand("schedules", "delete", "order", "--config", "ours.yaml").exits(2, `schedule "order" would come back`, "remove it from the settings")
	w.write("ours.yaml", settings)
	w.listening(nil, "serve", "--config", "ours.yaml").terminate()
	w.errand("schedules", "--config", "ours.yaml").exits(0, "There are no schedules")
}

func TestAWrongScheduleIsRefusedWithItsLine(t *testing.T) {
	w := newWorld(t)
	const settings = `api: api.yaml
Schedules:
  - {name: first, cron: "@daily", text: Hello}
  - name: order
    Cron: "0 9 * * MON"
    zone: Europe/Berlin
    recipe: placeOrder
    input: {body: {title: Dune}}
`
	for _, c := range []struct{ right, wrong, want string }{
		{"order\n", "first\n", `4: schedule "first": name`}, {"MON", "MOM", `5: schedule "order": cron`}, {"Europe/", "", `6: schedule "order": zone`},
		{`"@daily"`, "@daily", "3: found character that cannot start any token; put a value that begins with @ or * in quotes"},
		{"placeOrder", "placeOder", `7: schedule "order": recipe`}, {"{title: Dune}", "[]", `8: schedule "order": input`},
	} {
		w.write("wrong.yaml", strings.Replace(settings, c.right, c.wrong, 1))
		w.errand("serve", "--addr", "127.0.0.1:0", "--config", "wrong.yaml").exits(2, "wrong.yaml:"+c.want)
	}
}
