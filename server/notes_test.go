package server_test

import (
	"strings"
	"testing"

	"github.com/errand/errand/memory"
	"github.com/errand/errand/server"
	"github.com/errand/errand/store"
)

func TestCallersReachOnlyTheirOwnNotes(t *testing.T) {
	book := &memory.Book{Store: new(store.Memory)}
	s := serveOn(t, book.Store, talker(), server.Config{Authenticate: byName, Notes: book})
	ada, bob, root := s.as("ada"), s.as("bob"), s.as("root")
	note := "/v1/notes/" + parse[memory.Note](t, ada.want(200, "POST /v1/notes", `{"text":"Likes tea"}`)).ID

	s.has(bob.want(200, "GET /v1/notes", ""), `"notes":[]`)
	bob.want(403, "GET /v1/notes?owner=ada", "")
	bob.want(404, "POST "+note, `{"text":"Likes nothing"}`)
	bob.want(404, "DELETE "+note, "")
	s.as("telegram:42").want(403, "GET /v1/notes", "")
	s.lacks(root.want(200, "GET /v1/notes", ""), "tea")

	s.has(ada.want(400, "POST "+note, `{"text":"`+strings.Repeat("x", 501)+`"}`), "shorten")
	ada.want(200, "POST "+note, `{"text":"Likes coffee"}`)
	s.has(root.want(200, "GET /v1/notes?owner=ada", ""), "Likes coffee")
	ada.want(204, "DELETE "+note, "")
	s.has(ada.want(404, "DELETE "+note, ""), "no such note")

	s.has(serve(t, talker(), server.Config{}).want(404, "GET /v1/notes", ""), "--builtins memory")
}
