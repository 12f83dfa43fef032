// Package changes turns what a tool says of a write into a row that a person can
// read, and tells whether a thing has changed since a row was shown.
package changes

import (
	"bytes"
	"cmp"
	"maps"
	"slices"
	"strings"

	udiff "github.com/aymanbagabas/go-udiff"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand/event"
	"github.com/errand/errand/internal/clip"
	"github.com/errand/errand/internal/ids"
	"github.com/errand/errand/internal/jsonptr"
	"github.com/errand/errand/internal/redact"
	"github.com/errand/errand/internal/result"
	"github.com/errand/errand/internal/secrets"
	"github.com/errand/errand/tool"
)

// Plain describes a write by its arguments alone, for a tool that says no more.
func Plain(t *tool.Tool, arguments jsontext.Value) tool.Change {
	summary, _, _ := strings.Cut(strings.TrimSpace(strings.TrimPrefix(t.Description, t.Operation)), "\n")
	summary, _, _ = strings.Cut(summary, ". ")
	change := tool.Change{Summary: cmp.Or(clip.Text(strings.TrimSuffix(summary, "."), 100), t.Name)}
	var add func(prefix string, object jsontext.Value)
	add = func(prefix string, object jsontext.Value) {
		for name, value := range jsonptr.Children(object) {
			if value.Kind() == '{' && prefix == "" && len(value) > len("{}") {
				add(name+".", value)
			} else {
				change.Fields = append(change.Fields, tool.FieldChange{Name: prefix + name, New: value})
			}
		}
	}
	add("", arguments)
	return change
}

// Digest identifies a field's value, whatever the order of its keys.
func Digest(value jsontext.Value) string {
	sorted, err := jsontext.AppendFormat(nil, value, jsontext.ReorderRawObjects(true))
	if err != nil {
		sorted = value
	}
	return ids.Of(sorted)[:16]
}

// Digests is [Digest] for each of several fields.
func Digests(values map[string]jsontext.Value) map[string]string {
	digests := make(map[string]string, len(values))
	for name, value := range values {
		digests[name] = Digest(value)
	}
	return digests
}

var null = jsontext.Value("null")

// Current returns the digest of a field as the thing has it, if that is known.
// A thing that does not exist has none of its fields.
func Current(change *tool.Change, field string) (digest string, known bool) {
	value := change.Current[field]
	if i := slices.IndexFunc(change.Fields, func(f tool.FieldChange) bool { return f.Name == field }); i >= 0 && change.Fields[i].Old != nil {
		value = change.Fields[i].Old
	}
	if change.Missing {
		value = null
	}
	if value == nil {
		return "", false
	}
	return Digest(value), true
}

// absent is the digest of a field that a thing was read without.
const absent = "absent"

// observed is [Current], but knows a field that the thing lacks.
func observed(change *tool.Change, field string) (digest string, known bool) {
	digest, known = Current(change, field)
	if !known && change.Current != nil {
		return absent, true
	}
	return digest, known
}

