package event_test

import (
	"os"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/errand/errand/event"
)

var (
	typeInCell  = regexp.MustCompile("`([A-Z]\\w+)`$")
	fieldInCell = regexp.MustCompile("`([a-z_]+)`")
)

// A row of a table in docs/events.md names a type in one of its first two cells,
// and lists the fields in its third.
type row struct {
	title  string
	fields []string
}

func documentedTypes(t *testing.T) map[string]row {
	t.Helper()
	page, err := os.ReadFile("../docs/events.md")
	if err != nil {
		t.Fatal(err)
	}
	rows := map[string]row{}
	for line := range strings.Lines(string(page)) {
		cells := strings.Split(line, "|")
		if len(cells) < 5 {
			continue
		}
		r := row{title: cells[1]}
		for _, field := range fieldInCell.FindAllStringSubmatch(cells[3], -1) {
			r.fields = append(r.fields, field[1])
		}
		for _, cell := range cells[1:3] {
			if name := typeInCell.FindStringSubmatch(strings.TrimSpace(cell)); name != nil {
				rows[name[1]] = r
			}
		}
	}
	return rows
}

func TestTheManualListsEveryEventAndField(t *testing.T) {
	rows, header := documentedTypes(t), reflect.TypeFor[event.Header]()
	types := []reflect.Type{header}
	for _, e := range event.All() {
		types = append(types, reflect.TypeOf(e))
		name := e.Name()
		family := name == "" || strings.HasSuffix(name, ".") // the name depends on the fields
		if !family && !strings.Contains(rows[reflect.TypeOf(e).Name()].title, "`"+name+"`") {
			t.Errorf("%T is not listed as %s", e, name)
		}
	}
	for i := 0; i < len(types); i++ { // it grows by the types that fields hold
		var want []string
		for _, field := range reflect.VisibleFields(types[i]) {
			name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
			if name == "" || name == "-" || types[i].Field(field.Index[0]).Type == header {
				continue
			}
			want = append(want, name)
			part := field.Type
			for slices.Contains([]reflect.Kind{reflect.Pointer, reflect.Slice, reflect.Map}, part.Kind()) {
				part = part.Elem()
			}
			if part.Kind() == reflect.Struct && part.PkgPath() == header.PkgPath() && !slices.Contains(types, part) {
				types = append(types, part)
			}
		}
		r, listed := rows[types[i].Name()]
		slices.Sort(want)
		slices.Sort(r.fields)
		if !listed || !slices.Equal(r.fields, want) {
			t.Errorf("%s has the fields %v, but the page lists %v", types[i], want, r.fields)
		}
		delete(rows, types[i].Name())
	}
	for name := range rows {
		t.Errorf("the page lists %s, which no event is or holds", name)
	}
}
