package result_test

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand/internal/result"
	"github.com/errand/errand/internal/tokens"
)

// read takes its query as a model writes it, and returns an error as text.
func read(t *testing.T, value, query string, budget int) string {
	t.Helper()
	var q result.Query
	if err := json.Unmarshal([]byte(query), &q); err != nil {
		t.Fatal(err)
	}
	page, err := result.Read(jsontext.Value(value), q, budget)
	if err != nil {
		return "error: " + err.Error()
	}
	return page
}

func TestRead(t *testing.T) {
	const value = `{"id":1,"a.b":{"c":2},"rows":[{"n":9007199254740993,"name":"Ash","tags":[{"t":"x"}]},{"n":null,"name":"Elm"},{"n":"10","name":"Yew"},{"n":9007199254740992,"name":"Oak"}]}`
	for query, want := range map[string]string{
		`{"pointer":"/rows/0/name"}`:                                        `Ash`,
		`{"pointer":"rows[0].n"}`:                                           `9007199254740993`,
		`{"fields":["id","a.b.c"]}`:                                         `{"id":1,"a.b":{"c":2}}`,
		`{"pointer":"/","fields":["rows[].tags.t"]}`:                        `{"rows":[{"tags":[{"t":"x"}]},{},{},{}]}`,
		`{"pointer":"/rows/2","fields":["rows.name","age"]}`:                "[No field is named \"age\".]\n" + `{"name":"Yew"}`,
		`{"pointer":"/rows","sort":"n","fields":["name"]}`:                  "[4 of 4 items, sorted by n as numbers.]\n" + `[{"name":"Yew"},{"name":"Oak"},{"name":"Ash"},{"name":"Elm"}]`,
		`{"sort":"-n","limit":1,"fields":["id","name"]}`:                    "[1 of 4 items in rows, sorted by -n as numbers. For more, use offset 1.]\n" + `{"id":1,"rows":[{"name":"Ash"}]}`,
		`{"pointer":"/rows","match":"E","fields":["name"]}`:                 "[2 of 2 items that contain \"E\" (of 4 in all).]\n" + `[{"name":"Elm"},{"name":"Yew"}]`,
		`{"pointer":"/rows","match":"\"name\": \"oak\"","fields":["name"]}`: `[1 of 1 items that contain "\"name\": \"oak\"" (of 4 in all).]` + "\n" + `[{"name":"Oak"}]`,
		`{"pointer":"/rows/0/age"}`:                                         `error: nothing is at "/rows/0/age": /rows/0 has the fields n, name, tags`,
		`{"pointer":"/rows/4"}`:                                             `error: nothing is at "/rows/4": /rows is a list of 4 items, numbered from 0, and the first has the fields n, name, tags`,
		`{"pointer":"/rows/1","fields":["age"]}`:                            `error: no field is named "age": this part has the fields n, name`,
		`{"pointer":"/rows","sort":"age"}`:                                  `error: cannot sort by "age": this part is a list of 4 items, numbered from 0, and the first has the fields n, name, tags`,
		`{"pointer":"/rows","offset":4}`:                                    `error: offset 4 is past the end: there are 4 items`,
		`{"limit":-1}`:                                                      `error: offset and limit cannot be negative`,
	} {
		if got := read(t, value, query, 0); got != want {
			t.Errorf("%s:\n got %s\nwant %s", query, got, want)
		}
	}
}

func TestOnePageHoldsTheFieldsOfAHundredItems(t *testing.T) {
	nested := `{"shelves":[` + products(60) + `,` + products(100) + `]}`
	for value, query := range map[string]string{
		products(100): `{"pointer":"/data","fields":["id","name","price","url","text"]}`,
		nested:        `{"fields":["shelves.data.id","shelves.data.price.amount","shelves.data.url"]}`,
	} {
		page := read(t, value, query, 0)
		for i := range 100 {
			wantAll(t, page, fmt.Sprint(price(i)), fmt.Sprintf("lamps/%d/details", i))
		}
	}
}

func TestPagesCoverEverythingOnce(t *testing.T) {
	item := func(i int) string { return fmt.Sprintf(`"item-%d"`, i) }
	for name, value := range map[string]string{
		"a list":     `{"total":900,"items":[` + repeat(900, func(i int) string { return `{"id":` + item(i) + `}` }) + `]}`,
		"a map":      `{` + repeat(900, func(i int) string { return item(i) + `:{"on":true}` }) + `}`,
		"a text":     quoted(repeat(900, func(i int) string { return " é " + item(i) })),
		"a long one": `[` + repeat(900, item) + `]`,
	} {
		var all string
		for offset := 0; offset >= 0; {
			page := read(t, value, fmt.Sprintf(`{"offset":%d}`, offset), 500)
			all, offset = all+page, -1
			if tokens.Estimate(page) > 500 {
				t.Fatalf("%s: a page of %d tokens", name, tokens.Estimate(page))
			}
			if next := regexp.MustCompile(`use offset (\d+)`).FindStringSubmatch(page); next != nil {
				offset, _ = strconv.Atoi(next[1])
			}
		}
		for i := range 900 {
			if n := strings.Count(all, item(i)); n != 1 {
				t.Fatalf("%s: item %d was shown %d times", name, i, n)
			}
		}
	}
}

func TestReadFindsPassagesInText(t *testing.T) {
	filler := strings.Repeat("éé ", 1000)
	value := `{"log":` + quoted(filler+"Disk FULL "+filler+"disk full again") + `}`
	wantAll(t, read(t, value, `{"pointer":"/log","match":"disk full"}`, 0), "2 passages", "Disk FULL", "again")
	wantAll(t, read(t, value, `{"pointer":"/log","offset":3000,"limit":9}`, 0), "Characters 3000 to 3009 of 6025", "\nDisk FULL")
}

func TestAnItemTooLargeForAPageIsShortened(t *testing.T) {
	wantAll(t, read(t, `[`+products(300)+`,1]`, `{"call":"c7"}`, 2000), "1 of 2 items. For more, use offset 1", "[Shortened", "of 300 items")
}

func TestSortingALongListFindsItsTrueTop(t *testing.T) {
	dearest := 0
	for i := range 3000 {
		dearest = max(dearest, price(i))
	}
	wantAll(t, read(t, products(3000), `{"sort":"-price.amount","limit":1,"fields":["price"]}`, 0), "1 of 3000 items", fmt.Sprint(dearest))
}
