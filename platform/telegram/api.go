package telegram

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"mime/multipart"
	"net/http"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand/event"
	"github.com/errand/errand/internal/jsonptr"
)

// The Bot API's limits, in bytes.
const (
	maxDownload = 20 << 20
	maxUpload   = 50 << 20
	maxPhoto    = 10 << 20
)

// callTime bounds one request, a long poll or an upload too.
const callTime = 2 * time.Minute

// Error is a refusal by the Bot API.
type Error struct {
	Code        int    `json:"error_code"`
	Description string `json:"description"`
	Parameters  struct {
		// RetryAfter is the seconds to wait after a 429.
		RetryAfter int `json:"retry_after"`
	} `json:"parameters"`
}

// Error gives the code and the description.
func (e *Error) Error() string { return fmt.Sprintf("Telegram answered %d: %s", e.Code, e.Description) }

// refusalIn returns the zero Error unless err is Telegram's.
func refusalIn(err error) *Error {
	refusal, _ := errors.AsType[*Error](err)
	return cmp.Or(refusal, &Error{})
}

func (e *Error) retryAfter() time.Duration {
	return time.Duration(e.Parameters.RetryAfter) * time.Second
}

func (e *Error) says(words string) bool {
	return strings.Contains(strings.ToLower(e.Description), words)
}

// final reports whether the same request would always be refused.
func (e *Error) final() bool {
	return e.Code == http.StatusBadRequest || e.Code == http.StatusForbidden || e.Code == http.StatusRequestEntityTooLarge
}

func (e *Error) badToken() bool {
	return e.Code == http.StatusUnauthorized || e.Code == http.StatusNotFound
}

// Call calls any method of the Bot API once. Params is encoded as a JSON object,
// and the result is decoded into result unless that is nil. A refusal is an [*Error].
func (b *Bot) Call(ctx context.Context, method string, params, result any) error {
	body, err := json.Marshal(params, jsontext.AllowInvalidUTF8(true))
	if err != nil {
		return fmt.Errorf("%s: %w", method, err)
	}
	return b.exchange(ctx, method, "application/json", body, result)
}

// upload calls a method with a file in one field.
func (b *Bot) upload(ctx context.Context, method string, to address, field string, file event.Attachment) error {
	var body bytes.Buffer // which no write fails on
	form := multipart.NewWriter(&body)
	params, _ := json.Marshal(to)
	for name, number := range jsonptr.Children(params) {
		_ = form.WriteField(name, string(number))
	}
	part, _ := form.CreateFormFile(field, cmp.Or(strings.Join(strings.Fields(file.Name), " "), field))
	_, _ = part.Write(file.Data)
	_ = form.Close()
	return b.exchange(ctx, method, form.FormDataContentType(), body.Bytes(), nil)
}

func (b *Bot) exchange(ctx context.Context, method, contentType string, body []byte, result any) error {
	data, status, err := b.fetch(ctx, http.MethodPost, "/bot"+b.config.Token+"/"+method, contentType, body)
	if err != nil {
		return err
	}
	var reply struct {
		Error
		OK     bool           `json:"ok"`
		Result jsontext.Value `json:"result"`
	}
	if json.Unmarshal(data, &reply, jsontext.AllowInvalidUTF8(true)) != nil {
		return fmt.Errorf("%s: HTTP %d, and not from the Bot API", method, status)
	}
	if !reply.OK {
		reply.Code, reply.Description = cmp.Or(reply.Code, status), b.secrets.String(reply.Description)
		return fmt.Errorf("%s: %w", method, &reply.Error)
	}
	if result == nil {
		return nil
	}
	return json.Unmarshal(reply.Result, result, jsontext.AllowInvalidUTF8(true))
}

