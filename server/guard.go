package server

import (
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"runtime/debug"
	"slices"
	"strings"
	"time"
)

// ServeHTTP checks where a request comes from, and routes it.
func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	defer s.contain(w, r)
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.Header().Set("Cache-Control", "no-store")
	// Probes and webhooks come by whatever name a balancer or a tunnel gives, and
	// a page gains nothing by reaching them.
	if r.URL.Path != "/healthz" && !strings.HasPrefix(r.URL.Path, "/hooks/") {
		if err := s.checkSite(w, r); err != nil {
			s.fail(w, r, err)
			return
		}
	}
	if r.Method == http.MethodOptions && r.Header.Get("Access-Control-Request-Method") != "" {
		w.Header().Set("Access-Control-Allow-Methods", "GET, POST, DELETE")
		w.Header().Set("Access-Control-Allow-Headers", r.Header.Get("Access-Control-Request-Headers"))
		w.Header().Set("Access-Control-Max-Age", "600")
		w.WriteHeader(http.StatusNoContent)
		return
	}
	if _, pattern := s.mux.Handler(r); pattern == "" && (strings.HasPrefix(r.URL.Path, "/v1/") || r.URL.Path == "/agui") {
		s.authenticated(s.noRoute).ServeHTTP(w, r)
		return
	}
	s.mux.ServeHTTP(w, r)
}

// contain answers a request whose handler has panicked, as in [Config.Authenticate].
func (s *Server) contain(w http.ResponseWriter, r *http.Request) {
	cause := recover()
	if cause == nil {
		return
	}
	if cause == http.ErrAbortHandler { //nolint:errorlint // net/http compares it so
		panic(cause)
	}
	s.fail(w, r, fmt.Errorf("panic: %v\n%s", cause, debug.Stack()))
}

func (s *Server) noRoute(w http.ResponseWriter, r *http.Request, _ Caller) error {
	allowed := slices.DeleteFunc([]string{http.MethodGet, http.MethodPost, http.MethodDelete}, func(method string) bool {
		_, pattern := s.mux.Handler(&http.Request{Method: method, Host: r.Host, URL: r.URL})
		return pattern == ""
	})
	if len(allowed) == 0 {
		return refuse(http.StatusNotFound, "there is no such route: see /v1/openapi.yaml")
	}
	w.Header().Set("Allow", strings.Join(allowed, ", "))
	return refuse(http.StatusMethodNotAllowed, "this route takes %s", strings.Join(allowed, " or "))
}

// checkSite keeps out other sites' pages, also those whose name has been pointed
// at this machine.
func (s *Server) checkSite(w http.ResponseWriter, r *http.Request) error {
	host := hostname(r.Host)
	_, notIP := netip.ParseAddr(host)
	listed := slices.ContainsFunc(s.config.Hosts, func(h string) bool { return hostname(h) == host })
	if notIP != nil && host != "localhost" && !strings.HasSuffix(host, ".localhost") && !listed {
		return refuse(http.StatusForbidden, "the Host %.100q is not allowed: add it with --allow-host (Config.Hosts)", host)
	}
	origin := r.Header.Get("Origin")
	if origin == "" {
		return nil
	}
	if u, err := url.Parse(origin); err == nil && strings.EqualFold(u.Host, r.Host) {
		return nil
	}
	if !slices.ContainsFunc(s.config.Origins, func(o string) bool { return strings.EqualFold(strings.TrimSuffix(o, "/"), origin) }) {
		return refuse(http.StatusForbidden, "the Origin %.100q is not allowed: add it with --allow-origin (Config.Origins)", origin)
	}
	w.Header().Set("Access-Control-Allow-Origin", origin)
	w.Header().Set("Access-Control-Allow-Credentials", "true")
	w.Header().Add("Vary", "Origin")
	return nil
}

func hostname(hostport string) string {
	return strings.ToLower((&url.URL{Host: hostport}).Hostname())
}

// addressOf is the quota key of a sender who has no name.
func addressOf(r *http.Request) string {
	host, _, _ := net.SplitHostPort(r.RemoteAddr)
	return "address " + host
}

const (
	bodyPatience = 5 * time.Minute
	lingerTime   = 3 * time.Second
)

// limited runs handle within the sender's quota and the limits on a body.
func (s *Server) limited(w http.ResponseWriter, r *http.Request, sender string, handle func() error) {
	if r.ContentLength != 0 {
		body := &watchedBody{ReadCloser: r.Body}
		r.Body = body
		defer body.linger(w, r)
	}
	release, err := s.quotas.take(sender, s.config)
	if err != nil {
		w.Header().Set("Retry-After", "1")
		s.fail(w, r, err)
		return
	}
	defer release()
	if r.ContentLength > s.config.MaxBody {
		s.fail(w, r, &http.MaxBytesError{Limit: s.config.MaxBody})
		return
	}
	if r.ContentLength != 0 {
		r.Body = http.MaxBytesReader(w, r.Body, s.config.MaxBody)
		_ = http.NewResponseController(w).SetReadDeadline(time.Now().Add(bodyPatience)) // net/http lifts it at the body's end
	}
	began := time.Now()
	if err := handle(); err != nil {
		s.fail(w, r, err)
		return
	}
	s.config.Logger.LogAttrs(r.Context(), slog.LevelDebug, "request served", slog.String("route", r.Pattern),
		slog.String("session", r.PathValue("id")), slog.String("by", sender), slog.Duration("took", time.Since(began)))
}

// A watchedBody knows whether it has been read to its end.
type watchedBody struct {
	io.ReadCloser
	ended bool
}

func (b *watchedBody) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	b.ended = err != nil
	return n, err
}

// linger reads, for a moment, the rest of a body that was refused. Many clients
// look for the reply only once they have sent it all, and would otherwise see a
// broken connection in place of the cause.
func (b *watchedBody) linger(w http.ResponseWriter, r *http.Request) {
	r.Body = b.ReadCloser // by its own type, net/http knows not to wait for the rest before it replies
	control := http.NewResponseController(w)
	if !b.ended && control.Flush() == nil && control.SetReadDeadline(time.Now().Add(lingerTime)) == nil {
		_, _ = io.Copy(io.Discard, b) // the reply has gone either way
	}
}
