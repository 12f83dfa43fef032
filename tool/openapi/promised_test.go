package openapi_test

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/errand/errand/tool/openapi"
)

func TestAResultInHeadersReachesTheModel(t *testing.T) {
	const document = v30 + `paths: {/jobs: {post: {responses: {
  202: {headers: {x-job: {}, X-Upload-Key: {}, Set-Cookie: {}, X-Auth-Token: {}}},
  4XX: {headers: {X-Reason: {}}}}}}}`
	status := http.StatusAccepted
	m := serve(t, func(w http.ResponseWriter, _ *http.Request) {
		for _, name := range []string{"X-Job", "X-Upload-Key", "Set-Cookie", "X-Auth-Token", "X-Reason", "X-Message-Id", "X-Request-Id", "Server"} {
			w.Header().Set(name, "v")
		}
		w.WriteHeader(status)
	})
	post := first(t, document, m.config())
	result := run(t, post, `{}`)
	equal(t, result.Note, "HTTP 202 Accepted; X-Job: v; X-Message-Id: v; X-Upload-Key: v")
	equal(t, result.Header["x-job"], "v")
	status = http.StatusConflict
	equal(t, run(t, post, `{}`).Note, "HTTP 409 Conflict; X-Reason: v")
}

func TestAStatusWithoutABodyHasItsMeaning(t *testing.T) {
	const document = v30 + `paths: {/member: {get: {responses: {
  204: {description: Successful Response}, 404: {description: The user is not a member}}}}}`
	for status, want := range map[int]string{
		204: "HTTP 204 No Content; the call succeeded",
		404: "HTTP 404 Not Found; the document says of this status: The user is not a member",
	} {
		m := serve(t, func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(status) })
		equal(t, run(t, first(t, document, m.config()), `{}`).Note, want)
	}
}

func TestTheAddressOfADeclaredRedirectIsKept(t *testing.T) {
	m := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/link" {
			http.Redirect(w, r, "/files/9", http.StatusFound)
		}
	})
	contains(t, run(t, first(t, v30+`paths: {/link: {get: {responses: {302: {headers: {Location: {}}}}}}}`, m.config()), `{}`).Note, "Location: /files/9")
}

func TestAGatewaysWordsComeWithAnUnknownOutcome(t *testing.T) {
	m := serve(t, func(w http.ResponseWriter, _ *http.Request) {
		reply(w, http.StatusBadGateway, "application/json", `{"job":"j7"}`)
	})
	post := first(t, v30+`paths: {/jobs: {post: {}}}`, m.config())
	_, err := post.Run(t.Context(), callOf(post, `{}`))
	wantError(t, err, `{"job":"j7"}`)
}

func TestRepliesInOtherMediaTypes(t *testing.T) {
	m := serve(t, func(w http.ResponseWriter, _ *http.Request) {
		reply(w, http.StatusOK, "application/octet-stream", "step 1 failed\n")
	})
	api := parse(t, v30+`paths:
  /report: {get: {responses: {200: {content: {text/csv: {}, application/json: {}}}}}}
  /same: {get: {responses: {200: {content: {application/xml: {}, application/json: {}}}}}}
  /export: {get: {responses: {200: {content: {application/pdf: {}}}, 202: {content: {application/json: {}}}}}}`, m.config())
	for _, row := range [][3]string{
		{"GET /report", `{}`, "application/json"}, {"GET /report", `{"Accept":"text/csv"}`, "text/csv"},
		{"GET /export", `{}`, "application/pdf, application/json"},
	} {
		result := run(t, find(t, api, row[0]), row[1])
		equal(t, m.last(t).Header.Get("Accept"), row[2])
		equal(t, string(result.Value), `"step 1 failed\n"`)
		equal(t, len(result.Files), 1)
	}
	equal(t, schemaAt(find(t, api, "GET /same"), "/properties"), "{}")
}

func TestAReplyThatNeverEnds(t *testing.T) {
	for name, row := range map[string]struct {
		method, mediaType, sent, value, note string
		failed                               bool
	}{
		"events":          {"get", "text/event-stream", "data: 1\n\ndata: s3c", `"data: 1\n\n"`, "only its beginning", false},
		"no events":       {"get", "text/event-stream", "", `null`, "nothing had come", false},
		"lines":           {"get", "application/x-ndjson", "1\n2\n", `"1\n2\n(the reply was cut here)\n"`, "--call-timeout", false},
		"a watch":         {"get", "application/json", "{}\n{}\n{", `"{}\n{}\n(the reply was cut here)\n"`, "only its beginning", false},
		"JSON, left open": {"get", "application/json", `{"a":1}`, `{"a":1}`, "what had come", false},
		"half a table":    {"get", "text/csv", "a,b\n1,", `"a,b\n"`, "only its beginning", true},
		"a write":         {"post", "text/plain", "started j7\n", `"started j7\n"`, "only its beginning", false},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			m := serve(t, func(w http.ResponseWriter, r *http.Request) {
				reply(w, http.StatusOK, row.mediaType, row.sent)
				_ = http.NewResponseController(w).Flush()
				<-r.Context().Done()
			})
			result := run(t, first(t, v30+"paths: {/a: {"+row.method+": {}}}", openapi.Config{BaseURL: m.URL, Timeout: 400 * time.Millisecond}), `{}`)
			equal(t, string(result.Value), row.value)
			contains(t, result.Note, row.note)
			equal(t, result.Failed, row.failed)
		})
	}
	m := serve(t, func(w http.ResponseWriter, _ *http.Request) {
		reply(w, http.StatusOK, "application/x-ndjson", strings.Repeat("123\n", 99))
	})
	result := run(t, first(t, v30+"paths: {/a: {get: {}}}", openapi.Config{BaseURL: m.URL, MaxReplyBytes: 10}), `{}`)
	equal(t, string(result.Value), `"123\n123\n(the reply was cut here)\n"`)
}
