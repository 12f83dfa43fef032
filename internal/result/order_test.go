package result_test

import (
	"encoding/base64"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

func rowsOf(values []string) string {
	return "[" + repeat(len(values), func(i int) string { return `{"v":` + values[i] + `}` }) + "]"
}

func TestValuesSortByWhatTheyMean(t *testing.T) {
	long := strings.Repeat("9", 90)
	for ascending, note := range map[string]string{
		`"-$1,200.00"|"($5.00)"|"$-1"|"$.99"|"$999.50"|"$8,997.50"|"$1,000,000"`: "as numbers.",
		`"9,50 €"|"999,50 €"|"1.234,00 €"|"8 997,50 €"`:                          "as numbers.",
		`"USD 9"|"USD 1,200"`:        "as numbers.",
		`"₹99,999"|"₹1,00,000"`:      "as numbers.",
		`"2.5%"|"10%"`:               "as numbers.",
		`"1 day"|"9 days"|"10 days"`: "as numbers.",
		`-1e3|"007"|"9.5"|9007199254740992|"9007199254740993"|` + long + `8|` + long + `9`:                                                   "as numbers.",
		`"2024-03-01T23:00:00+09:00"|"2024-03-01T15:00:00Z"|"2024-03-01T15:00:00.5Z"|"2024-03-01 08:00:00-0800"|"2024-03-02"`:                "as times.",
		`"Wed, 31 Jan 2024 10:00:00 GMT"|"Thu, 01 Feb 2024 09:00:00 +0100"|"Thu Feb 1 09:00:00 2024 -0500"|"Fri Mar 01 09:00:00 +0000 2024"`: "as times.",
		`"Dec 31, 2023"|"April 2, 2024 at 9:00 AM"|"Apr 2, 2024 1:00 PM"`:                                                                    "as times.",
		`"31/01/2024"|"01/02/2024"`:         "as times.",
		`"12/31/2023"|"1/2/2024"`:           "as times.",
		`"9:30 AM"|"1:00 PM"`:               "as times.",
		`"250ms"|"30s"|"45m"`:               "as durations.",
		`"3:45"|"59:00"|"1:02:03"`:          "as durations.",
		`"v1.9.0"|"v1.10.0"`:                "as text.",
		`"ORD-9"|"ORD-10"`:                  "as text.",
		`"01H10A"|"01H9ZZ"`:                 "as text.",
		`"1984"|"apple"|"Émile"|"Zoo"|null`: "as text.",
		`"$9"|"$10"|"N/A"|null`:             "as numbers, which 1 of the values are not.",
		`9|10|"a"|"b"|"c"`:                  "as numbers, which 3 of the values are not.",
	} {
		values := strings.Split(ascending, "|")
		mixed := slices.Clone(values)
		slices.Reverse(mixed)
		rand.New(rand.NewPCG(1, 2)).Shuffle(len(mixed)-1, func(i, j int) { mixed[i], mixed[j] = mixed[j], mixed[i] })
		heading, page, _ := strings.Cut(read(t, rowsOf(mixed), `{"sort":"v"}`, 0), "\n")
		at := func(a, b string) int { return strings.Index(page, a) - strings.Index(page, b) }
		if !strings.Contains(heading, note) || !slices.IsSortedFunc(values, at) {
			t.Errorf("%s:\n%s\n%s", ascending, heading, page)
		}
	}
}

func TestValuesWithNoSureOrderAreNotSorted(t *testing.T) {
	for values, want := range map[string]string{
		`"$5"|"€4"`:                                     "different units",
		`"900 MB"|"1.5 GB"`:                             "different units",
		`"$900K"|"$1.2M"`:                               "different units",
		`"3 days ago"|"2 weeks ago"`:                    "different units",
		`"1.234 €"|"999 €"`:                             "two ways",
		`"01/02/2024"|"02/01/2024"`:                     "two ways",
		`{"amount":1}|{"amount":2}`:                     "has the fields amount",
		`"2024-01-01 10:00 PST"|"2024-01-01 11:00 CET"`: "different units",
		`"2024-01-01T10:00:00"|"2024-01-01T11:00:00Z"`:  "different units",
	} {
		wantAll(t, read(t, rowsOf(strings.Split(values, "|")), `{"sort":"-v"}`, 0), "error: cannot sort", want)
	}
}

func TestLinesAndCSVAreReadAsLists(t *testing.T) {
	for _, text := range []string{
		"{\"name\":\"Ash\",\"total\":999.5}\r\n\r\n{\"name\":\"Elm\",\"total\":8997.5}\r\n{\"name\":\"Oak\",\"total\":5}\r\n",
		"\uFEFFname,total\r\nAsh,$999.50\r\nElm,\"$8,997.50\"\r\nOak,$5\r\n",
		"name;total\nAsh;999,50\nElm;8.997,50\nOak;5\n",
		"name\ttotal\nAsh\t999.5\nElm\t8997.5\nOak\t5",
	} {
		encoded := base64.StdEncoding.EncodeToString([]byte(text))
		for value, pointer := range map[string]string{quoted(text): "", `{"file":` + quoted(text) + `}`: "/file", `{"file":"` + encoded + `"}`: "/file"} {
			wantAll(t, read(t, value, `{"pointer":"`+pointer+`","sort":"-total","limit":1,"fields":["name"]}`, 0), `[{"name":"Elm"}]`)
			wantAll(t, read(t, value, `{"pointer":"`+pointer+`","match":"total<10"}`, 0), "1 of 1 items", "Oak")
			wantAll(t, read(t, value, `{"pointer":"`+pointer+`","match":"elm"}`, 0), "Elm")
		}
	}
}

func TestAParameterThatCannotApplyIsAnError(t *testing.T) {
	for _, value := range []string{`"Some words, and\nmore, of, them"`, `"{\"a\":1}\n{\"a\":"`, `"a,a\n1,2"`, `7`} {
		for _, query := range []string{`{"sort":"a"}`, `{"fields":["a"]}`, `{"pointer":"/a"}`, `{"offset":99}`} {
			wantAll(t, read(t, value, query, 0), "error: ")
		}
	}
}

func TestMatchOnAField(t *testing.T) {
	const value = `{"state":"ok","rows":[
		{"id":1,"state":"open","body":"closed","labels":[{"name":"Bug"},{"name":"ui"}],"at":"2024-03-01T23:00:00-05:00","due":null},
		{"id":2,"state":"reopened","body":"x=1","labels":[],"at":"2024-03-02T01:00:00Z","due":"soon"},
		{"id":12,"state":"closed","body":"open","labels":[{"name":"debug"}],"at":"2024-01-05T00:00:00Z"}]}`
	for match, want := range map[string]string{
		"state=open": "1", `state == "Closed"`: "12", "state!=open": "2 12", "state~open": "1 2", "labels.name=bug": "1", "labels.name!=bug": "2 12",
		"id=2.0": "2", "id>=2": "2 12", "id<2": "1", "at<=2024-03-02": "1 2 12", "at<2024-03-01": "12", "at>2024-03-02T02:00:00Z": "1", "due=null": "1 12", "due!=": "2", "x=1": "2",
	} {
		ids := strings.Fields(want)
		rows := repeat(len(ids), func(i int) string { return `{"id":` + ids[i] + `}` })
		wantAll(t, read(t, value, fmt.Sprintf(`{"match":%q,"fields":["id"]}`, match), 0), `"rows":[`+rows+`]`)
	}
	wantAll(t, read(t, value, `{"match":"status=open"}`, 0), `no field "status"`)
	wantAll(t, read(t, value, `{"match":"labels=bug"}`, 0), "error: ", "has the fields name")
	wantAll(t, read(t, value, `{"match":"at<yesterday"}`, 0), "error: ", "its values are times")
}

func TestBase64ThatHoldsTextIsShownAndSearchedAsText(t *testing.T) {
	encode := func(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }
	file := encode("port = 80\n" + strings.Repeat("# Größe\n", 9))
	kept := []string{encode(`{"page": 2, "of": 9}`), encode("from row 20 of the list"), encode("04:User12345678"), encode("\x89PNG\r\n\x1a\n and more and more")}
	value := fmt.Sprintf(`{"content":"%s\n%s","at":%q,"nextCursor":%q,"node":%q,"logo":%q}`, file[:60], file[60:], kept[0], kept[1], kept[2], kept[3])
	wantAll(t, shorten(value, ""), append(kept, `"(from base64) port = 80\n# Größe`)...)
	wantAll(t, shorten(`{"encoding":"base64","content":"MS4wLjE="}`, ""), "1.0.1")
	wantAll(t, read(t, value, `{"pointer":"/content","match":"PORT"}`, 0), "1 passages", "port = 80")
	wantAll(t, read(t, "["+value+",{}]", `{"match":"größe"}`, 0), "1 of 1 items")
	wantAll(t, read(t, value, `{"pointer":"/content/base64"}`, 0), file[:60])
}
