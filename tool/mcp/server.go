package mcp

import (
	"cmp"
	"context"
	stdjson "encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/errand/errand/event"
	"github.com/errand/errand/internal/bearer"
	"github.com/errand/errand/internal/form"
	"github.com/errand/errand/internal/result"
	"github.com/errand/errand/internal/schema"
	"github.com/errand/errand/tool"
	"github.com/errand/errand/tool/index"
)

// ServerConfig adjusts a [Server]. Its zero value works.
type ServerConfig struct {
	// Autonomy says which calls need the user's confirmation, as for an agent.
	Autonomy tool.Autonomy
	// Personal picks fields that the client's user fills, and its model cannot.
	Personal func(*tool.Tool, tool.Field) bool
	// Index adjusts the search.
	Index index.Config
	// ResultTokens is the budget past which a result is shortened. 0 means the
	// same as for an agent.
	ResultTokens int
	// MaxStoredBytes bounds the results kept for read_result; the oldest go
	// first. 0 means 64 MiB.
	MaxStoredBytes int
	// Patience is how long a confirmation may take. 0 means 15 minutes.
	Patience time.Duration
	// Files are the only ones that a call can send. The client picks one by name.
	Files []event.Attachment
}

// Server offers a catalogue of any size to other agents through three tools:
// search_tools, call_tool and read_result. A call that needs approval runs only
// once the client's user has confirmed it.
type Server struct {
	source      tool.Source
	config      ServerConfig
	mcp         *sdk.Server
	results     *recent[jsontext.Value]
	waiting     *recent[waitingCall]
	cancelCalls context.CancelFunc

	mu      sync.Mutex
	current *catalogue
}

// NewServer serves the tools of source. To govern them, pass the source through
// [tool.Policy.Apply] first.
func NewServer(source tool.Source, config ServerConfig) *Server {
	config.Patience = cmp.Or(config.Patience, 15*time.Minute)
	s := &Server{
		source:  source,
		config:  config,
		results: newRecent[jsontext.Value](cmp.Or(config.MaxStoredBytes, 64<<20)),
		waiting: newRecent[waitingCall](maxMessageSize),
		mcp: sdk.NewServer(implementation(), &sdk.ServerOptions{
			Instructions: "Find operations with search_tools, then run them with call_tool.",
			Capabilities: &sdk.ServerCapabilities{Tools: &sdk.ToolCapabilities{}},
		}),
	}
	life, cancelCalls := context.WithCancel(context.Background())
	s.cancelCalls = cancelCalls
	s.mcp.AddReceivingMiddleware(func(next sdk.MethodHandler) sdk.MethodHandler {
		return func(ctx context.Context, method string, req sdk.Request) (sdk.Result, error) {
			ctx, cancel := context.WithCancel(ctx)
			defer cancel()
			defer context.AfterFunc(life, cancel)()
			return next(ctx, method, req)
		}
	})
	readOnly := &sdk.ToolAnnotations{ReadOnlyHint: true, IdempotentHint: true}
	offer(s, &sdk.Tool{Name: "search_tools", Annotations: readOnly, Description: "Find operations by what they do. Gives each one's name and parameters for call_tool."},
		`{"type":"object","properties":{"query":{"type":"string"},"limit":{"type":"integer","minimum":1,"maximum":25,"default":5}},"required":["query"]}`, s.search)
	offer(s, &sdk.Tool{Name: "call_tool", Description: "Run an operation that search_tools found."},
		`{"type":"object","properties":{"name":{"type":"string"},"arguments":{"type":"object"}},"required":["name"],"additionalProperties":false}`, s.call)
	offer(s, &sdk.Tool{Name: result.ReadName, Annotations: readOnly, Description: result.ReadDescription}, result.ReadSchema, s.read)
	return s
}

