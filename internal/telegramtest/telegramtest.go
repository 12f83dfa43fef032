// Package telegramtest is a Bot API for tests. Like Telegram, it refuses bad
// markup, long texts, long button data and edits that change nothing.
package telegramtest

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"path"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
	"unicode/utf16"

	"github.com/go-json-experiment/json"
)

// Token is the only one that the API accepts.
const Token = "123:TEST-secret"

// API is an [http.Handler], and an [http.RoundTripper] that needs no network.
type API struct {
	mu       sync.Mutex
	changed  chan struct{}
	lastID   int64
	updates  []map[string]any
	messages []Message
	calls    []Call
	refuse   func(Call) *Refusal
}

// Call is a request to the API.
type Call struct {
	Method    string
	At        time.Time `json:"-"`
	Chat      int64     `json:"chat_id"`
	Message   int64     `json:"message_id"`
	Text      string    `json:"text"`
	ParseMode string    `json:"parse_mode"`
	Offset    int64     `json:"offset"`
	Secret    string    `json:"secret_token"`
	File      string    `json:"file_id"`
	Latitude  float64   `json:"latitude"`
	Alert     bool      `json:"show_alert"`
	Markup    struct {
		Rows [][]Button `json:"inline_keyboard"`
	} `json:"reply_markup"`
}

// Message is one of the bot's, as the chat shows it now. A file's or a place's
// Text is the method that sent it, and its name and content or its latitude.
type Message struct {
	ID, Chat int64
	Text     string
	Buttons  []Button
}

// Button is one of a message's.
type Button struct {
	Text string `json:"text"`
	Data string `json:"callback_data"`
}

// Refusal is an error of the API's.
type Refusal struct {
	Code        int
	Description string
	RetryAfter  int
}

// New returns an API with no updates.
func New() *API { return &API{changed: make(chan struct{})} }

func (a *API) change(f func()) {
	a.mu.Lock()
	defer a.mu.Unlock()
	f()
	close(a.changed)
	a.changed = make(chan struct{})
}

// Refuse has f decide, from now on, which calls fail. Calls to f do not overlap.
func (a *API) Refuse(f func(Call) *Refusal) { a.change(func() { a.refuse = f }) }

// Queue adds an update, and returns it with its id.
func (a *API) Queue(update map[string]any) map[string]any {
	update = maps.Clone(update)
	a.change(func() {
		a.lastID++
		update["update_id"] = a.lastID
		a.updates = append(a.updates, update)
	})
	return update
}

// Send queues a message with any fields, in a user's private chat.
func (a *API) Send(user int64, fields map[string]any) map[string]any {
	message := map[string]any{"date": time.Now().Unix(), "from": map[string]any{"id": user}, "chat": map[string]any{"id": user}}
	a.change(func() { a.lastID++; message["message_id"] = a.lastID })
	maps.Copy(message, fields)
	return a.Queue(map[string]any{"message": message})
}

// Say queues a text.
func (a *API) Say(user int64, text string) map[string]any {
	return a.Send(user, map[string]any{"text": text})
}

// Press queues a press on the button with a label.
func (a *API) Press(user int64, m Message, label string) {
	button := m.Buttons[slices.IndexFunc(m.Buttons, func(b Button) bool { return b.Text == label })]
	a.Queue(map[string]any{"callback_query": map[string]any{
		"id": "press", "from": map[string]any{"id": user}, "data": button.Data,
		"message": map[string]any{"message_id": m.ID, "chat": map[string]any{"id": m.Chat}},
	}})
}

// Messages returns what the chats show.
func (a *API) Messages() []Message {
	a.mu.Lock()
	defer a.mu.Unlock()
	return slices.Clone(a.messages)
}

// Calls returns the calls of a method so far, refused ones too.
func (a *API) Calls(method string) []Call {
	a.mu.Lock()
	defer a.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(a.calls), func(c Call) bool { return c.Method != method })
}

// Await returns the last message that has a text in it, once there is one.
func (a *API) Await(t testing.TB, text string) Message {
	t.Helper()
	for patience := time.After(time.Minute); ; {
		a.mu.Lock()
		changed := a.changed
		a.mu.Unlock()
		for _, m := range slices.Backward(a.Messages()) {
			if strings.Contains(m.Text, text) {
				return m
			}
		}
		select {
		case <-changed:
		case <-patience:
			t.Fatalf("no message has %q: %+v", text, a.Messages())
		}
	}
}

// RoundTrip serves a request in place.
func (a *API) RoundTrip(r *http.Request) (*http.Response, error) {
	w := httptest.NewRecorder()
	a.ServeHTTP(w, r)
	if r.Context().Err() != nil {
		return nil, r.Context().Err()
	}
	return w.Result(), nil
}

