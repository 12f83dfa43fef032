package openapi

import (
	"net/http"
	"strings"

	"github.com/errand/errand/internal/retryafter"
	"github.com/errand/errand/tool"
)

// describeReply gives a result the status, the headers that programs need, and
// whether to send the call again. Waiting and sending are left to the caller.
func (x *exchange) describeReply(result *tool.Result, resp *http.Response) {
	result.Status = resp.StatusCode
	for name, values := range resp.Header {
		if name == "Etag" || name == "Location" || name == "Link" || name == "Retry-After" || isPagingHeader(name) || x.pagedBy(name) || x.isResultHeader(resp, name) {
			if result.Header == nil {
				result.Header = map[string]string{}
			}
			result.Header[strings.ToLower(name)] = x.credentials.secrets.String(strings.ToValidUTF8(strings.Join(values, ", "), "?"))
		}
	}
	if x.write && x.sawOther { // The write is done, and the reply is that of a GET.
		result.Status = http.StatusSeeOther
		return
	}
	wait, named := retryafter.In(resp.Header)
	switch resp.StatusCode {
	case http.StatusTooManyRequests:
		result.Again = true
	case http.StatusForbidden:
		result.Again = named
	case http.StatusServiceUnavailable:
		result.Again = !x.write || x.request.header.Get(x.op.inputs().idempotencyKey) != ""
	}
	if result.Again {
		result.RetryAfter = wait
	}
}

// pagedBy reports whether a policy says that a header leads through the pages.
func (x *exchange) pagedBy(header string) bool {
	names := func(part string) bool { return strings.EqualFold(part, "header:"+header) }
	return x.paging != nil && (names(x.paging.Next) || names(x.paging.More) || names(x.paging.Total))
}

// addCallHeaders sets the headers that are no part of what a person approves.
func (x *exchange) addCallHeaders(call tool.Call) {
	header := x.request.header
	if call.Preview {
		header.Set("Errand-Purpose", "preview")
	}
	if x.write && call.Version != "" && header.Get("If-Match") == "" {
		header.Set("If-Match", call.Version)
	}
}