// offer adds one of the three tools. Whatever goes wrong in it, a panic too, is
// told to the client's model as a failed result.
func offer[In any](s *Server, t *sdk.Tool, parameters string, serve func(context.Context, *sdk.CallToolRequest, In) (*sdk.CallToolResult, error)) {
	t.InputSchema = stdjson.RawMessage(parameters)
	compile := sync.OnceValues(func() (*schema.Schema, error) { return schema.Compile(jsontext.Value(parameters)) })
	handle := func(ctx context.Context, req *sdk.CallToolRequest) (out *sdk.CallToolResult, err error) {
		defer func() {
			if p := recover(); p != nil {
				err = fmt.Errorf("the tool panicked, so %w: %v", tool.ErrUnknownOutcome, p)
			}
		}()
		validator, err := compile()
		if err != nil {
			return nil, err
		}
		args, err := form.Parse(string(req.Params.Arguments))
		if err != nil {
			return nil, err
		}
		args = validator.Repair(args)
		if err := refusal(validator.Validate(args)); err != nil {
			return nil, err
		}
		var in In
		if err := json.Unmarshal(args, &in); err != nil {
			return nil, err
		}
		return serve(ctx, req, in)
	}
	s.mcp.AddTool(t, func(ctx context.Context, req *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
		out, err := handle(ctx, req)
		if errors.Is(err, tool.ErrUnknownOutcome) {
			return failure(err.Error() + "\nIt may have taken effect. Check before calling it again."), nil
		} else if err != nil {
			return failure(err.Error()), nil
		}
		return out, nil
	})
}

func refusal(problems []event.Problem) error {
	if len(problems) == 0 {
		return nil
	}
	lines := []string{"the arguments were refused:"}
	for _, p := range problems {
		lines = append(lines, strings.TrimSpace(p.Path+" "+p.Message))
	}
	return errors.New(strings.Join(lines, "\n"))
}

func (s *Server) read(_ context.Context, _ *sdk.CallToolRequest, q result.Query) (*sdk.CallToolResult, error) {
	value, ok := s.results.get(q.Call)
	if !ok {
		return nil, fmt.Errorf("no result is kept for the call %q; only the latest are", q.Call)
	}
	page, err := result.Read(value, q, s.config.ResultTokens)
	return success(page), err
}

// Serve speaks to one client, usually on standard input and output, until in
// ends and what it asked has been answered, for which there are five seconds. If
// ctx ends first, the server is closed.
func (s *Server) Serve(ctx context.Context, in io.Reader, out io.Writer) error {
	reader, ok := in.(io.ReadCloser)
	if !ok {
		reader = io.NopCloser(in)
	}
	defer context.AfterFunc(ctx, s.cancelCalls)()
	return s.mcp.Run(ctx, draining{&sdk.IOTransport{Reader: reader, Writer: keptOpen{out}, MaxLineLength: maxMessageSize}})
}

// Close cancels the calls in progress and ends every client's session.
func (s *Server) Close() error {
	s.cancelCalls()
	var errs []error
	for session := range s.mcp.Sessions() {
		errs = append(errs, session.Close())
	}
	return errors.Join(errs...)
}

type keptOpen struct{ io.Writer }

func (keptOpen) Close() error { return nil }

// Handler serves streamable HTTP to clients that present a bearer token. With an
// empty token it serves nobody.
func (s *Server) Handler(token string) http.Handler {
	server := func(*http.Request) *sdk.Server { return s.mcp }
	// Older clients need a session in which to be asked; newer ones have none.
	older := sdk.NewStreamableHTTPHandler(server, &sdk.StreamableHTTPOptions{SessionTimeout: time.Hour})
	newer := sdk.NewStreamableHTTPHandler(server, &sdk.StreamableHTTPOptions{Stateless: true, PropagateRequestCancellation: true})
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case !bearer.Matches(r, token):
			w.Header().Set("WWW-Authenticate", "Bearer")
			http.Error(w, "send the server's token as Authorization: Bearer TOKEN", http.StatusUnauthorized)
		case r.Header.Get("Mcp-Protocol-Version") > lastHandshakeVersion:
			newer.ServeHTTP(w, r)
		default:
			older.ServeHTTP(w, r)
		}
	})
}
