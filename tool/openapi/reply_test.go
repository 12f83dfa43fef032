package openapi_test

import (
	"context"
	"crypto/tls"
	"errors"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand/tool"
	"github.com/errand/errand/tool/openapi"
)

const (
	read  = v30 + "paths: {/a: {get: {}}}"
	write = v30 + "paths: {/a: {post: {requestBody: {content: {application/json: {}}}}}}"
)

func TestReplies(t *testing.T) {
	for _, c := range []struct {
		status                         int
		contentType, body, value, note string
	}{
		{200, "application/json", ` {"n": 9007199254740993} `, `{"n": 9007199254740993}`, ""},
		{200, "application/json", "\ufeff[1]", `[1]`, ""},
		{200, "application/json", "\xff\xfe[\x001\x00]\x00", `[1]`, ""},
		{200, "application/json; charset=iso-8859-1", "[\"caf\xe9\"]", `["café"]`, ""},
		{200, "application/json", `{"cut`, `"{\"cut"`, ""},
		{200, "text/plain", "007", `"007"`, ""},
		{200, "", `{"a":1}`, `{"a":1}`, ""},
		{200, "application/vnd.thing", `{"a":1}`, `{"a":1}`, ""},
		{202, "application/json", `{}`, `{}`, "HTTP 202 Accepted"},
		{404, "application/problem+json", `{"title":"no"}`, `{"title":"no"}`, "HTTP 404 Not Found"},
		{502, "text/html", `<p>`, `"<p>"`, "HTTP 502 Bad Gateway"},
	} {
		m := serve(t, func(w http.ResponseWriter, _ *http.Request) { reply(w, c.status, c.contentType, c.body) })
		result := run(t, first(t, read, m.config()), `{}`)
		equal(t, string(result.Value), c.value)
		equal(t, result.Note, c.note)
		equal(t, result.Failed, c.status >= 400)
	}
}

func TestTextIsDecodedOrKeptAsAFile(t *testing.T) {
	const gbk = "\xc4\xe3\xba\xc3"
	for _, c := range []struct {
		contentType, body, value string
		kept                     bool
	}{
		{"text/csv; charset=Shift_JIS", "\x93\xfa\x96\x7b", `"日本"`, false},
		{"text/csv; charset=gbk", "\xc2\xa3", `"拢"`, false}, // also valid UTF-8
		{"text/csv; charset=iso-2022-jp", "\x1b$BF|\x1b(B", `"日"`, false},
		{"text/csv; charset=windows-1251", "\xe4\xe0", `"да"`, false},
		{"text/csv; charset=utf-8-sig", "\ufeffé", `"é"`, false},
		{"text/csv; charset=UTF-16BE", "\x00\xe9", `"é"`, false},
		{"text/csv; charset=Latin1", "\x80", `"€"`, false},
		{"text/csv", strings.Repeat("a", 2000) + "é\ufffd", `"` + strings.Repeat("a", 2000) + "é\ufffd\"", false},
		{"application/json", `["<meta charset=gbk>é"]`, `["<meta charset=gbk>é"]`, false},
		{"text/csv; charset=iso-2022-kr", "\x1b$)C\x0e0!\x0f", "null", true},
		{"text/csv; charset=Shift_JIS", "\x93", "null", true},
		{"text/csv; charset=utf-8", gbk, "null", true},
		{"text/plain", gbk, "null", true},
		{"application/json", `["` + gbk + `"]`, "[\"\ufffd\"]", true},
	} {
		m := serve(t, func(w http.ResponseWriter, _ *http.Request) { reply(w, http.StatusOK, c.contentType, c.body) })
		result := run(t, first(t, read, m.config()), `{}`)
		equal(t, string(result.Value), c.value)
		equal(t, strings.Contains(result.Note, "could not be decoded"), c.kept)
		equal(t, len(result.Files) == 1 && string(result.Files[0].Data) == c.body, c.kept)
	}
}

