package openapi

import (
	"cmp"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/errand/errand/internal/clip"
	"github.com/errand/errand/internal/lazy"
)

// This file reads what a document says of a reply outside its JSON: in headers, in
// the status itself, and in other media types.

// response returns what the document says of a status.
func (op *operation) response(status int) node {
	d, code := op.api.doc, strconv.Itoa(status)
	all := d.deref(op.node.get("responses"))
	return d.deref(cmp.Or(all.get(code), all.get(code[:1]+"XX"), all.get(code[:1]+"xx"), all.get("default")))
}

func declaresHeader(response node, header string) bool {
	for name := range response.get("headers").members() {
		if strings.EqualFold(name, header) {
			return true
		}
	}
	return false
}

// promises reports whether a successful reply is said to have a header.
func (op *operation) promises(header string) bool {
	return slices.ContainsFunc(op.success(), func(response node) bool { return declaresHeader(response, header) })
}

// isResultHeader reports whether a header is a part of the result: one that the
// document declares, or the id or address of what was made. Credentials never are.
func (x *exchange) isResultHeader(resp *http.Response, name string) bool {
	switch {
	case isCredentialName(name), strings.HasPrefix(name, "Access-Control-"), strings.HasSuffix(name, "-Refresh-Token"),
		oneOf(name, "setcookie", "authorization", "refreshtoken", "contenttype", "contentlength", "contentencoding", "transferencoding", "connection", "date", "vary"),
		strings.HasSuffix(name, "-Auth-Token"), strings.HasSuffix(name, "-Access-Token"), strings.HasSuffix(name, "-Secret"):
		return false
	case declaresHeader(x.op.response(resp.StatusCode), name), resp.StatusCode/100 == 2 && x.op.promises(name):
		return true
	}
	namesResult := name == "Content-Location" || name == "Odata-Entityid" || strings.HasSuffix(name, "-Id") && !tracing().MatchString(name)
	return namesResult && x.write && resp.StatusCode/100 == 2 && resp.ContentLength == 0
}

var (
	tracing = lazy.Regexp(`(?i)request|trace|span|correlation|session|-cf-`)
	// saysNothing matches the descriptions that generators give to every reply.
	saysNothing = lazy.Regexp(`(?i)^\W*((an?|the|is|was|operation|request|response|default|ok|success\w*|empty|no|content|error|unexpected|\d+)\b\W*)*$`)
)

// meaning returns what the document says that a status means. Where a reply has no
// body that is all of the answer, as in 204 "The user is a member".
func (op *operation) meaning(status int) string {
	own := op.api.doc.deref(op.node.get("responses")).get(strconv.Itoa(status)) // A shared one says nothing of this operation.
	text := strings.Join(strings.Fields(own.get("description").text()), " ")
	if own.has("$ref") || saysNothing().MatchString(text) || bareName(text) == bareName(http.StatusText(status)) {
		return ""
	}
	return "the document says of this status: " + clip.Text(text, 200)
}

// accept returns the Accept header. Each successful status adds its JSON if it has
// some, and otherwise all of its types.
func (op *operation) accept() string {
	var names []string
	for _, response := range op.success() {
		offers := op.offersOf(response)
		if len(offers) > 0 && isJSON(mediaType(offers[0].mediaType)) && !strings.Contains(offers[0].mediaType, "*") {
			offers = offers[:1]
		}
		for _, o := range offers {
			if strings.Contains(o.mediaType, "/") && !slices.Contains(names, o.mediaType) {
				names = append(names, o.mediaType)
			}
		}
	}
	return cmp.Or(strings.Join(names, ", "), "*/*")
}

// sameData matches the media types that say what JSON would, in another syntax.
var sameData = lazy.Regexp(`\*|[/+.-](json|xml|yaml|protobuf|cbor|cbor-seq|msgpack|plain|html|octet-stream|event-stream|x-www-form-urlencoded)$`)

// formatParameter returns an Accept parameter if a reply comes in forms that a person
// would choose between, such as JSON, CSV and PDF. declared is the document's own, or nil.
func (op *operation) formatParameter(declared *parameter) *parameter {
	d := op.api.doc
	var names []string
	differs := false
	if !d.swagger || op.node.has("produces") { // The document's own list is seldom true of every operation.
		for _, response := range op.success() {
			offers := op.offersOf(response)
			for _, o := range offers {
				differs = differs || len(offers) > 1 && !sameData().MatchString(mediaType(o.mediaType))
				names = append(names, o.mediaType)
			}
		}
	}
	if declared != nil && len(d.shape(declared.schema).enum.texts()) > 1 {
		names, differs = d.shape(declared.schema).enum.texts(), true
	}
	if !differs || op.api.auth.fills(place{inHeader, "Accept"}) {
		return nil
	}
	n := nodeOf(object{{"enum", quoteAll(names)}}.json())
	return &parameter{place: place{inHeader, "Accept"}, node: n, schema: n}
}
