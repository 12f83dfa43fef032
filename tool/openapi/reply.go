package openapi

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"mime"
	"net/http"
	"path"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/net/html/charset"

	"github.com/errand/errand/event"
	"github.com/errand/errand/internal/bulk"
	"github.com/errand/errand/internal/clip"
	"github.com/errand/errand/internal/jsonptr"
	"github.com/errand/errand/internal/redact"
	"github.com/errand/errand/internal/textfile"
	"github.com/errand/errand/tool"
)

// statusLine leaves out the server's own wording, which could be anything.
func statusLine(resp *http.Response) string {
	return joinSome(" ", "HTTP", strconv.Itoa(resp.StatusCode), http.StatusText(resp.StatusCode))
}

func (x *exchange) result(ctx context.Context, resp *http.Response) (tool.Result, error) {
	status := resp.StatusCode
	declared := x.op.declares(status)
	// A login page is where a redirect leads whether or not the write was done.
	location, _ := resp.Location()
	toLogin := (status == http.StatusFound || status == http.StatusSeeOther) && location != nil && x.isLogin(location)
	body, err := x.receive(ctx, resp)
	data := body.data
	bulk.Release(len(data))
	if x.write && (toLogin || !x.sawOther && leavesDoubt(status, declared)) {
		notes := append([]string{statusLine(resp)}, x.headerNotes(resp)...)
		if status >= 500 && utf8.Valid(data) && !isWebPage(resp.Header.Get("Content-Type"), data) {
			notes = append(notes, clip.Text(x.credentials.suspects.String(string(bytes.TrimSpace(data))), maxHeaderNote))
		}
		return tool.Result{}, fmt.Errorf("%s: %s; %w", x.op.title(), joinSome("; ", notes...), tool.ErrUnknownOutcome)
	}
	result := tool.Result{Value: jsontext.Value("null")}
	unfollowed := status/100 == 3 && status != http.StatusNotModified && (status != http.StatusFound || !declared)
	// After a 303 the write is done, whatever became of fetching its result.
	result.Failed = (status >= 400 || unfollowed) && (!x.write || !x.sawOther && status != http.StatusSeeOther)
	secrets := x.credentials.secrets
	if status >= 400 {
		secrets = x.credentials.suspects
	}

	var remark string
	var stray string
	if status/100 == 2 || x.sawOther && status == http.StatusUnauthorized {
		stray = x.notFromAPI(resp, data)
	}
	switch {
	case stray != "" && x.write:
		return tool.Result{}, fmt.Errorf("%s: %s; %w", x.op.title(), stray, tool.ErrUnknownOutcome)
	case stray != "":
		result.Failed, remark = true, stray
	case errors.Is(err, textfile.ErrTooLarge) && !x.write && !result.Failed:
		return result, fmt.Errorf("%s: the reply is %w; ask for less", x.op.title(), err)
	case err != nil && !x.write && !result.Failed:
		return result, fmt.Errorf("%s: reading the reply: %w", x.op.title(), err)
	case err != nil && !result.Failed:
		// The status is known, so calling this a failure would invite a second write.
		remark = "the call succeeded, but its reply was lost: " + err.Error()
	case err != nil:
		remark = "the reply was lost: " + err.Error()
	case x.op.method == http.MethodHead:
		result.Value = secrets.Bytes(headerObject(resp.Header))
	case len(data) > 0:
		remark = x.readBody(&result, resp, data, secrets)
	case status/100 == 2 && status != http.StatusAccepted:
		remark = "the call succeeded"
	}
	if len(data) == 0 && err == nil && body.cut == "" {
		remark = joinSome("; ", remark, x.op.meaning(status))
	}
	// A program must not take half of a table for all of it.
	result.Failed = result.Failed || body.cut != "" && !body.standsAlone && !x.write
	switch {
	case status == http.StatusUnauthorized && !x.sawOther:
		remark = x.op.advice(x.credentials)
	case unfollowed && result.Failed && x.write:
		remark = "a write goes only to the address that was approved, so the redirect was not followed"
	case unfollowed:
		remark = "the redirect was not followed"
	}

	remark = joinSome("; ", remark, body.cut, x.setupAdvice(status, stray != ""), undeclaredNote(x.request.undeclared))

	x.describeReply(&result, resp)
	var notes []string
	if x.sawOther {
		notes = append(notes, "HTTP 303 See Other, then "+statusLine(resp))
	} else if remark != "" || status != http.StatusOK && status != http.StatusCreated || result.Value.Kind() == 'n' {
		notes = append(notes, statusLine(resp))
	}
	result.Note = x.credentials.suspects.String(joinSome("; ", slices.Concat(notes, []string{remark}, x.headerNotes(resp), x.redirectNotes)...))
	return result, nil
}

