package server

import (
	"net/http"
	"slices"
	"sync"
)

// A router is an [http.ServeMux] that can list its routes.
type router struct {
	http.ServeMux

	mu       sync.Mutex
	patterns []string
}

func (r *router) Handle(pattern string, handler http.Handler) {
	r.ServeMux.Handle(pattern, handler)
	r.mu.Lock()
	defer r.mu.Unlock()
	r.patterns = append(r.patterns, pattern)
}

func (r *router) HandleFunc(pattern string, handler http.HandlerFunc) { r.Handle(pattern, handler) }

// Patterns lists all that the server answers, with the mounted routes, in sorted order.
func (s *Server) Patterns() []string {
	s.mux.mu.Lock()
	defer s.mux.mu.Unlock()
	return slices.Sorted(slices.Values(s.mux.patterns))
}
