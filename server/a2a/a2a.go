// Package a2a makes a server an agent that others can use by version 1.0 of the A2A
// protocol, over JSON-RPC.
//
// A context is a session, and a task is one request in it. Both are read from the
// session's log, so they outlast a restart and any node can serve them.
package a2a

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"strings"
	"time"

	sdk "github.com/a2aproject/a2a-go/v2/a2a"
	"github.com/a2aproject/a2a-go/v2/a2asrv"

	"github.com/errand/errand"
	"github.com/errand/errand/server"
	"github.com/errand/errand/store"
)

// Config is what the agent's card says. Its zero value works.
type Config struct {
	// Name and Description default to the agent's own, and Version to "1".
	Name, Description, Version string
	// URL is the server's public address. It defaults to the one that each request came to.
	URL string
	// Public lets anybody read the card, without its skills. Otherwise it needs a token.
	Public bool
	// Issuer is the OpenID Connect provider whose tokens the server takes, if any.
	Issuer string
	// Schemes replaces the card's ways to authenticate, any one of which will do.
	// Set it if the server has its own [server.Config.Authenticate].
	Schemes sdk.NamedSecuritySchemes
}

// Mount adds the card at /.well-known/agent-card.json, and the agent at /a2a.
func Mount(on *server.Server, config Config) {
	a := &agent{config, on.Runtime()}
	a.mountCard(on)
	on.MountForCallers("POST /a2a", func(w http.ResponseWriter, r *http.Request, visit *server.Visit) {
		version := cmp.Or(r.Header.Get(sdk.SvcParamVersion), r.URL.Query().Get(sdk.SvcParamVersion))
		c := &call{agent: a, visit: visit, base: a.addressOf(r), version: version}
		a2asrv.NewJSONRPCHandler(c, a2asrv.WithTransportKeepAlive(15*time.Second)).ServeHTTP(w, r)
	})
}

type agent struct {
	Config
	rt *errand.Runtime
}

// A call answers one request. It takes the place of the SDK's own handler, which
// would keep tasks in a store of its own.
type call struct {
	*agent
	visit *server.Visit
	// base is the server's address, and version the protocol's as the client names it.
	base, version string
}

// serve does what all methods have in common: it checks the version, and words any error.
func serve[T any](c *call, method func() (T, error)) (result T, err error) {
	if !strings.HasPrefix(c.version+".", string(sdk.Version)+".") { // the protocol reads no version as 0.3
		return result, sdk.NewError(sdk.ErrVersionNotSupported, `this agent speaks A2A 1.0: send "A2A-Version: 1.0"`)
	}
	result, err = method()
	if _, worded := errors.AsType[*sdk.Error](err); err == nil || worded {
		return result, err
	}
	if errors.Is(err, store.ErrNotFound) {
		return result, sdk.NewError(sdk.ErrTaskNotFound, "the task was not found: it never existed, or its context was deleted")
	}
	switch status, message := c.visit.Explain(err); status {
	case http.StatusBadRequest, http.StatusConflict:
		return result, sdk.NewError(sdk.ErrInvalidParams, message)
	case http.StatusForbidden, http.StatusTooManyRequests:
		return result, sdk.NewError(sdk.ErrUnauthorized, message)
	default:
		return result, sdk.NewError(sdk.ErrInternalError, message)
	}
}

func (c *call) GetTask(ctx context.Context, req *sdk.GetTaskRequest) (*sdk.Task, error) {
	return serve(c, func() (*sdk.Task, error) {
		log, t, err := c.find(ctx, req.ID)
		if err != nil {
			return nil, err
		}
		return log.show(ctx, t, req.HistoryLength, true)
	})
}

func (c *call) CancelTask(ctx context.Context, req *sdk.CancelTaskRequest) (*sdk.Task, error) {
	return serve(c, func() (*sdk.Task, error) {
		log, t, err := c.find(ctx, req.ID, server.Stop)
		if err == nil && !t.state.Terminal() {
			err = log.stop(ctx, t)
		}
		if err != nil {
			return nil, err
		}
		if t.state.Terminal() && t.state != sdk.TaskStateCanceled {
			return nil, sdk.NewError(sdk.ErrTaskNotCancelable, "the task has already ended")
		}
		return log.show(ctx, t, nil, true)
	})
}

func (c *call) GetExtendedAgentCard(context.Context, *sdk.GetExtendedAgentCardRequest) (*sdk.AgentCard, error) {
	return serve(c, func() (*sdk.AgentCard, error) { return c.card(c.base, true), nil })
}

func (*call) GetTaskPushConfig(context.Context, *sdk.GetTaskPushConfigRequest) (*sdk.PushConfig, error) {
	return nil, sdk.ErrPushNotificationNotSupported
}

func (*call) ListTaskPushConfigs(context.Context, *sdk.ListTaskPushConfigRequest) (*sdk.ListTaskPushConfigResponse, error) {
	return nil, sdk.ErrPushNotificationNotSupported
}

func (*call) CreateTaskPushConfig(context.Context, *sdk.PushConfig) (*sdk.PushConfig, error) {
	return nil, sdk.ErrPushNotificationNotSupported
}

func (*call) DeleteTaskPushConfig(context.Context, *sdk.DeleteTaskPushConfigRequest) error {
	return sdk.ErrPushNotificationNotSupported
}
