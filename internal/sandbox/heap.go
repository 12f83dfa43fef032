package sandbox

import (
	"context"
	"sync"
	"time"
	"unsafe"

	"modernc.org/memory"
)

const (
	// regionSize is the alignment of what package memory maps: a region holds many
	// small blocks, or begins a large one.
	regionSize = 64 << 10
	// smallHeap is how far any number of heaps may grow at once.
	smallHeap = 16 << 20
	// patience ends the wait for a place among the large heaps, whose holders may be
	// waiting for this very machine.
	patience = time.Minute
)

// largeHeaps has a place for each heap in the process that has outgrown smallHeap.
var largeHeaps = make(chan struct{}, 4)

// heap is all the memory of one machine. It knows each region in use, so that another
// goroutine can freeze it: the machine's next access then faults, which is a panic.
type heap struct {
	limit int
	used  int  // the sum of the regions' sizes
	large bool // it holds a place in largeHeaps

	mu        sync.Mutex
	allocator memory.Allocator
	regions   map[uintptr]region
	armed     bool  // the machine is running, and ready for a fault
	frozen    error // why
}

type region struct{ blocks, size int }

func sizeOf(block uintptr) int { return memory.UintptrUsableSize(block) }

// admit says whether the heap may grow by size. It blocks only through wait.
func (h *heap) admit(ctx context.Context, size int, wait func(func())) (err error) {
	if h.used+size > h.limit {
		return ErrMemory
	}
	if h.large || h.used+size <= smallHeap {
		return nil
	}
	wait(func() {
		select {
		case largeHeaps <- struct{}{}:
			h.large = true
		case <-ctx.Done():
			err = ctx.Err()
		case <-time.After(patience):
			err = ErrCrowded
		}
	})
	return err
}

// move copies a block, if any, to a new one of size bytes, if any, and frees it.
func (h *heap) move(block uintptr, size int) (moved uintptr, err error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.frozen != nil {
		return 0, h.frozen
	}
	moved, err = h.allocator.UintptrMalloc(size)
	if err != nil {
		return 0, ErrMemory
	}
	if moved != 0 {
		h.count(moved, +1)
		copy(unsafe.Slice(at[byte](moved), size), unsafe.Slice(at[byte](block), sizeOf(block)))
	}
	if block != 0 {
		h.count(block, -1)
		err = h.allocator.UintptrFree(block)
	}
	return moved, err
}

// count adds a block to its region or takes one away. A region counts in full
// while any block is in it, so scattering blocks gains nothing.
func (h *heap) count(block uintptr, change int) {
	if h.regions == nil {
		h.regions = map[uintptr]region{}
	}
	start := block &^ (regionSize - 1)
	r := h.regions[start]
	h.used -= r.size
	r.blocks += change
	r.size = max(r.size, int(block-start)+sizeOf(block))
	if r.blocks == 0 {
		delete(h.regions, start)
		return
	}
	h.used += r.size
	h.regions[start] = r
}

func (h *heap) arm() {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.armed = true
}

// freeze stops a running machine from any goroutine.
func (h *heap) freeze(why error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.armed && h.frozen == nil {
		h.frozen = why
		h.setAccess(false)
	}
}

// disarm ends a run, and says why the heap was frozen, if it was.
func (h *heap) disarm() error {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.armed = false
	if h.frozen != nil {
		h.setAccess(true) // the allocator reads its headers when it closes
	}
	return h.frozen
}

func (h *heap) setAccess(allowed bool) {
	for start, r := range h.regions {
		_ = protect(start, r.size, allowed) // it fails only for memory that is not mapped
	}
}

func (h *heap) close() {
	h.mu.Lock()
	defer h.mu.Unlock()
	_ = h.allocator.Close() // nothing can be done about memory that will not unmap
	h.regions, h.used = nil, 0
	if h.large {
		h.large = false
		<-largeHeaps
	}
}