// Moved says how a thing differs from what its row showed, or nothing if the row
// still holds. Wrote reports whether an earlier row of the set left that digest.
// Expect names the fields that must hold although the write does not set them.
func Moved(row *event.Row, now *tool.Change, expect map[string]string, wrote func(thing, field, digest string) bool) string {
	if row.Thing != now.Thing { // a person's edit has aimed it elsewhere
		return ""
	}
	var moved []string
	before := maps.Clone(row.Before)
	for _, f := range now.Fields {
		if len(before) > 0 && f.New == nil { // a PUT also wipes a field that is new
			before[f.Name] = cmp.Or(before[f.Name], absent)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(before)) {
		digest, known := observed(now, name)
		written := slices.ContainsFunc(now.Fields, func(f tool.FieldChange) bool { return f.Name == name })
		switch {
		case !written && expect[name] == "":
		case !known:
			return "It could not be read again, so somebody may have changed it."
		case before[name] == absent && digest == Digest(null) && !now.Missing:
		case digest != before[name] && !wrote(row.Thing, name, digest):
			moved = append(moved, name)
		}
	}
	switch {
	case moved == nil:
		return ""
	case now.Missing:
		return "It no longer exists."
	}
	return "Somebody has changed " + strings.Join(moved, ", ") + " since this was shown."
}

// A Sheet makes the rows of one set, in order. A later row's old values are
// those that the earlier rows leave. The zero value is ready.
type Sheet struct {
	left map[[2]string]tool.FieldChange // by thing and field
	// found holds each field's digest from the first row that read it, since no later row shows its own read.
	found map[[2]string]string
	// creates says that an earlier row makes a thing whose address is not known yet.
	creates bool
}

// Differs says how a thing will differ from what an undo expects, once the
// earlier rows are done, or nothing if it will not.
func (s *Sheet) Differs(change *tool.Change, expect map[string]string) string {
	for _, name := range slices.Sorted(maps.Keys(expect)) {
		digest, known := Current(change, name)
		if earlier, ok := s.left[[2]string{change.Thing, name}]; ok {
			digest, known = Digest(earlier.New), true
		}
		switch {
		case known && digest == expect[name]:
		case change.Missing:
			return "it no longer exists"
		case !known:
			return "it could not be read, so it may have changed since"
		default:
			return "its " + name + " has changed since"
		}
	}
	return ""
}

// Row returns the next row. Expect is as for [Moved].
func (s *Sheet) Row(change *tool.Change, expect map[string]string) event.Row {
	row := event.Row{
		Summary: change.Summary, Subject: change.Subject, Place: change.Place, Thing: change.Thing,
		Undoable: change.Undo != nil && change.NoUndo == "", NoUndo: change.NoUndo,
	}
	var unchanged []event.FieldChange
	for _, f := range change.Fields {
		// What cannot be read may be no thing at all, as with two payments sent to one path.
		if earlier, ok := s.left[[2]string{change.Thing, f.Name}]; ok && (f.Old != nil || change.Missing) {
			f.Old, f.OldLabel = earlier.New, earlier.NewLabel
		}
		if change.Thing == "" && f.Old.Kind() == 'n' { // a new thing has no old values
			f.Old = nil
		}
		shown := field(f)
		shown.Unknown = f.Old == nil && change.Thing != "" && !change.Missing
		if f.Old != nil && jsonptr.Equal(f.Old, orNull(f.New)) {
			unchanged = append(unchanged, shown)
		} else {
			row.Fields = append(row.Fields, shown)
		}
	}
	if row.Fields == nil { // that the write changes nothing is worth seeing
		row.Fields = unchanged
	}
	for _, f := range change.Details {
		row.Fields = append(row.Fields, field(f))
	}
	if change.Thing != "" {
		s.remember(&row, change, expect)
	}
	s.creates = s.creates || change.Thing == ""
	return row
}

// remember notes the digests by which the row is checked, and the values that it leaves.
func (s *Sheet) remember(row *event.Row, change *tool.Change, expect map[string]string) {
	if s.left == nil {
		s.left, s.found = map[[2]string]tool.FieldChange{}, map[[2]string]string{}
	}
	row.Before, row.After = map[string]string{}, map[string]string{}
	checked := slices.Collect(maps.Keys(expect))
	for _, f := range change.Fields {
		f.New = orNull(f.New)
		s.left[[2]string{change.Thing, f.Name}], row.After[f.Name] = f, Digest(f.New)
		checked = append(checked, f.Name)
	}
	if change.Missing && s.creates { // an earlier row may be about to make it
		return
	}
	for _, name := range checked {
		key := [2]string{change.Thing, name}
		digest, known := observed(change, name)
		// If this row's read failed, a later row shows only what this one writes.
		s.found[key] = cmp.Or(s.found[key], digest, row.After[name])
		if known {
			row.Before[name] = s.found[key]
		}
	}
}

func orNull(value jsontext.Value) jsontext.Value {
	if value == nil {
		return null
	}
	return value
}

const (
	// A value longer than shortValue, or of several lines, is shown as a diff.
	shortValue = 160
	// longestDiff bounds what a row shows of one field. The exact request has it all.
	longestDiff = 64 << 10
)

// field returns a field as it is shown.
func field(f tool.FieldChange) event.FieldChange {
	shown := event.FieldChange{Name: f.Name, Title: f.Title, Old: f.Old, New: f.New, OldLabel: f.OldLabel, NewLabel: f.NewLabel}
	if secrets.IsRef(f.New) {
		shown.Old, shown.OldLabel, shown.NewLabel = nil, "", "(your secret)"
		return shown
	}
	before, longBefore := readable(f.Name, f.Old)
	after, longAfter := readable(f.Name, f.New)
	if !longBefore && !longAfter || f.NewLabel != "" {
		return shown
	}
	shown.Old, shown.New = nil, nil
	lines := strings.SplitAfterN(udiff.Unified("old", "new", before, after), "\n", 3)
	if len(lines) < 3 {
		shown.NewLabel = "(unchanged)"
		return shown
	}
	shown.Diff = lines[2]
	if len(shown.Diff) > longestDiff {
		shown.Diff = clip.Text(shown.Diff, longestDiff) + "\n[The rest is in the exact request.]\n"
	}
	return shown
}

// readable returns a value as lines of text, and whether it is too long or too
// opaque to show as it is.
func readable(name string, value jsontext.Value) (text string, long bool) {
	switch value.Kind() {
	case 0, 'n':
		return "", false
	case '"':
		text, long = result.Base64Text(name, value)
		if !long {
			text = jsonptr.Text(value)
		}
		long = long || len(text) > shortValue || strings.Contains(text, "\n")
	default:
		var lines strings.Builder
		encoded := outline(&lines, "", name, value)
		text, long = lines.String(), encoded || len(value) > shortValue
	}
	if text != "" && !strings.HasSuffix(text, "\n") {
		text += "\n"
	}
	return text, long
}

// outline writes a line for each value in an object or a list, under its dotted
// path, and reports whether any was text in base64. Such text is written out.
func outline(lines *strings.Builder, path, name string, value jsontext.Value) (encoded bool) {
	empty := true
	for key, child := range jsonptr.Children(value) {
		empty = false
		encoded = outline(lines, strings.TrimPrefix(path+"."+key, "."), key, child) || encoded
	}
	if !empty {
		return encoded
	}
	text := string(value)
	if value.Kind() == '"' {
		if decoded, ok := result.Base64Text(name, value); ok {
			text, encoded = "(from base64)\n    "+strings.ReplaceAll(strings.TrimSuffix(decoded, "\n"), "\n", "\n    "), true
		}
	}
	lines.WriteString(strings.TrimPrefix(path+": ", ": ") + text + "\n")
	return encoded
}

// MaskChanged returns what a tool gave, with a mask wherever an interceptor has
// changed or removed a value. Writing such a value back would corrupt the thing.
func MaskChanged(given, seen jsontext.Value) jsontext.Value {
	switch {
	case bytes.Equal(given, seen) || given.Kind() != '{' && jsonptr.Equal(given, seen):
		return given
	case given.Kind() != '{' || seen.Kind() != '{':
		return jsonptr.Quote(redact.Mask)
	}
	return jsonptr.Map(given, func(key string, value jsontext.Value) (string, jsontext.Value) {
		other, _ := jsonptr.Get(seen, jsonptr.Append("", key))
		return key, MaskChanged(value, other)
	})
}
