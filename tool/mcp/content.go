package mcp

import (
	"bytes"
	"cmp"
	stdjson "encoding/json"
	"fmt"
	"net/url"
	"path"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/errand/errand/event"
	"github.com/errand/errand/internal/jsonptr"
	"github.com/errand/errand/internal/names"
	"github.com/errand/errand/tool"
)

// maxFiles bounds a result's files, since each becomes an event and a line for the model.
const maxFiles = 1000

// fromMCP converts a server's result.
func fromMCP(in *sdk.CallToolResult) tool.Result {
	out := tool.Result{Failed: in.IsError, ShowImages: true}
	var texts []string
	attach := func(name, mediaType string, data []byte) {
		out.Files = append(out.Files, event.Attachment{Name: name, MediaType: mediaType, Size: int64(len(data)), Data: data})
	}
	media := func(mediaType string, data []byte) {
		kind, subtype, _ := strings.Cut(mediaType, "/")
		extension, _, _ := strings.Cut(subtype, "+")
		attach(names.Legal(fmt.Sprint(kind, "-", len(out.Files)+1))+"."+names.Legal("_" + extension)[1:], mediaType, data)
	}
	for _, content := range in.Content {
		switch c := content.(type) {
		case *sdk.TextContent:
			texts = append(texts, c.Text)
		case *sdk.ImageContent:
			media(c.MIMEType, c.Data)
		case *sdk.AudioContent:
			media(c.MIMEType, c.Data)
		case *sdk.ResourceLink:
			texts = append(texts, strings.TrimSpace(fmt.Sprintf("%s <%s> %s", c.Name, c.URI, c.Description)))
		case *sdk.EmbeddedResource:
			if r := c.Resource; r != nil && r.Blob != nil {
				attach(path.Base(r.URI), r.MIMEType, r.Blob)
			} else if r != nil {
				texts, out.Sources = append(texts, r.Text), append(out.Sources, r.URI)
			}
		}
	}
	if len(out.Files) > maxFiles {
		out.Note = fmt.Sprintf("Of the result's %d files only the first %d were kept: ask for fewer at a time.", len(out.Files), maxFiles)
		out.Files = out.Files[:maxFiles]
	}
	var structured jsontext.Value
	if in.StructuredContent != nil {
		structured, _ = stdjson.Marshal(in.StructuredContent) // it came from JSON
	}
	out.Value = combine(texts, structured)
	return out
}

// combine makes one value of a result's texts and its structured content, which
// usually say the same and should not cost tokens twice.
func combine(texts []string, structured jsontext.Value) jsontext.Value {
	text := textValue(texts)
	if structured == nil || structured.Kind() == 'n' || jsonptr.Equal(structured, text) {
		return text // which has the server's order of keys
	}
	if strings.Join(texts, "") == "" {
		return structured
	}
	members, repeated := 0, false
	for _, v := range jsonptr.Children(structured) {
		members, repeated = members+1, repeated || jsonptr.Equal(v, text) || jsonptr.Equal(v, jsonptr.Quote(texts[0])) && len(texts) == 1
	}
	switch {
	case repeated && members == 1: // a wrapper, since structured content had to be an object
		return text
	case repeated:
		return structured
	}
	return fmt.Appendf(nil, `{"text":%s,"data":%s}`, text, structured)
}

// textValue keeps JSON as JSON, so that it can be shortened and read by pointer.
func textValue(texts []string) jsontext.Value {
	values := make([][]byte, len(texts))
	for i, text := range texts {
		v := jsontext.Value(text)
		if v.Kind() != '{' && v.Kind() != '[' || !v.IsValid() || v.Compact() != nil {
			values = nil
			break
		}
		values[i] = v
	}
	switch len(values) {
	case 0:
		return jsonptr.Quote(strings.Join(texts, "\n"))
	case 1:
		return values[0]
	}
	return fmt.Appendf(nil, "[%s]", bytes.Join(values, []byte(",")))
}

// fileContent converts a file for a client.
func fileContent(file event.Attachment) sdk.Content {
	switch kind, _, _ := strings.Cut(file.MediaType, "/"); {
	case file.Data == nil && file.URL != "":
		return &sdk.ResourceLink{URI: file.URL, Name: file.Name, MIMEType: file.MediaType}
	case kind == "image":
		return &sdk.ImageContent{MIMEType: file.MediaType, Data: file.Data}
	case kind == "audio":
		return &sdk.AudioContent{MIMEType: file.MediaType, Data: file.Data}
	}
	uri := "errand:///files/" + url.PathEscape(cmp.Or(file.Name, "file"))
	return &sdk.EmbeddedResource{Resource: &sdk.ResourceContents{URI: uri, MIMEType: file.MediaType, Blob: file.Data}}
}

func success(text string) *sdk.CallToolResult {
	return &sdk.CallToolResult{Content: []sdk.Content{&sdk.TextContent{Text: text}}}
}

func failure(text string) *sdk.CallToolResult {
	result := success(text)
	result.IsError = true
	return result
}
