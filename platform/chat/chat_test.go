package chat_test

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/coder/websocket"
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"go.uber.org/goleak"

	"github.com/errand/errand"
	"github.com/errand/errand/event"
	"github.com/errand/errand/flow"
	"github.com/errand/errand/model"
	"github.com/errand/errand/model/modeltest"
	"github.com/errand/errand/platform/chat"
	"github.com/errand/errand/store"
	"github.com/errand/errand/tool"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const shop = "https://shop.example"

type site struct {
	t   *testing.T
	rt  *errand.Runtime
	url string
}

// serve takes the header User for credentials.
func serve(t *testing.T, h errand.Handler, config chat.Config) site {
	return serveWith(t, h, errand.Config{}, config)
}

func serveWith(t *testing.T, h errand.Handler, runtime errand.Config, config chat.Config) site {
	rt := errand.New(h, runtime)
	config.Origins = []string{shop}
	config.Authenticate = func(r *http.Request) (string, error) {
		if r.Header.Get("User") == "forged" {
			return "", errors.New("unknown user")
		}
		return r.Header.Get("User"), nil
	}
	handler, err := chat.New(rt, config)
	if err != nil {
		t.Fatal(err)
	}
	server := httptest.NewServer(handler)
	t.Cleanup(func() {
		server.Close()
		_ = rt.Close(context.Background())
	})
	return site{t, rt, server.URL}
}

type client struct {
	t       *testing.T
	conn    *websocket.Conn
	status  int
	session string
	last    frame
}

type frame struct {
	Action    string         `json:"action"`
	Message   jsontext.Value `json:"message"`
	History   bool           `json:"history"`
	Timestamp string         `json:"timestamp"`
	SessionID string         `json:"session_id"`
	Seq       int64          `json:"seq"`
	RequestID string         `json:"request_id"`
	Status    int            `json:"status"`
}

func (s site) dial(user, origin, query string) *client {
	conn, resp, _ := websocket.Dial(s.t.Context(), s.url+"?"+query, &websocket.DialOptions{HTTPHeader: http.Header{"User": {user}, "Origin": {origin}}}) //nolint:bodyclose // Dial closes it
	if conn != nil {
		s.t.Cleanup(func() { _ = conn.CloseNow() })
	}
	return &client{t: s.t, conn: conn, status: resp.StatusCode, session: resp.Header.Get("X-Session-ID")}
}

func (c *client) send(action string, message any) {
	data, _ := json.Marshal(map[string]any{"action": action, "message": message})
	c.write(string(data))
}

func (c *client) write(data string) {
	if err := c.conn.Write(c.t.Context(), websocket.MessageText, []byte(data)); err != nil {
		c.t.Fatal(err)
	}
}

// expect reads frames, each given as the end of its action and the start of its message.
func (c *client) expect(wanted ...string) {
	c.t.Helper()
	ctx, cancel := context.WithTimeout(c.t.Context(), 30*time.Second)
	defer cancel()
	for _, want := range wanted {
		c.last = frame{}
		_, data, err := c.conn.Read(ctx)
		if err = errors.Join(err, json.Unmarshal(data, &c.last)); err != nil {
			c.t.Fatalf("want %s: %v", want, err)
		}
		message := string(c.last.Message)
		_ = json.Unmarshal(c.last.Message, &message)
		_, err = time.Parse(time.DateTime, c.last.Timestamp)
		if got := strings.TrimPrefix(c.last.Action, "agent_reply_") + " " + message; !strings.HasPrefix(got, want) || err != nil {
			c.t.Fatalf("got %s, want %s (%v)", got, want, err)
		}
	}
}

// option returns a label from the last frame, as a widget would send it.
func (c *client) option(i int) string {
	var encoded string
	var labels map[int]string
	if err := errors.Join(json.Unmarshal(c.last.Message, &encoded), json.Unmarshal([]byte(encoded), &labels)); err != nil {
		c.t.Fatal(err)
	}
	return labels[i]
}

// refused reads a frame that says why the client's was not taken.
func (c *client) refused(status int, why string) {
	c.t.Helper()
	c.expect("str " + why)
	equal(c.t, c.last.Status, status)
}

