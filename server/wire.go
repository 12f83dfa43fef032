package server

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"strconv"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand"
	"github.com/errand/errand/internal/bearer"
	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/store"
)

// A refusal is an error that has its own status, and is worded for the client.
type refusal struct {
	status  int
	message string
	// until, if set, is when to try again.
	until time.Time
}

func (r *refusal) Error() string { return r.message }

func refuse(status int, format string, args ...any) error {
	return &refusal{status: status, message: fmt.Sprintf(format, args...)}
}

// explain says what a client is told of an error, and logs it. Only errors that
// were worded for the client are quoted: any other may hold a credential.
func (s *Server) explain(r *http.Request, err error) (status int, message string) {
	level := slog.LevelDebug
	refused, _ := errors.AsType[*refusal](err)
	tooLarge, _ := errors.AsType[*http.MaxBytesError](err)
	_, private := errors.AsType[fault.PrivateError](err)
	switch {
	case refused != nil:
		status, message = refused.status, refused.message
	case tooLarge != nil:
		status, message = http.StatusRequestEntityTooLarge, fmt.Sprintf("the request body is too large: the limit is %d bytes", tooLarge.Limit)
	case !private && (errors.Is(err, errand.ErrNotPending) || errors.Is(err, errand.ErrIDReused) || errors.Is(err, errand.ErrBusy)):
		status, message = http.StatusConflict, err.Error()
	case !private && errors.Is(err, errand.ErrForbidden):
		status, message = http.StatusForbidden, err.Error()
	case errors.Is(err, bearer.ErrExpired):
		status, message = http.StatusUnauthorized, bearer.ErrExpired.Error()
	case errors.Is(err, ErrProviderDown):
		status, message, level = http.StatusServiceUnavailable, ErrProviderDown.Error()+": try again", slog.LevelWarn
	case errors.Is(err, errand.ErrInvalid):
		status, message = http.StatusBadRequest, err.Error()
	case errors.Is(err, store.ErrNotFound):
		status, message, level = http.StatusNotFound, errNoSession.Error(), slog.LevelInfo
	case errors.Is(err, store.ErrFull):
		status, message, level = http.StatusInsufficientStorage, store.ErrFull.Error()+" or failing: try again once the operator has made room", slog.LevelError
	case errors.Is(err, errand.ErrClosed) || s.streams.Err() != nil || r.Context().Err() != nil:
		status, message = http.StatusServiceUnavailable, "the server is shutting down: try again"
	default:
		status, message, level = http.StatusInternalServerError, "the request failed: the server's log has the cause", slog.LevelError
	}
	s.config.Logger.Log(r.Context(), level, "request failed", "method", r.Method, "path", r.URL.Path, "status", status, "error", err)
	return status, message
}

type problem struct {
	Error string `json:"error"`
}

func (s *Server) fail(w http.ResponseWriter, r *http.Request, err error) {
	status, message := s.explain(r, err)
	if refused, ok := errors.AsType[*refusal](err); ok && !refused.until.IsZero() {
		w.Header().Set("Retry-After", strconv.Itoa(int(time.Until(refused.until).Seconds())+1))
	}
	_ = reply(w, status, problem{message}) // a string always encodes
}

var encoding = json.JoinOptions(jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true), json.Deterministic(true))

func reply(w http.ResponseWriter, status int, value any) error {
	body, err := json.Marshal(value, encoding)
	if err != nil {
		return err
	}
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Content-Length", strconv.Itoa(len(body)+1))
	w.WriteHeader(status)
	_, _ = w.Write(append(body, '\n')) // a client that has left needs no telling
	return nil
}

func readBody(r *http.Request) ([]byte, error) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return nil, unreadable(err)
	}
	body = bytes.TrimSpace(bytes.TrimPrefix(body, []byte("\uFEFF")))
	if len(body) == 0 {
		return nil, refuse(http.StatusBadRequest, "the request has no body: send a JSON object")
	}
	return body, nil
}

func unreadable(err error) error {
	if errors.As(err, new(*http.MaxBytesError)) {
		return err
	}
	return refuse(http.StatusBadRequest, "the request's body cannot be read: %v", err)
}

// maxValues bounds what a body is read into, since "{}" in a list can take a hundred bytes.
// JSON that is passed on as it is, such as a message's or a tool's, counts as one.
const maxValues = 500_000

var errTooManyValues = fmt.Errorf("the body has over %d fields and items: send fewer at a time", maxValues)

func unmarshal(data []byte, into any, options ...json.Options) error {
	if len(data) > maxValues { // counting would slow down every small request
		values := 0
		options = append(options, json.WithUnmarshalers(json.UnmarshalFromFunc(func(*jsontext.Decoder, any) error {
			if values++; values > maxValues {
				return errTooManyValues
			}
			return errors.ErrUnsupported // which leaves the value to the usual rules
		})))
	}
	return json.Unmarshal(data, into, json.RejectUnknownMembers(true), json.JoinOptions(options...))
}

// decode reads a JSON body. A misspelt field is an error, unless options say otherwise.
func decode(r *http.Request, into any, options ...json.Options) error {
	body, err := readBody(r)
	if err != nil {
		return err
	}
	err = unmarshal(body, into, options...)
	misfit, _ := errors.AsType[*json.SemanticError](err)
	switch {
	case err == nil:
		return nil
	case errors.Is(err, errTooManyValues):
		return refuse(http.StatusRequestEntityTooLarge, "%v", errTooManyValues)
	case misfit == nil:
		return refuse(http.StatusBadRequest, "the body is not valid JSON: %.300v", err)
	case errors.Is(err, json.ErrUnknownName):
		return refuse(http.StatusBadRequest, "the body has an unknown field %.100q: see /v1/openapi.yaml", misfit.JSONPointer[1:])
	case misfit.JSONPointer == "":
		return refuse(http.StatusBadRequest, "the body must be a JSON object")
	default:
		return refuse(http.StatusBadRequest, "the field %.100q has the wrong type or form: see /v1/openapi.yaml", misfit.JSONPointer[1:])
	}
}

// number reads a whole number from 0 to most. Empty text gives otherwise.
func number[N int | int64](what, text string, otherwise, most N) (N, error) {
	if text == "" {
		return otherwise, nil
	}
	n, err := strconv.ParseInt(text, 10, 64)
	if err != nil || n < 0 || n > int64(most) {
		return 0, refuse(http.StatusBadRequest, "%s must be a whole number from 0 to %d, not %.40q", what, most, text)
	}
	return N(n), nil
}
