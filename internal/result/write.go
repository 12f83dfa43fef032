package result

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand/internal/jsonptr"
)

const (
	// minRows is the fewest like objects that are written as a table.
	minRows = 3
	// absent fills the cell of an item that lacks the field.
	absent = "-"
)

// omissions says what a view lacks, apart from whole fields.
type omissions struct{ items, text bool }

// writer writes the shown fields of a tree. The notation is JSON, except that
// like objects become a table and that cuts are marked with "…".
type writer struct {
	strings.Builder
	omitted omissions
	inCell  bool
}

func (w *writer) value(n *node, f *field) {
	switch {
	case n.Len() == 0:
		w.leaf(n.Raw, f)
	case isArray(n):
		if !w.table(n, f) {
			w.list(n, f)
		}
	case isMap(n):
		w.list(n, f.byKey[anyKey])
	default:
		w.record(n, f)
	}
}

func (w *writer) leaf(v jsontext.Value, f *field) {
	if v[0] == '"' && len(v) > longValue && f.textLimit < preview+f.moreText {
		text := jsonptr.Text(v)
		if head := fit(text, f.textLimit); len(head) < len(text) {
			fmt.Fprintf(w, "%s…(%d more characters)", quote(head), utf8.RuneCountInString(text[len(head):]))
			w.omitted.text = true
			return
		}
	}
	w.Write(v)
}

func (w *writer) record(n *node, f *field) {
	w.WriteByte('{')
	separator := ""
	for _, kid := range n.Children {
		if f.byKey[kid.Key].shown {
			w.WriteString(separator + quote(kid.Key) + ":")
			w.value(kid, f.byKey[kid.Key])
			separator = ","
		}
	}
	w.WriteByte('}')
}

// list writes an array or a map whose items have the field f.
func (w *writer) list(n *node, f *field) {
	w.WriteByte(n.Raw[0])
	if !f.shown {
		fmt.Fprintf(w, "…%d entries}", n.Len())
		return
	}
	if len(n.Children) < n.Len() {
		fmt.Fprintf(w, "only %d of %d items: ", len(n.Children), n.Len())
	}
	for i := range n.Children {
		if i > 0 {
			w.WriteByte(',')
		}
		w.position(n, i)
		w.value(n.Children[i], f)
	}
	w.end(n)
}

// position writes the key of an item in a map, or its index if items before it
// were skipped.
func (w *writer) position(n *node, i int) {
	if key := n.Children[i].Key; !isArray(n) {
		w.WriteString(quote(key) + ":")
	} else if key != strconv.Itoa(i) {
		w.WriteString("…item " + key + ":")
	}
}

func (w *writer) end(n *node) {
	if n.Omitted > 0 {
		fmt.Fprintf(w, ",…%d more items", n.Omitted)
		w.omitted.items = true
	}
	w.WriteByte(n.Raw[len(n.Raw)-1])
}

// column is one field of a table's items.
type column struct {
	name  string
	cells []string
}

// table writes an array of like objects with each key named once. It reports
// false, having written nothing, for any other array.
func (w *writer) table(n *node, f *field) bool {
	if len(n.Children) < minRows {
		return false
	}
	rows, members := n.Children, 0
	for _, row := range rows {
		if !isRecord(row) {
			return false
		}
		members += row.Len()
	}
	if members*2 < len(rows)*len(f.kids) {
		return false // the objects are not alike
	}
	var names, same []string
	columns := slices.DeleteFunc(w.columns(rows, f, ""), func(c column) bool {
		if slices.ContainsFunc(c.cells, func(cell string) bool { return cell != c.cells[0] }) {
			names = append(names, c.name)
			return false
		}
		if c.cells[0] != absent {
			same = append(same, c.name+"="+c.cells[0])
		}
		return true
	})

	w.WriteByte('[')
	each := ", each with "
	if len(rows) < n.Len() {
		fmt.Fprintf(w, "only %d of ", len(rows))
		each = ", each of these with "
	}
	fmt.Fprintf(w, "%d items", n.Len())
	if same != nil {
		w.WriteString(each + strings.Join(same, ","))
	}
	if names != nil {
		w.WriteString(", as rows of (" + strings.Join(names, ",") + "):")
		w.rows(n, columns)
	}
	w.end(n)
	return true
}

func (w *writer) rows(n *node, columns []column) {
	for i := range n.Children {
		if !w.inCell {
			w.WriteByte('\n')
		}
		w.position(n, i)
		separator := "("
		for _, c := range columns {
			w.WriteString(separator + c.cells[i])
			separator = ","
		}
		w.WriteByte(')')
	}
}

// columns flattens the shown fields of objects. A nil object lacks every field,
// and a null one has null for each.
func (w *writer) columns(objects []*node, f *field, prefix string) []column {
	var columns []column
	for _, kid := range f.kids {
		if !kid.shown {
			continue
		}
		values, records, others := make([]*node, len(objects)), 0, 0
		for i, object := range objects {
			values[i] = object.Get(kid.key)
			if object.Is('n') {
				values[i] = object
			}
			if v := values[i]; isRecord(v) {
				records++
			} else if v != nil && v.Raw[0] != 'n' {
				others++
			}
		}
		name := prefix + columnName(kid.key)
		if records > 0 && others == 0 && len(kid.kids) <= maxMembers {
			columns = append(columns, w.columns(values, kid, name+".")...)
			continue
		}
		c := column{name, make([]string, len(values))}
		for i, v := range values {
			c.cells[i] = w.cell(v, kid)
		}
		columns = append(columns, c)
	}
	return columns
}

func (w *writer) cell(n *node, f *field) string {
	if n == nil {
		return absent
	}
	cell := writer{omitted: w.omitted, inCell: true}
	cell.value(n, f)
	w.omitted = cell.omitted
	return cell.String()
}

// columnName quotes a key that could be mistaken for the notation around it.
func columnName(key string) string {
	odd := func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("_-@$*#", r)
	}
	if key == "" || strings.ContainsFunc(key, odd) {
		return quote(key)
	}
	return key
}

func quote(text string) string { return string(jsonptr.Quote(text)) }