func TestWebPageIsNotAResult(t *testing.T) {
	const page, promise = "<!doctype html><title>Welcome</title>", "{200: {content: {application/json: {}}}}"
	for _, c := range []struct{ responses, redirect, contentType, body, cause string }{
		{promise, "/login?next=SECRET", "text/html", page, "the login page"},
		{promise, "/users/sign_in", "application/json", "{}", "the login page"},
		{promise, "/welcome", "text/html", page, "redirected to the web page"},
		{"{}", "/welcome", "text/html", page, "redirected to the web page"},
		{promise, "", "text/html", page, "promises JSON"},
		{promise, "", "application/json", page, "promises JSON"},
		{"{200: {content: {'*/*': {schema: {type: object}}}}}", "", "text/html", page, "promises JSON"},
		{promise, "/moved", "application/json", "{}", ""},
		{promise, "", "text/html", `{"mislabelled":true}`, ""},
		{promise, "", "text/html", "OK", ""},
		{"{}", "", "text/html", page, ""},
		{"{302: {}}", "/article", "text/html", page, ""},
		{"{200: {content: {text/html: {}}}}", "/article", "text/html", page, ""},
	} {
		m := serve(t, func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path == "/a" && c.redirect != "" {
				http.Redirect(w, r, c.redirect, http.StatusSeeOther)
				return
			}
			reply(w, http.StatusOK, c.contentType, c.body)
		})
		result := run(t, first(t, v30+"paths: {/a: {get: {responses: "+c.responses+"}}}", m.config()), `{}`)
		equal(t, result.Failed, c.cause != "")
		contains(t, result.Note, c.cause)
		equal(t, strings.Contains(result.Note, "SECRET"), false)
		if c.cause != "" && c.responses == promise { // A write that ends so may or may not have been done.
			equal(t, refusedRun(t, v30+"paths: {/a: {post: {responses: "+promise+"}}}", m.config(), "unknown"), true)
		}
	}
}

func TestEmptyAndBinaryReplies(t *testing.T) {
	m := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodDelete {
			reply(w, http.StatusNoContent, "application/json", "")
		} else {
			reply(w, http.StatusOK, "image/png", string(photo.Data))
		}
	})
	api := parse(t, v30+"paths: {/cover: {get: {}, delete: {}}}", m.config())
	gone := run(t, find(t, api, "DELETE /cover"), `{}`)
	equal(t, gone.Note, "HTTP 204 No Content; the call succeeded")
	equal(t, gone.Failed, false)
	file := run(t, find(t, api, "GET /cover"), `{}`).Files[0]
	equal(t, file.Name+" "+file.MediaType+" "+string(file.Data), "cover.png image/png "+string(photo.Data))
	equal(t, file.Size, int64(len(photo.Data)))
}

func TestPagingHeaders(t *testing.T) {
	m := serve(t, func(w http.ResponseWriter, _ *http.Request) {
		for name, value := range map[string]string{"Link": `</a?page=2>; rel="next"`, "X-Total-Count": "41", "X-Total-Time": "1", "Set-Cookie": "a=b"} {
			w.Header().Set(name, value)
		}
		reply(w, http.StatusOK, "application/json", "[]")
	})
	equal(t, run(t, first(t, read, m.config()), `{}`).Note, `Link: </a?page=2>; rel="next"; X-Total-Count: 41`)
}

func TestLargeAndEndlessReplies(t *testing.T) {
	large := `["` + strings.Repeat("é", 10<<20) + `"]`
	m := serve(t, func(w http.ResponseWriter, _ *http.Request) { reply(w, http.StatusOK, "application/json", large) })
	equal(t, string(run(t, first(t, read, m.config()), `{}`).Value) == large, true)

	endless := serve(t, func(w http.ResponseWriter, r *http.Request) {
		for r.Context().Err() == nil {
			_, _ = io.WriteString(w, large[:1<<16])
		}
	})
	refusedRun(t, read, openapi.Config{BaseURL: endless.URL, MaxReplyBytes: 1 << 20}, "the limit is 1 MiB")
	stalled := serve(t, func(w http.ResponseWriter, r *http.Request) {
		_ = http.NewResponseController(w).Flush()
		<-r.Context().Done()
	})
	refusedRun(t, read, openapi.Config{BaseURL: stalled.URL, Timeout: 50 * time.Millisecond}, "no whole reply came within 50ms")
}

