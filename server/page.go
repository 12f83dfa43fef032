package server

import (
	"slices"

	"github.com/errand/errand/event"
)

// withPage returns a message's inputs, with the page on the last so that it is stored once.
func withPage(inputs []event.Event, page *event.Page) []event.Event {
	if page == nil || len(page.Tools)+len(page.Context)+len(page.State) == 0 {
		return inputs
	}
	inputs = slices.Clone(inputs)
	switch last := inputs[len(inputs)-1].(type) {
	case event.Text:
		last.Page = page
		inputs[len(inputs)-1] = last
	case event.JSON:
		last.Page = page
		inputs[len(inputs)-1] = last
	case event.File:
		last.Page = page
		inputs[len(inputs)-1] = last
	}
	return inputs
}

// pageFrom returns the page that an answer may bring. Only the owner's counts, since
// somebody who is asked to approve may not speak to the model or give it tools.
func (o opened) pageFrom(caller Caller, page *event.Page) *event.Page {
	if caller.ID != o.info.Owner {
		return nil
	}
	return page
}
