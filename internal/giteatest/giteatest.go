// Package giteatest runs a real Gitea on loopback for a test or a benchmark.
package giteatest

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/base64"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand/internal/jsonptr"
	"github.com/errand/errand/internal/testenv"
)

// T is the part of [testing.TB] that a running Gitea needs. Its context ends
// before its cleanups run.
type T interface {
	Helper()
	Fatalf(format string, args ...any)
	Cleanup(func())
	Context() context.Context
}

// Password is every user's.
const Password = "a-long-password"

// Server is a running Gitea. It acts as its administrator, "tester".
type Server struct {
	*User
	// URL is its address, and Document that of its Swagger document.
	URL, Document string
	// Database is the path of its SQLite file, for what the API cannot set, such as a past date.
	Database string

	dir  string
	stop func()
}

// User is an account. Its methods fail the test if Gitea refuses.
type User struct {
	Name string
	// Token has every scope, and works as "bearer".
	Token string

	t   T
	api string
}

const settings = `
RUN_USER = %s
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = %d
ROOT_URL = %s/
DISABLE_SSH = true
OFFLINE_MODE = true
[database]
DB_TYPE = sqlite3
SQLITE_JOURNAL_MODE = WAL
[security]
INSTALL_LOCK = true
PASSWORD_HASH_ALGO = pbkdf2_v1
DISABLE_GIT_HOOKS = true
[queue]
TYPE = channel
[indexer]
ISSUE_INDEXER_TYPE = db
[actions]
ENABLED = false
[log]
LEVEL = Warn
[attachment]
ALLOWED_TYPES = */*
[cron.update_checker]
ENABLED = false
`

// Start runs a new Gitea until the test ends.
func Start(t testing.TB) *Server {
	t.Helper()
	if program() == "" {
		testenv.Missing(t, needed)
	}
	return StartFrom(t, "")
}

// StartFrom runs a Gitea on a copy of the data that [Server.Save] left in a
// folder, or a new one for "". More holds further sections of its app.ini.
func StartFrom(t T, saved string, more ...string) *Server {
	t.Helper()
	path := program()
	if path == "" {
		t.Fatalf("this needs %s", needed)
	}
	dir, err := os.MkdirTemp("", "gitea") // Other users cannot enter a test's TempDir.
	check(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	if saved != "" {
		check(t, os.CopyFS(filepath.Join(dir, "data"), os.DirFS(saved)))
	}
	home := newHome(t, dir, path)
	ctx, cancel := context.WithCancel(t.Context())
	port := freePort(t)
	address := fmt.Sprintf("http://127.0.0.1:%d", port)
	config := filepath.Join(dir, "app.ini")
	check(t, os.WriteFile(config, append(fmt.Appendf(nil, settings, home.account, port, address), strings.Join(more, "\n")...), 0o600))
	home.give(t, dir)
	gitea := func(args ...string) *exec.Cmd {
		cmd := exec.CommandContext(ctx, home.program, append([]string{"--work-path", dir, "--config", config}, args...)...)
		cmd.Dir, cmd.SysProcAttr = dir, home.process
		cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + dir, "USER=" + home.account}
		return cmd
	}

	var log bytes.Buffer
	web := gitea("web")
	web.Stdout, web.Stderr, web.WaitDelay = &log, &log, time.Second
	check(t, web.Start())
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		_ = web.Wait() // It is killed with the test's context.
	}()
	stop := func() {
		cancel()
		<-ended
	}
	t.Cleanup(stop)
	for deadline := time.After(2 * time.Minute); !answers(address); {
		select {
		case <-ended:
			t.Fatalf("Gitea stopped:\n%s", &log)
		case <-deadline:
			t.Fatalf("Gitea did not start within two minutes")
		case <-time.After(50 * time.Millisecond):
		}
	}
	const admin = "tester"
	if saved == "" {
		out, err := gitea("admin", "user", "create", "--admin", "--username", admin, "--password", Password,
			"--email", admin+"@example.com", "--must-change-password=false").CombinedOutput()
		if err != nil {
			t.Fatalf("gitea admin user create: %v\n%s", err, out)
		}
	}
	return &Server{
		User: signIn(t, address+"/api/v1", admin), URL: address, Document: address + "/swagger.v1.json",
		Database: filepath.Join(dir, "data", "gitea.db"), dir: dir, stop: stop,
	}
}

// Save stops the server and copies its data to a new folder, for [StartFrom].
func (s *Server) Save(folder string) {
	s.t.Helper()
	s.stop()
	check(s.t, os.CopyFS(folder, os.DirFS(filepath.Join(s.dir, "data"))))
}