// ServeHTTP answers a method. A file's content is its id.
func (a *API) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if id, ok := strings.CutPrefix(r.URL.Path, "/file/bot"+Token+"/"); ok {
		_, _ = io.WriteString(w, id)
		return
	}
	call := read(r)
	var result any
	var refusal *Refusal
	a.change(func() {
		a.calls = append(a.calls, call)
		if path.Dir(r.URL.Path) != "/bot"+Token {
			refusal = &Refusal{Code: http.StatusUnauthorized, Description: "Unauthorized"}
		} else if a.refuse != nil {
			refusal = a.refuse(call)
		}
		if refusal == nil {
			result, refusal = a.apply(call)
		}
	})
	reply := map[string]any{"ok": true, "result": result}
	if refusal != nil {
		w.WriteHeader(refusal.Code)
		reply = map[string]any{"ok": false, "error_code": refusal.Code, "description": refusal.Description, "parameters": map[string]int{"retry_after": refusal.RetryAfter}}
	} else if call.Method == "getUpdates" {
		reply["result"] = a.awaitUpdates(r)
	}
	_ = json.MarshalWrite(w, reply)
}

func read(r *http.Request) Call {
	call := Call{Method: path.Base(r.URL.Path), At: time.Now()}
	if r.ParseMultipartForm(1<<20) != nil {
		_ = json.UnmarshalRead(r.Body, &call)
		return call
	}
	_, _ = fmt.Sscan(r.FormValue("chat_id"), &call.Chat)
	if file, header, err := r.FormFile(strings.ToLower(strings.TrimPrefix(call.Method, "send"))); err == nil {
		var content bytes.Buffer
		_, _ = content.ReadFrom(file)
		call.Text = header.Filename + " " + content.String()
	}
	return call
}

func (a *API) awaitUpdates(r *http.Request) []map[string]any {
	for timeout := time.After(50 * time.Second); ; {
		a.mu.Lock()
		updates, changed := slices.Clone(a.updates), a.changed
		a.mu.Unlock()
		if len(updates) > 0 {
			return updates
		}
		select {
		case <-changed:
		case <-timeout:
			return nil
		case <-r.Context().Done():
			return nil
		}
	}
}

func (a *API) apply(call Call) (any, *Refusal) {
	bad := func(why string) (any, *Refusal) {
		return nil, &Refusal{Code: http.StatusBadRequest, Description: "Bad Request: " + why}
	}
	m := Message{ID: call.Message, Chat: call.Chat, Text: call.Text, Buttons: slices.Concat(call.Markup.Rows...)}
	at := slices.IndexFunc(a.messages, func(old Message) bool { return old.ID == m.ID })
	if call.Message != 0 && at < 0 {
		return bad("message to edit not found")
	}
	switch call.Method {
	case "getUpdates":
		a.updates = slices.DeleteFunc(a.updates, func(u map[string]any) bool { return u["update_id"].(int64) < call.Offset })
		return nil, nil
	case "getMe":
		return map[string]any{"id": 123, "is_bot": true, "username": "errand_bot"}, nil
	case "getFile":
		return map[string]string{"file_path": call.File}, nil
	case "deleteMessage":
		a.messages = slices.Delete(a.messages, at, at+1)
		return true, nil
	case "editMessageReplyMarkup":
		a.messages[at].Buttons = m.Buttons
		return true, nil
	case "sendLocation", "sendPhoto", "sendVoice", "sendDocument":
		m.Text = call.Method + " " + cmp.Or(call.Text, fmt.Sprint(call.Latitude))
	case "sendMessage", "editMessageText":
		var err error
		if call.ParseMode == "MarkdownV2" {
			m.Text, err = Parse(call.Text)
		}
		switch {
		case err != nil:
			return bad("can't parse entities: " + err.Error())
		case strings.TrimSpace(m.Text) == "":
			return bad("message text is empty")
		case len(utf16.Encode([]rune(call.Text))) > 4096:
			return bad("message is too long")
		case slices.ContainsFunc(m.Buttons, func(b Button) bool { return len(b.Data) > 64 }):
			return bad("BUTTON_DATA_INVALID")
		case at >= 0 && a.messages[at].Text == m.Text && slices.Equal(a.messages[at].Buttons, m.Buttons):
			return bad("message is not modified: specified new message content and reply markup are exactly the same")
		}
	default:
		return true, nil
	}
	if at >= 0 {
		a.messages[at] = m
	} else {
		a.lastID++
		m.ID = a.lastID
		a.messages = append(a.messages, m)
	}
	return map[string]int64{"message_id": m.ID}, nil
}
