package openai

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"mime/multipart"
	"net/http"
	"net/textproto"
	"slices"
	"strings"

	"github.com/errand/errand/event"
	"github.com/errand/errand/model"
	"github.com/errand/errand/model/internal/wire"
)

// post tries again with the /v1 that people leave out of a server's address.
func post(ctx context.Context, c *wire.Client, p *wire.Payload, read func(http.Header, []byte) *wire.Failure) error {
	err := c.Post(ctx, p, read)
	if e, ok := errors.AsType[*model.Error](err); ok && e.Kind == addV1.Kind && c.Base.Path == "" && !strings.Contains(e.Message, addV1.Unless) {
		p.Path = "/v1" + p.Path
		return c.Post(ctx, p, read)
	}
	return err
}

// postJSON sends fields, with the model's name and the configured extras.
func postJSON(ctx context.Context, c *wire.Client, endpoint string, fields wire.Object, read func(http.Header, []byte) *wire.Failure) error {
	fields["model"] = c.Model
	body, err := wire.Marshal(c.WithExtra(fields))
	if err != nil {
		return fmt.Errorf("the settings of %s are not JSON: %w", c.Name, err)
	}
	return post(ctx, c, &wire.Payload{Path: endpoint, Body: [][]byte{body}}, read)
}

// Embedder is a [model.Embedder] behind an /embeddings endpoint.
type Embedder struct{ client *wire.Client }

// NewEmbedder returns the named embedding model. Settings such as "dimensions"
// go in the config's Extra.
func NewEmbedder(name string, config ...model.Config) *Embedder {
	c, _ := newClient(name, config)
	return &Embedder{c}
}

// Check reports a missing key or a malformed URL without sending a request.
func (e *Embedder) Check() error { return e.client.Check() }

// Embed returns a vector for each text, in as many requests as that takes.
func (e *Embedder) Embed(ctx context.Context, texts []string) ([][]float32, error) {
	// OpenAI takes 2,048 texts and 300,000 tokens at once, and other servers less.
	const mostTexts, mostBytes = 96, 300_000
	vectors := make([][]float32, len(texts))
	for start, end := 0, 0; start < len(texts); start = end {
		var batch []string
		for size := 0; end < len(texts) && len(batch) < mostTexts && (size == 0 || size+len(texts[end]) <= mostBytes); end++ {
			batch = append(batch, cmp.Or(texts[end], " ")) // an empty text is refused
			size += len(texts[end])
		}
		err := postJSON(ctx, e.client, "/embeddings", wire.Object{"input": batch}, func(_ http.Header, body []byte) *wire.Failure {
			return readVectors(body, vectors[start:end])
		})
		if err != nil {
			return nil, err
		}
	}
	return vectors, nil
}

func readVectors(body []byte, vectors [][]float32) *wire.Failure {
	var reply struct {
		Data []struct {
			Index     *int      `json:"index"`
			Embedding []float32 `json:"embedding"`
		} `json:"data"`
	}
	if !wire.Unmarshal(body, &reply) || reply.Data == nil {
		return wire.Reported(0, body)
	}
	clear(vectors)
	for at, item := range reply.Data {
		if item.Index != nil {
			at = *item.Index
		}
		if at >= 0 && at < len(vectors) {
			vectors[at] = item.Embedding
		}
	}
	if len(reply.Data) != len(vectors) || slices.ContainsFunc(vectors, func(v []float32) bool { return len(v) == 0 || len(v) != len(vectors[0]) }) {
		return wire.Fail(model.KindInvalid, "the reply does not hold one vector of the same length for each of the %d texts", len(vectors))
	}
	return nil
}

// Transcriber is a [model.Transcriber] behind an /audio/transcriptions endpoint.
type Transcriber struct{ client *wire.Client }

// NewTranscriber returns the named speech-to-text model. Settings such as
// "language" go in the config's Extra.
func NewTranscriber(name string, config ...model.Config) *Transcriber {
	c, _ := newClient(name, config)
	return &Transcriber{c}
}

