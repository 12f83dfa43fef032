package openapi

import (
	"cmp"
	"errors"
	"fmt"
	"iter"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand/internal/textfile"
	"github.com/errand/errand/internal/yamljson"
)

// document is an entry file and the files that it refers to.
type document struct {
	root    node
	swagger bool // version 2.0
	modern  bool // version 3.1 or later, whose schemas are JSON Schema 2020-12
	strict  bool // see Config.Strict
	nest    bool // written by NestJS
	files   map[string]*file

	targets memo[reference, target]
	anchors memo[*file, map[string]node]
	texts   memo[node, string]          // descriptions that operations share
	keys    memo[node, map[string]node] // the containers that pointers pass through
	shapes  memo[node, *shape]

	// spare is what is left of the work that following references may cause.
	spare atomic.Int64
}

// References let a small document stand for a vast one. The work of following
// them is counted in bytes, of which real documents need a few times their size.
const (
	baseAllowance  = 128 << 20
	allowanceRatio = 16
	fieldCost      = 100
)

// spend counts work, and reports whether it may go on.
func (d *document) spend(bytes int) bool { return d.spare.Add(-int64(bytes)) >= 0 }

// exhausted returns an error once work has been left undone.
func (d *document) exhausted() error {
	if d.spare.Load() < 0 {
		return faultAt(d.root, "the document is refused: its references expand past the limit, which is %d MiB of work plus %d times its size", baseAllowance>>20, allowanceRatio)
	}
	return nil
}

// file is one part of a document.
type file struct {
	name     string   // for messages
	location *url.URL // nil for bytes given to Parse
	err      error    // why it was not read, which matters only if it is used
	json     []byte
	spans    []span
	yamlLine func() func(jsontext.Pointer) int // nil for JSON
}

