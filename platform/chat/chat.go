// Package chat serves a conversation over WebSocket, in frames of the form
// {"action", "message"}. They are those of the BESSER Agentic Framework, so its
// chat widget can connect.
package chat

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/coder/websocket"
	"golang.org/x/time/rate"

	"github.com/errand/errand"
	"github.com/errand/errand/internal/bearer"
	"github.com/errand/errand/internal/reserved"
	"github.com/errand/errand/model"
	"github.com/errand/errand/platform/internal/throttle"
	"github.com/errand/errand/store"
)

// Config says who may chat. It needs Authenticate, Identify or Anonymous.
type Config struct {
	// Authenticate names the caller, who owns the session and may approve in it.
	// It returns "" for a request without credentials, and an error for wrong ones.
	Authenticate func(*http.Request) (name string, err error)
	// Identify is Authenticate for callers who have roles and claims, and gives no ID
	// for a guest. A connection ends at the time in the claim "exp".
	Identify func(*http.Request) (errand.Caller, error)
	// Anonymous lets the pages of Origins chat without credentials. Such a guest
	// is given a session, and can neither approve nor set variables.
	Anonymous bool
	// Origins lists the sites whose pages may connect, each like "https://example.com".
	Origins []string
	// Rate is the frames and connections a second that guests at one address may
	// keep up, after a burst of twenty seconds' worth. Zero means one.
	Rate float64
	// MaxFrame bounds a frame in bytes. Zero means 16 MiB, enough for a file of 12.
	MaxFrame int64

	// Transcriber turns user_voice into text. Without one it is a file.
	Transcriber model.Transcriber
	// Speaker, if set, also speaks the replies to a voice message.
	Speaker model.Speaker
	// Logger defaults to [slog.Default].
	Logger *slog.Logger
}

// maxGuestText bounds what a stranger can make a model read with one message.
const maxGuestText = 16 << 10

type handler struct {
	rt     *errand.Runtime
	config Config
	guests throttle.Limit
}

// New returns the handler for a chat's URL. A connection ends with its request's context.
func New(rt *errand.Runtime, config Config) (http.Handler, error) {
	if config.Identify == nil && config.Authenticate != nil {
		config.Identify = func(r *http.Request) (errand.Caller, error) {
			name, err := config.Authenticate(r)
			return errand.Caller{ID: name}, err
		}
	}
	switch {
	case config.Identify == nil && !config.Anonymous:
		return nil, errors.New("nobody could chat: set Authenticate or Anonymous")
	case config.Anonymous && len(config.Origins) == 0:
		return nil, errors.New("anonymous chat needs the origins of the pages that may connect")
	case config.Rate < 0 || config.MaxFrame < 0:
		return nil, errors.New("a chat's limits cannot be negative")
	}
	for _, origin := range config.Origins {
		if u, err := url.Parse(origin); err != nil || u.Host == "" || len(u.Path) > 1 || strings.Contains(origin, "*") {
			return nil, fmt.Errorf("the origin %q is not of the form https://example.com", origin)
		}
	}
	config.Rate = cmp.Or(config.Rate, 1)
	config.MaxFrame = cmp.Or(config.MaxFrame, 16<<20)
	config.Logger = cmp.Or(config.Logger, slog.Default())
	return &handler{rt: rt, config: config, guests: throttle.Limit{Rate: rate.Limit(config.Rate), Burst: max(2, int(20*config.Rate))}}, nil
}

func (h *handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	c := &conversation{handler: h, address: networkOf(r)}
	status, err := c.admit(r)
	if err == nil {
		status, err = c.resume(r)
	}
	if err != nil {
		http.Error(w, err.Error(), status)
		return
	}
	w.Header().Set("X-Session-ID", c.session.ID())
	// admit has checked the origin. A browser that sends its token as a subprotocol needs one to be chosen.
	c.conn, err = websocket.Accept(smallBuffers{w}, r, &websocket.AcceptOptions{InsecureSkipVerify: true, Subprotocols: []string{"errand"}})
	if err != nil {
		return // Accept has answered
	}
	c.conn.SetReadLimit(h.config.MaxFrame)
	ctx, cancel := bearer.Until(r.Context(), c.caller.Claims)
	defer cancel()
	c.run(ctx)
}

