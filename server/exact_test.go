package server_test

import (
	"bytes"
	"fmt"
	"net/http"
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/santhosh-tekuri/jsonschema/v6"
	"go.yaml.in/yaml/v4"
)

// The TypeScript client trusts openapi.yaml. So every JSON reply that any test here
// gets must fit its schema, and have no field that the document leaves out.

type replyRecorder struct {
	http.ResponseWriter
	status int
	body   bytes.Buffer
}

func (r *replyRecorder) Unwrap() http.ResponseWriter { return r.ResponseWriter }

func (r *replyRecorder) WriteHeader(status int) {
	r.status = status
	r.ResponseWriter.WriteHeader(status)
}

func (r *replyRecorder) Write(p []byte) (int, error) {
	if header := r.Header(); header.Get("Content-Type") == "application/json" && header.Get("Content-Disposition") == "" && r.body.Len() < 1<<20 {
		r.body.Write(p)
	}
	return r.ResponseWriter.Write(p)
}

func checkingReplies(t *testing.T, next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Upgrade") != "" {
			next.ServeHTTP(w, r)
			return
		}
		reply := &replyRecorder{ResponseWriter: w}
		next.ServeHTTP(reply, r)
		if size := reply.body.Len(); size == 0 || size >= 1<<20 || reply.status >= 300 || !strings.Contains(r.Pattern, " /v1/") {
			return
		}
		schema, err := theDocument().replySchema(r.Pattern, reply.status)
		if err == nil {
			value, _ := jsonschema.UnmarshalJSON(&reply.body) // nil fits no schema of a reply
			err = schema.Validate(value)
		}
		if err != nil {
			t.Errorf("%s: mend openapi.yaml, and run npm run types --prefix web: %.2000v", r.Pattern, err)
		}
	})
}

type document struct {
	sync.Mutex
	root     map[string]any
	compiler *jsonschema.Compiler
}

var theDocument = sync.OnceValue(func() *document {
	d := &document{compiler: jsonschema.NewCompiler()}
	var tree any
	data, err := os.ReadFile("openapi.yaml")
	if err == nil {
		err = yaml.Unmarshal(data, &tree)
	}
	if err == nil {
		data, err = json.Marshal(tree) // which also copies what anchors share
	}
	if err == nil {
		err = json.Unmarshal(data, &d.root)
	}
	if err == nil {
		closeObjects(d.root)
		err = d.compiler.AddResource("errand:///document", any(d.root))
	}
	if err != nil {
		panic(err)
	}
	return d
})

// closeObjects forbids unlisted fields wherever a schema describes a value, and not a part of one.
func closeObjects(node any) {
	forbid := func(child any) {
		schema, _ := child.(map[string]any)
		if schema["$ref"] != nil || schema["properties"] != nil || schema["allOf"] != nil || schema["oneOf"] != nil {
			schema["unevaluatedProperties"] = false
		}
	}
	switch node := node.(type) {
	case []any:
		for _, item := range node {
			closeObjects(item)
		}
	case map[string]any:
		properties, _ := node["properties"].(map[string]any)
		for _, child := range properties {
			forbid(child)
		}
		for key, child := range node {
			if key == "schema" || key == "items" || key == "additionalProperties" {
				forbid(child)
			}
			closeObjects(child)
		}
	}
}

func (d *document) replySchema(pattern string, status int) (*jsonschema.Schema, error) {
	method, path, _ := strings.Cut(pattern, " ")
	var node any = d.root
	pointer := "#"
	for _, key := range []string{"paths", path, strings.ToLower(method), "responses", fmt.Sprint(status)} {
		parent, _ := node.(map[string]any)
		node, pointer = parent[key], pointer+"/"+strings.ReplaceAll(key, "/", "~1")
	}
	if response, _ := node.(map[string]any); response["$ref"] != nil {
		pointer = response["$ref"].(string)
	}
	d.Lock()
	defer d.Unlock()
	return d.compiler.Compile("errand:///document" + pointer + "/content/application~1json/schema")
}
