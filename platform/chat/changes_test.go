package chat_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"

	"github.com/errand/errand"
	"github.com/errand/errand/internal/trackertest"
	"github.com/errand/errand/model/modeltest"
	"github.com/errand/errand/platform/chat"
)

// fileText returns the content of the last frame's file.
func (c *client) fileText() string {
	var file struct {
		Data []byte `json:"base64"`
	}
	_ = json.Unmarshal(c.last.Message, &file)
	return string(file.Data)
}

func TestASetIsOneRequestThatCanBePickedFromAndUndone(t *testing.T) {
	k := new(trackertest.Tracker)
	s := serve(t, &errand.Agent{Tools: k.Tools(), Model: modeltest.New(trackertest.Closing(200), modeltest.Say("Done"))}, chat.Config{})
	c := s.dial("ada", "", "")
	c.send("user_message", "/undo")
	c.refused(400, "there is nothing to undo")
	c.send("user_message", "Close")
	c.expect("str 200 changes", "markdown", "file")
	equal(t, strings.Count(c.fileText(), "open → closed"), 200)
	c.expect("options")
	tag := strings.TrimPrefix(c.option(0), "Approve")
	c.send("user_message", c.option(2))
	c.expect(`file {"name":"requests.txt"`)
	equal(t, strings.Count(c.fileText(), `"state":"closed"`), 200)

	c.send("user_message", "only 1")
	c.refused(400, "the answer names no request")
	c.send("user_message", "only 999"+tag)
	c.refused(400, "the set has no row 999")
	c.send("user_message", "only 1,3-4"+tag)
	c.expect("str 3 changes made, 197 not approved", `options {"0":"Undo [set_`)
	undo := c.option(0)
	c.expect("markdown Done", "str Changed: 3 × Edit an issue (#1, #3, #4). Not sent: 197.")
	equal(t, fmt.Sprint(k.Closed()), "[1 3 4]")

	c.send("user_message", undo)
	c.expect("str Undo: 3 changes", "markdown", "options")
	approve := c.option(0)
	c.send("user_message", "Approve"+tag)
	c.refused(409, "that request no longer waits")
	c.send("user_message", approve)
	c.expect("str 3 changes made")
	equal(t, len(k.Closed()), 0)
}

func TestAGuestSeesNothingOfASetAndCannotUndoIt(t *testing.T) {
	m := modeltest.New(trackertest.Closing(2), modeltest.Say("Done"))
	c := serve(t, &errand.Agent{Tools: new(trackertest.Tracker).Tools(), Model: m, Approval: errand.Approval{Auto: "test"}}, chat.Config{Anonymous: true}).dial("", shop, "")
	c.send("user_message", "Close")
	c.expect("markdown Done")
	c.send("user_message", "/undo")
	c.refused(403, "a guest cannot undo")
}
