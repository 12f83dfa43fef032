// Package storetest checks that an implementation of [store.Store] keeps its contract.
package storetest

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/errand/errand/event"
	"github.com/errand/errand/store"
)

// Run runs the whole suite as subtests of t. Each call of open must return a new
// and empty store, and see to its closing with t.Cleanup. The store's clock must
// be within a few minutes of this machine's. The tests of an optional part that
// the store lacks are skipped.
func Run(t *testing.T, open func(*testing.T) store.Store) {
	for _, test := range []struct {
		name string
		run  func(suite)
	}{
		{"Append", appending}, {"EveryEvent", everyEvent}, {"AnyText", anyText}, {"Paging", paging},
		{"LargeEvents", largeEvents}, {"Blobs", blobs}, {"Keys", keys}, {"Conditions", conditions},
		{"Refusals", refusals}, {"Broadcast", broadcast},
		{"Claim", claim}, {"Release", release}, {"Expiry", expiry}, {"Timer", timer}, {"ClaimDue", claimDue}, {"Queues", queues},
		{"ClaimingCommit", claimingCommit},
		{"List", list}, {"ListTies", listTies}, {"Delete", deletion}, {"Prune", prune},
		{"PruneOrphans", pruneOrphans}, {"PruneBroadcasts", pruneBroadcasts},
		{"Export", export}, {"ImportIsAllOrNothing", importWhole},
		{"Values", values}, {"ValueRefusals", valueRefusals}, {"ValuesGoWithTheirSession", valuesErased},
		{"AnOwnerIsErased", ownerErased},
		{"ValuesExpire", valuesExpire}, {"ValuesAreExported", valuesExported}, {"NoValueUpdateIsLost", valueCounter},
		{"Records", records}, {"RecordGroups", recordGroups},
		{"RecordsAreErased", recordsErased}, {"RecordsExpire", recordsExpire}, {"RecordsAreExported", recordsExported},
		{"Outbox", outbox}, {"OutboxRetries", outboxRetries}, {"OutboxLease", outboxLease}, {"OutboxErasure", outboxErasure},
		{"OutboxSkipsThePast", outboxPast}, {"OutboxMissesNothing", outboxCrossfire},
		{"ManyWriters", manyWriters}, {"OneWinner", oneWinner}, {"SharedClaims", sharedClaims},
		{"Crossfire", crossfire}, {"Cancellation", cancellation},
		{"Model", againstModel},
	} {
		t.Run(test.name, func(t *testing.T) { test.run(suite{t, open(t), open}) })
	}
}

// A suite is a test and its store. Its helpers end the test at any error.
type suite struct {
	*testing.T
	store store.Store
	open  func(*testing.T) store.Store
}

// need returns an optional part of the store, or skips the test.
func need[T any](s suite) T {
	part, ok := s.store.(T)
	if !ok {
		s.Skipf("the store is no %v", reflect.TypeFor[T]())
	}
	return part
}

// Leases are taken for so long that they never end, or so briefly that they have.
const (
	long  = time.Hour
	spent = time.Duration(0)
)

var sent = time.Date(2020, 2, 3, 4, 5, 6, 789, time.UTC)

func texts(words ...string) []event.Event {
	var events []event.Event
	for _, word := range words {
		events = append(events, event.Text{Header: event.Header{RunID: "run", Time: sent}, Text: word})
	}
	return events
}

func signal(topic string) event.Event {
	return event.Signal{Header: event.Header{Time: sent}, Topic: topic}
}

