package index_test

import (
	"cmp"
	"errors"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand/tool"
	"github.com/errand/errand/tool/index"
)

func search(t testing.TB, x *index.Index, q index.Query) []index.Match {
	t.Helper()
	matches, err := x.Search(t.Context(), q)
	if err != nil {
		t.Fatal(err)
	}
	return matches
}

func names(matches []index.Match) (all []string) {
	for _, m := range matches {
		all = append(all, cmp.Or(m.Tool.Operation, m.Tool.Name))
	}
	return all
}

func strong(matches []index.Match) []string {
	return names(slices.DeleteFunc(slices.Clone(matches), func(m index.Match) bool { return m.Weak }))
}

func checkFirst(t *testing.T, x *index.Index, q index.Query, want string) {
	t.Helper()
	if got := search(t, x, q); len(got) == 0 || names(got)[0] != want || got[0].Weak {
		t.Errorf("%+v finds %q (strong: %q), want %s first and strong", q, names(got), strong(got), want)
	}
}

func checkSmallTalk(t *testing.T, x *index.Index) {
	t.Helper()
	for _, text := range []string{
		"", " \n", "?!", "Hello! How are you today?", "hello", "thanks", "Thank you so much, that was great.", "ok",
		"Good morning", "what's up?", "Nice job, see you later!", "Who are you?", "What can you do?", "你好", "¡Hola!",
	} {
		if got := strong(search(t, x, index.Query{Text: text, Earlier: []string{"list my orders"}})); got != nil {
			t.Errorf("%q offers %q", text, got)
		}
	}
}

func operation(name, operation, summary string) *tool.Tool {
	return &tool.Tool{
		Name: name, Operation: operation, Description: operation + "\n" + summary,
		Hints: func() tool.Hints { return tool.Hints{Summary: summary} },
	}
}

func hotel() []*tool.Tool {
	return []*tool.Tool{
		operation("listRooms", "GET /rooms", "List rooms"),
		operation("roomPhotos", "GET /rooms/{id}/photos", "List photos"),
		operation("listInvoices", "GET /invoices", "List invoices"),
		operation("deleteInvoice", "DELETE /invoices/{id}", "Delete an invoice"),
		operation("listBookings", "GET /bookings", "List bookings"),
		operation("createBooking", "POST /bookings", "Create a booking"),
		operation("deleteBooking", "DELETE /bookings/{id}", "Delete a booking"),
		operation("pay", "POST /bookings/{id}/payment", "Pay"),
		{Name: "hello", Description: "Says good morning and thanks the guest today."},
		{Name: "get_weather", Description: "The forecast for a city."},
		{Name: "GET_WEATHER", Description: "An older version."},
	}
}

func TestARequestFindsItsToolFirst(t *testing.T) {
	x := index.New(hotel(), index.Config{})
	for text, want := range map[string]string{
		"cancel my booking":                 "DELETE /bookings/{id}",
		"what bookings are there?":          "GET /bookings",
		"make a booking":                    "POST /bookings",
		"SHOW ÍNVOICES":                     "GET /invoices",
		"list the invocies":                 "GET /invoices",
		"pay":                               "POST /bookings/{id}/payment",
		"listinvoices":                      "GET /invoices",
		" delete /bookings/{id}\n":          "DELETE /bookings/{id}",
		"get_weather":                       "get_weather",
		"GET_WEATHER":                       "GET_WEATHER",
		"list rooms after `get_weather`":    "get_weather",
		"list bookings with GET /invoices.": "GET /invoices",
	} {
		checkFirst(t, x, index.Query{Text: text}, want)
	}
	checkSmallTalk(t, x)
}

func TestEveryStepOfARequest(t *testing.T) {
	x := index.New(hotel(), index.Config{})
	got := names(search(t, x, index.Query{Text: "List the rooms. What is the forecast? Then make a booking.", Top: 3}))
	slices.Sort(got)
	if !slices.Equal(got, []string{"GET /rooms", "POST /bookings", "get_weather"}) {
		t.Errorf("got %q", got)
	}
}

func TestStepsInOneSentenceAreRankedApart(t *testing.T) {
	x := index.New(hotel(), index.Config{})
	for _, join := range []string{"then", "and", "and also", "after that"} {
		got := names(search(t, x, index.Query{Text: "list the invoices " + join + " cancel the booking"}))
		if slices.Index(got, "GET /invoices") > slices.Index(got, "DELETE /invoices/{id}") || !slices.Contains(got[:2], "GET /invoices") || !slices.Contains(got[:2], "DELETE /bookings/{id}") {
			t.Errorf("with %q: got %q", join, got)
		}
	}
}

