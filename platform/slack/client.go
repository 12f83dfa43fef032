package slack

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	api "github.com/slack-go/slack"

	"github.com/errand/errand/event"
	"github.com/errand/errand/internal/clip"
	"github.com/errand/errand/internal/retryafter"
	"github.com/errand/errand/platform/internal/styled"
)

const (
	// callTime bounds one request, a file's too.
	callTime = 2 * time.Minute
	// maxDownload bounds the files of one message together.
	maxDownload = 50 << 20
)

func newClient(config Config) *api.Client {
	client := *config.Client
	if client.Timeout == 0 {
		client.Timeout = callTime
	}
	return api.New(config.Token,
		api.OptionAPIURL(config.BaseURL+"/"), api.OptionAppLevelToken(config.AppToken),
		api.OptionHTTPClient(&gate{client: &client, closed: map[string]time.Time{}}))
}

// A gate keeps all sessions from a method for as long as a 429 has asked, since
// Slack counts calls by method and workspace.
type gate struct {
	client *http.Client

	mu     sync.Mutex
	closed map[string]time.Time
}

func (g *gate) Do(r *http.Request) (*http.Response, error) {
	g.mu.Lock()
	wait := time.Until(g.closed[r.URL.Path])
	g.mu.Unlock()
	if wait > 0 {
		if r.Body != nil {
			_ = r.Body.Close()
		}
		return nil, &api.RateLimitedError{RetryAfter: wait}
	}
	resp, err := g.client.Do(r)
	if err == nil && resp.StatusCode == http.StatusTooManyRequests {
		wait, _ := retryafter.In(resp.Header)
		g.mu.Lock()
		defer g.mu.Unlock()
		g.closed[r.URL.Path] = time.Now().Add(wait)
	}
	return resp, err
}

func retryAfter(err error) time.Duration {
	if limited, ok := errors.AsType[*api.RateLimitedError](err); ok {
		return limited.RetryAfter
	}
	return 0
}

// refusalIn returns the name of Slack's error, or "" for any other.
func refusalIn(err error) string {
	refusal, _ := errors.AsType[api.SlackErrorResponse](err)
	return refusal.Err
}

func badToken(err error) bool {
	return slices.Contains([]string{"invalid_auth", "not_authed", "account_inactive", "token_revoked", "token_expired"}, refusalIn(err))
}

// final reports whether the same request would always be refused. With a bad
// token nothing is given up, since the next start may have a good one.
func final(err error) bool {
	if status, ok := errors.AsType[api.StatusCodeError](err); ok {
		return status.Code == http.StatusBadRequest || status.Code == http.StatusRequestEntityTooLarge
	}
	passing := []string{
		"", "ratelimited", "rate_limited", "internal_error", "fatal_error", "service_unavailable", "request_timeout",
		"team_added_to_org", "org_login_required", // while the workspace moves into an organisation
	}
	return !badToken(err) && !slices.Contains(passing, refusalIn(err))
}

// post sends a message, and returns its timestamp.
func (b *Bot) post(ctx context.Context, to place, m content) (string, error) {
	if err := b.posts.Wait(ctx, to.Channel); err != nil {
		return "", err
	}
	_, ts, err := b.api.PostMessageContext(ctx, to.Channel, m.options(), api.MsgOptionTS(to.Thread))
	return ts, err
}

func (b *Bot) edit(ctx context.Context, channel, ts string, m content) error {
	_, _, _, err := b.api.UpdateMessageContext(ctx, channel, ts, m.options())
	return err
}

// whisper says something that only one person sees, and tries only once. Slack shows
// it in a thread only if that has replies, so give none for a message that is yet to get one.
func (b *Bot) whisper(ctx context.Context, to seat, text string) {
	m := content{Spans: []styled.Span{{Text: clip.Text(text, 1000)}}}
	if _, err := b.api.PostEphemeralContext(ctx, to.Channel, to.User, m.options(), api.MsgOptionTS(to.Thread)); err != nil {
		b.log.Warn("cannot tell a Slack user why nothing happened", "user", to.User, "error", err)
	}
}

func (b *Bot) upload(ctx context.Context, to place, f event.Attachment) error {
	_, err := b.api.UploadFileContext(ctx, api.UploadFileParameters{
		Channel: to.Channel, ThreadTimestamp: to.Thread, Filename: f.Name, FileSize: len(f.Data), Reader: bytes.NewReader(f.Data),
	})
	return err
}

var errTooLarge = errors.New("too large")

const notFetched = "I could not fetch that file. Please send it again."

// download fetches the files of a message or a form. The library sends the token only to Slack.
func (b *Bot) download(ctx context.Context, files []api.File) (attached []event.Attachment, err error) {
	room := maxDownload
	for _, f := range files {
		if f.FileAccess == "check_file_info" { // in a channel that is shared with another organisation, an event has only the id
			whole, _, _, err := b.api.GetFileInfoContext(ctx, f.ID, 0, 0)
			if err != nil {
				return nil, refusal{notFetched, err}
			}
			f = *whole
		}
		data := &bounded{room: room}
		switch {
		case f.IsExternal || f.URLPrivateDownload == "":
			return nil, refusal{text: "I cannot read a file that is kept outside this workspace. Please upload it here."}
		case f.Size > room:
			err = errTooLarge
		default:
			err = b.api.GetFileContext(ctx, f.URLPrivateDownload, data)
		}
		if errors.Is(err, errTooLarge) {
			return nil, refusal{text: fmt.Sprintf("That is too large: I take up to %d MB of files at once.", maxDownload>>20)}
		} else if err != nil {
			return nil, refusal{notFetched, err}
		}
		room -= len(data.bytes)
		attached = append(attached, event.Attachment{Name: strings.TrimSpace(f.Name), MediaType: f.Mimetype, Data: data.bytes})
	}
	return attached, nil
}

type bounded struct {
	bytes []byte
	room  int
}

func (b *bounded) Write(p []byte) (int, error) {
	if len(b.bytes)+len(p) > b.room {
		return 0, errTooLarge
	}
	b.bytes = append(b.bytes, p...)
	return len(p), nil
}

// A refusal is about something that trying again would not mend. The person is told its text.
type refusal struct {
	text  string
	cause error
}

func (r refusal) Error() string { return r.text }
