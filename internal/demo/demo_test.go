package demo_test

import (
	"bytes"
	"io"
	"mime/multipart"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"

	"go.uber.org/goleak"

	"github.com/errand/errand/internal/demo"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func start(t *testing.T, config demo.Config) *demo.Shop {
	t.Helper()
	shop, err := demo.Start(config)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { shop.Close() })
	return shop
}

// expect sends "METHOD /path" and checks the status and a part of the reply.
func expect(t *testing.T, shop *demo.Shop, operation, mediaType, body string, status int, want string) {
	t.Helper()
	method, path, _ := strings.Cut(operation, " ")
	req, err := http.NewRequestWithContext(t.Context(), method, shop.URL+path, strings.NewReader(body))
	if err != nil {
		t.Error(err)
		return
	}
	req.Header.Set("Content-Type", mediaType)
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		t.Error(err)
		return
	}
	defer resp.Body.Close()
	if got, err := io.ReadAll(resp.Body); err != nil || resp.StatusCode != status || !strings.Contains(string(got), want) {
		t.Errorf("%s: got %d %s (%v), want %d with %s", operation, resp.StatusCode, got, err, status, want)
	}
}

// play runs lines of "request | body | status | part of the reply".
func play(t *testing.T, shop *demo.Shop, script string) {
	t.Helper()
	for line := range strings.Lines(strings.TrimSpace(script)) {
		f := strings.Split(line, "|")
		for i := range f {
			f[i] = strings.TrimSpace(f[i])
		}
		status, _ := strconv.Atoi(f[2])
		expect(t, shop, f[0], "application/json", f[1], status, f[3])
	}
}

func TestShopping(t *testing.T) {
	for name, script := range map[string]string{
		"the most expensive laptop": `
			GET /products?query=Laptops&sort=most_expensive | | 200 | {"products":[{"product_id":"heron"
			GET /products/heron    | | 200 | "price":2899,"stock":2
			POST /cart/items       | {"variant_id":"Heron-64"} | 200 | "total":2899
			POST /orders           | | 201 | "order_id":"o1","status":"unpaid"
			GET /variants/heron-64 | | 200 | "stock":1
			POST /orders/o1/refund | | 409 | can be paid or cancelled
			POST /orders/o1/payment | {"method":"store_credit"} | 409 | Pay with saved_card
			POST /orders/o1/payment | | 200 | "status":"paid"
			POST /orders/o1/payment | | 409 | is paid
			POST /orders/o1/cancel | | 409 | can be refunded
			POST /orders/o1/refund | | 200 | "status":"refunded"
			GET /variants/heron-64 | | 200 | "stock":2
			GET /orders?status=paid | | 200 | []
			POST /orders           | | 409 | cart is empty`,
		"browsing": `
			GET /categories          | | 200 | {"category":"laptops","products":4}
			GET /products            | | 200 | "total":12,"next_page":2
			GET /products?page=2     | | 200 | "tote-green"]}],"total":12}
			GET /products?page=0     | | 400 | page must
			GET /products?sort=price | | 400 | cheapest
			GET /products/%ff        | | 404 | Choose from
			GET /openapi.yaml        | | 200 | openapi: 3.1.0
			PUT /products            | | 404 | openapi.yaml`,
		"the cart": `
			POST /cart/items | {"variant_id":"heron"} | 400 | heron-16, heron-32
			POST /cart/items | {"variant_id":"ember-32"} | 409 | out of stock
			POST /cart/items | {"variant":"vole-grey"} | 400 | schema
			POST /cart/items | {"variant_id":"vole-grey","quantity":0} | 400 | at least 1
			GET /cart        | | 200 | {"items":[],"total":0}
			POST /cart/items | {"variant_id":"vole-grey"} | 200 | "total":29
			POST /cart/items | {"variant_id":"vole-grey","quantity":40} | 409 | Only 40
			PUT /cart/coupon | {"code":"save10"} | 409 | worth $50
			PUT /cart/items/vole-grey | {"quantity":2} | 200 | "total":58
			PUT /cart/coupon | {"code":"save10"} | 200 | "total":48
			DELETE /cart/items/vole-grey | | 200 | {"items":[],"total":0}`,
		"addresses and credit": `
			DELETE /addresses/a1 | | 409 | only address
			POST /addresses  | {"street":"2 Side Road"} | 400 | city
			POST /addresses  | {"street":"2 Side Road","city":"Elsewhere"} | 201 | "a2"
			POST /cart/items | {"variant_id":"vole-grey"} | 200 | "total":29
			POST /orders     | {"address_id":"a9"} | 404 | a1, a2
			POST /orders     | {"address_id":"a2"} | 201 | Elsewhere
			POST /orders/o1/payment | {"method":"store_credit"} | 200 | "paid"
			GET /account     | | 200 | "credit":471
			POST /orders/o1/refund | | 200 | "refunded"
			GET /account     | | 200 | "credit":500`,
	} {
		t.Run(name, func(t *testing.T) {
			play(t, start(t, demo.Config{}), script)
			play(t, start(t, demo.Config{StateFile: filepath.Join(t.TempDir(), "shop.json")}), script)
		})
	}
}

