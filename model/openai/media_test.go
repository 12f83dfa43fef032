package openai_test

import (
	"fmt"
	"mime"
	"mime/multipart"
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/errand/errand/event"
	"github.com/errand/errand/model"
	"github.com/errand/errand/model/internal/fixture"
	"github.com/errand/errand/model/openai"
)

// vectors numbers its items backwards, as a server may.
func vectors(first, n int) string {
	var items []string
	for i := n - 1; i >= 0; i-- {
		items = append(items, fmt.Sprintf(`{"index":%d,"embedding":[%d,0.5]}`, i, first+i))
	}
	return `{"data":[` + strings.Join(items, ",") + `]}`
}

func TestEmbedKeepsOrderAcrossBatchesAndRetries(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := fixture.Serve(t, fixture.Status(200, vectors(0, 96)), fixture.Status(503, ""), fixture.Status(200, vectors(96, 4)))
		var embedder model.Embedder = openai.NewEmbedder("small", s.Config())
		got, err := embedder.Embed(t.Context(), slices.Repeat([]string{""}, 100))
		if err != nil || len(got) != 100 {
			t.Fatalf("got %d vectors and %v", len(got), err)
		}
		for i, vector := range got {
			if !slices.Equal(vector, []float32{float32(i), 0.5}) {
				t.Errorf("vector %d is %v", i, vector)
			}
		}
		if r := s.Requests()[2]; r.URL != "gateway.test/v1/embeddings" || r.Body != `{"input":[" "," "," "," "],"model":"small"}` {
			t.Errorf("sent %+v", r)
		}
		if _, err := embedder.Embed(t.Context(), make([]string, 5)); model.KindOf(err) != model.KindInvalid {
			t.Errorf("four vectors for five texts gave %v", err)
		}
	})
}

func TestTranscribeReturnsText(t *testing.T) {
	s := fixture.Serve(t, fixture.Status(200, `{"text":" Hello. "}`), fixture.Status(401, `{"error":"Who?"}`))
	config := s.Config()
	config.Extra = map[string]any{"language": "en"}
	var transcriber model.Transcriber = openai.NewTranscriber("whisper", config)
	voice := event.Attachment{Name: "voice.oga", MediaType: "audio/ogg; codecs=opus", Data: []byte("OggS")}
	if text, err := transcriber.Transcribe(t.Context(), voice); text != "Hello." || err != nil {
		t.Errorf("got %q and %v", text, err)
	}
	r := s.Requests()[0]
	_, params, _ := mime.ParseMediaType(r.Header.Get("Content-Type"))
	form, err := multipart.NewReader(strings.NewReader(r.Body), params["boundary"]).ReadForm(1 << 20)
	if err != nil || fmt.Sprint(form.Value) != "map[language:[en] model:[whisper]]" || form.File["file"][0].Filename != "audio.ogg" {
		t.Errorf("sent %+v: %v", r, err)
	}
	if _, err := transcriber.Transcribe(t.Context(), voice); model.KindOf(err) != model.KindAuth {
		t.Errorf("got %v", err)
	}
}

func TestSpeakReturnsAudio(t *testing.T) {
	s := fixture.Serve(t,
		fixture.Status(200, string(fixture.WAV.Data), "Content-Type", "application/octet-stream"),
		fixture.Status(200, `{"error":{"message":"No such voice","code":400}}`))
	var speaker model.Speaker = openai.NewSpeaker("tts", "", s.Config())
	speech, err := speaker.Speak(t.Context(), "Hello.")
	if err != nil || speech.MediaType != "audio/wav" || speech.Name != "audio.wav" || !slices.Equal(speech.Data, fixture.WAV.Data) {
		t.Errorf("got %+v and %v", speech, err)
	}
	if body := s.Requests()[0].Body; body != `{"input":"Hello.","model":"tts","voice":"alloy"}` {
		t.Errorf("sent %s", body)
	}
	if _, err := speaker.Speak(t.Context(), "Hello."); model.KindOf(err) != model.KindInvalid {
		t.Errorf("an error inside a 200 gave %v", err)
	}
}

func TestAnAddressMayLackItsVersion(t *testing.T) {
	s := fixture.Serve(t, fixture.Status(404, "404 page not found"), fixture.Status(200, vectors(0, 1)))
	config := s.Config()
	config.BaseURL = "http://gateway.test"
	if _, err := openai.NewEmbedder("small", config).Embed(t.Context(), []string{"Hi"}); err != nil || s.Requests()[1].URL != "gateway.test/v1/embeddings" {
		t.Errorf("got %v after %+v", err, s.Requests())
	}
}
