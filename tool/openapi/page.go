package openapi

import (
	"bytes"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/errand/errand/internal/lazy"
	"github.com/errand/errand/internal/redact"
)

var loginPath = lazy.Regexp(`(?i)/(log[-_]?(in|on)|sign[-_]?in|sso|authorize)(\.\w+)?(/|$)`)

// isLogin reports whether a redirect leads to a login that the call was not about.
func (x *exchange) isLogin(u *url.URL) bool {
	return loginPath().MatchString(u.Path) && !loginPath().MatchString(x.request.url.Path)
}

// notFromAPI says why a 2xx reply is not the operation's result, or returns "".
// A proxy or a web framework answers a caller whom it does not know with a login
// page, and an unknown path with its home page, both with the status 200.
func (x *exchange) notFromAPI(resp *http.Response, data []byte) string {
	offers := x.op.replies()
	offersPage := slices.ContainsFunc(offers, func(o offer) bool { return strings.Contains(mediaType(o.mediaType), "html") })
	download := strings.HasPrefix(strings.ToLower(resp.Header.Get("Content-Disposition")), "attachment")
	strayPage := isWebPage(resp.Header.Get("Content-Type"), data) && !offersPage && !download
	promisesJSON := slices.ContainsFunc(offers, x.op.api.doc.promisesJSON)

	if x.redirectedTo == nil {
		if strayPage && promisesJSON {
			return "a web page came where the document promises JSON, as from a login page or a wrong address; check --api-auth and --api-url"
		}
		return ""
	}
	address := redact.URL(x.redirectedTo.String())
	switch {
	case x.isLogin(x.redirectedTo) && !download:
		return "the call was redirected to the login page " + address + "; " + x.op.advice(x.credentials)
	case strayPage && (promisesJSON || !x.write && !x.op.declaresRedirect()):
		return "the call was redirected to the web page " + address + ", which may be a login page; check --api-auth and --api-url"
	}
	return ""
}

// isWebPage looks at the bytes, since servers label JSON and plain words as HTML too.
func isWebPage(contentType string, data []byte) bool {
	data = bytes.TrimLeft(data, "\ufeff \t\r\n")
	switch name := mediaType(contentType); {
	case strings.Contains(name, "html"):
		return bytes.HasPrefix(data, []byte("<"))
	case isXML(name):
		return false // XML that begins with a comment would pass for HTML.
	}
	return mediaType(http.DetectContentType(data)) == "text/html"
}

func (d *document) promisesJSON(o offer) bool {
	name := mediaType(o.mediaType)
	if name == "*/*" || d.swagger && isJSON(name) { // Swagger's "produces" is often set once for all replies.
		return d.shape(o.schema).structured()
	}
	return isJSON(name)
}

func (op *operation) declaresRedirect() bool {
	return slices.ContainsFunc([]int{301, 302, 303, 307, 308}, op.declares)
}
