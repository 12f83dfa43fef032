// Command people runs a whole deployment for a browser test: two nodes of the real
// binary on PostgreSQL, behind a balancer that alternates between them, and a real
// Gitea as both the OpenID provider and the API. Only the model is scripted.
// Like the fixture beside it, it prints its URL and ends when its input does.
package main

import (
	"context"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand/internal/giteatest"
	"github.com/errand/errand/internal/pgtest"
)

// Both the console's tokens and the API's last this long, and a refresh token counts once.
const giteaSettings = `
[oauth2]
ACCESS_TOKEN_EXPIRATION_TIME = 10
INVALIDATE_REFRESH_TOKENS = true
`

const settings = `
auth: {issuer: "%[1]s", client-id: "%[2]s", roles: groups}
public-url: %[3]s
model: {name: "openai:scripted", url: "%[4]s"}
instructions: You help ${caller.name}.
api:
  - document: %[1]s/swagger.v1.json
    url: %[1]s/api/v1
    oauth:
      client-id: %[5]s
      client-secret: %[6]s
      authorization-url: %[1]s/login/oauth/authorize
      token-url: %[1]s/login/oauth/access_token
policy:
  rules:
    - match: {name: issueCreateIssue}
      when: args.body.title.contains("refund")
      approvers: [managers]
`

// A life is a [giteatest.T] for a program.
type life struct {
	ctx      context.Context
	cleanups []func()
}

func (*life) Helper()                           {}
func (*life) Fatalf(format string, args ...any) { log.Panicf(format, args...) }
func (l *life) Cleanup(f func())                { l.cleanups = append(l.cleanups, f) }
func (l *life) Context() context.Context        { return l.ctx }

func check(err error) {
	if err != nil {
		log.Panic(err)
	}
}

func main() {
	folder := os.Args[1]
	ctx, stop := context.WithCancel(context.Background())
	l := &life{ctx: ctx}
	defer func() {
		stop()
		for _, cleanup := range slices.Backward(l.cleanups) {
			cleanup()
		}
	}()
	build := exec.CommandContext(ctx, "go", "build", "-buildvcs=false", "-o", folder, "../cmd/errand")
	build.Stderr = os.Stderr
	check(build.Start())
	database, err := pgtest.Launch()
	check(err)
	l.Cleanup(func() { check(database.Close()) })
	model := httptest.NewServer(http.HandlerFunc(serveModel))
	l.Cleanup(model.Close)
	listener, err := net.Listen("tcp", os.Args[2])
	check(err)
	public := "http://" + listener.Addr().String()

	gitea := giteatest.StartFrom(l, "", giteaSettings)
	repository := gitea.AddRepository("shop")
	gitea.AddUser("ada", repository)
	gitea.AddUser("grace", repository).Do("POST /orgs", `{"username":"managers"}`)
	console := gitea.Do("POST /user/applications/oauth2", map[string]any{"name": "Console", "redirect_uris": []string{public + "/"}})
	api := gitea.Do("POST /user/applications/oauth2", map[string]any{
		"name": "Assistant", "redirect_uris": []string{public + "/oauth/callback"}, "confidential_client": true,
	})
	check(os.WriteFile(filepath.Join(folder, "errand.yaml"), fmt.Appendf(nil, settings, gitea.URL, giteatest.Field(console, "/client_id"),
		public, model.URL, giteatest.Field(api, "/client_id"), giteatest.Field(api, "/client_secret")), 0o600))

	check(build.Wait())
	store, err := database.NewSchema()
	check(err)
	nodes := &cluster{folder: folder, store: store}
	l.Cleanup(nodes.stop)
	nodes.start()
	mux := http.NewServeMux()
	mux.Handle("/", nodes.balancer())
	mux.HandleFunc("POST /test/restart", func(http.ResponseWriter, *http.Request) { nodes.stop(); nodes.start() })
	mux.HandleFunc("GET /test/issues", func(w http.ResponseWriter, _ *http.Request) {
		_, _ = w.Write(gitea.Do("GET /repos/"+repository+"/issues", nil))
	})
	go func() { _ = http.Serve(listener, mux) }()
	fmt.Println(public)
	_, _ = io.Copy(io.Discard, os.Stdin)
}

// A cluster is two nodes that share only the database and the key.
type cluster struct {
	folder, store string
	running       []*exec.Cmd
	hosts         atomic.Pointer[[]string]
}

func (c *cluster) start() {
	var outputs []io.Reader
	for _, name := range []string{"first", "second"} {
		node := exec.Command(filepath.Join(c.folder, "errand"), "serve", "--json", "--addr", "127.0.0.1:0",
			"--config", filepath.Join(c.folder, "errand.yaml"), "--store", c.store)
		node.Env = []string{"ERRAND_HOME=" + filepath.Join(c.folder, name), "ERRAND_TOKEN=test-token", "ERRAND_KEY=a-key-that-both-nodes-of-this-test-share"}
		node.Stderr = os.Stderr
		output, err := node.StdoutPipe()
		check(err)
		check(node.Start())
		c.running, outputs = append(c.running, node), append(outputs, output)
	}
	var hosts []string
	for _, output := range outputs {
		var announced struct {
			URL string `json:"url"`
		}
		check(json.UnmarshalDecode(jsontext.NewDecoder(output), &announced))
		hosts = append(hosts, strings.TrimPrefix(announced.URL, "http://"))
	}
	c.hosts.Store(&hosts)
}

func (c *cluster) stop() {
	for _, node := range c.running {
		_ = node.Process.Signal(os.Interrupt) // it may have ended by itself
	}
	for _, node := range c.running {
		_ = node.Wait()
	}
	c.running = nil
}

func (c *cluster) balancer() http.Handler {
	var turn atomic.Int64
	return &httputil.ReverseProxy{
		ErrorLog: log.New(io.Discard, "", 0), // nodes are down during a restart
		Rewrite: func(r *httputil.ProxyRequest) {
			r.Out.URL.Scheme, r.Out.URL.Host = "http", (*c.hosts.Load())[turn.Add(1)%2]
		},
	}
}
