package chat

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand"
	"github.com/errand/errand/event"
	"github.com/errand/errand/flow"
	"github.com/errand/errand/platform/internal/reply"
	"github.com/errand/errand/store"
)

// The actions of a client. Another agent sends what it would send to a person.
const (
	userMessage  = "user_message"
	userFile     = "user_file"
	userVoice    = "user_voice"
	setVariables = "user_set_variable"
	reset        = "reset"
	fetchHistory = "fetch_user_messages"
)

// incoming is a client's frame.
type incoming struct {
	Action  string         `json:"action"`
	Message jsontext.Value `json:"message"`
	// ID, if given, makes a message count once.
	ID string `json:"id"`
	// RequestID, if given, says that the message answers that request and nothing else.
	RequestID string `json:"request_id"`
}

// file is a file in either direction.
type file struct {
	Name string `json:"name"`
	Type string `json:"type"`
	Data []byte `json:"base64"`
}

// take acts on one frame.
func (c *conversation) take(ctx context.Context, data []byte) error {
	if !c.withinRate() {
		return refusal{errTooFast, http.StatusTooManyRequests}
	}
	var in incoming
	if json.Unmarshal(data, &in, jsontext.AllowInvalidUTF8(true)) != nil {
		return refuse(http.StatusBadRequest, `a frame is a JSON object with "action", "message" and perhaps "id"`)
	}
	origin := event.Origin{ID: in.ID, Human: strings.HasPrefix(in.Action, "user_"), Sender: c.name()}
	var input event.Event
	var err error
	switch in.Action {
	case userMessage, replyText, replyMarkdown:
		input, err = c.readWords(in.Message, origin)
	case userFile, replyFile:
		input, err = readFile(in.Message, origin)
	case userVoice:
		input, err = c.readVoice(ctx, in.Message, origin)
	case setVariables:
		input, err = c.readVariables(in.Message)
	case reset:
		if reply.IsAgent(c.rt) {
			return c.startOver(ctx)
		}
		input = event.Signal{Topic: flow.ResetSignal}
	case fetchHistory:
		_, err = c.replay(ctx, 0, true)
		return err
	default:
		err = refuse(http.StatusBadRequest, "the action %.40q is not known: send %s, %s or %s", in.Action, userMessage, userFile, replyText)
	}
	if err != nil {
		return err
	}
	return c.deliver(ctx, in, input)
}

// unquoted returns what a string holds, and any other value as it is, since a
// client may send JSON either way.
func unquoted(message jsontext.Value) jsontext.Value {
	if message.Kind() != '"' {
		return message
	}
	text, _ := jsontext.AppendUnquote(nil, message) // it fails only after replacing invalid UTF-8
	return text
}

func (c *conversation) readWords(message jsontext.Value, origin event.Origin) (event.Event, error) {
	words := unquoted(message)
	switch {
	case c.guest() && len(words) > maxGuestText:
		return nil, refuse(http.StatusBadRequest, "the message is over %d KiB: make it shorter", maxGuestText>>10)
	case message.Kind() == 'n':
		return nil, refuse(http.StatusBadRequest, "the message is empty")
	case message.Kind() == '[' || words.Kind() == '{' && words.IsValid():
		return event.JSON{Origin: origin, Value: words}, nil
	}
	return event.Text{Origin: origin, Text: string(words)}, nil
}

func readFile(message jsontext.Value, origin event.Origin) (event.Event, error) {
	var f file
	if json.Unmarshal(unquoted(message), &f) != nil || f.Data == nil {
		return nil, refuse(http.StatusBadRequest, `a file is an object with "name", "type" and its bytes in "base64"`)
	}
	if !strings.Contains(f.Type, "/") { // some clients give the extension
		f.Type = ""
	}
	return event.File{Origin: origin, File: event.Attachment{Name: f.Name, MediaType: f.Type, Data: f.Data}}, nil
}

// readVoice also sends back what was heard.
func (c *conversation) readVoice(ctx context.Context, message jsontext.Value, origin event.Origin) (event.Event, error) {
	origin.ID = cmp.Or(origin.ID, errand.NewID("")) + reply.VoiceSuffix
	audio := event.Attachment{Name: "voice"}
	if json.Unmarshal(message, &audio.Data) != nil || len(audio.Data) == 0 {
		return nil, refuse(http.StatusBadRequest, "a voice message is a sound file in base64")
	}
	// Sniffing names the container, and a provider goes by the extension.
	_, format, _ := strings.Cut(http.DetectContentType(audio.Data), "/")
	if extension, known := map[string]string{"wave": "wav", "mpeg": "mp3", "ogg": "ogg", "webm": "webm", "mp4": "mp4"}[format]; known {
		audio.Name, audio.MediaType = "voice."+extension, "audio/"+strings.Replace(format, "wave", "wav", 1)
	}
	if c.config.Transcriber == nil {
		return event.File{Origin: origin, File: audio}, nil
	}
	heard, err := c.config.Transcriber.Transcribe(ctx, audio)
	if err != nil {
		return nil, fmt.Errorf("transcribe: %w", err)
	}
	return event.Text{Origin: origin, Text: heard}, c.send(ctx, frame{History: true}, frame{Action: userMessage, Message: heard})
}

func (c *conversation) readVariables(message jsontext.Value) (event.Event, error) {
	variables := unquoted(message)
	switch {
	case c.guest():
		return nil, refuse(http.StatusForbidden, "a guest cannot set variables")
	case variables.Kind() != '{':
		return nil, refuse(http.StatusBadRequest, "the variables must be a JSON object")
	}
	return event.Signal{Topic: flow.VariablesSignal, Data: variables}, nil
}

// startOver moves to a new session, whose id comes with its first frame.
func (c *conversation) startOver(ctx context.Context) error {
	err := c.confirm(ctx)
	if err == nil {
		err = c.session.Stop(ctx)
	}
	if err != nil && !errors.Is(err, store.ErrNotFound) {
		return err
	}
	c.unwatch()
	c.newSession()
	c.watch(ctx)
	return nil
}