func equal[T comparable](t *testing.T, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("got %v, want %v", got, want)
	}
}

// reacting greets, and runs body for each input.
func reacting(t *testing.T, body flow.Body) *flow.Flow {
	f, err := flow.New(flow.Config{States: []flow.State{
		{Name: "greet", Body: flow.Say("Welcome"), On: []flow.Transition{{To: "idle"}}},
		{Name: "idle", On: []flow.Transition{{Event: "*", To: "react"}}},
		{Name: "react", Body: body, On: []flow.Transition{{To: "idle"}}},
	}})
	if err != nil {
		t.Fatal(err)
	}
	return f
}

func describe(c *flow.Context) error {
	switch e := c.Event().(type) {
	case event.Text:
		c.Replyf("text %s, human %t%s", e.Text, e.Human, c.Var("mood"))
	case event.JSON:
		c.Replyf("json %s, human %t", e.Value, e.Human)
	case event.File:
		c.Replyf("file %s %s %s", e.File.Name, e.File.MediaType, e.File.Data)
	}
	return nil
}

func TestWhatAClientSends(t *testing.T) {
	c := serve(t, reacting(t, describe), chat.Config{}).dial("ada", "", "")
	c.expect("str Welcome")
	c.send("user_message", "Hi")
	c.send("agent_reply_str", "Beep")
	c.send("user_message", `{"n": 9007199254740993}`)
	c.send("agent_reply_str", map[string]int{"n": 1})
	c.send("user_file", `{"name":"a.pdf","type":"pdf","base64":"UERG"}`)
	c.send("user_set_variable", map[string]string{"mood": ", glad"})
	c.write(`{"action":"user_message","message":"Once","id":"1"}`)
	c.write(`{"action":"user_message","message":"Once","id":"1"}`)
	c.send("reset", nil)
	c.expect("str text Hi, human true", "str text Beep, human false", `str json {"n":9007199254740993}, human true`,
		`str json {"n":1}, human false`, "str file a.pdf application/pdf PDF", "str text Once, human true, glad", "str Welcome")

	for frame, want := range map[string]string{
		"Hi": "a frame is a JSON object", `{"action":"dance"}`: `the action "dance"`, `{"action":"user_message"}`: "the message is empty",
		`{"action":"user_file","message":"{}"}`: "a file is an object", `{"action":"user_set_variable","message":1}`: "the variables must",
	} {
		c.write(frame)
		c.expect("str " + want)
	}
	c.send("fetch_user_messages", nil)
	c.expect("str Welcome", "user_message Hi")
	equal(t, c.last.History, true)
}

func TestComponentsBecomeTheWidgetsFrames(t *testing.T) {
	c := serve(t, reacting(t, func(c *flow.Context) error {
		c.Show("markdown", map[string]string{"text": "**Hi**"})
		c.Options("Size?", "S", "L")
		c.Show("table", map[string]any{"columns": []string{"z", "z"}, "rows": [][]any{{1, "a"}, {2}}})
		c.Show("chart", map[string]any{"kind": "bar", "labels": []string{"a"}, "series": []any{map[string]any{"name": "n", "values": []int{3}}}})
		c.Show("location", map[string]float64{"latitude": 1.5, "longitude": 2})
		c.Show("card", map[string]any{"title": "Order", "actions": []string{"Pay"}})
		c.ShowFile(event.Attachment{Name: "a.png", Data: []byte("PNG")})
		c.ShowFile(event.Attachment{Name: "a.svg", Data: []byte("SVG")})
		c.Reply("End")
		return nil
	}), chat.Config{Anonymous: true}).dial("", shop, "")
	c.send("user_message", "Go")
	c.expect("str Welcome", "markdown **Hi**", "str Size?", `options {"0":"S","1":"L"}`, `dataframe {"z":{"0":1,"1":2},"z (2)":{"0":"a","1":null}}`,
		`plotly {"data":[{"name":"n","type":"bar","x":["a"],"y":[3]}]`, `location {"latitude":1.5,"longitude":2}`, "str Order", `options {"0":"Pay"}`,
		"image UE5H", `file {"name":"a.svg","type":"image/svg+xml","base64":"U1ZH"}`, "str End")
}

