package demo

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"

	"github.com/go-json-experiment/json"
	"github.com/gofrs/flock"
)

// state is everything about the shop that can change. Stock and credit are
// worked out from the orders.
type state struct {
	Cart      []item           `json:"cart"`
	Coupon    string           `json:"coupon"`
	Addresses []address        `json:"addresses"`
	Orders    []order          `json:"orders"`
	Reviews   []review         `json:"reviews"`
	Wishes    []wish           `json:"wishes"`
	Photos    map[string]photo `json:"photos"`
	LastID    map[string]int   `json:"last_id"`
}

func newState() *state {
	s := &state{Wishes: startingWishes(), Photos: map[string]photo{}, LastID: map[string]int{}}
	s.Addresses = []address{{ID: s.newID("a"), Street: "1 Example Street", City: "Sampleton"}}
	return s
}

// newID returns the prefix and a number that is never used again.
func (s *state) newID(prefix string) string {
	s.LastID[prefix]++
	return prefix + strconv.Itoa(s.LastID[prefix])
}

// find returns the index of the thing whose id a person typed, or an error
// that lists the ids that there are.
func find[T interface{ id() string }](things []T, kind, id string) (int, error) {
	var ids []string
	for i, thing := range things {
		if strings.EqualFold(thing.id(), strings.TrimSpace(id)) {
			return i, nil
		}
		ids = append(ids, thing.id())
	}
	if len(ids) == 0 {
		return 0, notFound("There is no %s yet.", kind)
	}
	return 0, notFound("There is no %s %q. Choose from: %s.", kind, id, strings.Join(ids, ", "))
}

// A stateStore lends the state to one request at a time.
type stateStore struct {
	mu     sync.Mutex
	memory *state // nil when the state is in the file
	path   string
}

func openStateStore(path string) (*stateStore, error) {
	if path == "" {
		return &stateStore{memory: newState()}, nil
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, fmt.Errorf("keep the demo shop's state: %w", err)
	}
	st := &stateStore{path: path}
	return st, st.use(false, func(*state) error { return nil })
}

// use runs f on the latest state, and saves it if f was meant to change it.
func (st *stateStore) use(changes bool, f func(*state) error) error {
	st.mu.Lock()
	defer st.mu.Unlock()
	if st.memory != nil {
		return f(st.memory)
	}
	lock := flock.New(st.path + ".lock")
	if err := lock.Lock(); err != nil {
		return fmt.Errorf("lock the demo shop's state: %w", err)
	}
	defer lock.Close()
	s, err := st.load()
	if err != nil {
		return fmt.Errorf("read the demo shop's state: %w (delete %s to start afresh)", err, st.path)
	}
	if err := f(s); err != nil || !changes {
		return err
	}
	return st.save(s)
}

func (st *stateStore) load() (*state, error) {
	data, err := os.ReadFile(st.path)
	if errors.Is(err, fs.ErrNotExist) {
		return newState(), nil
	}
	if err != nil {
		return nil, err
	}
	s := state{Wishes: startingWishes()} // which a file from release 0.1.0 lacks
	if err := json.Unmarshal(data, &s); err != nil {
		return nil, err
	}
	if s.Photos == nil || s.LastID == nil {
		return nil, errors.New("the file is not a shop's")
	}
	return &s, nil
}

// save replaces the file in one step, so that a killed process leaves it whole.
func (st *stateStore) save(s *state) error {
	data, err := json.Marshal(s)
	if err != nil {
		return err
	}
	if err := os.WriteFile(st.path+".new", data, 0o600); err != nil {
		return err
	}
	return os.Rename(st.path+".new", st.path)
}