func refusedRun(t *testing.T, document string, config openapi.Config, cause string) (unknown bool) {
	t.Helper()
	tl := first(t, document, config)
	_, err := tl.Run(t.Context(), callOf(tl, `{}`))
	wantError(t, err, cause)
	return errors.Is(err, tool.ErrUnknownOutcome)
}

func reset(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }

func TestOutcomeOfAWrite(t *testing.T) {
	status := func(code int) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) { w.Header().Set("Location", "/b"); w.WriteHeader(code) }
	}
	for cause, handler := range map[string]http.HandlerFunc{"EOF": reset, "502": status(502), "504": status(504), "302": status(302)} {
		m := serve(t, handler)
		equal(t, refusedRun(t, write, m.config(), cause), true)
		equal(t, m.count(), 1)
	}
	equal(t, refusedRun(t, read, serve(t, reset).config(), "EOF"), false)

	closed := serve(t, nil)
	closed.Close()
	equal(t, refusedRun(t, write, closed.config(), "refused"), false)

	ctx, stop := context.WithCancel(t.Context())
	tl := first(t, write, serve(t, func(_ http.ResponseWriter, r *http.Request) { stop(); <-r.Context().Done() }).config())
	_, err := tl.Run(ctx, callOf(tl, `{}`))
	equal(t, errors.Is(err, tool.ErrUnknownOutcome) && errors.Is(err, context.Canceled), true)
	_, err = tl.Run(ctx, callOf(tl, `{}`))
	equal(t, errors.Is(err, tool.ErrUnknownOutcome), false)

	cut := serve(t, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Length", "99")
		reply(w, http.StatusCreated, "application/json", `{"id":`)
	})
	result := run(t, first(t, write, cut.config()), `{}`)
	equal(t, result.Failed, false)
	contains(t, result.Note, "HTTP 201 Created; the call succeeded, but its reply was lost")
}

// ruled returns a document's first tool under one rule of a policy.
func ruled(t *testing.T, document string, config openapi.Config, rule tool.Rule) *tool.Tool {
	t.Helper()
	tools, err := tool.Policy{Rules: []tool.Rule{rule}}.Apply(parse(t, document, config)).Tools(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	return tools[0]
}

func TestWriteIsNotResentOnAReusedConnection(t *testing.T) {
	for operation, rule := range map[string]tool.Rule{
		"post: {}":    {ReadOnly: new(false)},
		"get: {}":     {ReadOnly: new(false)},
		"head: {}":    {ReadOnly: new(false), Fixed: map[string]jsontext.Value{"shop": []byte("1")}},
		"options: {}": {ReadOnly: new(false)},
		"post: {parameters: [{name: Idempotency-Key, in: header}]}": {Idempotent: new(false)},
	} {
		m := serve(t, func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path == "/write" {
				reset(w, r)
			}
		})
		for range 3 { // Each leaves a connection for the write to reuse.
			run(t, first(t, read, m.config()), `{}`)
		}
		_, err := ruled(t, v30+"paths: {/write: {"+operation+"}}", m.config(), rule).Run(t.Context(), tool.Call{ID: "1"})
		equal(t, errors.Is(err, tool.ErrUnknownOutcome), true)
		m.Close()
		equal(t, m.count(), 4)
	}
}

