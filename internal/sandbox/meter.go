package sandbox

import (
	"context"
	"runtime"
	"sync"
	"time"
)

const (
	// turnLength is how long a machine computes before it lets others have a turn.
	turnLength = 50 * time.Millisecond
	// grace lets a machine stop by itself, which tells the line, before it is frozen.
	grace = 250 * time.Millisecond
)

// turns has a place for each busy machine that may compute at one time. It leaves
// a core to the rest of the process.
var turns = make(chan struct{}, max(runtime.GOMAXPROCS(0)-1, 1))

// meter counts a machine's CPU time over all its runs.
type meter struct {
	limit   time.Duration
	turnEnd time.Duration // in time spent
	hasTurn bool

	mu       sync.Mutex
	spent    time.Duration        // until the clock was last started
	clock    func() time.Duration // nil unless the machine is computing
	watchdog *time.Timer
}

// start begins a run on the calling thread. If the run passes the limit without
// calling check, overrun is called from another goroutine.
func (m *meter) start(overrun func()) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.clock = threadClock()
	m.turnEnd = m.spent + turnLength
	m.watchdog = time.AfterFunc(m.limit+grace-m.spent, func() {
		m.mu.Lock()
		defer m.mu.Unlock()
		left := m.limit + grace - m.total()
		switch {
		case m.watchdog == nil:
		case left > 0:
			m.watchdog.Reset(max(left, turnLength))
		default:
			overrun()
		}
	})
}

func (m *meter) stop() {
	m.endTurn()
	m.mu.Lock()
	defer m.mu.Unlock()
	m.watchdog.Stop()
	m.spent, m.clock, m.watchdog = m.total(), nil, nil
}

func (m *meter) total() time.Duration {
	if m.clock == nil {
		return m.spent
	}
	return m.spent + m.clock()
}

// check says why the machine must stop, if it must. It may wait for a turn.
func (m *meter) check(ctx context.Context) error {
	spent := m.total()
	if spent > m.limit {
		return ErrCPU
	}
	if spent > m.turnEnd {
		m.turnEnd = spent + turnLength
		m.wait(func() {
			select {
			case turns <- struct{}{}:
				m.hasTurn = true
			case <-ctx.Done():
			}
		})
	}
	return ctx.Err()
}

// wait calls block with the clock stopped and the turn given up.
func (m *meter) wait(block func()) {
	m.endTurn()
	m.mu.Lock()
	m.spent, m.clock = m.total(), nil
	m.mu.Unlock()

	block()

	m.mu.Lock()
	m.clock = threadClock()
	m.mu.Unlock()
}

func (m *meter) endTurn() {
	if m.hasTurn {
		m.hasTurn = false
		<-turns
	}
}

// Wait calls block, which waits for something outside, without charging the machine.
func (m *Machine) Wait(block func()) { m.meter.wait(block) }
