package mcp

import (
	"cmp"
	"context"
	stdjson "encoding/json"
	"errors"
	"io"
	"log/slog"
	"net/http"
	"sync"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/errand/errand"
	"github.com/errand/errand/event"
	"github.com/errand/errand/internal/bearer"
	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/form"
	"github.com/errand/errand/internal/result"
	"github.com/errand/errand/internal/schema"
	"github.com/errand/errand/model"
	"github.com/errand/errand/store"
	"github.com/errand/errand/tool"
	"github.com/errand/errand/tool/index"
)

// ServerConfig adjusts a [Server]. Its zero value works.
type ServerConfig struct {
	// Autonomy says which calls need the user's confirmation, as for an agent.
	Autonomy tool.Autonomy
	// NoPreview turns off the reads that find a write's old values, as for an agent.
	NoPreview bool
	// Personal picks fields that the client's user fills, and its model cannot.
	Personal func(*tool.Tool, tool.Field) bool
	// Program, if set to program.Tool(), is offered as run_program.
	Program *tool.Tool
	// Index adjusts the search.
	Index index.Config
	// Limits bound the time of a call, as for an agent.
	Limits errand.Limits
	// MaxStoredBytes bounds the results kept for read_result, and apart from them
	// the changes kept for undo. The oldest go first. 0 means 64 MiB.
	MaxStoredBytes int
	// Patience is how long a confirmation may take. 0 means 15 minutes.
	Patience time.Duration
	// Files are the only ones that a call can send. The client picks one by name.
	Files []event.Attachment
	// Caller has the claims with which all calls are made.
	Caller tool.Caller
	// Audit, if set, is given each write's audit record before it is sent and after.
	// Use a store's [store.Recorder.PutRecords].
	Audit func(context.Context, ...store.Record) error
	// Logger defaults to [slog.Default].
	Logger *slog.Logger
}

// Server offers a catalogue of any size to other agents through a few tools:
// search_tools, call_tool, read_result, undo and run_program. Their calls take the
// same path as an agent's, and the client's user is the person who is asked.
type Server struct {
	config ServerConfig
	// agent holds the tools and their rules. It has no model.
	agent       *errand.Agent
	mcp         *sdk.Server
	cancelCalls context.CancelFunc

	// results is by call id, waiting by the state that a client sends back with an
	// answer, and written by session id.
	results *recent[keptResult]
	waiting *recent[*task]
	written *recent[writes]
}

// A client is who may see a result or undo a change: the other end of one
// connection. It is nil for HTTP requests of the newer protocol, which come with no
// connection. Those reach only what they know the unguessable id of.
type client *sdk.ServerSession

func clientOf(req *sdk.CallToolRequest) client {
	if req.Extra != nil && isStateless(req.Extra.Header) {
		return nil
	}
	return req.Session
}

func isStateless(h http.Header) bool { return h.Get("Mcp-Protocol-Version") > lastHandshakeVersion }

// NewServer serves the tools of source. To govern them, pass the source through
// [tool.Policy.Apply] first.
func NewServer(source tool.Source, config ServerConfig) *Server {
	config.Patience = cmp.Or(config.Patience, 15*time.Minute)
	room := cmp.Or(config.MaxStoredBytes, 64<<20)
	s := &Server{
		config: config,
		agent: &errand.Agent{
			Tools: forCaller{tool.Join(source), config.Caller}, Personal: config.Personal, Limits: config.Limits, Selection: errand.Selection{Index: config.Index},
			Approval: errand.Approval{Autonomy: config.Autonomy, NoPreview: config.NoPreview},
		},
		results: newRecent[keptResult](room),
		waiting: newRecent[*task](maxMessageSize),
		written: newRecent[writes](room),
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
	offer(s, &sdk.Tool{Name: model.SearchTools, Annotations: readOnly, Description: "Find operations by what they do. Gives each one's name, parameters and result."},
		`{"type":"object","properties":{"query":{"type":"string"},"limit":{"type":"integer","minimum":1,"maximum":25,"default":5}},"required":["query"]}`, s.search)
	offer(s, &sdk.Tool{Name: "call_tool", Description: "Run an operation that search_tools found."},
		`{"type":"object","properties":{"name":{"type":"string"},"arguments":{"type":"object"}},"required":["name"],"additionalProperties":false}`, s.call)
	offer(s, &sdk.Tool{Name: result.ReadName, Annotations: readOnly, Description: result.ReadDescription}, result.ReadSchema, s.read)
	offer(s, &sdk.Tool{Name: undoName, Description: "Reverse a set of changes: the one whose id is given, or else the latest."},
		`{"type":"object","properties":{"set":{"type":"string"}},"additionalProperties":false}`, s.undo)
	if p := config.Program; p != nil && p.Permission != tool.Deny {
		s.agent.Builtins = tool.Set{withClientsData(p)}
		offer(s, &sdk.Tool{Name: p.Name, Description: p.Description + " Its tools are the operations that search_tools finds."},
			`{"type":"object","properties":{"code":{"type":"string"}},"required":["code"]}`, s.runProgram)
	}
	return s
}

// offer adds one of the server's own tools. Whatever goes wrong in it, a panic too,
// is told to the client's model as a failed result.
func offer[In any](s *Server, t *sdk.Tool, parameters string, serve func(context.Context, *sdk.CallToolRequest, In) (*sdk.CallToolResult, error)) {
	t.InputSchema = stdjson.RawMessage(parameters)
	compile := sync.OnceValues(func() (*schema.Schema, error) { return schema.Compile(jsontext.Value(parameters)) })
	handle := func(ctx context.Context, req *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
		if req.Params.RequestState != "" {
			return s.resume(ctx, req)
		}
		validator, err := compile()
		if err := cmp.Or(err, s.config.Autonomy.Check()); err != nil {
			return nil, err
		}
		args, err := form.Parse(string(req.Params.Arguments))
		if err != nil {
			return nil, err
		}
		args = validator.Repair(args)
		if problems := validator.Validate(args); problems != nil {
			return nil, errors.New("the arguments were refused:\n" + schema.List(problems))
		}
		var in In
		if err := json.Unmarshal(args, &in); err != nil {
			return nil, err
		}
		return serve(ctx, req, in)
	}
	s.mcp.AddTool(t, func(ctx context.Context, req *sdk.CallToolRequest) (out *sdk.CallToolResult, _ error) {
		err := fault.Guard(cmp.Or(s.config.Logger, slog.Default()), t.Name, func() (err error) {
			out, err = handle(ctx, req)
			return err
		})
		if err != nil {
			return failure(err.Error()), nil
		}
		return out, nil
	})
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
		case isStateless(r.Header):
			newer.ServeHTTP(w, r)
		default:
			older.ServeHTTP(w, r)
		}
	})
}
