package result_test

import (
	"fmt"
	"runtime"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand/internal/result"
	"github.com/errand/errand/internal/tokens"
)

func price(i int) int { return 1_000_000 + i*7919%100_003 }

// repeat returns n items, separated by commas.
func repeat(n int, item func(i int) string) string {
	items := make([]string, n)
	for i := range items {
		items[i] = item(i)
	}
	return strings.Join(items, ",")
}

func product(i int) string {
	return fmt.Sprintf(`{"id":"%08x-51b2-4c7e-9a10-5d3f0e7c21aa","name":"Lamp %d","price":{"amount":%d,"currency":"EUR"},"gone_at":null,`+
		`"url":"https://example.com/lamps/%[2]d/details","seller":{"id":77,"name":"Nord","about":"Lamps for desks, halls and gardens since the year 1952"},`+
		`"text":"%[4]s%[2]d"}`, i*2654435761%(1<<32), i, price(i), strings.Repeat("Ein schönes Licht für 書斎 und Flur. ", 8))
}

func products(n int) string { return `{"data":[` + repeat(n, product) + `],"next":"page-2"}` }

func shorten(value, request string) string {
	return result.Shorten(jsontext.Value(value), result.View{Call: "c7", Request: request})
}

func quoted(text string) string {
	v, _ := jsontext.AppendQuote(nil, text)
	return string(v)
}

func wantAll(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Fatalf("no %q in:\n%.2000s", part, text)
		}
	}
}

func TestSmallValuesPassWhole(t *testing.T) {
	twoKB := products(2)
	for value, want := range map[string]string{
		"{ \"n\": 12345678901234567890.10,\n \"s\": \"\\u00e9\\/\" }": `{"n":12345678901234567890.10,"s":"é/"}`,
		`"two\nlines"`: "two\nlines",
		"null":         "null",
		"":             "",
		"not \xffJSON": "not \uFFFDJSON",
		twoKB:          twoKB,
	} {
		if got := shorten(value, ""); got != want {
			t.Errorf("%q became %q", value, got)
		}
	}
}

func TestAFieldIsShownForEveryItemOrForNone(t *testing.T) {
	for _, value := range []string{products(100), quoted(products(100))} {
		view := shorten(value, "Buy the most expensive lamp")
		wantAll(t, view, `read_result with call "c7"`, "left out: data{", "url", "100 items", `"next":"page-2"`)
		for i := range 100 {
			wantAll(t, view, fmt.Sprintf(`"Lamp %d"`, i), fmt.Sprint(price(i)))
		}
		if strings.Contains(view, "https://") || strings.Count(view, "Nord") != 1 {
			t.Errorf("links should be left out, and the seller named once:\n%s", view)
		}
	}
}

func TestTheRequestChoosesFields(t *testing.T) {
	value := "[" + repeat(100, func(i int) string {
		return fmt.Sprintf(`{"number":%d,"title":"Fault %[1]d in the pump","opened_at":"2024-01-01T00:00:%02[2]dZ","repaired_at":"2025-01-01T00:00:%02[2]dZ","log":"%[3]s%[1]d"}`, i, i%60, strings.Repeat("ok ", 50))
	}) + "]"
	if view := shorten(value, "Which was repaired last?"); !strings.Contains(view, "2025-01-01T00:00:59Z") || strings.Contains(view, "2024-") {
		t.Errorf("got %s", view)
	}
}

func TestACutListSaysSoAndKeepsWhatWasAskedFor(t *testing.T) {
	value := strings.Replace(products(2000), "Lamp 1500", "Lighthouse", 1)
	wantAll(t, shorten(value, "How much is the Lighthouse lamp?"),
		"do not count or compare", "only 13 of 2000 items", "…item 1500:", fmt.Sprint(price(1500)), "…1987 more items", `"next":"page-2"`)
}

