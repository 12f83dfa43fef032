package server

import (
	"context"
	"errors"
	"slices"

	"github.com/errand/errand"
	"github.com/errand/errand/server/internal/agui"
)

// An AG-UI client edits or regenerates a message by sending a shorter history under
// the same thread id. A log cannot be shortened, so the thread goes on in a fork,
// and its first session records where.

// A branch is one of a thread's sessions, as far as it has been read.
type branch struct {
	session opened
	thread  *readThread
}

// branchesCompared bounds the forks that a client can go back to.
const branchesCompared = 20

func (run *aguiRun) readBranch(ctx context.Context, session opened) (branch, error) {
	b := branch{session, run.server.threads.take(session.info)}
	run.taken = append(run.taken, b.thread)
	err := b.catchUp(ctx)
	return b, err
}

func (b *branch) catchUp(ctx context.Context) error {
	if b.session.info.ID == "" {
		return nil
	}
	for e, err := range b.session.Log(ctx, b.thread.seq) {
		if err != nil {
			return err
		}
		b.thread.Apply(e)
		b.thread.seq = e.Head().Seq
	}
	return b.session.confirm(ctx)
}

// findBranch picks the session that has most of the client's history, and of equals the latest.
func (run *aguiRun) findBranch(ctx context.Context) (err error) {
	run.first, err = run.server.openForInput(ctx, run.caller, run.input.ThreadID)
	if err != nil {
		return err
	}
	run.branch, err = run.readBranch(ctx, run.first)
	if err != nil {
		return err
	}
	forks := run.thread.Branches
	most, _ := run.thread.Shared(run.input)
	most-- // so that a fork which has as much wins
	for _, id := range slices.Backward(forks[max(len(forks)-branchesCompared, 0):]) {
		session, err := run.server.open(ctx, run.caller, id)
		if errors.Is(err, errNoSession) || err == nil && session.info.Owner != run.first.info.Owner {
			continue // it was deleted
		}
		if err != nil {
			return err
		}
		fork, err := run.readBranch(ctx, session)
		if err != nil {
			return err
		}
		if shared, _ := fork.thread.Shared(run.input); shared > most {
			run.branch, most = fork, shared
		}
	}
	return nil
}

// fork moves the run to a new session with the log up to a seq. The old one is
// stopped, so that nobody approves what the person has taken back.
func (run *aguiRun) fork(ctx context.Context, at int64) error {
	if err := run.server.checkBudget(ctx, run.caller, run.session.ID()); err != nil {
		return err
	}
	if err := run.session.Stop(ctx); err != nil {
		return err
	}
	fork, err := run.session.Fork(ctx, errand.NewID("fork_"), at)
	if err != nil {
		return err
	}
	if err := run.first.Publish(ctx, agui.BranchMark(fork.ID())); err != nil {
		return err
	}
	session, err := run.server.open(ctx, run.caller, fork.ID())
	if err != nil {
		return err
	}
	run.forked, run.cursors = true, nil
	run.branch, err = run.readBranch(ctx, session)
	return err
}
