package wire

import (
	"cmp"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/errand/errand/internal/clip"
	"github.com/errand/errand/internal/redact"
	"github.com/errand/errand/model"
)

// Failure is a failed attempt. It may hold a secret until the client explains it.
type Failure struct {
	model.Error
	// Final means that another attempt cannot help, whatever the kind.
	Final bool
	// words is the server's whole account, codes too, in lower case.
	words string
	// botch is set if the model, and not the request, was at fault.
	botch *botch
}

// Fail returns a failure of the given kind.
func Fail(kind model.Kind, format string, args ...any) *Failure {
	return &Failure{Error: model.Error{Kind: kind, Message: fmt.Sprintf(format, args...)}}
}

// Hinted says what to change.
func (f *Failure) Hinted(hint string) *Failure {
	f.Hint = hint
	return f
}

func (f *Failure) passing() bool {
	return !f.Final && (f.Kind == model.KindRateLimit || f.Kind == model.KindUnavailable)
}

// report is what can be learnt from an error body in any server's shape.
type report struct {
	message, codes string
	generation     string // what the model wrote, where the server refuses that
	status         int
	retryAfter     time.Duration
}

func (r *report) read(s *Scanner) {
	switch s.Kind() {
	case '"':
		if text := strings.TrimSpace(s.Text()); !strings.Contains(r.message, text) {
			r.message = strings.TrimPrefix(r.message+": "+text, ": ")
		}
	case '[':
		for range s.Items() {
			r.read(s)
		}
	case '{':
		for name := range s.Members() {
			switch string(name) {
			case "error", "errors", "message", "msg", "detail", "details", "metadata", "raw", "violations":
				r.read(s)
			case "code", "error_code", "status", "type", "reason", "param", "loc", "quotaId":
				code := strings.Trim(string(s.Raw()), `"`)
				if n, err := strconv.Atoi(code); err == nil && n >= 400 && n < 600 {
					r.status = n
				}
				r.codes += " " + code
			case "failed_generation":
				r.generation = s.Text()
			case "retryDelay": // Google's RetryInfo
				r.retryAfter, _ = time.ParseDuration(s.Text())
			}
		}
	}
}

// Reported reads and classifies an error that a server sent: with an HTTP
// status, or, if that is zero, inside a stream.
func Reported(status int, body []byte) *Failure {
	var r report
	var s Scanner
	s.Reset(body)
	r.read(&s)
	if s.Err() != nil || r.message == "" {
		r.message = cmp.Or(pageText(string(body)), http.StatusText(status), "the server reported an error without a message")
	}
	words := strings.ToLower(r.message + r.codes)
	return &Failure{
		Error: model.Error{Kind: classify(cmp.Or(status, r.status), words), Status: status, Message: r.message, RetryAfter: r.retryAfter},
		words: words, botch: refusedCall(&r, words),
	}
}

// pageText returns the title of an HTML page, and other text as it is.
func pageText(body string) string {
	body = strings.TrimSpace(strings.ToValidUTF8(body, ""))
	if !strings.HasPrefix(body, "<") {
		return body
	}
	if _, rest, ok := strings.Cut(body, "<title>"); ok {
		title, _, _ := strings.Cut(rest, "<")
		return "an HTML page: " + title
	}
	return "an HTML page"
}

// classify goes by wording first, since servers agree on little else: a full
// context comes as 400, 413, 422 or 500, and an empty account as 400, 402 or 429.
func classify(status int, words string) model.Kind {
	if status == 0 && hasAny(words, "rate_limit", "rate limit", "resource_exhausted", "too_many_requests") {
		status = http.StatusTooManyRequests
	}
	switch {
	case status == http.StatusPaymentRequired || outOfQuota(words):
		return model.KindQuota
	case status == http.StatusUnauthorized:
		return model.KindAuth
	case overflows(status, words):
		return model.KindOverflow
	case status == http.StatusTooManyRequests:
		return model.KindRateLimit
	case status == http.StatusForbidden,
		status < 500 && hasAny(words, "api_key_invalid", "invalid_api_key", "api key not valid", "authentication_error", "permission_error"):
		return model.KindAuth
	case status == http.StatusNotFound, status == http.StatusMethodNotAllowed, hasAny(words, "model_not_found", "not_found_error"):
		return model.KindNotFound
	case status == http.StatusRequestTimeout, status == http.StatusConflict, status == http.StatusTooEarly,
		status >= 500 && status != http.StatusNotImplemented:
		return model.KindUnavailable
	case status != 0:
		return model.KindInvalid
	case hasAny(words, "invalid_", "badrequest", "bad_request", "validation", "_policy", "content_filter", "image_", "_image", "data_residency"):
		return model.KindInvalid
	}
	return model.KindUnavailable
}