func TestTheFormOfARequestSaysWhatToDo(t *testing.T) {
	x := index.New([]*tool.Tool{
		operation("a", "PUT /tickets/{id}", "Update a ticket"), operation("b", "GET /tickets/{id}", "Get a ticket"),
		operation("c", "GET /tickets", "List all tickets"), operation("d", "POST /tickets", "Create a ticket"),
	}, index.Config{})
	for text, want := range map[string]string{
		"open a ticket": "POST", "file a ticket": "POST", "where is ticket 7?": "GET", "is ticket 7 done?": "GET", "how many tickets are there?": "GET /tickets",
	} {
		if got := names(search(t, x, index.Query{Text: text})); !strings.HasPrefix(got[0], want) {
			t.Errorf("%q finds %q, want %s first", text, got, want)
		}
	}
}

func TestProducerOfAnID(t *testing.T) {
	got := search(t, index.New(hotel(), index.Config{}), index.Query{Text: "any photos?", Top: 2})
	if !slices.Equal(strong(got), []string{"GET /rooms/{id}/photos", "GET /rooms"}) {
		t.Fatalf("got %q", strong(got))
	}
	if got[0].Reason != "matches photos" || got[1].Reason != "produces the id that roomPhotos needs" {
		t.Errorf("the reasons are %q and %q", got[0].Reason, got[1].Reason)
	}
}

func TestEarlierTurnsSettleWhatIsLeftOpen(t *testing.T) {
	x := index.New(hotel(), index.Config{})
	checkFirst(t, x, index.Query{Text: "now cancel it", Earlier: []string{"show my booking"}}, "DELETE /bookings/{id}")
	checkFirst(t, x, index.Query{Text: "now cancel it", Earlier: []string{"show my booking", "and the invoice"}}, "DELETE /invoices/{id}")
	checkFirst(t, x, index.Query{Text: "now cancel it", Called: []string{"createBooking", "read_result"}}, "DELETE /bookings/{id}")
	checkFirst(t, x, index.Query{Text: "list rooms", Earlier: []string{"list invoices"}, Called: []string{"listInvoices"}}, "GET /rooms")
}

func TestNextListsWhatFollowsACall(t *testing.T) {
	x := index.New(hotel(), index.Config{})
	for called, want := range map[string][]string{
		"createBooking": {"POST /bookings/{id}/payment", "DELETE /bookings/{id}"},
		"pay":           {"DELETE /bookings/{id}"},
		"listRooms":     {"GET /rooms/{id}/photos"},
		"deleteBooking": nil,
		"unknown":       nil,
	} {
		if got := names(x.Next(called, 0)); !slices.Equal(got, want) {
			t.Errorf("after %s come %q, want %q", called, got, want)
		}
	}
}

func TestSchemaIsReadWithoutHints(t *testing.T) {
	schema := func(text string, err error) func() (jsontext.Value, error) {
		return func() (jsontext.Value, error) { return jsontext.Value(text), err }
	}
	x := index.New([]*tool.Tool{
		{Name: "a", Schema: schema(`{"properties": {"any": true, "pair": {"items": [{}]}, "old": {"required": true}, "drink": {"items": {"enum": [1, "espresso"]}}}}`, nil)},
		{Name: "b", Schema: schema(`{"properties": {"to": {"properties": {"zip": {"description": "The postcode."}}}}}`, nil)},
		{Name: "broken_clock", Schema: schema("", errors.New("no schema"))},
		{Name: "list_lamps"},
		{Name: "dim", Schema: schema(`{"required": ["lampId"], "properties": {"lampId": {}}}`, nil)},
	}, index.Config{})
	for text, want := range map[string][]string{"espresso": {"a"}, "postcode": {"b"}, "clock": {"broken_clock"}, "dim it": {"dim", "list_lamps"}} {
		if got := names(search(t, x, index.Query{Text: text})); !slices.Equal(got, want) {
			t.Errorf("%q finds %q, want %q", text, got, want)
		}
	}
}