// leavesDoubt reports whether a status leaves open whether a write took effect.
// A gateway gives 502 or 504 (Cloudflare 520 or 524) after it has passed the
// request on, and 302 leads to a login page as often as to a result.
func leavesDoubt(status int, declared bool) bool {
	return slices.Contains([]int{http.StatusBadGateway, http.StatusGatewayTimeout, 520, 524}, status) || status == http.StatusFound && !declared
}

// readBody fills in the result, and returns a remark if it could not read the text.
func (x *exchange) readBody(result *tool.Result, resp *http.Response, data []byte, secrets redact.Secrets) (remark string) {
	contentType := resp.Header.Get("Content-Type")
	disposition, params, _ := mime.ParseMediaType(resp.Header.Get("Content-Disposition"))
	download := disposition == "attachment" && !result.Failed
	name := mediaType(contentType)
	// Servers mislabel both ways, so a label that says little is checked against the bytes.
	if name == "" || name == "text/plain" || !utf8.Valid(data) && isJSON(name) || !isText(name) && result.Failed {
		if sniffed := http.DetectContentType(data); !isText(name) || !isText(mediaType(sniffed)) {
			name = mediaType(sniffed)
		}
	}
	// Text under a label that is not known as text is both shown and kept.
	if !isText(name) && utf8.Valid(data) && !bytes.ContainsRune(data, 0) && mayLabelText(name) && strings.HasPrefix(http.DetectContentType(data), "text/") {
		result.Value = textValue(data, name, secrets)
		data = secrets.Bytes(data)
	}
	vendorJSON := strings.HasPrefix(name, "application/") && !download && isContainer(data) && jsontext.Value(data).IsValid()
	if isText(name) || vendorJSON {
		text, exact := decodeText(data, contentType)
		// The structure of JSON survives, and an error is worth reading even in part.
		if exact || isJSON(name) || result.Failed {
			result.Value = textValue(text, name, secrets)
		}
		switch {
		case !exact:
			remark = "the reply is kept as a file, since its charset is missing, unknown or wrong; any U+FFFD here stands for bytes that could not be decoded"
		case !download || isJSON(name): // Some APIs mark all JSON as a download, to protect browsers.
			return ""
		}
		data = secrets.Bytes(data)
	}
	fileName := secrets.String(cmp.Or(baseName(params["filename"]), x.fileName(name)))
	valid := func(header string) string { return strings.ToValidUTF8(header, "_") } // Servers still send Latin-1.
	result.Files = []event.Attachment{{Name: valid(fileName), MediaType: valid(name), Size: int64(len(data)), Data: data}}
	return remark
}

// mayLabelText leaves out the types whose files are no use as text even if they are written in it.
func mayLabelText(name string) bool {
	kind, _, _ := strings.Cut(name, "/")
	return oneOf(kind, "application", "multipart", "message") && !oneOf(name, "application/pdf", "application/postscript", "application/rtf")
}