func TestAFormIsFilledInLines(t *testing.T) {
	c := serve(t, reacting(t, func(c *flow.Context) error {
		order, err := flow.AskFor[struct {
			Item  string `json:"item"`
			Count int    `json:"count"`
		}](c, "Your order?")
		c.Replyf("%v", order)
		return err
	}), chat.Config{Anonymous: true}).dial("", shop, "")
	c.send("user_message", "Go")
	c.expect("str Welcome", "str Your order?\nAnswer with a line for each:\nitem")
	c.send("user_message", "item: tea\ncount: many")
	c.expect("str the answer does not fit")
	c.send("user_message", "Item: tea\nCount: 2")
	c.expect("str {tea 2}")
}

func TestWhoMayConnect(t *testing.T) {
	closed, open := serve(t, reacting(t, describe), chat.Config{}), serve(t, reacting(t, describe), chat.Config{Anonymous: true})
	equal(t, closed.dial("", shop, "").status, http.StatusUnauthorized)
	equal(t, open.dial("forged", shop, "").status, http.StatusUnauthorized)
	for _, origin := range []string{"", "null", "https://shop.example.org", open.url} {
		equal(t, open.dial("", origin, "").status, http.StatusForbidden)
	}
	equal(t, open.dial("ada", "https://other.example", "").status, http.StatusForbidden)
	equal(t, open.dial("ada", "", "session_id=mine").session, "mine")
	equal(t, open.dial("bob", "", "session_id=mine").status, http.StatusForbidden)
	for _, id := range []string{"mine", "chosen", "%00"} {
		equal(t, strings.HasPrefix(open.dial("", shop, "session_id="+id).session, "chat_"), true)
	}
	for _, config := range []chat.Config{{}, {Anonymous: true}, {Anonymous: true, Origins: []string{"*"}}, {Anonymous: true, Origins: []string{"shop.example"}}} {
		if _, err := chat.New(open.rt, config); err == nil {
			t.Errorf("%+v was accepted", config)
		}
	}
}

func TestAGuestIsLimited(t *testing.T) {
	s := serve(t, reacting(t, describe), chat.Config{Anonymous: true, Rate: 0.15})
	c := s.dial("", shop, "")
	c.expect("str Welcome")
	c.send("user_set_variable", map[string]bool{"admin": true})
	c.send("user_message", strings.Repeat("a", 17<<10))
	c.send("user_message", "Hi")
	c.expect("str a guest cannot set", "str the message is over", "str too many messages")
	equal(t, s.dial("", shop, "").status, http.StatusTooManyRequests)
}

func TestAReturningClientMissesNothing(t *testing.T) {
	s := serve(t, reacting(t, describe), chat.Config{Anonymous: true})
	first := s.dial("", shop, "")
	first.expect("str Welcome")
	_ = first.conn.CloseNow()
	if _, err := s.rt.Session(first.last.SessionID).Ask(t.Context(), "Meanwhile"); err != nil {
		t.Fatal(err)
	}
	second := s.dial("", shop, fmt.Sprintf("session_id=%s&after=%d", first.last.SessionID, first.last.Seq))
	second.send("user_message", "Back")
	second.expect("str text Meanwhile", "str text Back")
}

func TestOnlyANamedPersonApproves(t *testing.T) {
	var paid atomic.Int32
	pay := tool.New("pay", "Pay", func(context.Context, struct{}) (int32, error) { return paid.Add(1), nil })
	s := serve(t, &errand.Agent{Tools: tool.Set{pay}, Model: modeltest.Always(func(req *model.Request) (model.Reply, error) {
		if len(req.Messages) == 1 {
			return modeltest.Call("pay", "{}")(req)
		}
		return model.Reply{Text: "Paid"}, nil
	})}, chat.Config{Anonymous: true})

	guest := s.dial("", shop, "")
	guest.send("user_message", "Pay")
	guest.expect("str This needs somebody's approval")
	guest.send("user_message", "Approve")
	guest.expect("str a guest cannot approve")

	ada := s.dial("ada", "", "")
	ada.send("user_message", "Pay")
	request := []string{"str 1 change", "markdown", `options {"0":"Approve [request `}
	ada.expect(request...)
	ada.send("agent_reply_str", ada.option(0))
	ada.expect("str the answer is none of")
	equal(t, paid.Load(), 0)

	again := s.dial("ada", "", "session_id="+ada.session)
	again.expect(request...)
	again.send("user_message", again.option(0))
	again.expect("markdown Paid", "str Changed: Pay.")
	equal(t, paid.Load(), 1)

	again.send("reset", nil)
	again.send("user_message", "Pay")
	again.expect(request...)
	equal(t, again.last.SessionID == ada.session, false)
}