func parseFile(name string, location *url.URL, data []byte) (*file, error) {
	text, err := textfile.Decode(data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	f := &file{name: name, location: location, json: text}
	f.spans, err = scan(text)
	if err == nil {
		return f, nil
	}
	// The text is YAML, or broken JSON, for which this finds the line.
	f.json, err = yamljson.ConvertLenient(text)
	if err == nil {
		f.spans, err = scan(f.json)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	f.yamlLine = sync.OnceValue(func() func(jsontext.Pointer) int { return yamljson.Lines(text) })
	return f, nil
}

func (f *file) root() node { return node{f, 0} }

func (n node) line() int {
	if n.file.yamlLine != nil {
		return n.file.yamlLine()(n.pointer())
	}
	line, _ := textfile.Position(n.file.json, int(n.file.spans[n.index].start))
	return line
}

// externalRefs yields each $ref that names another file.
func (f *file) externalRefs() iter.Seq[string] {
	return func(yield func(string) bool) {
		for i := range len(f.spans) - 1 {
			key := node{f, uint32(i)}
			if !key.is("$ref") {
				continue
			}
			if raw := key.after().raw(); raw[0] == '"' && raw[1] != '#' && !yield(plainText(raw)) {
				return
			}
		}
	}
}

// locate returns the address of the file that a $ref in f names.
func (f *file) locate(ref string) (*url.URL, error) {
	address, _, _ := strings.Cut(ref, "#")
	u, err := url.Parse(strings.ReplaceAll(address, `\`, "/"))
	switch {
	case err != nil:
		return nil, errors.New("it is not a valid address")
	case f.location != nil:
		return f.location.ResolveReference(u), nil
	case !u.IsAbs():
		return nil, errors.New("a document given as bytes has no folder; use Load")
	}
	return u, nil
}

func newDocument(entry *file) (*document, error) {
	root := entry.root()
	d := &document{root: root, files: map[string]*file{}}
	switch version := cmp.Or(root.get("openapi").text(), root.get("swagger").text(), root.get("swaggerVersion").text()); {
	case version == "" && root.has("overlay"):
		return nil, fmt.Errorf("%s is an overlay: give it with --overlay (Config.Overlays), beside the document that it mends", entry.name)
	case version == "":
		return nil, fmt.Errorf(`%s is not an OpenAPI document: it has no "openapi" or "swagger" version`, entry.name)
	case version[0] == '2':
		d.swagger = true
	case version[0] == '3':
		d.modern = version != "3" && !strings.HasPrefix(version, "3.0")
	default:
		return nil, fmt.Errorf("%s has version %.20q: errand reads Swagger 2.0 and OpenAPI 3.0 to 3.2", entry.name, version)
	}
	return d, nil
}

// reference is the text of a $ref and the file in which it stands.
type reference struct {
	file *file
	text string
}

// target is the outcome of following one $ref.
type target struct {
	node node
	err  error
}

// follow returns what the value of a $ref points at.
func (d *document) follow(ref node) (node, error) {
	r := reference{ref.file, ref.text()}
	t := d.targets.get(r, func() target {
		n, err := d.find(r.file, r.text)
		return target{n, err}
	})
	if t.err != nil {
		return node{}, faultAt(ref, "$ref %q: %v", r.text, t.err)
	}
	return t.node, nil
}

func (d *document) find(f *file, ref string) (node, error) {
	address, fragment, _ := strings.Cut(ref, "#")
	if address != "" {
		location, err := f.locate(address)
		if err != nil {
			return node{}, err
		}
		f = d.files[location.String()]
		if f == nil {
			return node{}, errors.New("that file was not read")
		}
		if f.err != nil {
			return node{}, f.err
		}
	}
	if unescaped, err := url.PathUnescape(fragment); err == nil {
		fragment = unescaped
	}
	if fragment != "" && !strings.Contains(fragment, "/") {
		return d.anchor(f, fragment)
	}
	n := f.root()
	for token := range jsontext.Pointer(fragment).Tokens() {
		child := d.child(n, token)
		if ref := d.child(n, "$ref"); !child.exists() && ref.kind() == '"' && !strings.Contains(ref.text(), "#") {
			// Split documents put "schemas: {$ref: schemas.yaml}" on the way.
			whole, _ := d.find(n.file, ref.text())
			child = d.child(whole, token)
		}
		n = child
		if !n.exists() {
			return node{}, fmt.Errorf("there is no %q", token)
		}
	}
	return n, nil
}

func (d *document) child(n node, key string) node {
	return d.keys.get(n, func() map[string]node {
		keys := map[string]node{}
		for key, child := range n.children() {
			keys[key] = child
		}
		return keys
	})[key]
}

// anchor finds the schema with an $anchor.
func (d *document) anchor(f *file, name string) (node, error) {
	n := d.anchors.get(f, func() map[string]node {
		anchors := map[string]node{}
		for i := range f.spans {
			if n := (node{f, uint32(i)}); n.has("$anchor") {
				anchors[n.get("$anchor").text()] = n
			}
		}
		return anchors
	})[name]
	if !n.exists() {
		return n, fmt.Errorf("there is no anchor %q", name)
	}
	return n, nil
}

// maxHops bounds a chain of references, or of schemas that are made of others.
const maxHops = 100

// resolve follows references until it reaches a value that is not one.
func (d *document) resolve(n node) (node, error) {
	start := n
	for range maxHops {
		ref := n.get("$ref")
		if ref.kind() != '"' {
			return n, nil
		}
		var err error
		n, err = d.follow(ref)
		if err != nil {
			return node{}, err
		}
	}
	return node{}, faultAt(start, "$ref %q leads only to other references", start.get("$ref").text())
}

// deref is resolve for callers to whom a broken reference is an absent value.
func (d *document) deref(n node) node {
	n, _ = d.resolve(n)
	return n
}

// memo keeps the results of a pure function. It holds no lock while computing,
// so the function may use the memo too.
type memo[K comparable, V any] struct {
	mu     sync.Mutex
	values map[K]V
}

func (m *memo[K, V]) get(key K, compute func() V) V {
	m.mu.Lock()
	v, ok := m.values[key]
	m.mu.Unlock()
	if ok {
		return v
	}
	v = compute()
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.values == nil {
		m.values = map[K]V{}
	}
	m.values[key] = v
	return v
}
