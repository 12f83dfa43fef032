package forge

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand/event"
	"github.com/errand/errand/internal/account"
	"github.com/errand/errand/internal/jsonptr"
	"github.com/errand/errand/internal/redact"
	"github.com/errand/errand/tool"
)

const (
	callTime = time.Minute
	maxReply = 16 << 20
)

var errNotJSON = errors.New("the reply is not JSON, and may be a login page: check the token and the API's address")

// API is a platform's REST API, as one account.
type API struct {
	Name, BaseURL, Token string
	Header               http.Header
	Client               *http.Client
	// Tokens, if set, takes the place of Token.
	Tokens Tokens
}

// Tokens gives tokens that run out.
type Tokens interface {
	// Account names whose they all are, so that an approval outlives each of them.
	Account() string
	// Token returns one for a request, and not the one that was just refused, if any was.
	Token(ctx context.Context, r Request, refused string) (string, error)
}

// Request is one call of an API.
type Request struct {
	Method, Path string
	Body         map[string]any
}

// Action is how a tool does its work with one request.
type Action[In any] struct {
	// Request checks the arguments and says what to send. It may read, but it
	// also serves the preview.
	Request func(context.Context, In) (Request, error)
	// Keep lists the members of the reply that a model needs. A dotted one
	// replaces an object, or each in a list, by that member of it.
	Keep []string
}

func (a Action[In]) tool(api *API, name, description string) *tool.Tool {
	t := tool.New(api.Name+"_"+name, description, func(ctx context.Context, in In) (tool.Result, error) {
		request, err := a.Request(ctx, in)
		if err != nil {
			return tool.Result{}, err
		}
		reply, err := api.Do(ctx, request)
		return tool.Result{Value: keep(reply, a.Keep)}, err
	})
	t.Tags = []string{api.Name}
	t.Preview = func(ctx context.Context, call tool.Call) (string, error) {
		var in In
		if err := json.Unmarshal(call.Arguments, &in); err != nil {
			return "", fmt.Errorf("the arguments do not fit: %w", err)
		}
		request, err := a.Request(ctx, in)
		if err != nil {
			return "", err
		}
		body, err := request.body()
		return strings.TrimSpace(fmt.Sprintf("%s %s\n\n%s", request.Method, redact.URL(api.address(request)), body)), err
	}
	return t
}

// target says where the calls go, and as whom. Title is the platform's name.
func (api *API) target(title string) tool.Target {
	who := account.Of(api.Token)
	if api.Tokens != nil {
		who = account.Account{Name: api.Tokens.Account(), Key: api.Tokens.Account()}
	}
	return tool.Target{
		Target:      event.Target{Name: title, Address: redact.URL(api.address(Request{})), Identity: who.Name},
		Fingerprint: account.Digest(api.address(Request{}), who.Key), // The whole address may hold a user too.
	}
}

func (r Request) body() ([]byte, error) {
	if r.Body == nil {
		return nil, nil
	}
	return json.Marshal(r.Body, json.Deterministic(true))
}

func (api *API) address(r Request) string { return strings.TrimSuffix(api.BaseURL, "/") + r.Path }

// Do sends a request once, or again with a new token if the first was refused. If a write
// may have happened all the same, the error is a [tool.ErrUnknownOutcome].
func (api *API) Do(ctx context.Context, r Request) (reply jsontext.Value, err error) {
	if api.Tokens == nil {
		return api.do(ctx, r)
	}
	renewed := *api
	renewed.Token = ""
	for range 2 {
		if renewed.Token, err = api.Tokens.Token(ctx, r, renewed.Token); err != nil {
			return nil, err
		}
		if reply, err = renewed.do(ctx, r); !errors.Is(err, errUnauthorized) {
			break
		}
	}
	return reply, err
}

var errUnauthorized = errors.New("HTTP 401 Unauthorized")

func (api *API) do(ctx context.Context, r Request) (reply jsontext.Value, err error) {
	secrets := redact.New(api.Token)
	reply, status, err := api.send(ctx, r)
	reply = secrets.Bytes(reply)
	switch {
	case errors.Is(err, errNotJSON) && status != http.StatusNoContent, status == http.StatusFound, status == http.StatusSeeOther:
		status, err = 0, errNotJSON // Something else answered, so nothing is known of a write.
	case status/100 == 2 && (err == nil || r.Method != http.MethodGet): // a write has happened, whatever became of the reply
		return reply, nil
	case status/100 == 3:
		err = errors.New("it has moved: use the repository's present name")
	case err == nil && status == http.StatusUnauthorized:
		err = fmt.Errorf("%w: %.500s", errUnauthorized, reply)
	case err == nil:
		err = fmt.Errorf("HTTP %d %s: %.500s", status, http.StatusText(status), reply)
	}
	dial, _ := errors.AsType[*net.OpError](err)
	unsent := status < 0 || dial != nil && dial.Op == "dial"
	if r.Method != http.MethodGet && !unsent && (status == 0 || status >= 500) {
		err = fmt.Errorf("%w; %w", err, tool.ErrUnknownOutcome)
	}
	return nil, secrets.Error(fmt.Errorf("%s %s on %s: %w", r.Method, r.Path, api.Name, err))
}

// send returns a status of zero if no reply came, and -1 if no request could be made.
func (api *API) send(ctx context.Context, r Request) (reply []byte, status int, err error) {
	ctx, cancel := context.WithTimeout(ctx, callTime)
	defer cancel()
	body, err := r.body()
	if err != nil {
		return nil, -1, err
	}
	req, err := http.NewRequestWithContext(ctx, r.Method, api.address(r), bytes.NewReader(body))
	if err != nil {
		return nil, -1, err
	}
	if api.Header != nil {
		req.Header = api.Header.Clone()
	}
	if api.Token != "" {
		req.Header.Set("Authorization", "Bearer "+strings.TrimSpace(api.Token))
	}
	client := *cmp.Or(api.Client, http.DefaultClient)
	if body != nil {
		req.Header.Set("Content-Type", "application/json")
		// Go would otherwise resend a write by itself, or follow it up with a GET whose success passes for its own.
		req.GetBody = nil
		client.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	}
	resp, err := client.Do(req)
	if err != nil {
		return nil, 0, err
	}
	defer resp.Body.Close()
	reply, err = io.ReadAll(http.MaxBytesReader(nil, resp.Body, maxReply))
	if err == nil && resp.StatusCode/100 == 2 && !jsontext.Value(reply).IsValid(jsontext.AllowDuplicateNames(true)) {
		err = errNotJSON
	}
	if err != nil {
		reply = nil
	}
	return reply, resp.StatusCode, err
}

// keep cuts a reply down to the named members, in each item if it is a list.
func keep(reply jsontext.Value, names []string) jsontext.Value {
	return each(reply, func(object jsontext.Value) jsontext.Value {
		kept := jsontext.Value("{}")
		for _, name := range names {
			name, inner, dotted := strings.Cut(name, ".")
			value, ok := jsonptr.Get(object, "/"+name)
			if ok && dotted {
				value = each(value, func(v jsontext.Value) jsontext.Value {
					if member, ok := jsonptr.Get(v, "/"+inner); ok {
						return member
					}
					return v
				})
			}
			if ok {
				kept, _ = jsonptr.Set(kept, "/"+name, value) // kept is an object
			}
		}
		return kept
	})
}

func each(value jsontext.Value, edit func(jsontext.Value) jsontext.Value) jsontext.Value {
	if value.Kind() != '[' {
		return edit(value)
	}
	return jsonptr.Map(value, func(key string, item jsontext.Value) (string, jsontext.Value) { return key, edit(item) })
}
