package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// reminder is a flow that orders a book shortly after a message. The order names
// the session, to show which agent ran which.
func reminder(title string) string {
	return `yes: true
api: api.yaml
flow:
  states:
    - {name: idle, on: {event: message, to: wait}}
    - {name: wait, on: {after: 1s, to: order}}
    - {name: order, do: {call: placeOrder, with: {body: {title: ` + title + `, session: "{{session}}"}}}, on: {to: idle}}
`
}

const duneForOurs, emmaForTheirs = `{"title":"Dune","session":"ours"}`, `{"title":"Emma","session":"theirs"}`

func (w *world) setTimer(session, file string, flags ...string) {
	w.Helper()
	w.errand(append([]string{"run", "-s", session, "--config", file, "Later"}, flags...)...).status()
}

// serveUntil runs a server until the API has had just these writes.
func (w *world) serveUntil(writes []string, flags ...string) {
	w.Helper()
	s := w.listening(nil, append([]string{"serve"}, flags...)...)
	w.eventually("the timer", func() bool { return len(w.writes()) >= len(writes) })
	s.terminate()
	w.wantWrites(writes...)
}

func TestAServerFiresTheTimersThatRunSetWithItsSettings(t *testing.T) {
	for name, flags := range map[string]func(agent string) []string{
		"default store": func(string) []string { return nil },
		"named queues":  func(agent string) []string { return []string{"--store", "both.db", "--queue", agent} },
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.write("ours.yaml", reminder("Dune"))
			w.write("theirs.yaml", reminder("Emma"))
			w.setTimer("theirs", "theirs.yaml", flags("theirs")...) // it is due first
			w.setTimer("ours", "ours.yaml", flags("ours")...)
			w.serveUntil([]string{duneForOurs}, append(flags("ours"), "--config", "ours.yaml")...)
			w.serveUntil([]string{duneForOurs, emmaForTheirs}, append(flags("theirs"), "--config", "theirs.yaml")...)
		})
	}
}

func TestALinkedPathIsTheSameAgent(t *testing.T) {
	w := newWorld(t)
	link := func(to string) {
		_ = os.Remove(filepath.Join(w.dir, "current"))
		if err := os.Symlink(to, filepath.Join(w.dir, "current")); err != nil {
			t.Skip(err)
		}
	}
	for _, release := range []string{"v1", "v2"} {
		w.write(release+"/agent.yaml", strings.Replace(reminder("Dune"), "api.yaml", "../api.yaml", 1))
	}
	link("v1")
	w.setTimer("ours", "v1/agent.yaml")
	w.serveUntil([]string{duneForOurs}, "--config", "current/agent.yaml")

	w.errand("sessions", "delete", "ours").exits(0)
	w.setTimer("ours", "current/agent.yaml")
	link("v2")
	w.serveUntil([]string{duneForOurs, duneForOurs}, "--config", "current/agent.yaml")
}

func TestImportedSessionsJoinTheAgentThatImportsThem(t *testing.T) {
	w := newWorld(t)
	w.write("old.yaml", reminder("Dune"))
	w.write("new.yaml", reminder("Dune"))
	w.setTimer("ours", "old.yaml")
	export := w.errand("sessions", "export").exits(0).stdout.String()
	w.home = t.TempDir()
	w.start(export, "sessions", "import", "--config", "new.yaml").exits(0, "will run their timers")
	w.serveUntil([]string{duneForOurs}, "--config", "new.yaml")
}

func TestAnImportKeepsSeveralAgentsApart(t *testing.T) {
	w := newWorld(t)
	w.write("ours.yaml", reminder("Dune"))
	w.write("theirs.yaml", reminder("Emma"))
	w.setTimer("theirs", "theirs.yaml")
	w.setTimer("ours", "ours.yaml")
	export := w.errand("sessions", "export").exits(0).stdout.String()
	w.home = t.TempDir()
	w.start(export, "sessions", "import", "--config", "ours.yaml").exits(0, "stays with the agent")
	w.serveUntil([]string{duneForOurs}, "--config", "ours.yaml")
}

func TestOnlyASessionWhoseApprovalExpiredIsPruned(t *testing.T) {
	for _, by := range []string{"prune", "serve"} {
		t.Run(by, func(t *testing.T) {
			w := newWorld(t, order(dune), says("It expired."))
			w.write("brief.yaml", "approval: {expiry: 1s}")
			w.write("timer.yaml", reminder("Dune"))
			w.setTimer("asleep", "timer.yaml")
			w.errand(w.with("run", "-s", "open", "Order Dune")...).exits(3)
			w.errand(w.with("run", "-s", "expired", "--config", "brief.yaml", "Order Dune")...).status()
			if by == "serve" {
				defer w.listening(nil, "serve", "--retention", "1s").terminate()
			}
			w.eventually("the session to go", func() bool {
				if by == "prune" {
					w.errand("sessions", "prune", "--older-than", "0s").exits(0)
				}
				return w.errand("log", "expired").status() == exitBadInput
			})
			w.errand("log", "open").exits(0)
			w.errand("log", "asleep").exits(0)
			w.wantWrites()
		})
	}
}