func TestAnAnswerSettlesOnlyTheRequestThatItNames(t *testing.T) {
	var paid atomic.Int32
	pay := tool.New("pay", "Pay", func(context.Context, struct{}) (int32, error) { return paid.Add(1), nil })
	pay.Target = func(context.Context, tool.Call) (tool.Target, error) {
		return tool.Target{Target: event.Target{Address: "https://bank.example", Identity: "ada"}}, nil
	}
	c := serve(t, &errand.Agent{Tools: tool.Set{pay}, Model: modeltest.Always(modeltest.Call("pay", "{}"))}, chat.Config{}).dial("ada", "", "")
	request := []string{"str 1 change to bank.example, as ada", "markdown", "options"}
	approve := func(id string) { c.write(`{"action":"user_message","message":"approve","request_id":"` + id + `"}`) }
	c.send("user_message", "Pay")
	c.expect(request...)
	label, first := c.option(0), c.last.RequestID
	c.send("user_message", label)
	c.expect(request...)
	second := c.last.RequestID

	c.send("user_message", label)
	c.refused(409, "that request no longer waits")
	approve(first)
	c.refused(409, "that request no longer waits")
	c.send("user_message", "Approve")
	c.refused(400, "the answer names no request")
	equal(t, paid.Load(), 1)
	approve(second)
	c.expect(request...)
	equal(t, paid.Load(), 2)
}

func TestASecretThatIsSentTwiceNeverBecomesAMessage(t *testing.T) {
	type login struct {
		PIN tool.Secret `json:"pin"`
	}
	enter := tool.Read("enter", "Log in", func(context.Context, login) (string, error) { return "in", nil })
	s := serve(t, &errand.Agent{Tools: tool.Set{enter}, Model: modeltest.New(modeltest.Call("enter", "{}"), modeltest.Say("Done"))}, chat.Config{})
	c := s.dial("ada", "", "")
	c.send("user_message", "Log in")
	c.expect("str", "options")
	c.send("user_message", "pin-9731")
	c.expect("markdown Done")
	c.send("user_message", "pin-9731")
	c.refused(409, "that answer was already given")
}

func TestAMessageIDIsShortAndNamesOneMessage(t *testing.T) {
	c := serve(t, reacting(t, describe), chat.Config{}).dial("ada", "", "")
	c.write(`{"action":"user_message","message":"Hi","id":"1"}`)
	c.expect("str Welcome", "str text Hi")
	c.write(`{"action":"user_message","message":"Bye","id":"1"}`)
	c.refused(409, "the id was already used")
	c.write(`{"action":"user_message","message":"Hi","id":"` + strings.Repeat("m", 1025) + `"}`)
	c.refused(400, "")
}

type broken struct{ speech }

func (broken) Transcribe(context.Context, event.Attachment) (string, error) {
	panic("vault at 10.0.0.7")
}

func TestAFailureGoesOnlyToTheLog(t *testing.T) {
	logs, logged := io.Pipe()
	input := func(errand.InputFunc) errand.InputFunc {
		return func(context.Context, string, event.Event) (event.Event, error) {
			return nil, errors.New("vault at 10.0.0.7")
		}
	}
	c := serveWith(t, &errand.Agent{Model: modeltest.New()}, errand.Config{Interceptors: []errand.Interceptor{{Input: input}}},
		chat.Config{Transcriber: broken{}, Logger: slog.New(slog.NewTextHandler(logged, nil))}).dial("ada", "", "")
	lines := bufio.NewReader(logs)
	for _, action := range []string{"user_message", "user_voice"} {
		c.send(action, []byte("Hi"))
		line, _ := lines.ReadString('\n')
		equal(t, strings.Contains(line, "a chat's frame was not taken"), true)
		c.refused(500, "the message was not taken")
		equal(t, strings.Contains(string(c.last.Message), "vault"), false)
	}
	_ = logs.Close()
}

