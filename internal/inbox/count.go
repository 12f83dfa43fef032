package inbox

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/errand/errand/event"
	"github.com/errand/errand/store"
)

// Count sums up an inbox.
type Count struct {
	Cards, Sessions int
	// Version changes when a request comes or goes. It is a sum, since they are met in any order.
	Version uint64
}

// A Counter counts inboxes. It remembers a little of each request that waits, so a count
// reads the ids of all, but only the sessions with a new one. The zero value is ready.
type Counter struct {
	// lists has the stubs of each list by record id, as of its last count. Such a map never changes.
	lists sync.Map
}

// A stub is what a count needs of a request. None of it changes while the request waits.
type stub struct {
	session, card, asker string
	expires              time.Time
}

// Count sums up what waits for a caller's roles.
func (c *Counter) Count(ctx context.Context, from store.Recorder, caller event.Caller) (count Count, err error) {
	requests, sessions, cards := map[string]bool{}, map[string]bool{}, map[[2]string]bool{}
	now := time.Now()
	for _, list := range RoleLists(caller) {
		stubs, err := c.refresh(ctx, from, list)
		if err != nil {
			return Count{}, err
		}
		for id, s := range stubs {
			if !requests[id] && shows(caller, s.asker, s.expires, now) {
				requests[id], sessions[s.session], cards[[2]string{s.session, s.card}] = true, true, true
				count.Version += xxhash.Sum64String(id)
			}
		}
	}
	count.Cards, count.Sessions = len(cards), len(sessions)
	return count, nil
}

// refresh returns the stubs of a list as it is now.
func (c *Counter) refresh(ctx context.Context, from store.Recorder, list string) (map[string]stub, error) {
	groups, err := from.RecordGroups(ctx, list)
	if err != nil || len(groups) == 0 {
		c.lists.Delete(list) // a token may name any number of roles that no rule has
		return nil, err
	}
	kept, _ := c.lists.Load(list)
	known, _ := kept.(map[string]stub)
	stubs := make(map[string]stub, len(known))
	var unread []string
	for session, ids := range groups {
		if slices.ContainsFunc(ids, func(id string) bool { return known[id].session != session }) {
			unread = append(unread, session)
			continue
		}
		for _, id := range ids {
			stubs[id] = known[id]
		}
	}
	for sessions := range slices.Chunk(unread, maxBatch) {
		records, err := from.GroupRecords(ctx, list, sessions...)
		if err != nil {
			return nil, err
		}
		for _, record := range records {
			item, err := Decode(record)
			if err != nil {
				return nil, err
			}
			stubs[record.ID] = stub{item.Session, CardOf(item.Request), item.Asker.ID, item.Request.ExpiresAt}
		}
	}
	c.lists.Store(list, stubs)
	return stubs, nil
}