const needed = `gitea, which ".ci/run install" installs`

// program finds the gitea on PATH, or the one that .ci/run installs.
func program() string {
	cache, _ := os.UserCacheDir() // Without one, the path below is not found.
	for _, name := range []string{"gitea", filepath.Join(cache, "errand-ci", "bin", "gitea")} {
		if path, err := exec.LookPath(name); err == nil {
			return path
		}
	}
	return ""
}

func freePort(t T) int {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	defer listener.Close()
	return listener.Addr().(*net.TCPAddr).Port
}

// client keeps no connection open, so that no goroutine outlives a test.
var client = &http.Client{Transport: &http.Transport{DisableKeepAlives: true}, Timeout: time.Minute}

func answers(address string) bool {
	resp, err := client.Get(address + "/api/healthz")
	return err == nil && resp.Body.Close() == nil
}

func check(t T, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("%v", err)
	}
}

func signIn(t T, api, name string) *User {
	t.Helper()
	u := &User{Name: name, t: t, api: api}
	u.Token = Field(u.Do("POST /users/"+name+"/tokens", `{"name":"`+rand.Text()+`","scopes":["all"]}`), "/sha1")
	return u
}

// AddUser makes an account that may write to the given repositories ("owner/name").
func (s *Server) AddUser(name string, repositories ...string) *User {
	s.t.Helper()
	s.Do("POST /admin/users", map[string]any{"username": name, "email": name + "@example.com", "password": Password, "must_change_password": false})
	for _, repository := range repositories {
		s.Do("PUT /repos/"+repository+"/collaborators/"+name, `{"permission":"write"}`)
	}
	return signIn(s.t, s.api, name)
}

// Do sends a request such as "PATCH /repos/tester/shop/issues/1" and returns the
// reply. The body is nil, a string of JSON, or a value to encode.
func (u *User) Do(request string, body any) jsontext.Value {
	u.t.Helper()
	text, isText := body.(string)
	if !isText && body != nil {
		encoded, err := json.Marshal(body)
		check(u.t, err)
		text = string(encoded)
	}
	method, path, _ := strings.Cut(request, " ")
	req, err := http.NewRequest(method, u.api+path, strings.NewReader(text))
	check(u.t, err)
	req.Header.Set("Content-Type", "application/json")
	if u.Token == "" {
		req.SetBasicAuth(u.Name, Password)
	} else {
		req.Header.Set("Authorization", "Bearer "+u.Token)
	}
	resp, err := client.Do(req)
	check(u.t, err)
	defer resp.Body.Close()
	reply, err := io.ReadAll(resp.Body)
	check(u.t, err)
	if resp.StatusCode/100 != 2 {
		u.t.Fatalf("%s: %s %s", request, resp.Status, reply)
	}
	return reply
}

// Field returns the text of the part of a reply at a JSON Pointer, or "".
func Field(reply jsontext.Value, pointer string) string {
	value, _ := jsonptr.Get(reply, pointer)
	return jsonptr.Text(value)
}

// AddRepository makes a repository with a README on the branch main, and returns "owner/name".
func (u *User) AddRepository(name string) string {
	u.t.Helper()
	return Field(u.Do("POST /user/repos", map[string]any{"name": name, "auto_init": true, "default_branch": "main"}), "/full_name")
}

// AddIssue opens an issue with labels, given by id, and returns its number.
func (u *User) AddIssue(repository, title string, labels ...int) int {
	u.t.Helper()
	return u.number(u.Do("POST /repos/"+repository+"/issues", map[string]any{"title": title, "labels": labels}), "/number")
}

// AddLabel returns the new label's id.
func (u *User) AddLabel(repository, name string) int {
	u.t.Helper()
	return u.number(u.Do("POST /repos/"+repository+"/labels", map[string]any{"name": name, "color": "#00aabb"}), "/id")
}

// AddMilestone returns the new milestone's id.
func (u *User) AddMilestone(repository, title string) int {
	u.t.Helper()
	return u.number(u.Do("POST /repos/"+repository+"/milestones", map[string]any{"title": title}), "/id")
}

// AddFile commits a new file, and returns its sha.
func (u *User) AddFile(repository, path, content string) string {
	u.t.Helper()
	body := map[string]any{"content": base64.StdEncoding.EncodeToString([]byte(content))}
	return Field(u.Do("POST /repos/"+repository+"/contents/"+path, body), "/content/sha")
}

func (u *User) number(reply jsontext.Value, pointer string) (n int) {
	u.t.Helper()
	check(u.t, json.Unmarshal([]byte(Field(reply, pointer)), &n))
	return n
}