func TestWriteIsNotSentOnByARedirect(t *testing.T) {
	for _, c := range []struct {
		operation        string
		status, requests int
		failed           bool
	}{
		{"post", 301, 1, true}, {"post", 303, 2, false}, {"post", 307, 1, true}, {"post", 308, 1, true}, {"delete", 307, 1, true},
		{"get", 301, 1, true}, {"get", 303, 1, false}, {"get", 307, 1, true}, {"head", 308, 1, true},
	} {
		m := serve(t, func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path == "/a" {
				http.Redirect(w, r, "/b", c.status)
			}
		})
		tl := ruled(t, v30+"paths: {/a: {"+c.operation+": {}}}", m.config(), tool.Rule{ReadOnly: new(false)})
		equal(t, run(t, tl, `{}`).Failed, c.failed)
		equal(t, m.count(), c.requests)
	}
}

func TestWriteIsNotResentOverHTTP2(t *testing.T) {
	s := httptest.NewUnstartedServer(nil)
	s.EnableHTTP2, s.Config.ErrorLog = true, log.New(io.Discard, "", 0)
	requests := resetEveryStream(s)
	s.StartTLS()
	defer s.Close()
	equal(t, refusedRun(t, write, openapi.Config{BaseURL: s.URL, Client: s.Client(), Timeout: 3 * time.Second}, "not sent again"), true)
	equal(t, requests.Load(), 1)
}

// resetEveryStream makes a server answer each HTTP/2 request with PROTOCOL_ERROR,
// which Go's transport takes as leave to send it again.
func resetEveryStream(s *httptest.Server) *atomic.Int32 {
	const headers, resetStream, settings = 1, 3, 4
	var requests atomic.Int32
	s.Config.TLSNextProto = map[string]func(*http.Server, *tls.Conn, http.Handler){"h2": func(_ *http.Server, conn *tls.Conn, _ http.Handler) {
		_, _ = io.CopyN(io.Discard, conn, 24) // the client's preface
		_, _ = conn.Write([]byte{0, 0, 0, settings, 0, 0, 0, 0, 0})
		for frame := make([]byte, 9); ; {
			if _, err := io.ReadFull(conn, frame); err != nil {
				return
			}
			_, _ = io.CopyN(io.Discard, conn, int64(frame[1])<<8|int64(frame[2]))
			if frame[3] == headers {
				requests.Add(1)
				_, _ = conn.Write(slices.Concat([]byte{0, 0, 4, resetStream, 0}, frame[5:], []byte{0, 0, 0, 1}))
			}
		}
	}}
	return &requests
}

// answering gives one reply from memory.
type answering http.Response

func (a *answering) RoundTrip(r *http.Request) (*http.Response, error) {
	a.Request = r
	return (*http.Response)(a), nil
}

// Any reply becomes valid JSON and a valid note, and a file's name is no path.
func FuzzReply(f *testing.F) {
	f.Add("application/json; charset=utf-16", `attachment; filename="../a"`, "\xff\xfe[\x001\x00]\x00", false)
	f.Add("text/csv; charset=koi8-r", `attachment; filename*=UTF-8''%ff`, "a,\xe9", false)
	f.Add("application/vnd.a; charset=gbk", "", `{"a":"\u0041"}`, true)
	var answer answering
	api, err := openapi.Parse(f.Context(), []byte(read), openapi.Config{BaseURL: "http://api.test", Client: &http.Client{Transport: &answer}})
	if err != nil {
		f.Fatal(err)
	}
	f.Fuzz(func(t *testing.T, contentType, disposition, body string, failed bool) {
		answer = answering{
			StatusCode: map[bool]int{false: http.StatusOK, true: http.StatusConflict}[failed], Body: io.NopCloser(strings.NewReader(body)),
			Header: http.Header{"Content-Type": {contentType}, "Content-Disposition": {disposition}, "Link": {disposition}},
		}
		tl := find(t, api, "GET /a")
		result, err := tl.Run(t.Context(), callOf(tl, `{}`))
		if err != nil || !result.Value.IsValid() || !utf8.ValidString(result.Note) {
			t.Fatalf("got %+v, %v", result, err)
		}
		for _, file := range result.Files {
			if string(file.Data) != body || strings.ContainsAny(file.Name, `/\`) || !utf8.ValidString(file.Name+file.MediaType) {
				t.Errorf("got the file %+v", file)
			}
		}
	})
}
