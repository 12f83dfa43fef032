// Package server puts a runtime on the network: an HTTP API with events over
// SSE and WebSocket, an AG-UI endpoint, and the console. The API is described by
// openapi.yaml, which it also serves.
package server

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"time"

	"golang.org/x/net/netutil"

	"github.com/errand/errand"
	"github.com/errand/errand/internal/bearer"
	"github.com/errand/errand/internal/inbox"
	"github.com/errand/errand/memory"
	"github.com/errand/errand/schedule"
	"github.com/errand/errand/store"
	"github.com/errand/errand/tool/oauth"
)

// Config is a server's settings. Its zero value works, and is closed to anyone
// who lacks [Server.Token].
type Config struct {
	// Token is the operator's bearer token. Empty means a random one.
	Token string
	// Provider, if set, knows people by their own bearer tokens. Token still works.
	Provider Provider
	// Authenticate, if set, names the caller in place of Token and Provider. An error
	// gives a 401, and its text is only logged.
	Authenticate func(*http.Request) (Caller, error)
	// Guard says whether a caller who is no operator may use a session. By default
	// only its owner may. [AttemptOf] tells it what they are about to do. Lists hold only
	// the caller's own sessions either way, and a rule's approvers need no guard.
	Guard func(context.Context, Caller, store.Info) bool

	// Schedules, if set, can be listed, paused and deleted. It must be attached to the runtime.
	Schedules *schedule.Scheduler
	// Notes, if set, lets each caller read, correct and delete their notes.
	Notes *memory.Book

	// Keyring, if set, is that of the tools. It lets people sign in to the services behind them.
	Keyring *oauth.Keyring

	// Recipes, if set, can be listed, run and saved. It must be attached to the runtime.
	Recipes Recipes

	// Hosts lists the names by which the server is reached, beyond localhost and
	// IP addresses.
	Hosts []string
	// Origins lists other sites whose pages may call the server, each like
	// "https://app.example.com".
	Origins []string

	// MaxBody bounds a request in bytes. Zero means 32 MiB.
	MaxBody int64
	// Rate is the requests a second that one caller may keep up, after a burst of
	// twenty seconds' worth. Zero means 1,000.
	Rate float64
	// MaxOpen bounds one caller's requests and streams in progress. Zero means 10,000.
	MaxOpen int
	// MaxConnections bounds the connections that [Server.Serve] holds. Zero means 20,000.
	MaxConnections int
	// Grace is how long [Server.Serve] lets requests and actions finish. Zero means eight
	// seconds, which is within the ten that container runtimes allow.
	Grace time.Duration

	// Logger defaults to [slog.Default].
	Logger *slog.Logger
}

func (c Config) filled() Config {
	c.Token = cmp.Or(c.Token, rand.Text())
	c.MaxBody = cmp.Or(c.MaxBody, 32<<20)
	c.Rate = cmp.Or(c.Rate, 1000)
	c.MaxOpen = cmp.Or(c.MaxOpen, 10_000)
	c.MaxConnections = cmp.Or(c.MaxConnections, 20_000)
	c.Grace = cmp.Or(c.Grace, 8*time.Second)
	c.Logger = cmp.Or(c.Logger, slog.Default())
	return c
}

// Server is an [http.Handler] for one runtime.
type Server struct {
	rt      *errand.Runtime
	config  Config
	mux     router
	quotas  quotas
	forks   quotas
	tallies digests[tally, *tally]
	cards   digests[openCards, *openCards]
	threads threads
	// roleCounter counts what waits for approvers, as cards does for owners.
	roleCounter inbox.Counter

	streams    context.Context // ends when streams should
	endStreams context.CancelFunc
}

// New returns a server for rt. It starts nothing.
func New(rt *errand.Runtime, config Config) *Server {
	s := &Server{rt: rt, config: config.filled()}
	s.streams, s.endStreams = context.WithCancel(context.Background())
	for pattern, handle := range s.routes() {
		s.mux.Handle(pattern, s.authenticated(handle))
	}
	s.mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) {
		_ = reply(w, http.StatusOK, map[string]string{"status": "ok"})
	})
	s.mountLogin()
	s.mountSignIn()
	s.mountConsole()
	return s
}

// An endpoint answers an authenticated request. Its error becomes the response,
// so it returns none once it has begun to write.
type endpoint func(http.ResponseWriter, *http.Request, Caller) error

