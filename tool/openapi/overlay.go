package openapi

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/speakeasy-api/openapi/overlay"
	"gopkg.in/yaml.v3"

	"github.com/errand/errand/internal/jsonptr"
	"github.com/errand/errand/internal/redact"
)

// maxOverlaid bounds the keys and values that overlays write in all. An action writes its
// update once for each target, and a copy can double a document.
const maxOverlaid = 2_000_000

// An overlayRoom is what overlays may still write.
type overlayRoom struct{ nodes, bytes int64 }

// overlaid returns the entry file with [Config.Overlays] applied, and a fault for
// each action that found nothing to act on.
func (l *loader) overlaid(ctx context.Context, entry *file) (mended *file, idle []error, err error) {
	if len(l.config.Overlays) == 0 {
		return entry, nil, nil
	}
	tree := &yaml.Node{Kind: yaml.DocumentNode, Content: []*yaml.Node{treeOf(entry.root())}}
	room := overlayRoom{maxOverlaid, l.config.MaxDocumentBytes}
	for _, source := range l.config.Overlays {
		actions, err := l.overlayActions(ctx, source)
		if err != nil {
			return nil, nil, err
		}
		for action := range actions.items() {
			if ctx.Err() != nil {
				return nil, nil, fmt.Errorf("applying the overlays to %s: %w", entry.name, context.Cause(ctx))
			}
			found, err := applyAction(action, tree, &room)
			if err != nil {
				return nil, nil, err
			}
			if !found {
				idle = append(idle, faultAt(action, "the target %s matches nothing in %s, so this action does nothing", action.get("target").text(), entry.name))
			}
		}
	}
	l.left += int64(len(entry.json)) // The result takes its place.
	mended, err = l.parse(entry.name, entry.location, appendJSON(nil, tree.Content[0]), nil)
	if err == nil {
		mended.yamlLine = func() func(jsontext.Pointer) int { return entry.lineNear }
	}
	return mended, idle, err
}

// lineNear returns the line of a place, or of its nearest parent if an overlay added it.
func (f *file) lineNear(pointer jsontext.Pointer) int {
	at := f.root()
	for token := range pointer.Tokens() {
		parent := at
		for key, child := range parent.children() {
			if key == token {
				at = child
			}
		}
		if at == parent {
			break
		}
	}
	return at.line()
}

// overlayActions reads an overlay, and returns its list of actions.
func (l *loader) overlayActions(ctx context.Context, source string) (node, error) {
	var f *file
	address, err := url.Parse(source)
	switch {
	case !isURL(source):
		f, err = l.read(source, nil)
	case err != nil:
		err = fmt.Errorf("%s is not a valid URL", redact.URL(source))
	default:
		f, err = l.fetch(ctx, address)
	}
	if err != nil {
		return node{}, fmt.Errorf("--overlay (Config.Overlays): %w", err)
	}
	root := f.root()
	if version := root.get("overlay").text(); version != "1" && !strings.HasPrefix(version, "1.") {
		return node{}, faultAt(root, `this is not an OpenAPI Overlay, which begins with "overlay: 1.1.0" or 1.0.0`)
	}
	if root.get("actions").kind() != '[' {
		return node{}, faultAt(root, `an overlay needs a list of "actions"`)
	}
	return root.get("actions"), nil
}

// applyAction changes tree, and reports whether the action's target is in it.
func applyAction(n node, tree *yaml.Node, room *overlayRoom) (found bool, err error) {
	target, update := n.get("target").text(), n.get("update")
	if target == "" || !n.has("remove") && !n.has("copy") && !update.exists() {
		return false, faultAt(n, `an action needs a "target", and one of "update", "remove" and "copy"`)
	}
	o := overlay.Overlay{Version: overlay.Version110}
	if _, err := o.NewPath(target, nil); err != nil && strings.HasPrefix(n.file.root().get("overlay").text(), "1.0") {
		o.JSONPathVersion = overlay.JSONPathLegacy // Tools for 1.0 also took $.paths./pets.get.
	}
	path, err := o.NewPath(target, nil)
	if err != nil {
		return false, faultAt(n.get("target"), "the target is not a JSONPath, in which a key with marks is written ['/like-this']: %s", strings.TrimSpace(err.Error()))
	}
	if n.has("copy") && !update.exists() {
		source, err := o.NewPath(n.get("copy").text(), nil)
		if err != nil || len(source.Query(tree)) != 1 {
			return false, faultAt(n.get("copy"), `"copy" must be a JSONPath to exactly one part of the document`)
		}
		update = nodeOf(appendJSON(nil, source.Query(tree)[0]))
	}
	targets := path.Query(tree)
	switch {
	case n.get("remove").isTrue():
		removeAll(tree.Content[0], targets)
	case update.exists() && update.kind() != 'n':
		err = room.take(update, len(targets))
		if err == nil {
			err = mergeAll(update, targets)
		}
	}
	if err != nil {
		return false, faultAt(n, "%v", err)
	}
	return len(targets) > 0, nil
}