// decodeText returns a reply as valid UTF-8, and whether no byte was lost. Text
// that does not name its charset is UTF-8: a browser's guess would be silently wrong.
func decodeText(data []byte, contentType string) (text []byte, exact bool) {
	encoding, name, certain := charset.DetermineEncoding(data, contentType)
	text, exact = data, utf8.Valid(data)
	if certain && name != "utf-8" {
		text, _ = encoding.NewDecoder().Bytes(data) // It replaces what it cannot read.
		exact = !bytes.Contains(text, []byte("\ufffd"))
	}
	if !exact {
		text = bytes.ToValidUTF8(text, []byte("\ufffd"))
	}
	return bytes.TrimPrefix(text, []byte("\ufeff")), exact
}

// textValue returns a reply's JSON as it is, and other text as a string.
func textValue(text []byte, mediaType string, secrets redact.Secrets) jsontext.Value {
	text = secrets.Bytes(text)
	if v := jsontext.Value(bytes.TrimSpace(text)); (isJSON(mediaType) || isContainer(v)) && v.IsValid() {
		return maskEscaped(v, secrets)
	}
	return jsonptr.Quote(text)
}

// maskEscaped masks the secrets that an encoder has disguised, as .NET's does by
// writing + as \u002B.
func maskEscaped(v jsontext.Value, secrets redact.Secrets) jsontext.Value {
	if !bytes.Contains(v, []byte(`\u00`)) {
		return v
	}
	plain, _ := jsontext.AppendFormat(nil, v) // v is valid
	if masked := secrets.JSON(plain); !bytes.Equal(masked, plain) {
		return masked
	}
	return v
}

// fileName names a download after the end of its path.
func (x *exchange) fileName(mediaType string) string {
	name := cmp.Or(strings.Trim(baseName(strings.TrimRight(x.request.url.Path, "/")), "."), "download")
	if extensions, _ := mime.ExtensionsByType(mediaType); path.Ext(name) == "" && len(extensions) > 0 && mediaType != binaryType {
		own := "." + path.Base(mediaType)
		if !slices.Contains(extensions, own) {
			own = extensions[0]
		}
		name += own
	}
	return name
}

func headerObject(header http.Header) jsontext.Value {
	var o object
	for _, name := range slices.Sorted(maps.Keys(header)) {
		if !redact.SoundsSecret(name) {
			o = append(o, member{name, jsonptr.Quote(strings.Join(header[name], ", "))})
		}
	}
	return o.json()
}

const maxHeaderNote = 2000

// headerNotes returns the headers that say where to go on: to the next page, to
// what was made, or later. So are those that the document declares.
func (x *exchange) headerNotes(resp *http.Response) (notes []string) {
	left := 2 * maxHeaderNote
	for _, name := range slices.Sorted(maps.Keys(resp.Header)) {
		value := strings.Join(resp.Header[name], ", ")
		wanted := isPagingHeader(name) || name == "Link" && linksToPages(value) || name == "Retry-After" ||
			name == "Location" || name == "Operation-Location" || x.isResultHeader(resp, name)
		switch {
		case !wanted || value == "" || left <= 0:
		case len(value) <= min(left, maxHeaderNote):
			notes, left = append(notes, name+": "+strings.ToValidUTF8(value, "?")), left-len(name)-len(value)
		case x.isResultHeader(resp, name):
			notes, left = append(notes, name+" is too long to show"), left-len(name)
		}
	}
	return notes
}

func isPagingHeader(name string) bool {
	for word := range strings.SplitSeq(strings.ToLower(name), "-") {
		switch word {
		case "time", "accept":
			return false
		case "page", "pages", "paging", "pagination", "total", "totalpages", "totalcount", "count", "next", "nextpage",
			"cursor", "continuation", "continue", "marker", "offset", "more", "hasmore", "range",
			"nexttoken", "nextpagetoken", "nextcursor", "nextmarker", "continuationtoken", "pagecount", "truncated":
			return !strings.HasSuffix(name, "-Time") && !strings.Contains(name, "limit") && !strings.Contains(name, "Rate-")
		}
	}
	return false
}

func linksToPages(link string) bool {
	return strings.Contains(link, "next") || strings.Contains(link, "prev") || strings.Contains(link, "last")
}