func (s *Server) routes() map[string]endpoint {
	return map[string]endpoint{
		"GET /v1/sessions":                        s.listSessions,
		"GET /v1/sessions/{id}":                   s.getSession,
		"DELETE /v1/sessions/{id}":                s.deleteSession,
		"POST /v1/sessions/{id}/messages":         s.sendMessage,
		"POST /v1/sessions/{id}/files":            s.uploadFiles,
		"POST /v1/sessions/{id}/answers":          s.answer,
		"POST /v1/sessions/{id}/sign-in":          s.beginSignIn,
		"GET /v1/sessions/{id}/allowed":           s.listAllowed,
		"DELETE /v1/sessions/{id}/allowed/{tool}": s.revoke,
		"GET /v1/sessions/{id}/changes":           s.listChanges,
		"POST /v1/sessions/{id}/undo":             s.undo,
		"POST /v1/sessions/{id}/stop":             s.stop,
		"POST /v1/sessions/{id}/resume":           s.resume,
		"GET /v1/sessions/{id}/events":            s.watch,
		"POST /v1/sessions/{id}/events":           s.publish,
		"GET /v1/sessions/{id}/log":               s.readLog,
		"GET /v1/sessions/{id}/requests/{seq}":    s.showRequest,
		"GET /v1/sessions/{id}/fork":              s.previewFork,
		"POST /v1/sessions/{id}/fork":             s.fork,
		"GET /v1/sessions/{id}/scenario":          s.exportScenario,
		"GET /v1/sessions/{id}/files/{seq}":       s.downloadFile,
		"GET /v1/sessions/{id}/artifacts":         s.listArtifacts,
		"GET /v1/sessions/{id}/artifacts/{name}":  s.downloadArtifact,
		"POST /v1/broadcasts":                     s.broadcast,
		"GET /v1/subscriptions":                   s.listSubscriptions,
		"DELETE /v1/subscriptions/{name}":         s.deleteSubscription,
		"POST /v1/subscriptions/{name}/resume":    s.resumeSubscription,
		"GET /v1/inbox":                           s.inbox,
		"GET /v1/inbox/summary":                   s.summarizeInbox,
		"GET /v1/inbox/answered":                  s.listAnswered,
		"GET /v1/audit":                           s.exportAudit,
		"GET /v1/me":                              s.me,
		"DELETE /v1/people/{person}":              s.erasePerson,
		"GET /v1/schedules":                       s.listSchedules,
		"POST /v1/schedules/{id}/pause":           s.pauseSchedule(true),
		"POST /v1/schedules/{id}/resume":          s.pauseSchedule(false),
		"DELETE /v1/schedules/{id}":               s.deleteSchedule,
		"GET /v1/notes":                           s.onNotes(s.listNotes),
		"POST /v1/notes":                          s.onNotes(s.writeNote),
		"POST /v1/notes/{note}":                   s.onNotes(s.writeNote),
		"DELETE /v1/notes/{note}":                 s.onNotes(s.deleteNote),
		"GET /v1/overview":                        s.overview,
		"GET /v1/tools":                           s.exploreTools,
		"GET /v1/tools/tasks":                     s.listTasks,
		"GET /v1/sessions/{id}/figures":           s.sessionFigures,
		"GET /v1/recipes":                         s.listRecipes,
		"POST /v1/recipes":                        s.withRecipes(s.saveRecipe),
		"DELETE /v1/recipes/{name}":               s.withRecipes(s.deleteRecipe),
		"POST /v1/sessions/{id}/recipes/{name}":   s.withRecipes(s.runRecipe),
		"GET /v1/flow":                            s.flow,
		"GET /v1/flow/activity":                   s.flowActivity,
		"GET /v1/sessions/{id}/flow":              s.flowActivity,
		"GET /v1/about":                           s.about,
		"GET /v1/openapi.yaml":                    serveDocument,
		"POST /agui":                              s.runAGUI,
	}
}

// Token returns the bearer token, which counts unless [Config.Authenticate] is set.
func (s *Server) Token() string { return s.config.Token }

// Mount adds a route, in the form that [http.ServeMux] takes, whose handler
// checks its own credentials, as a signed webhook does. It needs no token and
// keeps the limits, by the sender's address. Outside /hooks/, Host and Origin
// are checked too. The request's context ends when streams do.
func (s *Server) Mount(pattern string, handler http.Handler) {
	s.mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
		s.limited(w, r, addressOf(r), func() error {
			ctx, cancel := r.Context(), func() {}
			if r.Method == http.MethodGet { // a delivery that is being stored may finish
				ctx, cancel = s.streamContext(r)
			}
			defer cancel()
			handler.ServeHTTP(w, r.WithContext(ctx))
			return nil
		})
	})
}

// EndStreams ends every event stream, now and from now on. Give it to
// [http.Server.RegisterOnShutdown] when you run your own server.
func (s *Server) EndStreams() { s.endStreams() }

// streamContext is the request's context, ended early by [Server.EndStreams] or
// with the caller's token.
func (s *Server) streamContext(r *http.Request) (context.Context, func()) {
	claims, _ := r.Context().Value(claimsKey{}).(map[string]any)
	ctx, cancel := bearer.Until(r.Context(), claims)
	stop := context.AfterFunc(s.streams, cancel)
	return ctx, func() { stop(); cancel() }
}

// Serve answers on listener and runs the sessions that fall due, until ctx ends.
// It then lets requests and actions in flight finish, and closes the runtime.
func (s *Server) Serve(ctx context.Context, listener net.Listener) error {
	web := &http.Server{
		Handler:           s,
		ReadHeaderTimeout: 10 * time.Second,
		IdleTimeout:       2 * time.Minute,
		MaxHeaderBytes:    64 << 10,
		ErrorLog:          slog.NewLogLogger(s.config.Logger.Handler(), slog.LevelWarn),
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	served := make(chan error, 1)
	go func() {
		served <- web.Serve(netutil.LimitListener(listener, s.config.MaxConnections))
		cancel()
	}()
	s.rt.Work(ctx)

	s.EndStreams()
	grace, cancelGrace := context.WithTimeout(context.WithoutCancel(ctx), s.config.Grace)
	defer cancelGrace()
	// Half the time is kept for actions, whatever a slow client does.
	requests, cancelRequests := context.WithTimeout(grace, s.config.Grace/2)
	defer cancelRequests()
	if web.Shutdown(requests) != nil {
		_ = web.Close() // only cuts connections
	}
	err := <-served
	if errors.Is(err, http.ErrServerClosed) {
		err = nil
	}
	return errors.Join(err, s.rt.Close(grace))
}