func TestLongText(t *testing.T) {
	filler := strings.Repeat("Nothing of note happened on that day. ", 2000)
	wantAll(t, shorten(quoted(filler+"The boiler burst. "+filler+"The end."), "When did the boiler break?"),
		"of 152026 characters", "The boiler burst.", "The end.")
	wantAll(t, shorten(`{"id":4,"body":`+quoted(filler)+`}`, ""), "Long text is cut", `"id":4`, "more characters)")
}

func TestHugeValuesGiveShortValidViews(t *testing.T) {
	const size = 1 << 20
	for name, value := range map[string]string{
		"20 MiB": "[" + repeat(2000, func(i int) string {
			return fmt.Sprintf(`{"id":%d,"text":"%s"}`, i, strings.Repeat("書斎 é ", size/1000))
		}) + "]",
		"numbers": "[" + strings.Repeat("1,", size/8) + "1]",
		"a map":   "{" + repeat(size/24, func(i int) string { return fmt.Sprintf(`"k%d":{"é":%[1]d}`, i) }) + "}",
		"text":    quoted(strings.Repeat("書斎é", size/8)),
		"nesting": strings.Repeat(`{"a":[`, 4000) + quoted(strings.Repeat("é", size/20)) + strings.Repeat("]}", 4000),
		"a key":   `{"` + strings.Repeat("é", size/20) + `":1}`,
		"a grid":  "[" + repeat(300, func(int) string { return "[" + strings.Repeat("[1,2],", size/6000) + "[3]]" }) + "]",
	} {
		var before, after runtime.MemStats
		raw := jsontext.Value(value)
		runtime.ReadMemStats(&before)
		view := result.Shorten(raw, result.View{Call: "c7", Request: "Do it"})
		runtime.ReadMemStats(&after)
		if !utf8.ValidString(view) || tokens.Estimate(view) > 8000 || !strings.HasPrefix(view, "[Shortened") {
			t.Errorf("%s: got %d tokens: %.300s", name, tokens.Estimate(view), view)
		}
		if used := after.TotalAlloc - before.TotalAlloc; used > uint64(8*len(value)+60<<20) {
			t.Errorf("%s: %d MiB were allocated for %d", name, used>>20, len(value)>>20)
		}
	}
}

func FuzzShortenAndRead(f *testing.F) {
	f.Add(products(12), "/data", "price.amount", 150)
	f.Add(`{"a":[[{"b":null},{"b":{"c":1}},{"b":[],"b":2}],{}],"":"`+strings.Repeat("é ", 300)+`"}`, "", "a.b.c", 160)
	f.Add(issue(1, "open"), string(closing(0).Arguments), "user.id>=1", 300)
	f.Add(`"a,b\n$1,2 Jan 2024 1:00 PM\n(2),1h"`, "", "b", 300)
	f.Fuzz(func(t *testing.T, value, pointer, word string, budget int) {
		budget = 150 + max(budget%2000, 0)
		view := result.Shorten(jsontext.Value(value), result.View{Call: "c7", Request: word, Budget: budget})
		if !utf8.ValidString(view) || tokens.Estimate(view) > budget*3/2 {
			t.Fatalf("for %d tokens, got %q", budget, view)
		}
		like := calls(3, func(int) result.StepResult { return write(pointer, value) })
		result.ShortenStep(like, result.View{Request: word, Budget: budget})
		result.ShortenStep(like[:1], result.View{Request: word, Budget: budget})
		for _, q := range []result.Query{{}, {Fields: []string{word}}, {Sort: word, Offset: 1}, {Match: word, Limit: 2}} {
			q.Pointer = pointer
			if page, _ := result.Read(jsontext.Value(value), q, budget); !utf8.ValidString(page) && utf8.ValidString(word) {
				t.Fatalf("%+v gave %q", q, page)
			}
		}
	})
}

func BenchmarkShorten(b *testing.B) {
	for _, n := range []int{4, 100, 35_000} {
		value := jsontext.Value(products(n))
		b.Run(fmt.Sprint(len(value)>>10, "KB"), func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				result.Shorten(value, result.View{Call: "c7", Request: "Buy the most expensive lamp"})
			}
		})
	}
}