func TestOtherLanguagesFindTheirTools(t *testing.T) {
	cases := map[string]string{
		"查询城市的天气预报":                    "北京明天的天气如何？",
		"取消订单并退款":                      "请帮我取消这个订单",
		"ホテルを予約します":                    "東京のホテルを探して",
		"에어컨을 켭니다":                     "거실 에어컨 켜줘",
		"Отправляет письмо получателю": "отправь письма",
		"Crée une réservation":         "ma reservation",
		"Ändert die Größe":             "GROSSE anpassen",
		"حَجْز طائرة":                  "أريد حجز",
		"मौसम की जानकारी":              "आज मौसम कैसा है",
		"โอนเงินไปยังบัญชี":            "ฉันต้องการโอนเงิน",
	}
	var tools []*tool.Tool
	for description := range cases {
		tools = append(tools, &tool.Tool{Name: "t" + string(rune('a'+len(tools))), Description: description})
	}
	x := index.New(tools, index.Config{})
	for _, want := range tools {
		checkFirst(t, x, index.Query{Text: cases[want.Description]}, want.Name)
	}
}

func TestLongDescriptionsAreSearchedWhole(t *testing.T) {
	filler := strings.Repeat("Staff should read this page before their first shift. ", 40)
	x := index.New([]*tool.Tool{
		{Name: "handbook-1", Description: filler + "Parking costs nothing."},
		{Name: "handbook-2", Description: filler + "Refunds reach the card within five days." + filler},
		{Name: "handbook-3", Description: "Cards. Each door opens with one."},
	}, index.Config{})
	checkFirst(t, x, index.Query{Text: "when does a refund reach my card?"}, "handbook-2")
}

func TestSameAnswerEveryTime(t *testing.T) {
	q := index.Query{Text: "Cancel the booking for Ada, then show photos", Called: []string{"listRooms"}}
	tools := hotel()
	want := search(t, index.New(tools, index.Config{}), q)
	x := index.New(tools, index.Config{})
	var wg sync.WaitGroup
	for range 16 {
		wg.Go(func() {
			if got, err := x.Search(t.Context(), q); err != nil || !reflect.DeepEqual(got, want) {
				t.Errorf("got %v, %v, want %v", got, err, want)
			}
		})
	}
	wg.Wait()
}

func TestEndOfAVeryLongRequestCounts(t *testing.T) {
	text := strings.Repeat("Lorem ipsum dolor sit amet. ", 5000) + "List the invoices."
	checkFirst(t, index.New(hotel(), index.Config{}), index.Query{Text: text}, "GET /invoices")
}

func TestAnEmptyCatalogueFindsNothing(t *testing.T) {
	if got := search(t, index.New(nil, index.Config{}), index.Query{Text: "Find Ada. Then pay."}); len(got) > 0 {
		t.Errorf("got %v", got)
	}
}

func FuzzSearch(f *testing.F) {
	f.Add("cancel it and then list \xff 订单", "GET /{a}/{b}:x//{", 3)
	f.Add("my", "GET /", -1)
	f.Add("Find Ada", "QUERY /me/{", 1<<40)
	f.Fuzz(func(t *testing.T, text, op string, top int) {
		x := index.New(append(hotel(), operation(text, op, text)), index.Config{Examples: []index.Example{{Query: text + " " + op, Tools: []string{op, text}}}})
		got := search(t, x, index.Query{Text: text, Earlier: []string{op}, Called: []string{op}, Top: top})
		if top > 0 && len(got) > top {
			t.Fatalf("%d matches for a top of %d", len(got), top)
		}
		for i, m := range got {
			if !(m.Score > 0) || m.Reason == "" || i > 0 && m.Score > got[i-1].Score {
				t.Fatalf("match %d of %+v", i, got)
			}
		}
		x.Next(op, top)
	})
}

// Whatever JSON surrounds it, an argument's description finds its tool. A tool
// whose schema is no JSON is still found by its name.
func FuzzSchema(f *testing.F) {
	for _, seed := range []string{`true`, `{"required":true,"items":[{}],"enum":[1,"a",{}]}`, `{"description":{},"properties":{"a":false}}`, `{"properties":{"a":{"enum":["`} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, other string) {
		schema, query := `{"properties":{"b":`+other+`,"a":{"description":"xylophone"}}}`, "play"
		if jsontext.Value(other).IsValid() && len(other) < 10_000 {
			query = "xylophone"
		}
		x := index.New([]*tool.Tool{{Name: "play", Schema: func() (jsontext.Value, error) { return jsontext.Value(schema), nil }}}, index.Config{})
		if len(search(t, x, index.Query{Text: query})) != 1 {
			t.Errorf("%s was not found with %s", query, schema)
		}
	})
}
