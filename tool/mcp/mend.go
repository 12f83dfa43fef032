package mcp

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"maps"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand/internal/clip"
	"github.com/errand/errand/internal/jsonptr"
	"github.com/errand/errand/internal/lazy"
)

// This file mends what servers get wrong in their messages. The SDK would drop such
// a message, and the call would wait, or fail a whole list or result for one part.

// mended returns a message as the SDK can read it, or nil if it is no JSON object.
func mended(message jsontext.Value) jsontext.Value {
	if message = validJSON(message); message.Kind() != '{' {
		return nil
	}
	fields := membersOf(message)
	result := membersOf(fields["result"])
	// The tools come first, while they are still parts of the message.
	message = editParts(message, objectsAt(result["tools"], []string{"*"}), mendedTool)
	set := func(pointer string, v jsontext.Value) { message, _ = jsonptr.Set(message, pointer, v) } // it is an object
	if fields["method"] == nil && (fields["result"] != nil || fields["error"] != nil) {
		if number, err := strconv.ParseUint(jsonptr.Text(fields["id"]), 10, 63); err == nil && fields["id"].Kind() == '"' {
			set("/id", strconv.AppendUint(nil, number, 10))
		}
		if fields["jsonrpc"] == nil && fields["id"] != nil {
			set("/jsonrpc", jsonptr.Quote("2.0"))
		}
		if failure := fields["error"]; failure != nil && failure.Kind() != 'n' {
			set("/error", mendedError(failure))
		}
	}
	if content := result["content"]; content != nil && content.Kind() != 'n' {
		if better := mendedContent(content); better != nil {
			set("/result/content", better)
		}
	}
	return withExactForms(message)
}

// membersOf reads an object once, where looking up each member would read a long one again.
func membersOf(object jsontext.Value) map[string]jsontext.Value {
	if object.Kind() != '{' {
		return nil
	}
	return maps.Collect(jsonptr.Children(object))
}

// notNumber matches a string too, so that nothing inside one is replaced.
var notNumber = lazy.Regexp(`"(?:[^"\\]|\\.)*"|-?Infinity|NaN`)

// validJSON makes up for text that is not UTF-8, and for the NaN that Python prints.
func validJSON(text []byte) jsontext.Value {
	if jsontext.Value(text).IsValid() {
		return text
	}
	v := jsontext.Value(notNumber().ReplaceAllFunc(bytes.ToValidUTF8(text, []byte("\ufffd")), func(match []byte) []byte {
		if match[0] == '"' {
			return match
		}
		return []byte("null")
	}))
	if v.Format(jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true)) != nil {
		return nil
	}
	return v
}

func mendedError(failure jsontext.Value) jsontext.Value {
	code, _ := jsonptr.Get(failure, "/code")
	message, _ := jsonptr.Get(failure, "/message")
	if code.Kind() == '0' && message.Kind() == '"' {
		return failure
	}
	return fmt.Appendf(nil, `{"code":-32603,"message":%s}`, jsonptr.Quote(jsonptr.Text(failure)))
}

// mendedContent returns nil if nothing is wrong. What cannot be read becomes text.
func mendedContent(content jsontext.Value) jsontext.Value {
	if content.Kind() != '[' {
		content = fmt.Appendf(nil, "[%s]", content)
		if better := mendedContent(content); better != nil {
			return better
		}
		return content
	}
	var blocks [][]byte
	changed := false
	for _, block := range jsonptr.Children(content) {
		better := mendedBlock(block)
		blocks, changed = append(blocks, better), changed || !bytes.Equal(better, block)
	}
	if !changed {
		return nil
	}
	return fmt.Appendf(nil, "[%s]", bytes.Join(blocks, []byte(",")))
}

func mendedBlock(block jsontext.Value) jsontext.Value {
	get := func(pointer string) jsontext.Value {
		v, _ := jsonptr.Get(block, pointer)
		return v
	}
	asText := func(text string) jsontext.Value {
		return fmt.Appendf(nil, `{"type":"text","text":%s}`, jsonptr.Quote(text))
	}
	switch kind := jsonptr.Text(get("/type")); {
	case kind == "text" && get("/text").Kind() == '"', kind == "resource" && get("/resource").Kind() == '{', kind == "resource_link":
		return block
	case get("/text") != nil:
		return asText(jsonptr.Text(get("/text")))
	case kind == "image" || kind == "audio":
		data := jsonptr.Text(get("/data"))
		if _, rest, isURL := strings.Cut(data, ";base64,"); isURL {
			data = rest
			block, _ = jsonptr.Set(block, "/data", jsonptr.Quote(data))
		}
		if _, err := base64.StdEncoding.DecodeString(data); err != nil || data == "" {
			return asText(fmt.Sprintf("(An %s whose data is not base64: %s)", kind, clip.Text(data, 100)))
		}
		return block
	}
	return asText(jsonptr.Text(block))
}

// mendedTool drops each field that has the wrong type, and any that errand does not read.
func mendedTool(entry jsontext.Value) jsontext.Value {
	kinds := map[string]jsontext.Kind{"name": '"', "title": '"', "description": '"', "inputSchema": '{', "outputSchema": '{', "annotations": '{'}
	return jsonptr.Map(entry, func(name string, v jsontext.Value) (string, jsontext.Value) {
		if name == "inputSchema" && v.Kind() == '"' { // it was encoded twice
			v = validJSON([]byte(jsonptr.Text(v)))
		}
		if v.Kind() != kinds[name] {
			return name, nil
		}
		if name == "inputSchema" {
			return name, exactInput(v)
		}
		if name == "annotations" {
			v = jsonptr.Map(v, func(hint string, v jsontext.Value) (string, jsontext.Value) {
				if hint == "title" || v.Kind() != 't' && v.Kind() != 'f' {
					return hint, nil
				}
				return hint, v
			})
		}
		return name, v
	})
}
