package openapi

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand/internal/textfile"
)

// defaultListening is how long a read listens to server-sent events, which seldom end.
const defaultListening = 10 * time.Second

const eventStreamType = "text/event-stream"

// cutMark ends JSON lines that were cut. A program sees no note, and could take them for a whole export.
const cutMark = "(the reply was cut here)\n"

// isStream reports whether a media type is a sequence of values that each stand alone.
func isStream(name string) bool {
	return name == eventStreamType || isJSONLines(name) || strings.HasSuffix(name, "json-seq") || strings.HasSuffix(name, "stream+json")
}

// arrival is as much of a reply's body as came.
type arrival struct {
	data []byte
	// cut says why the body is only a beginning, if it is worth reading as such.
	cut string
	// standsAlone says that such a beginning is a good result, as a stream's first events are.
	standsAlone bool
}

// receive reads a reply's body. Text that has not ended when time runs out is kept.
func (x *exchange) receive(ctx context.Context, resp *http.Response) (arrival, error) {
	config, name := x.op.api.config, mediaType(resp.Header.Get("Content-Type"))
	if name == eventStreamType && !x.write { // To hang up on a write might cancel it.
		var stop context.CancelFunc
		ctx, stop = context.WithTimeout(ctx, config.listening)
		defer stop()
		defer context.AfterFunc(ctx, func() { _ = resp.Body.Close() })()
	}
	data, err := io.ReadAll(io.LimitReader(resp.Body, max(config.MaxReplyBytes, config.MaxReplyBytes+1)))
	timedOut := err != nil && errors.Is(ctx.Err(), context.DeadlineExceeded)
	var cut string
	switch {
	case int64(len(data)) > config.MaxReplyBytes:
		err = fmt.Errorf("%w: the limit is %s", textfile.ErrTooLarge, textfile.Size(config.MaxReplyBytes))
		data, cut = data[:config.MaxReplyBytes], "the reply is "+err.Error()
	case err == nil:
		return arrival{data: data}, nil
	case timedOut:
		cut = "the reply had not ended when errand stopped listening (the operator can allow longer with --call-timeout)"
	default:
		cut = "the connection broke before the reply ended"
	}
	if timedOut && isContainer(data) && jsontext.Value(data).IsValid() {
		return arrival{data, cut + "; this is what had come", true}, nil
	}
	// A line that was cut could hold half of a character, or half of a secret.
	if end := bytes.LastIndexByte(data, '\n'); end >= 0 {
		data = data[:end+1]
	}
	isTextual := len(data) > 0 && strings.HasPrefix(http.DetectContentType(data), "text/")
	switch {
	case timedOut && isStream(name) && len(data) == 0:
		return arrival{nil, cut + "; nothing had come", true}, nil
	case isStream(name) && len(data) > 0 && ctx.Err() == nil, timedOut && (isStream(name) || isTextual):
		standsAlone := isStream(name) || areJSONValues(data)
		if standsAlone && name != eventStreamType {
			data = append(data, cutMark...)
		}
		return arrival{data, cut + "; this is only its beginning", standsAlone}, nil
	}
	return arrival{}, err
}

// areJSONValues reports whether each line is a JSON object, as in a watch that is labelled plain JSON.
func areJSONValues(data []byte) bool {
	for line := range bytes.Lines(data) {
		if v := jsontext.Value(bytes.TrimSpace(line)); len(v) > 0 && (v.Kind() != '{' || !v.IsValid()) {
			return false
		}
	}
	return true
}
