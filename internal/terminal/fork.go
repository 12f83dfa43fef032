package terminal

import (
	"context"

	"github.com/errand/errand"
	"github.com/errand/errand/event"
)

// PrintFork prints the id of a fork that was made at a seq, and says what the first session did later.
func (c *Console) PrintFork(ctx context.Context, fork *errand.Session, at int64) error {
	for e, err := range fork.Log(ctx, at) {
		if err != nil {
			return err
		}
		if _, is := e.(event.Forked); is && c.JSON {
			return c.printEvent(e)
		} else if is {
			c.say(line(gist(e), 2000))
		}
	}
	c.print(Clean(fork.ID()))
	return nil
}

// PrintRequest prints the body that a model was sent.
func (c *Console) PrintRequest(ctx context.Context, session *errand.Session, seq int64) error {
	request, err := session.Request(ctx, seq)
	if err == nil {
		c.print(exact(string(request.Body)))
	}
	return err
}
