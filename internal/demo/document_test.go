package demo_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/errand/errand/internal/demo"
	"github.com/errand/errand/internal/form"
	"github.com/errand/errand/internal/jsonptr"
	"github.com/errand/errand/internal/tokens"
	"github.com/errand/errand/internal/yamljson"
	"github.com/errand/errand/tool"
	"github.com/errand/errand/tool/index"
	"github.com/errand/errand/tool/openapi"
)

func catalogue(t *testing.T, shop *demo.Shop) []*tool.Tool {
	t.Helper()
	api, err := openapi.Parse(t.Context(), shop.Document, openapi.Config{})
	if err != nil {
		t.Fatal(err)
	}
	tools, err := api.Tools(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	return tools
}

func TestDocumentAndRoutesAgree(t *testing.T) {
	shop := start(t, demo.Config{})
	doc, err := yamljson.Convert(shop.Document)
	if err != nil {
		t.Fatal(err)
	}
	if url, _ := jsonptr.Get(doc, "/servers/0/url"); string(url) != `"`+shop.URL+`"` {
		t.Errorf("the server is %s, want %s", url, shop.URL)
	}
	routes := demo.Routes()
	for _, op := range catalogue(t, shop) {
		method, path, _ := strings.Cut(op.Operation, " ")
		pointer := fmt.Sprintf("%s/%s/responses/%d", jsonptr.Append("/paths", path), strings.ToLower(method), routes[op.Operation])
		if _, ok := jsonptr.Get(doc, pointer); !ok {
			t.Errorf("%s has no route with the documented status", op.Operation)
		}
		delete(routes, op.Operation)
	}
	if len(routes) > 0 {
		t.Errorf("not in the document: %v", routes)
	}
}

func TestCatalogueIsSmall(t *testing.T) {
	total := 0
	for _, op := range catalogue(t, start(t, demo.Config{})) {
		fields, err := form.New(op, nil)
		if err != nil {
			t.Fatal(err)
		}
		total += tokens.Estimate(fmt.Sprintf(`{"name":%q,"description":%q,"parameters":%s}`, op.Name, op.Description, fields.Parameters()))
	}
	t.Log(total, "tokens")
	if total > 2500 {
		t.Errorf("the catalogue costs about %d tokens, want at most 2500", total)
	}
}

func TestOrdinaryPhrasesFindTheirOperation(t *testing.T) {
	x := index.New(catalogue(t, start(t, demo.Config{})), index.Config{})
	for phrase, want := range map[string]string{
		"show laptops": "listProducts", "Order the most expensive laptop": "listProducts", "product details": "getProduct",
		"add to cart": "addToCart", "place the order": "placeOrder", "checkout": "placeOrder", "pay": "payOrder",
		"my orders": "listOrders", "cancel my order": "cancelOrder", "refund": "refundOrder", "write a review": "addReview",
	} {
		matches, err := x.Search(t.Context(), index.Query{Text: phrase, Top: 3})
		names := " "
		for _, m := range matches {
			names += m.Tool.Name + " "
		}
		if err != nil || !strings.Contains(names, " "+want+" ") {
			t.Errorf("%q finds%s(%v), want %s", phrase, names, err, want)
		}
	}
}