func TestAConnectionNeverShowsTheSuccessorOfItsSession(t *testing.T) {
	shared := errand.Config{Store: new(store.Memory)}
	s, otherNode := serveWith(t, reacting(t, describe), shared, chat.Config{}), serveWith(t, reacting(t, describe), shared, chat.Config{})
	ada := s.dial("ada", "", "session_id=a")
	ada.expect("str Welcome")
	equal(t, otherNode.rt.Session("a").Delete(t.Context()), nil)
	equal(t, s.dial("ada", "", "session_id=a&after=2").status, http.StatusNotFound)
	bob := otherNode.dial("bob", "", "session_id=a")
	bob.send("user_message", "For bob")
	bob.expect("str Welcome", "str text For bob")

	_ = ada.conn.Write(t.Context(), websocket.MessageText, []byte(`{"action":"fetch_user_messages"}`)) // it may be closed already
	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Second)
	defer cancel()
	for {
		_, data, err := ada.conn.Read(ctx)
		if err != nil {
			equal(t, websocket.CloseStatus(err), websocket.StatusNormalClosure)
			break
		}
		equal(t, strings.Contains(string(data), "For bob"), false)
	}
	equal(t, s.dial("ada", "", "session_id=a&after=2").status, http.StatusForbidden)
}

type speech struct{}

func (speech) Transcribe(_ context.Context, audio event.Attachment) (string, error) {
	return audio.Name + " " + audio.MediaType, nil
}

func (speech) Speak(context.Context, string) (event.Attachment, error) {
	return event.Attachment{Name: "reply.mp3", Data: []byte("MP3")}, nil
}

func TestAVoiceMessageIsTranscribedAndItsReplySpoken(t *testing.T) {
	c := serve(t, reacting(t, describe), chat.Config{Transcriber: speech{}, Speaker: speech{}}).dial("ada", "", "")
	c.expect("str Welcome")
	c.send("user_voice", []byte("RIFF\x00\x00\x00\x00WAVE"))
	c.expect("user_message voice.wav audio/wav", "str text voice.wav", `file {"name":"reply.mp3"`)
}

func Example() {
	rt := errand.New(&errand.Agent{Model: modeltest.Always(modeltest.Say("Hello!"))}, errand.Config{})
	handler, err := chat.New(rt, chat.Config{Anonymous: true, Origins: []string{"https://shop.example"}})
	if err != nil {
		log.Fatal(err)
	}
	server := httptest.NewServer(handler)
	defer server.Close()

	ctx := context.Background()
	conn, _, err := websocket.Dial(ctx, server.URL, &websocket.DialOptions{HTTPHeader: http.Header{"Origin": {"https://shop.example"}}}) //nolint:bodyclose // Dial closes it
	if err != nil {
		log.Fatal(err)
	}
	defer func() { _ = conn.CloseNow() }()
	var reply frame
	err = conn.Write(ctx, websocket.MessageText, []byte(`{"action":"user_message","message":"Hi"}`))
	if _, data, failure := conn.Read(ctx); errors.Join(err, failure, json.Unmarshal(data, &reply)) == nil {
		fmt.Println(reply.Action, reply.Message)
	}
	// Output: agent_reply_markdown "Hello!"
}

func TestACallerCannotTakeAnIDThatErrandGivesOut(t *testing.T) {
	s := serve(t, reacting(t, flow.Say("Heard")), chat.Config{})
	for _, id := range []string{"github:acme:shop:7", "telegram:42", "a~b"} {
		equal(t, s.dial("ada", shop, "session_id="+id).status, http.StatusBadRequest)
	}
}
