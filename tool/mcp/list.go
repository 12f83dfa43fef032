package mcp

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/errand/errand/event"
	"github.com/errand/errand/internal/jsonptr"
	"github.com/errand/errand/internal/jsontree"
	"github.com/errand/errand/internal/redact"
	"github.com/errand/errand/internal/shape"
	"github.com/errand/errand/internal/textfile"
	"github.com/errand/errand/tool"
)

// listed is one entry of a tools/list result.
type listed struct {
	Name         string         `json:"name"`
	Title        string         `json:"title"`
	Description  string         `json:"description"`
	InputSchema  jsontext.Value `json:"inputSchema,omitzero"`
	OutputSchema jsontext.Value `json:"outputSchema,omitzero"`
	Annotations  struct {
		ReadOnly    bool  `json:"readOnlyHint"`
		Idempotent  bool  `json:"idempotentHint"`
		Destructive *bool `json:"destructiveHint"`
	} `json:"annotations"`
}

// listedOf masks secrets, since a server may describe a tool by its connection.
func listedOf(t *sdk.Tool, secrets redact.Secrets) listed {
	l := listed{Name: t.Name, Title: secrets.String(t.Title), Description: secrets.String(t.Description)}
	l.InputSchema = maskSchema(exactSchema(t.InputSchema), secrets)
	l.OutputSchema = secrets.JSON(exactSchema(t.OutputSchema))
	if a := t.Annotations; a != nil {
		l.Annotations.ReadOnly, l.Annotations.Idempotent = a.ReadOnlyHint, a.IdempotentHint
		l.Annotations.Destructive = a.DestructiveHint
	}
	return l
}

// maskSchema leaves names and constraints alone, or the tool could not be called.
func maskSchema(schema jsontext.Value, secrets redact.Secrets) jsontext.Value {
	if bytes.Equal(secrets.JSON(schema), schema) {
		return schema
	}
	return jsonptr.Map(schema, func(keyword string, v jsontext.Value) (string, jsontext.Value) {
		if v.Kind() != '{' && slices.Contains([]string{"title", "description", "default", "examples"}, keyword) {
			return keyword, secrets.JSON(v)
		}
		return keyword, maskSchema(v, secrets)
	})
}

func (l listed) equal(m listed) bool {
	return l.Name == m.Name && l.Title == m.Title && l.Description == m.Description &&
		l.hints() == m.hints() && bytes.Equal(l.InputSchema, m.InputSchema) && bytes.Equal(l.OutputSchema, m.OutputSchema)
}

// destructive is the protocol's default for a tool that does not say, unless it only reads.
func (l listed) destructive() bool {
	return !l.Annotations.ReadOnly && (l.Annotations.Destructive == nil || *l.Annotations.Destructive)
}

func (l listed) hints() [3]bool {
	return [3]bool{l.Annotations.ReadOnly, l.Annotations.Idempotent, l.destructive()}
}

// tool returns l without a way to run it. A hint that asks for more care is
// always believed, and one that asks for less only if trusted.
func (l listed) tool(trusted bool) *tool.Tool {
	t := &tool.Tool{
		Name:        l.Name,
		Description: cmp.Or(l.Description, l.Title),
		ReadOnly:    trusted && l.Annotations.ReadOnly,
		Idempotent:  trusted && l.Annotations.Idempotent,
	}
	if l.destructive() {
		t.Risk = event.RiskHigh
	}
	if len(l.InputSchema) > 0 && l.InputSchema.Kind() != 'n' {
		t.Schema = func() (jsontext.Value, error) { return l.InputSchema, nil }
	}
	if len(l.OutputSchema) > 0 {
		t.Returns = l.returns
	}
	return t
}

func (l listed) returns() string {
	// Servers wrap what is no object in a lone "result". Whether [combine] keeps the
	// wrapper depends on the text that comes with it, so no shape can be promised.
	if fields := jsontree.Parse(l.OutputSchema).Get("properties"); len(fields.Members()) == 1 && fields.Get("result") != nil {
		return ""
	}
	return shape.OfSchema(l.OutputSchema)
}

// LoadFile reads a saved tools/list: the result, the whole JSON-RPC response, or
// the bare array. Its tools can be searched and chosen, but not run.
func LoadFile(path string) (tool.Set, error) {
	text, err := textfile.Read(path, maxFileSize)
	if err != nil {
		return nil, err
	}
	var file struct {
		Tools  []listed `json:"tools"`
		Result struct {
			Tools []listed `json:"tools"`
		} `json:"result"`
	}
	var into any = &file
	if jsontext.Value(text).Kind() == '[' {
		into = &file.Tools
	}
	if err := json.Unmarshal(text, into, jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true)); err != nil {
		return nil, fileError(path, text, err)
	}
	list := file.Tools
	if list == nil {
		list = file.Result.Tools
	}
	if list == nil {
		return nil, fmt.Errorf(`%s has no "tools" array, so it is not a saved MCP tools/list`, path)
	}
	refuse := func(context.Context, tool.Call) (tool.Result, error) {
		return tool.Result{}, errors.New("this tool comes from a saved list, so it cannot run; connect to its MCP server to call it")
	}
	tools := make(tool.Set, len(list))
	seen := make(map[string]bool, len(list))
	for i := range list {
		switch name := list[i].Name; {
		case name == "":
			return nil, fmt.Errorf("%s: tool %d has no name", path, i+1)
		case seen[name]:
			return nil, fmt.Errorf("%s: two tools are named %q", path, name)
		}
		seen[list[i].Name] = true
		tools[i] = list[i].tool(false)
		tools[i].Run = refuse
	}
	return tools, nil
}
