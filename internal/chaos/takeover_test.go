//go:build linux

package chaos

import (
	"bufio"
	"bytes"
	"context"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/errand/errand/event"
	"github.com/errand/errand/store"
)

func TestAClientWatchesLiveTextOfARunOnAnotherNode(t *testing.T) {
	t.Parallel()
	c := newCluster(t, newPostgres(t), "--yes")
	answering := c.hold("job 1 answer")
	in := c.send(c.addNode(), "s", "job 1")
	await(t, "the model is in mid-sentence", answering.reached.Load)

	// This node starts too late to have the run, or to have heard its first words.
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	stream, err := c.addNode().request(ctx, "/sessions/s/events", "")
	check(t, err)
	defer stream.Close()
	var text string
	var seq int64
	lines := bufio.NewScanner(stream)
	for ended := false; !ended && lines.Scan(); {
		data, ok := bytes.CutPrefix(lines.Bytes(), []byte("data: "))
		if !ok {
			continue
		}
		e, err := event.Unmarshal(data)
		check(t, err)
		if delta, live := e.(event.TextDelta); live {
			text += delta.Text
			if text == firstWords && delta.Text != "" {
				close(answering.opened)
			}
		} else if e.Head().Seq == seq+1 {
			seq++
		} else {
			t.Fatalf("event %d is %s", seq+1, data)
		}
		_, ended = e.(event.RunEnded)
	}
	if text != firstWords+lastWords {
		t.Fatalf("the client saw %q live, and then: %v", text, lines.Err())
	}
	if sum := c.judge(in); sum.Cut != 0 || sum.Events != int(seq) {
		t.Errorf("the client saw %d events of %+v", seq, sum)
	}
}

func TestAThawedNodeIsFencedOff(t *testing.T) {
	t.Parallel()
	c := newCluster(t, newPostgres(t), "--yes")
	frozen, deciding := c.addNode(), c.hold("job 1 decide pay")
	first := c.send(frozen, "s", "job 1")
	await(t, "the model is about to ask for a payment", deciding.reached.Load)
	frozen.signal(syscall.SIGSTOP)
	close(deciding.opened)
	heir := c.addNode()
	before := c.judge(first)
	c.crash(heir)

	// The node wakes to a reply that tells it to pay. It must not, and must still serve.
	frozen.signal(syscall.SIGCONT)
	if after := c.judge(first, c.send(frozen, "s", "job 2")); before.Writes != 2 || after.Writes != 4 {
		t.Errorf("before the thaw %+v, and after another job %+v", before, after)
	}
}

func TestTimersAndBroadcastsAreTakenOver(t *testing.T) {
	t.Parallel()
	c := newCluster(t, newPostgres(t), "--yes")
	c.configure(`
flow:
  states:
    - {name: new, on: {event: message, to: listening}}
    - {name: listening, on: {event: signal.work, to: booking}}
    - {name: booking, do: {call: book, with: {body: {for: a signal}}}, on: {to: pausing}}
    - {name: pausing, on: {after: 3s, to: paying}}
    - {name: paying, do: {call: pay, with: {body: {for: a timer}}}}
`)
	first, booking, s := c.addNode(), c.hold("a signal"), c.open()
	rests := func(condition func(store.Info) bool) func() bool {
		return func() bool {
			infos, err := s.Infos(t.Context(), "s")
			check(t, err)
			return infos[0].Epoch == 0 && !infos[0].Due && condition(infos[0])
		}
	}
	in := c.send(first, "s", "Listen")
	await(t, "the session listens", rests(func(i store.Info) bool { return len(i.Topics) > 0 }))
	_, err := first.call(t.Context(), "/broadcasts", `{"name":"signal.work"}`)
	check(t, err)
	await(t, "the broadcast is being acted on", booking.reached.Load)
	c.crash(first)

	// Nobody sends the later nodes anything.
	second := c.addNode()
	await(t, "the timer is set", rests(func(i store.Info) bool { return !i.WakeAt.IsZero() }))
	c.crash(second)
	if c.happened(arguments("a timer")) {
		t.Fatal("the timer went off before its node was killed")
	}
	c.addNode()
	await(t, "the timer goes off", func() bool { return c.happened(arguments("a timer")) })
	if sum := c.judge(in); sum.Writes != 2 || sum.Unknown != 0 {
		t.Errorf("%+v", sum)
	}
}

func TestResumeTakesOverAndAsksEvenUnderYes(t *testing.T) {
	t.Parallel()
	c := newCluster(t, newSQLite(t), "--yes")
	paying := c.hold("job 1 pay")
	run := c.start("run", "--session", "s", "job 1")
	await(t, "the payment is under way", paying.reached.Load)
	c.crash(run)
	died := time.Now()
	output := c.expect(3, c.start("resume", "s"))
	took := time.Since(died)
	t.Logf("asked after %v", took)
	if took > 10*time.Second || !strings.Contains(output, "is unknown") {
		t.Errorf("after %v:\n%s", took, output)
	}
	c.expect(3, c.start("resume", "s"))
	if ledger := c.ledger(); len(ledger) != 1 {
		t.Errorf("before anybody has answered, the API has seen %v", ledger)
	}
	c.expect(0, c.start("resume", "s", "--outcome", "happened"))
	if sum := c.judge(); sum.Writes != 2 || sum.Unknown != 1 || sum.Answered != 1 {
		t.Errorf("%+v", sum)
	}
}

func TestASetGoesOnAfterAKillInItsMiddle(t *testing.T) {
	t.Parallel()
	c := newCluster(t, newSQLite(t))
	c.expect(3, c.start("run", "--session", "s", bulkJob))
	paying := c.hold(bulkRow(4))
	approve := c.start("approve", "s", "--except", "2,6")
	await(t, "the fourth row is under way", paying.reached.Load)
	c.crash(approve)
	c.expect(3, c.start("resume", "s"))
	if ledger := c.ledger(); len(ledger) != 3 {
		t.Errorf("while the fourth row's outcome is unknown, the API has seen %v", ledger)
	}
	c.expect(0, c.start("resume", "s", "--outcome", "happened"))
	sum := c.judge()
	if sum.Writes != bulkRows-2 || sum.Unknown != 1 || c.happened(arguments(bulkRow(2))) || c.happened(arguments(bulkRow(6))) {
		t.Errorf("%+v, and the API has seen %v", sum, c.ledger())
	}
}

func TestAWaitingSessionMovesFromSQLiteToPostgreSQL(t *testing.T) {
	t.Parallel()
	destination := newPostgres(t)
	c := newCluster(t, newSQLite(t))
	c.expect(3, c.start("run", "--session", "s", "job 1"))
	export, err := c.command("sessions", "export").Output()
	check(t, err)
	file := filepath.Join(c.home, "sessions.jsonl")
	check(t, os.WriteFile(file, export, 0o600))

	c.store = destination
	c.expect(0, c.start("sessions", "import", file))
	c.expect(3, c.start("approve", "s")) // the payment; the booking waits in its turn
	c.expect(0, c.start("approve", "s"))
	c.expect(2, c.start("sessions", "import", file)) // which would have it wait to pay again
	c.expect(2, c.start("approve", "s"))
	if sum := c.judge(); sum.Writes != 2 || sum.Answered != 1 {
		t.Errorf("%+v", sum)
	}
}