func outOfQuota(words string) bool {
	return hasAny(words, "insufficient_quota", "billing_error", "billing_hard_limit", "billing_not_active", "credit balance",
		"credit_balance", "insufficient balance", "insufficient credit", "spend limit", "spend_limit", "api usage limits",
		"usage_limit", "spending cap", "credits are depleted", "perday")
}

func overflows(status int, words string) bool {
	if status == http.StatusTooManyRequests {
		// Only a request that alone exceeds the allowance for a minute, and so can never pass.
		return strings.Contains(words, "request too large")
	}
	return status == http.StatusRequestEntityTooLarge ||
		hasAny(words, "context_length_exceeded", "exceed_context_size", "context_window_exceeded", "contextwindowexceeded",
			"prompt is too long", "prompt too long", "input is too long", "maximum prompt length", "reduce the length of the messages") ||
		hasAny(words, "context length", "context window", "context size", "context limit", "model length", "max_model_len",
			"input token", "prompt token", "token limit", "input length", "`inputs` tokens") &&
			hasAny(words, "exceed", "maximum", "too long", "too large", "longer than", "greater than", "larger than", "overflow", "must be <=")
}

// refusedResponse is the failure for a response whose status is not a success.
func refusedResponse(resp *http.Response, body []byte) *Failure {
	f := Reported(resp.StatusCode, body)
	if to := resp.Header.Get("Location"); to != "" && resp.StatusCode < 400 {
		f.Message, f.Hint = "redirected to "+redact.URL(to), "if you trust that address, make it the model's URL"
	}
	f.RetryAfter = cmp.Or(retryAfter(resp.Header), f.RetryAfter)
	f.Final = resp.Header.Get("X-Should-Retry") == "false"
	return f
}

func retryAfter(h http.Header) time.Duration {
	const century = 100 * 365 * 24 * float64(time.Hour) // far enough, and safe from overflow
	if ms, err := strconv.ParseFloat(h.Get("Retry-After-Ms"), 64); err == nil && ms > 0 {
		return time.Duration(min(ms*float64(time.Millisecond), century))
	}
	if s, err := strconv.ParseFloat(h.Get("Retry-After"), 64); err == nil && s > 0 {
		return time.Duration(min(s*float64(time.Second), century))
	}
	then, err := http.ParseTime(h.Get("Retry-After"))
	if err != nil {
		return 0
	}
	now, err := http.ParseTime(h.Get("Date")) // the server's clock, in case ours is off
	if err != nil {
		now = time.Now()
	}
	return max(then.Sub(now), 0)
}

// unreachable is the failure for a request that got no response.
func (c *Client) unreachable(err error) *Failure {
	f := Fail(model.KindUnavailable, "%v", c.secrets.Error(err)).Hinted("check the model's URL and that the server is running")
	dns, _ := errors.AsType[*net.DNSError](err)
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	f.Final = untrusted || dns != nil && dns.IsNotFound || errors.Is(err, http.ErrSchemeMismatch)
	return f
}

// explain makes a failure fit to show: named, scrubbed, short and with a remedy.
func (c *Client) explain(f *Failure) *model.Error {
	const longest = 1000
	e := f.Error
	e.Model, e.Hint = c.Name, cmp.Or(e.Hint, c.hint(f))
	words := strings.FieldsFunc(c.secrets.String(e.Message), func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) })
	e.Message = clip.Text(strings.Join(words, " "), longest)
	return &e
}

func (c *Client) hint(f *Failure) string {
	switch {
	case strings.Contains(f.words, "v1/responses") && f.Kind != model.KindUnavailable && !hasAny(f.words, "post /v1/responses"):
		return "this model needs the Responses API: end the model's URL with /responses, or use openai.Responses"
	case f.RetryAfter > longestWait:
		return "the server asks to wait " + f.RetryAfter.Round(time.Second).String() + "; try again then, or use another model"
	case f.Kind == model.KindAuth:
		return c.keyHint
	case f.Kind == model.KindNotFound && c.Own:
		return "check the model's name"
	case f.Kind == model.KindNotFound:
		return "check the model's name and its URL, " + c.secrets.String(redact.URL(c.Base.String()))
	case f.Kind == model.KindQuota:
		return "add credit or raise the limit in the provider's account, or use another model"
	case f.Kind == model.KindOverflow:
		return "shorten the input, or use a model or a server setting with a larger context"
	}
	return ""
}
