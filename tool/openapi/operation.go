package openapi

import (
	"cmp"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand/event"
	"github.com/errand/errand/tool"
)

const maxOperations = 100_000

// operation is one method on one path.
type operation struct {
	api          *API
	name         string
	method, path string
	route        func() string // see readRoute
	node         node
	item         []node // the path item, then what it refers to
	inputs       func() *inputs
	mayFind      func() bool // see readMayFind
}

// lostPath is a path item whose operations could not be read.
type lostPath struct {
	path string
	err  error
}

var methods = []string{"get", "put", "post", "delete", "options", "head", "patch", "trace", "query"}

func (a *API) findOperations() {
	for _, section := range []string{"paths", "x-ms-paths"} {
		paths, err := a.doc.resolve(a.doc.root.get(section))
		if err != nil {
			a.lostPaths = append(a.lostPaths, lostPath{section, err})
		}
		for path, item := range paths.members() {
			if !strings.HasPrefix(path, "x-") && len(a.operations) <= maxOperations && a.doc.exhausted() == nil {
				a.addPath(path, item)
			}
		}
	}
	// A path may be written twice. Of two definitions of one operation, the later counts.
	latest := make(map[[2]string]*operation, len(a.operations))
	for _, op := range a.operations {
		latest[[2]string{op.method, op.path}] = op
	}
	if len(a.operations) <= maxOperations {
		a.operations = slices.DeleteFunc(a.operations, func(op *operation) bool { return latest[[2]string{op.method, op.path}] != op })
	}
}

func (a *API) addPath(path string, item node) {
	layers := []node{item}
	if target, err := a.doc.resolve(item); err != nil {
		a.lostPaths = append(a.lostPaths, lostPath{path, err})
	} else if target != item {
		layers = append(layers, target)
	}
	seen := map[string]bool{}
	add := func(method string, n node) {
		if !seen[method] {
			seen[method] = true
			op := &operation{api: a, method: method, path: path, node: cmp.Or(a.doc.deref(n), n), item: layers}
			op.route, op.inputs = sync.OnceValue(op.readRoute), sync.OnceValue(op.readInputs)
			op.mayFind = sync.OnceValue(op.readMayFind)
			a.operations = append(a.operations, op)
			a.doc.spend(op.size())
		}
	}
	for _, layer := range layers {
		for key, n := range layer.members() {
			if slices.Contains(methods, strings.ToLower(key)) {
				add(strings.ToUpper(key), layer.get(key))
			} else if key == "additionalOperations" {
				for method, n := range n.members() {
					add(method, n)
				}
			}
		}
	}
}

// size counts the text that the operation makes its own, wherever it is written.
func (op *operation) size() int {
	d := op.api.doc
	size := len(op.path) + len(op.node.raw()) + len(op.inherited("description").raw()) + len(op.inherited("summary").raw())
	for _, owner := range op.owners() {
		for p := range d.deref(owner.get("parameters")).items() {
			size += fieldCost + len(d.deref(p).get("name").raw())
		}
	}
	return size
}

// owners lists the operation and its path item, from the nearest.
func (op *operation) owners() []node { return append([]node{op.node}, op.item...) }

func (op *operation) title() string { return op.method + " " + op.path }

func (op *operation) safe() bool { return op.method == http.MethodGet || op.method == http.MethodHead }

// declares reports whether the document lists a status among the operation's responses.
func (op *operation) declares(status int) bool {
	return op.api.doc.deref(op.node.get("responses")).has(strconv.Itoa(status))
}

// inherited returns the operation's own value for key, or else its path's.
func (op *operation) inherited(key string) node {
	return cmp.Or(op.node.get(key), op.item[0].get(key), op.item[len(op.item)-1].get(key))
}

func (op *operation) summary() string {
	return strings.TrimSpace(op.inherited("summary").text())
}

func (op *operation) description() string {
	lines := []string{op.title()}
	if op.node.get("deprecated").isTrue() {
		lines = append(lines, "Deprecated.")
	}
	summary, details := op.summary(), strings.TrimSpace(op.inherited("description").text())
	if rest, repeats := strings.CutPrefix(details, summary); summary != "" && (!repeats || rest != "" && isAlphanumeric(rest[0])) {
		lines = append(lines, summary)
	}
	if details != "" {
		lines = append(lines, details)
	}
	return strings.Join(lines, "\n")
}

func (op *operation) tool() *tool.Tool {
	t := &tool.Tool{
		ID:          op.id(),
		Name:        op.name,
		Description: op.description(),
		Operation:   op.title(),
		Tags:        op.node.get("tags").texts(),
		Schema:      sync.OnceValues(op.schema),
		Hints:       op.hints,
		Returns:     op.returns,
		Follow:      op.follow,
		Run:         op.run,
		Preview:     op.preview,
		Target:      op.target,
		Change:      op.change,
		ReadOnly:    op.safe(),
		Idempotent:  !op.safe() && op.inputs().idempotencyKey != "",
	}
	if op.api.people != nil {
		t.SignIn = op.signIn
	}
	if op.method == http.MethodDelete {
		t.Risk = event.RiskHigh
	}
	return t
}

func (op *operation) schema() (jsontext.Value, error) {
	w := newSchemaWriter(op.api.doc)
	schema, err := w.arguments(op)
	if len(w.defs) > 0 {
		var defs object
		for _, def := range w.defs {
			defs = append(defs, member{def.name, def.json})
		}
		schema.set("$defs", defs.json())
	}
	if err := cmp.Or(op.api.doc.exhausted(), err); err != nil {
		return nil, err
	}
	return schema.json(), nil
}

// offer is a media type in which a body is given or taken.
type offer struct {
	mediaType        string
	schema, encoding node
}

func (d *document) offers(content node) (offers []offer) {
	for name, media := range content.members() {
		media = d.deref(media)
		offers = append(offers, offer{name, media.get("schema"), media.get("encoding")})
	}
	return offers
}

// success returns the successful responses, or else the default one.
func (op *operation) success() (list []node) {
	responses := op.api.doc.deref(op.node.get("responses"))
	for status, response := range responses.members() {
		if strings.HasPrefix(status, "2") {
			list = append(list, op.api.doc.deref(response))
		}
	}
	if len(list) == 0 {
		list = append(list, op.api.doc.deref(responses.get("default")))
	}
	return list
}

// replies returns the forms that a successful reply may take, JSON first.
func (op *operation) replies() (offers []offer) {
	for _, response := range op.success() {
		offers = append(offers, op.offersOf(response)...)
	}
	return jsonFirst(offers)
}

// offersOf returns the forms of one response, JSON first.
func (op *operation) offersOf(response node) (offers []offer) {
	d := op.api.doc
	if !d.swagger {
		return jsonFirst(d.offers(response.get("content")))
	}
	produces := cmp.Or(op.node.get("produces"), d.root.get("produces")).texts()
	isFile := d.deref(response.get("schema")).get("type").is("file")
	if len(produces) == 0 || isFile {
		produces = []string{"*/*"}
	}
	for _, name := range produces {
		offers = append(offers, offer{mediaType: name, schema: response.get("schema")})
	}
	return jsonFirst(offers)
}

func jsonFirst(offers []offer) []offer {
	rank := func(o offer) int {
		switch name := mediaType(o.mediaType); {
		case name == jsonType:
			return 0
		case isJSON(name):
			return 1
		}
		return 2
	}
	slices.SortStableFunc(offers, func(a, b offer) int { return rank(a) - rank(b) })
	return offers
}