// networkOf is what a guest's limit goes by. One IPv6 customer has a whole /64.
func networkOf(r *http.Request) string {
	from, err := netip.ParseAddrPort(r.RemoteAddr)
	if err != nil {
		return r.RemoteAddr
	}
	address := from.Addr().Unmap()
	network, _ := address.Prefix(min(64, address.BitLen())) // a valid length
	return network.String()
}

// admit learns who is calling.
func (c *conversation) admit(r *http.Request) (status int, err error) {
	if c.config.Identify != nil {
		c.caller, err = c.config.Identify(r)
		if err != nil {
			c.config.Logger.Debug("a caller was not recognised", "from", r.RemoteAddr, "error", err)
		}
	}
	origin := r.Header.Get("Origin")
	listed := slices.ContainsFunc(c.config.Origins, func(o string) bool { return strings.EqualFold(strings.TrimSuffix(o, "/"), origin) })
	_, site, _ := strings.Cut(origin, "://")
	switch {
	case err != nil || c.guest() && !c.config.Anonymous:
		return http.StatusUnauthorized, errors.New("the credentials are missing or wrong")
	case !listed && (c.guest() || origin != "" && !strings.EqualFold(site, r.Host)):
		return http.StatusForbidden, fmt.Errorf("the Origin %.100q is not among the chat's origins", origin)
	case !c.withinRate():
		return http.StatusTooManyRequests, errTooFast
	}
	return 0, nil
}

// resume finds the session that the request names, or issues one.
func (c *conversation) resume(r *http.Request) (status int, err error) {
	query := r.URL.Query()
	id := cmp.Or(r.Header.Get("X-Session-ID"), query.Get("session_id"))
	after, err := strconv.ParseInt(cmp.Or(query.Get("after"), "-1"), 10, 64)
	if err != nil {
		return http.StatusBadRequest, errors.New("after must be the seq of the last frame that was received")
	}
	c.newSession()
	if id == "" {
		return 0, nil
	}
	info, err := c.find(r.Context(), id, after)
	ours := err == nil && info.Owner == c.owner(id) && info.Parent == ""
	switch {
	case ours && after <= info.Seq:
		c.created = info.Created
		c.session, c.fresh, c.cursor = c.handle(id), info.Seq == 0, info.Seq
		if after >= 0 {
			c.cursor = after
		}
	case err != nil && !errors.Is(err, store.ErrNotFound) && !errors.Is(err, errand.ErrInvalid):
		c.config.Logger.Error("cannot open a chat's session", "error", err)
		return http.StatusServiceUnavailable, errors.New("the session cannot be opened now: try again")
	case c.guest(): // who learns nothing of other sessions, and keeps the new one
	case ours || errors.Is(err, store.ErrNotFound):
		return http.StatusNotFound, fmt.Errorf("session %q has no seq %d, so it was deleted: connect without after", id, after)
	case err != nil:
		return http.StatusBadRequest, err
	default:
		return http.StatusForbidden, fmt.Errorf("session %q is somebody else's", id)
	}
	return 0, nil
}

// find lets the store settle who owns a new id before any input goes in, since
// two callers may pick the same one.
func (c *conversation) find(ctx context.Context, id string, after int64) (store.Info, error) {
	session := c.rt.Session(id)
	info, err := session.Info(ctx)
	if c.guest() || after > 0 || !errors.Is(err, store.ErrNotFound) {
		return info, err
	}
	if err := reserved.Check(id); err != nil {
		return info, fmt.Errorf("%w: %w", errand.ErrInvalid, err)
	}
	if _, err := c.handle(id).Create(ctx); err != nil && !errors.Is(err, errand.ErrNotOwner) {
		return info, err
	}
	return session.Info(ctx)
}
