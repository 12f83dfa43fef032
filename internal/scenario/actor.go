package scenario

import (
	"errors"
	"fmt"
	"iter"

	"github.com/go-json-experiment/json"
)

// Actor is a scripted model that is written as one function from top to bottom,
// for a task on a real server.
type Actor struct {
	// Request is the one that the actor has to answer next.
	Request *Request

	yield func(Reply, error) bool
}

// cutShort unwinds an actor's function. Its error is nil if the run ended first.
type cutShort struct{ err error }

// Act returns the script that plays a function, and what ends it when the run is over.
func Act(play func(*Actor)) (script Script, stop func()) {
	a := new(Actor)
	next, stop := iter.Pull2(func(yield func(Reply, error) bool) {
		defer func() {
			switch cause := recover().(type) {
			case nil:
			case cutShort:
				yield(Reply{}, cause.err)
			default:
				panic(cause)
			}
		}()
		a.yield = yield
		play(a)
	})
	return func(req *Request, _ []Step) (Reply, error) {
		a.Request = req
		reply, err, ok := next()
		if !ok {
			return reply, errors.New("the model was asked again after its last reply")
		}
		return reply, err
	}, stop
}

// Send answers the request, and returns when the next one has come.
func (a *Actor) Send(reply Reply) {
	if !a.yield(reply, nil) {
		panic(cutShort{})
	}
}

// Failf fails the run, and does not return.
func (a *Actor) Failf(format string, args ...any) {
	panic(cutShort{fmt.Errorf(format, args...)})
}

// Operation is one of an API, with the words in which a model would search for it.
type Operation struct {
	// Name is as in "GET /pets".
	Name, Phrase string
}

// Find makes sure that errand offers the operations. It searches for all the missing
// ones in one reply, twice at most.
func (a *Actor) Find(operations ...Operation) {
	for searches := 0; ; searches++ {
		var calls []Call
		for _, op := range operations {
			if a.Request.Offered(op.Name) != nil {
				continue
			}
			if searches == maxSearches || a.Request.Tool(searchTools) == nil {
				a.Failf("%s was not offered", op.Name)
			}
			arguments, _ := json.Marshal(object{"query": op.Phrase})
			calls = append(calls, Call{searchTools, arguments})
		}
		if calls == nil {
			return
		}
		a.Send(Calling(calls...))
	}
}
