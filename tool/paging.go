package tool

import (
	"errors"
	"strings"
)

// Paging says how a list is paged, where that cannot be worked out. What it
// leaves out is still worked out. Arguments and parts of a reply have dotted
// names, as in "body.page.after", and a reply's header is "header:NAME".
type Paging struct {
	// Items is the part of a reply that holds the list.
	Items string `json:"items,omitzero"`
	// ID is the field that tells one item from another.
	ID string `json:"id,omitzero"`

	// Size is the argument for the size of a page, and MaxSize its largest value.
	Size    string `json:"size,omitzero"`
	MaxSize int    `json:"max_size,omitzero"`

	// Page is the argument for a page's number, and Offset for the number of items
	// to pass over. First is the value of either on the first page.
	Page   string `json:"page,omitzero"`
	Offset string `json:"offset,omitzero"`
	First  *int   `json:"first,omitzero"`
	// Cursor is the argument that takes Next, or else the last item's ID.
	Cursor string `json:"cursor,omitzero"`
	// Next is the part of a reply that holds the next page's cursor or URL.
	Next string `json:"next,omitzero"`
	// Single says that one reply holds the whole list.
	Single bool `json:"single,omitzero"`

	// More is the part of a reply that is true unless the page is the last, and
	// Total the one that counts all items. "none" says that there is no such part.
	More  string `json:"more,omitzero"`
	Total string `json:"total,omitzero"`
}

func (p *Paging) validate() error {
	if p == nil {
		return nil
	}
	ways := 0
	for _, chosen := range []bool{p.Page != "", p.Offset != "", p.Cursor != "" || p.Next != "", p.Single} {
		if chosen {
			ways++
		}
	}
	switch {
	case *p == Paging{}:
		return errors.New("its paging says nothing")
	case ways > 1:
		return errors.New("its paging may have only one of page, offset, cursor or next, and single")
	case p.MaxSize < 0 || p.First != nil && *p.First < 0:
		return errors.New("its paging has a negative number")
	case strings.HasPrefix(p.Items, "header:"):
		return errors.New("its paging takes the items from a header")
	}
	return nil
}

// arguments lists the arguments that p names.
func (p *Paging) arguments() (names []string) {
	if p == nil {
		return nil
	}
	for _, name := range []string{p.Size, p.Page, p.Offset, p.Cursor} {
		if name != "" {
			names = append(names, name)
		}
	}
	return names
}