// Check reports a missing key or a malformed URL without sending a request.
func (t *Transcriber) Check() error { return t.client.Check() }

// Transcribe returns what is said in audio, which must have its Data. Silence
// gives an empty text.
func (t *Transcriber) Transcribe(ctx context.Context, audio event.Attachment) (text string, err error) {
	if len(audio.Data) == 0 {
		return "", errors.New("the recording to transcribe has no bytes: set the attachment's Data")
	}
	err = post(ctx, t.client, t.form(wire.NewFile(audio)), func(header http.Header, body []byte) *wire.Failure {
		var reply struct {
			Text *string `json:"text"`
		}
		switch {
		case wire.Unmarshal(body, &reply) && reply.Text != nil:
			text = *reply.Text
		case strings.HasPrefix(header.Get("Content-Type"), "text/plain") && !bytes.HasPrefix(body, []byte("{")):
			text = string(body)
		default:
			return wire.Reported(0, body)
		}
		return nil
	})
	return strings.TrimSpace(text), err
}

// form ignores errors, since writing to memory has none.
func (t *Transcriber) form(audio *wire.File) *wire.Payload {
	var body bytes.Buffer
	form := multipart.NewWriter(&body)
	for name, value := range t.client.WithExtra(wire.Object{"model": t.client.Model}) {
		_ = form.WriteField(name, fmt.Sprint(value))
	}
	file, _ := form.CreatePart(textproto.MIMEHeader{
		"Content-Disposition": {multipart.FileContentDisposition("file", audioName(audio))},
		"Content-Type":        {cmp.Or(audio.MediaType, "application/octet-stream")},
	})
	_, _ = file.Write(audio.Data)
	_ = form.Close()
	return &wire.Payload{Path: "/audio/transcriptions", Header: http.Header{"Content-Type": {form.FormDataContentType()}}, Body: [][]byte{body.Bytes()}}
}

// audioName has the extension that servers tell the format by.
func audioName(audio *wire.File) string {
	_, subtype, _ := strings.Cut(audio.MediaType, "/")
	subtype = strings.TrimPrefix(subtype, "x-")
	switch subtype {
	case "mpeg":
		return "audio.mp3"
	case "opus":
		return "audio.ogg"
	case "ogg", "wav", "webm", "flac", "mp4", "m4a":
		return "audio." + subtype
	}
	return cmp.Or(audio.Name, "audio")
}

// Speaker is a [model.Speaker] behind an /audio/speech endpoint.
type Speaker struct {
	client *wire.Client
	voice  string
}

// NewSpeaker returns the named text-to-speech model. An empty voice means
// "alloy". The sound is MP3 unless the config's Extra has a "response_format".
func NewSpeaker(name, voice string, config ...model.Config) *Speaker {
	c, _ := newClient(name, config)
	return &Speaker{c, cmp.Or(voice, "alloy")}
}

// Check reports a missing key or a malformed URL without sending a request.
func (s *Speaker) Check() error { return s.client.Check() }

// Speak returns text as sound. OpenAI takes up to 4,096 characters.
func (s *Speaker) Speak(ctx context.Context, text string) (speech event.Attachment, err error) {
	err = postJSON(ctx, s.client, "/audio/speech", wire.Object{"input": text, "voice": s.voice}, func(header http.Header, body []byte) *wire.Failure {
		f := wire.NewFile(event.Attachment{MediaType: header.Get("Content-Type"), Data: body, Size: int64(len(body))})
		if len(body) == 0 || f.MediaType == "application/json" || strings.HasPrefix(f.MediaType, "text/") {
			return wire.Reported(0, body)
		}
		f.MediaType = cmp.Or(f.MediaType, "audio/mpeg")
		f.Name = audioName(f)
		speech = event.Attachment(*f)
		return nil
	})
	return speech, err
}