// fetch is the only place that sends the token, which is part of every URL.
func (b *Bot) fetch(ctx context.Context, verb, path, contentType string, body []byte) (data []byte, status int, err error) {
	defer func() { err = b.secrets.Error(err) }()
	ctx, cancel := context.WithTimeout(ctx, callTime)
	defer cancel()
	req, err := http.NewRequestWithContext(ctx, verb, b.config.BaseURL+path, bytes.NewReader(body))
	if err != nil {
		return nil, 0, err
	}
	if contentType != "" {
		req.Header.Set("Content-Type", contentType)
	}
	client := *b.config.Client
	client.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse } // Referer would hold the token
	resp, err := client.Do(req)
	if err != nil {
		return nil, 0, err
	}
	defer resp.Body.Close()
	data, err = io.ReadAll(io.LimitReader(resp.Body, maxDownload+1))
	return data, resp.StatusCode, err
}

var errTooLarge = fmt.Errorf("a bot can receive only files of up to %d MB", maxDownload>>20)

func (b *Bot) download(ctx context.Context, f file) ([]byte, error) {
	if f.Size > maxDownload {
		return nil, errTooLarge
	}
	var found struct {
		Path string `json:"file_path"`
	}
	if err := b.Call(ctx, "getFile", map[string]string{"file_id": f.ID}, &found); err != nil {
		return nil, err
	}
	data, status, err := b.fetch(ctx, http.MethodGet, "/file/bot"+b.config.Token+"/"+found.Path, "", nil)
	switch {
	case err != nil:
		return nil, err
	case status != http.StatusOK:
		return nil, &Error{Code: status, Description: "the file was not served"}
	case len(data) > maxDownload:
		return nil, errTooLarge
	}
	return data, nil
}

// What follows is the part of the Bot API's types that the bot reads.

type update struct {
	ID      int64    `json:"update_id"`
	Message *message `json:"message"`
	Press   *press   `json:"callback_query"`
}

var wantedUpdates = []string{"message", "callback_query"}

type user struct {
	ID       int64  `json:"id"`
	Bot      bool   `json:"is_bot"`
	First    string `json:"first_name"`
	Last     string `json:"last_name"`
	Username string `json:"username"`
}

func (u user) name() string { return strings.TrimSpace(u.First + " " + u.Last) }

func (u user) String() string { return fmt.Sprintf("telegram:%d", u.ID) }

type message struct {
	ID   int64 `json:"message_id"`
	Date int64 `json:"date"`
	From user  `json:"from"`
	Chat struct {
		ID int64 `json:"id"`
	} `json:"chat"`
	Thread  int64 `json:"message_thread_id"`
	InTopic bool  `json:"is_topic_message"`

	// RepliesTo is the message that this one answers, with the Buttons that it has now.
	RepliesTo *message `json:"reply_to_message"`
	Buttons   keyboard `json:"reply_markup"`
	// Quote is the part of that message which the person has picked.
	Quote struct {
		Text string `json:"text"`
	} `json:"quote"`

	Text     string         `json:"text"`
	Caption  string         `json:"caption"`
	Location jsontext.Value `json:"location"`
	// Photo has each size of one photo.
	Photo    []file `json:"photo"`
	Document *file  `json:"document"`
	Voice    *file  `json:"voice"`
	Audio    *file  `json:"audio"`
	Video    *file  `json:"video"`
}

func (m *message) address() address {
	if m.InTopic { // elsewhere a thread is only a chain of replies
		return address{m.Chat.ID, m.Thread}
	}
	return address{Chat: m.Chat.ID}
}

type file struct {
	ID        string `json:"file_id"`
	Name      string `json:"file_name"`
	MediaType string `json:"mime_type"`
	Size      int64  `json:"file_size"`
	Width     int    `json:"width"`
}

type press struct {
	ID      string  `json:"id"`
	From    user    `json:"from"`
	Message message `json:"message"`
	Data    string  `json:"data"`
}

type keyboard struct {
	Rows [][]button `json:"inline_keyboard"`
}

type button struct {
	Text string `json:"text"`
	Data string `json:"callback_data"`
}