func TestReviewWithPhoto(t *testing.T) {
	shop := start(t, demo.Config{StateFile: filepath.Join(t.TempDir(), "shop.json")})
	const picture = "\x89PNG\r\n\x1a\n\x00\xff"
	review := func(photo string, status int, want string) {
		t.Helper()
		var body bytes.Buffer
		form := multipart.NewWriter(&body)
		_ = form.WriteField("rating", "5")
		file, _ := form.CreateFormFile("photo", "mouse.png")
		_, _ = io.WriteString(file, photo)
		form.Close()
		expect(t, shop, "POST /products/vole/reviews", form.FormDataContentType(), body.String(), status, want)
	}
	review(picture, 409, "Order and pay")
	play(t, shop, `POST /cart/items | {"variant_id":"vole-grey"} | 200 | 29
		POST /orders | | 201 | o1
		POST /orders/o1/payment | | 200 | saved_card`)
	review("<html>", 400, "must be a PNG")
	review(picture, 201, `"has_photo":true`)
	review(picture, 409, "Delete review r1")
	expect(t, shop, "GET /reviews/r1/photo", "", "", 200, picture)
	play(t, shop, `DELETE /reviews/r1 | | 200 | []
		GET /reviews/r1/photo | | 404 | no review`)
}

func TestShopsShareAStateFile(t *testing.T) {
	config := demo.Config{StateFile: filepath.Join(t.TempDir(), "new", "shop.json")}
	var wg sync.WaitGroup
	for range 4 {
		shop := start(t, config)
		wg.Go(func() {
			play(t, shop, strings.Repeat(`POST /cart/items | {"variant_id":"vole-grey"} | 200 | vole`+"\n", 5))
		})
	}
	wg.Wait()
	play(t, start(t, config), `GET /cart | | 200 | "quantity":20`)

	if err := os.WriteFile(config.StateFile, []byte("{}"), 0o600); err != nil {
		t.Fatal(err)
	}
	if _, err := demo.Start(config); err == nil || !strings.Contains(err.Error(), config.StateFile) {
		t.Errorf("got %v, want an error that names the file", err)
	}
}

func TestWishlist(t *testing.T) {
	play(t, start(t, demo.Config{}), `
		GET /wishlist            |                    | 200 | "wish_id":"ember-32","alert_at":2400,"archived":false,"name":"Quillvane Ember 17, 32 GB","category":"laptops","price":2499,"stock":0
		PATCH /wishlist/wren-16  | {"alert_at":850}   | 200 | "alert_at":850,"archived":false
		PATCH /wishlist/wren-16  | {"archived":true}  | 200 | "alert_at":850,"archived":true
		PATCH /wishlist/wren-16  | {"alert_at":0}     | 400 | from 1
		PATCH /wishlist/wren-16  | {"wish_id":"x"}    | 400 | cannot be changed
		GET /wishlist/wren-16    |                    | 200 | "alert_at":850
		GET /wishlist/wren-8     |                    | 404 | Choose from`)
}

func TestAShopSavedWithoutAWishlistGetsOne(t *testing.T) {
	file := filepath.Join(t.TempDir(), "shop.json")
	if err := os.WriteFile(file, []byte(`{"photos":{},"last_id":{}}`), 0o600); err != nil {
		t.Fatal(err)
	}
	play(t, start(t, demo.Config{StateFile: file}), `GET /wishlist/wren-16 | | 200 | "alert_at":900`)
}
