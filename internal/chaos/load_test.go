//go:build linux

package chaos

import (
	"math/rand/v2"
	"syscall"
	"testing"
	"time"

	"github.com/errand/errand/internal/crosscheck"
	"github.com/errand/errand/internal/pgtest"
)

func pause() { time.Sleep(300*time.Millisecond + rand.N(700*time.Millisecond)) }

// crashWhilePaying makes sure that at least one kill leaves an unknown outcome.
func (c *cluster) crashWhilePaying() crosscheck.Input {
	node, paying := c.addNode("--yes"), c.hold("job 0 pay")
	in := c.send(node, "paying", "job 0")
	await(c.T, "a payment is under way", paying.reached.Load)
	c.crash(node)
	return in
}

func TestKillsOnSQLite(t *testing.T) {
	t.Parallel()
	c := newCluster(t, newSQLite(t))
	first, people := c.crashWhilePaying(), c.load()
	for kill := range size(5, 200) {
		if kill%10 == 0 { // one more dies as it starts, or recovers the file
			starting := c.startNode()
			time.Sleep(rand.N(100 * time.Millisecond))
			c.crash(starting)
		}
		node := c.addNode()
		pause()
		c.crash(node)
	}
	c.addNode()
	if sum := people.judge(first); sum.Cut == 0 || sum.Unknown == 0 {
		t.Errorf("the kills hit nothing: %+v", sum)
	}
}

func TestThreeNodesOnPostgreSQL(t *testing.T) {
	t.Parallel()
	database := pgtest.New(t)
	c := newCluster(t, database.URL(t))
	first, people := c.crashWhilePaying(), c.load()
	nodes := []*process{c.addNode(), c.addNode(), c.addNode()}
	kill := func(i int) {
		c.crash(nodes[i])
		nodes[i] = c.addNode()
	}
	for round := range size(1, 12) {
		// The others have their troubles while one is frozen.
		frozen, other, third := nodes[round%3], (round+1)%3, (round+2)%3
		pause()
		people.frozen.Add(1)
		frozen.signal(syscall.SIGSTOP)
		thaw := time.After(lease + 2*time.Second)
		pause()
		kill(other)
		pause()
		database.CutConnections(t)
		<-thaw
		frozen.signal(syscall.SIGCONT)
		time.AfterFunc(3*time.Second, func() { people.frozen.Add(-1) })
		pause()
		if round%2 == 0 {
			database.Crash()
		} else {
			database.Stop()
		}
		pause()
		if round%4 == 3 { // every lease runs out
			time.Sleep(lease)
		}
		database.Start(t)
		pause()
		kill(third)
		for range size(1, 4) {
			pause()
			database.CutConnections(t)
		}
	}
	if sum := people.judge(first); sum.Cut == 0 || sum.Unknown == 0 {
		t.Errorf("the faults hit nothing: %+v", sum)
	}
	for _, node := range nodes {
		c.crash(node)
	}
}

func TestDrainingNodesLeaveNoUnknownOutcome(t *testing.T) {
	t.Parallel()
	c := newCluster(t, newPostgres(t), "--yes")
	old := c.addNode()
	paying, thinking := c.hold("job 9001 pay"), c.hold("job 9002 decide book")
	first, second := c.send(old, "paying", "job 9001"), c.send(old, "thinking", "job 9002")
	await(t, "both runs are held", func() bool { return paying.reached.Load() && thinking.reached.Load() })
	people := c.load()
	next := c.addNode()
	c.drain(old)
	await(t, "the run that was thinking goes on elsewhere", func() bool { return c.happened(arguments("job 9002 book")) })
	if old.ended() {
		t.Errorf("the node did not wait for its payment:\n%s", old)
	}
	close(paying.opened)
	c.expect(0, old)
	for range size(2, 30) {
		old, next = next, c.addNode()
		pause()
		c.drain(old)
		c.expect(0, old)
	}
	if sum := people.judge(first, second); sum.Unknown > 0 {
		t.Errorf("people were asked about %d outcomes", sum.Unknown)
	}
}
