package simulation

import (
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/errand/errand/internal/crosscheck"
	"github.com/errand/errand/tool"
)

// An api keeps things with a title and a state, apart for each address. Any id
// names a thing until that is removed. The world's lock guards it.
type api struct {
	things map[place]fields
	// keys holds the idempotency keys that each address has seen.
	keys map[place]bool
	// read lists the things that were read, oldest first.
	read []place
	// next answers the next request in place of the API.
	next     *tool.Result
	inFlight int
}

type place struct{ address, id string }

type fields = map[string]string

// A reading is a thing as a node last saw it.
type reading struct {
	fields fields
	at     crosscheck.Tick
}

func newAPI() api { return api{things: map[place]fields{}, keys: map[place]bool{}} }

// thing returns nil for one that was removed.
func (a *api) thing(at place) fields {
	if _, known := a.things[at]; !known {
		a.things[at] = fields{"title": "first", "state": "open"}
	}
	return a.things[at]
}

var notFound = tool.Result{Failed: true, Status: http.StatusNotFound, Note: "HTTP 404"}

// tamper has somebody else change or remove a thing that errand has lately read.
func (w *world) tamper() {
	w.mu.Lock()
	defer w.mu.Unlock()
	lately := w.api.read[max(0, len(w.api.read)-4):]
	if len(lately) == 0 {
		return
	}
	at := lately[w.random.IntN(len(lately))]
	change := crosscheck.Change{At: w.tick(), Value: fmt.Sprint("theirs ", len(w.record.Changes))}
	if thing := w.api.thing(at); thing == nil || w.random.IntN(8) == 0 {
		w.api.things[at] = nil
	} else {
		thing[[]string{"title", "title", "state"}[w.random.IntN(3)]] = change.Value
	}
	w.record.Changes = append(w.record.Changes, change)
}

// balk has the API fail its next request, or ask for a short or a long wait.
func (w *world) balk() {
	replies := []tool.Result{
		{Failed: true, Status: http.StatusUnprocessableEntity, Note: "HTTP 422"},
		{Failed: true, Status: http.StatusTooManyRequests, Note: "HTTP 429", Again: true},
		{Failed: true, Status: http.StatusTooManyRequests, Note: "HTTP 429", Again: true, RetryAfter: 20 * time.Second},
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.api.next = &replies[w.random.IntN(len(replies))]
}

// request has the API serve a request, with a point before and after.
func (n *node) request(serve func() tool.Result) (tool.Result, error) {
	return around(n, func() (tool.Result, error) {
		n.mu.Lock()
		defer n.mu.Unlock()
		if instead := n.api.next; instead != nil {
			n.api.next = nil
			return *instead, nil
		}
		return serve(), nil
	})
}

func (n *node) get(id string) (tool.Result, error) {
	return n.request(func() tool.Result {
		at := place{n.address(), id}
		thing := n.api.thing(at)
		n.api.read, n.lastRead[id] = append(n.api.read, at), reading{maps.Clone(thing), n.tick()}
		if thing == nil {
			return notFound
		}
		return reply(id, thing)
	})
}

func reply(id string, thing fields) tool.Result {
	whole := fields{"id": id}
	maps.Copy(whole, thing)
	value, _ := json.Marshal(whole, json.Deterministic(true)) // strings always encode
	return tool.Result{Value: value}
}

// write sends a write. If its reply is lost, nobody knows whether it happened.
func (n *node) write(w crosscheck.Write, given fields) (tool.Result, error) {
	n.mu.Lock()
	read := n.lastRead[given["id"]]
	w.Read, w.ReadAt, w.Checked, w.Began = read.fields, read.at, n.checked[w.Call], n.tick()
	n.api.inFlight++
	n.mu.Unlock()
	res, err := n.request(func() tool.Result { return n.carryOut(w, given) })
	n.mu.Lock()
	defer n.mu.Unlock()
	n.api.inFlight--
	if err != nil {
		err = tool.ErrUnknownOutcome
	}
	return res, err
}

// carryOut does a write and enters it in the ledger. Only a booking has a key.
func (w *world) carryOut(write crosscheck.Write, given fields) tool.Result {
	at := place{write.Address, cmp.Or(given["id"], fmt.Sprint("new ", w.tick()))}
	thing := w.api.thing(at)
	key := place{write.Address, write.Call}
	switch {
	case thing == nil:
		return notFound
	case write.Tool == "book" && w.api.keys[key]:
		return tool.Result{}
	case write.Tool == "create":
		thing["title"] = given["title"]
		write.New = maps.Clone(thing)
	case write.Tool == "remove":
		write.Old, w.api.things[at] = thing, nil
	case write.Tool == "edit":
		write.Old, write.New = fields{}, maps.Clone(given)
		delete(write.New, "id")
		for name, value := range write.New {
			write.Old[name], thing[name] = thing[name], value
		}
	}
	write.Thing, w.api.keys[key] = at.id, true
	w.record.Writes = append(w.record.Writes, write)
	return reply(at.id, thing)
}

// happened reports whether the ledger has a call's write. It is not sure while a
// request is on its way.
func (w *world) happened(callID string) (happened, sure bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.ContainsFunc(w.record.Writes, func(write crosscheck.Write) bool { return write.Call == callID }), w.api.inFlight == 0
}
