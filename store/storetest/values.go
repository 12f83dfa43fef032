package storetest

import (
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/errand/errand/store"
)

// value returns "(none)" and version 0 if there is none.
func (s suite) value(key store.Key) (string, int64) {
	s.Helper()
	data, version, err := s.store.Value(s.Context(), key)
	s.ok(err)
	s.equal("nil data goes with version 0", data == nil, version == 0)
	if version == 0 {
		return "(none)", 0
	}
	return string(data), version
}

func (s suite) hasValue(key store.Key, want string) {
	s.Helper()
	got, _ := s.value(key)
	s.equal("the value "+key.Name, got, want)
}

// set replaces whatever is there, and returns the new version.
func (s suite) set(key store.Key, data string) int64 {
	s.Helper()
	_, version := s.value(key)
	s.ok(s.store.SetValue(s.Context(), key, []byte(data), version))
	_, version = s.value(key)
	return version
}

func values(s suite) {
	v, ctx, key := s.store, s.Context(), store.Key{Owner: "ada", Name: "token"}
	s.hasValue(key, "(none)")
	s.is(v.SetValue(ctx, key, []byte("x"), 1), store.ErrConflict)
	s.ok(v.SetValue(ctx, key, nil, 0))
	first, second := s.set(key, "one"), s.set(key, "\x00\xff")
	for _, stale := range []int64{0, first} {
		s.is(v.SetValue(ctx, key, []byte("late"), stale), store.ErrConflict)
		s.is(v.SetValue(ctx, key, nil, stale), store.ErrConflict)
	}
	s.hasValue(key, "\x00\xff")

	s.append(store.Commit{Session: "a"})
	for _, other := range []store.Key{
		{Name: "token"}, {Owner: "bob", Name: "token"}, {Owner: "ad", Name: "atoken"}, {Owner: "ada", Name: "Token"},
		{Session: "a", Owner: "ada", Name: "token"}, {Owner: strings.Repeat("é", 512), Name: strings.Repeat("\x00", 1024)},
	} {
		s.hasValue(other, "(none)")
		s.set(other, "")
		s.hasValue(other, "")
	}
	s.equal("the sessions", ids(s.list(store.Query{})), []string{"a"})

	s.ok(v.SetValue(ctx, key, nil, second))
	s.hasValue(key, "(none)")
	buffer := []byte("new life")
	s.ok(v.SetValue(ctx, key, buffer, 0))
	clear(buffer)
	s.is(v.SetValue(ctx, key, []byte("late"), first), store.ErrConflict)
	s.hasValue(key, "new life")
}

func valueRefusals(s suite) {
	v, longest := s.store, strings.Repeat("x", store.MaxName)
	s.append(store.Commit{Session: "a"})
	for _, key := range []store.Key{{Owner: "ada"}, {Name: "\xff"}, {Name: longest + "x"}, {Session: "a", Owner: longest, Name: longest}} {
		s.equal("a bad key is refused", v.SetValue(s.Context(), key, []byte("x"), 0) != nil, true)
	}
	s.equal("too much is refused", v.SetValue(s.Context(), store.Key{Name: "n"}, make([]byte, 16<<20+1), 0) != nil, true)
	s.is(v.SetValue(s.Context(), store.Key{Session: "missing", Name: "n"}, []byte("x"), 0), store.ErrNotFound)
}

// valuesGo has erase remove session "a" and its child, and sees that just their values go.
func (s suite) valuesGo(erase func()) {
	family := []store.Commit{{Session: "a"}, {Session: "child", Meta: store.Meta{Parent: "a"}}}
	s.append(store.Commit{Session: "kept", Wake: true})
	for _, c := range family {
		s.append(c)
	}
	for _, id := range []string{"", "a", "child", "kept"} {
		s.set(store.Key{Session: id, Name: "n"}, "x")
	}
	erase()
	for _, c := range family {
		s.append(c)
	}
	for id, want := range map[string]string{"": "x", "a": "(none)", "child": "(none)", "kept": "x"} {
		s.hasValue(store.Key{Session: id, Name: "n"}, want)
	}
}

func valuesErased(s suite) { s.valuesGo(func() { s.ok(s.store.Delete(s.Context(), "a")) }) }

func valuesExpire(s suite) {
	need[store.Pruner](s)
	s.valuesGo(func() {
		_, err := store.Prune(s.Context(), s.store, time.Now().Add(long))
		s.ok(err)
	})
}

func valuesExported(s suite) {
	own, shared := store.Key{Session: "a", Owner: "ada", Name: "n"}, store.Key{Owner: "ada", Name: "n"}
	s.set(shared, "\x00\xff")
	onlyShared := s.export()
	s.append(store.Commit{Session: "a"})
	s.set(own, "")

	to := suite{s.T, s.open(s.T), s.open}
	_, err := to.load(s.export("a"))
	s.ok(err)
	to.hasValue(own, "")
	to.hasValue(shared, "(none)")
	for range 2 { // the same data is no conflict
		_, err = to.load(onlyShared)
		s.ok(err)
	}
	to.hasValue(shared, "\x00\xff")

	other := suite{s.T, s.open(s.T), s.open}
	other.set(shared, "newer")
	_, err = other.load(s.export())
	s.is(err, store.ErrExists)
	other.hasValue(shared, "newer")
	s.equal("imported in spite of the conflict", other.existing("a"), []string{})
}

// valueCounter has many add to one value, beginning when there is none.
func valueCounter(s suite) {
	const writers = 8
	v, key := s.store, store.Key{Name: "count"}
	s.together(writers, func(int) error {
		for {
			data, version, err := v.Value(s.Context(), key)
			if err == nil {
				err = v.SetValue(s.Context(), key, []byte(string(data)+"x"), version)
			}
			if !errors.Is(err, store.ErrConflict) {
				return err
			}
		}
	})
	s.hasValue(key, strings.Repeat("x", writers))
}

func ownerErased(s suite) {
	eraser, ok := s.store.(store.Eraser)
	if !ok {
		s.Skip("the store is no Eraser")
	}
	for id, meta := range map[string]store.Meta{
		"a": {Owner: "ada"}, "a1": {Parent: "a"}, "timer": {Owner: "ada", Parent: "kind"}, "named": {}, "b": {Owner: "bob"}, "c": {},
	} {
		s.append(store.Commit{Session: id, Meta: meta, Events: texts("one")})
	}
	gone := []store.Key{{Owner: "ada", Name: "notes"}, {Owner: "ada", Name: "recipes"}, {Session: "b", Owner: "ada", Name: "n"}, {Session: "a", Name: "n"}}
	kept := []store.Key{{Owner: "bob", Name: "notes"}, {Owner: "adam", Name: "notes"}, {Name: "notes"}, {Session: "b", Name: "n"}}
	for _, key := range append(gone, kept...) {
		s.set(key, "data")
	}
	erased, err := eraser.Erase(s.Context(), "", "")
	s.ok(err)
	s.equal("sessions erased for no owner", len(erased), 0)

	erased, err = eraser.Erase(s.Context(), "ada", "named", "unknown", "a")
	s.ok(err)
	s.equal("erased", slices.Sorted(slices.Values(ids(erased))), []string{"a", "a1", "named", "timer"})
	left, err := s.store.Infos(s.Context(), "a", "a1", "timer", "named", "b", "c")
	s.ok(err)
	s.equal("left", slices.Sorted(slices.Values(ids(left))), []string{"b", "c"})
	for _, key := range gone {
		s.hasValue(key, "(none)")
	}
	for _, key := range kept {
		s.hasValue(key, "data")
	}
}