func (s suite) ok(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

// equal compares values as they print, so nil and empty are alike.
func (s suite) equal(what string, got, want any) {
	s.Helper()
	if got, want := fmt.Sprintf("%+v", got), fmt.Sprintf("%+v", want); got != want {
		s.Fatalf("%s:\n got %.2000s\nwant %.2000s", what, got, want)
	}
}

func (s suite) is(err, want error) {
	s.Helper()
	if !errors.Is(err, want) {
		s.Fatalf("got error %v, want %v", err, want)
	}
}

func (s suite) append(c store.Commit) store.Receipt {
	s.Helper()
	receipt, err := s.store.Append(s.Context(), c)
	s.ok(err)
	return receipt
}

func (s suite) fails(c store.Commit, want error) {
	s.Helper()
	_, err := s.store.Append(s.Context(), c)
	s.is(err, want)
}

func (s suite) broadcast(key, topic string) (store.Receipt, []string) {
	s.Helper()
	receipt, woken, err := s.store.Broadcast(s.Context(), key, signal(topic))
	s.ok(err)
	return receipt, woken
}

// read returns a whole log, and checks that its events are numbered in order.
func (s suite) read(session string) []event.Event {
	s.Helper()
	var all []event.Event
	for {
		page, err := s.store.Read(s.Context(), session, int64(len(all)), 0)
		s.ok(err)
		if len(page) == 0 {
			return all
		}
		for _, e := range page {
			all = append(all, e)
			if e.Head().SessionID != session || e.Head().Seq != int64(len(all)) {
				s.Fatalf("event %d of session %q has the header %+v", len(all), session, e.Head())
			}
		}
	}
}

// words gives each text's text and each other event's name.
func words(events []event.Event) []string {
	var words []string
	for _, e := range events {
		if text, ok := e.(event.Text); ok {
			words = append(words, text.Text)
		} else {
			words = append(words, e.Name())
		}
	}
	return words
}

func (s suite) holds(session string, want ...string) {
	s.Helper()
	s.equal("the log of "+session, words(s.read(session)), want)
}

func (s suite) encoded(events []event.Event) (lines []string) {
	s.Helper()
	for _, e := range events {
		line, err := event.Marshal(e)
		s.ok(err)
		lines = append(lines, string(line))
	}
	return lines
}

// info returns the zero Info for a session that does not exist.
func (s suite) info(session string) store.Info {
	s.Helper()
	infos, err := s.store.Infos(s.Context(), session)
	s.ok(err)
	return append(infos, store.Info{})[0]
}

func ids(infos []store.Info) []string {
	var ids []string
	for _, info := range infos {
		ids = append(ids, info.ID)
	}
	return ids
}

// existing returns those of the sessions that exist, sorted.
func (s suite) existing(sessions ...string) []string {
	s.Helper()
	infos, err := s.store.Infos(s.Context(), sessions...)
	s.ok(err)
	return slices.Sorted(slices.Values(ids(infos)))
}

func (s suite) list(q store.Query) []store.Info {
	s.Helper()
	infos, err := s.store.List(s.Context(), q)
	s.ok(err)
	return infos
}

// claim returns the lease's epoch, or 0 if the session is not due.
func (s suite) claim(session string, ttl time.Duration) int64 {
	s.Helper()
	info, claimed, err := s.store.Claim(s.Context(), session, ttl)
	s.ok(err)
	s.equal("a claim has an epoch", info.Epoch != 0, claimed)
	return info.Epoch
}

func (s suite) claimDue(limit int, ttl time.Duration) []store.Info {
	s.Helper()
	infos, err := s.store.ClaimDue(s.Context(), "", limit, ttl)
	s.ok(err)
	return infos
}

func (s suite) renew(leases map[string]int64, ttl time.Duration) []string {
	s.Helper()
	lost, err := s.store.Renew(s.Context(), leases, ttl)
	s.ok(err)
	return slices.Sorted(slices.Values(lost))
}

// lease wakes a session, making it if need be, and claims it.
func (s suite) lease(session string, ttl time.Duration) int64 {
	s.Helper()
	s.append(store.Commit{Session: session, Wake: true})
	epoch := s.claim(session, ttl)
	if epoch == 0 {
		s.Fatalf("%q was woken but cannot be claimed", session)
	}
	return epoch
}

// rest runs a session and releases it.
func (s suite) rest(session string, r store.Release) {
	s.Helper()
	s.append(store.Commit{Session: session, Epoch: s.lease(session, long), Release: &r})
}

// tick lets even a coarse clock move on.
func tick() { time.Sleep(2 * time.Millisecond) }