func (r *overlayRoom) take(update node, times int) error {
	r.bytes -= int64(times) * int64(len(update.raw()))
	r.nodes -= int64(times) * countNodes(update)
	switch {
	case r.bytes < 0:
		return errors.New("with this action the overlays write more than a document may hold (MaxDocumentBytes): narrow its target, or write a $ref")
	case r.nodes < 0:
		return fmt.Errorf("with this action the overlays write over %d keys and values: narrow its target, or write a $ref", maxOverlaid)
	}
	return nil
}

func countNodes(n node) int64 {
	count := int64(1)
	for _, child := range n.children() {
		count += countNodes(child)
		if n.kind() == '{' {
			count++
		}
	}
	return count
}

// removeAll looks at the outer levels first, and no further than it must. The library
// would index the whole document for each action.
func removeAll(root *yaml.Node, targets []*yaml.Node) {
	left := map[*yaml.Node]bool{}
	for _, target := range targets {
		left[target] = true
	}
	for queue := []*yaml.Node{root}; len(queue) > 0 && len(left) > 0; queue = queue[1:] {
		parent, width := queue[0], 1
		if parent.Kind == yaml.MappingNode {
			width = 2 // A key and its value go together.
		}
		kept := parent.Content[:0]
		for entry := range slices.Chunk(parent.Content, width) {
			first, value := entry[0], entry[width-1]
			if len(value.Content) > 0 {
				queue = append(queue, value)
			}
			if !left[first] && !left[value] {
				kept = append(kept, entry...)
			}
			delete(left, first)
			delete(left, value)
		}
		parent.Content = kept
	}
}

// mergeAll gives the library one target at a time, since it walks all that it is given.
func mergeAll(update node, targets []*yaml.Node) error {
	for _, target := range targets {
		tagged := treeOf(update)
		eachScalar(tagged, func(s *yaml.Node) { s.Value = tagMark + s.Tag + " " + s.Value })
		// Version 1.1 spells out how 1.0 merges into a list, which the library does only for 1.1.
		o := overlay.Overlay{Version: overlay.Version110, Actions: []overlay.Action{{Target: "$", Update: *tagged}}}
		if err := o.ApplyTo(&yaml.Node{Kind: yaml.DocumentNode, Content: []*yaml.Node{target}}); err != nil {
			return err
		}
	}
	for _, target := range targets {
		eachScalar(target, func(s *yaml.Node) {
			if tagged, ok := strings.CutPrefix(s.Value, tagMark); ok {
				s.Tag, s.Value, _ = strings.Cut(tagged, " ")
			}
		})
	}
	return nil
}

// tagMark lets an update's values carry their types. The library keeps the type of the
// value that is replaced, so "default: 1" could not become "default: one". No text holds this byte.
const tagMark = "\xff"

// eachScalar visits the plain values in a tree, but not its keys.
func eachScalar(tree *yaml.Node, visit func(*yaml.Node)) {
	if tree.Kind == yaml.ScalarNode {
		visit(tree)
	}
	for i, child := range tree.Content {
		if tree.Kind != yaml.MappingNode || i%2 == 1 {
			eachScalar(child, visit)
		}
	}
}

// treeOf gives a value in the form that the library changes. Of a repeated key, the later counts.
func treeOf(n node) *yaml.Node {
	switch n.kind() {
	case '{':
		tree, index := &yaml.Node{Kind: yaml.MappingNode, Tag: "!!map"}, map[string]int{}
		for key, child := range n.members() {
			if i, repeated := index[key]; repeated {
				tree.Content[i] = treeOf(child)
				continue
			}
			index[key] = len(tree.Content) + 1
			tree.Content = append(tree.Content, &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: key}, treeOf(child))
		}
		return tree
	case '[':
		tree := &yaml.Node{Kind: yaml.SequenceNode, Tag: "!!seq"}
		for item := range n.items() {
			tree.Content = append(tree.Content, treeOf(item))
		}
		return tree
	}
	tag := "!!bool"
	switch kind := n.kind(); {
	case kind == '"':
		tag = "!!str"
	case kind == 'n':
		tag = "!!null"
	case kind == '0' && strings.ContainsAny(n.text(), ".eE"):
		tag = "!!float"
	case kind == '0':
		tag = "!!int"
	}
	return &yaml.Node{Kind: yaml.ScalarNode, Tag: tag, Value: plainText(n.raw())}
}

// appendJSON is the reverse of treeOf.
func appendJSON(out []byte, tree *yaml.Node) []byte {
	switch {
	case tree.Kind == yaml.ScalarNode && tree.Tag == "!!str":
		return append(out, jsonptr.Quote(tree.Value)...)
	case tree.Kind == yaml.ScalarNode:
		return append(out, tree.Value...)
	}
	brackets, separators := "[]", ",,"
	if tree.Kind == yaml.MappingNode {
		brackets, separators = "{}", ",:"
	}
	out = append(out, brackets[0])
	for i, child := range tree.Content {
		if i > 0 {
			out = append(out, separators[i%2])
		}
		out = appendJSON(out, child)
	}
	return append(out, brackets[1])
}
