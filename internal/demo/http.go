package demo

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
)

const (
	maxPhoto = 10 << 20
	maxJSON  = 64 << 10
)

// An operation checks everything before it changes anything. It returns a value
// to send as JSON, or a photo.
type operation func(*state, *http.Request) (any, error)

type route struct {
	pattern string
	status  int
	run     operation
}

var routes = []route{
	{"GET /categories", 200, listCategories},
	{"GET /products", 200, listProducts},
	{"GET /products/{product_id}", 200, getProduct},
	{"GET /variants/{variant_id}", 200, getVariant},
	{"GET /cart", 200, getCart},
	{"DELETE /cart", 200, clearCart},
	{"POST /cart/items", 200, addToCart},
	{"PUT /cart/items/{variant_id}", 200, setQuantity},
	{"DELETE /cart/items/{variant_id}", 200, removeFromCart},
	{"GET /coupons", 200, listCoupons},
	{"PUT /cart/coupon", 200, applyCoupon},
	{"GET /account", 200, getAccount},
	{"GET /addresses", 200, listAddresses},
	{"POST /addresses", 201, addAddress},
	{"DELETE /addresses/{address_id}", 200, deleteAddress},
	{"GET /orders", 200, listOrders},
	{"POST /orders", 201, placeOrder},
	{"GET /orders/{order_id}", 200, getOrder},
	{"POST /orders/{order_id}/payment", 200, payOrder},
	{"POST /orders/{order_id}/cancel", 200, cancelOrder},
	{"POST /orders/{order_id}/refund", 200, refundOrder},
	{"GET /products/{product_id}/reviews", 200, listReviews},
	{"POST /products/{product_id}/reviews", 201, addReview},
	{"DELETE /reviews/{review_id}", 200, deleteReview},
	{"GET /reviews/{review_id}/photo", 200, getReviewPhoto},
	{"GET /wishlist", 200, listWishes},
	{"GET /wishlist/{wish_id}", 200, getWish},
	{"PATCH /wishlist/{wish_id}", 200, editWish},
}

// NewHandler returns a shop that also serves its document at [DocumentPath].
func NewHandler(config Config) (http.Handler, error) {
	states, err := openStateStore(config.StateFile)
	if err != nil {
		return nil, err
	}
	mux := http.NewServeMux()
	for _, route := range routes {
		mux.HandleFunc(route.pattern, func(w http.ResponseWriter, r *http.Request) { route.serve(states, w, r) })
	}
	mux.HandleFunc("GET "+DocumentPath, func(w http.ResponseWriter, _ *http.Request) {
		send(w, http.StatusOK, "application/yaml", document)
	})
	mux.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
		sendError(w, notFound("There is no operation %s %s. See %s.", r.Method, r.URL.Path, DocumentPath))
	})
	return http.NewCrossOriginProtection().Handler(mux), nil
}

func (rt route) serve(states *stateStore, w http.ResponseWriter, r *http.Request) {
	// The body is read first so that a slow upload holds up nobody else.
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxPhoto+maxJSON))
	if err != nil {
		sendError(w, invalid("Cannot read the request (%v). The limit is %d MiB.", err, maxPhoto>>20))
		return
	}
	r.Body = io.NopCloser(bytes.NewReader(body))
	mediaType, reply := "application/json", []byte(nil)
	err = states.use(r.Method != http.MethodGet, func(s *state) error {
		result, err := rt.run(s, r)
		if err != nil {
			return err
		}
		if p, ok := result.(photo); ok {
			mediaType, reply = http.DetectContentType(p), p
			return nil
		}
		reply, err = json.Marshal(result)
		return err
	})
	if err != nil {
		sendError(w, err)
		return
	}
	send(w, rt.status, mediaType, reply)
}

func send(w http.ResponseWriter, status int, mediaType string, body []byte) {
	w.Header().Set("Content-Type", mediaType)
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.WriteHeader(status)
	_, _ = w.Write(body) // fails only if the client has gone
}

func sendError(w http.ResponseWriter, err error) {
	status := http.StatusInternalServerError
	if r, ok := errors.AsType[*refusal](err); ok {
		status = r.status
	}
	body, _ := json.Marshal(map[string]string{"error": strings.ToValidUTF8(err.Error(), "?")}) // valid text always encodes
	send(w, status, "application/json", body)
}

// A refusal tells the caller what was wrong and what to do instead.
type refusal struct {
	status  int
	message string
}

func (r *refusal) Error() string { return r.message }

func invalid(format string, args ...any) error {
	return &refusal{http.StatusBadRequest, fmt.Sprintf(format, args...)}
}

func notFound(format string, args ...any) error {
	return &refusal{http.StatusNotFound, fmt.Sprintf(format, args...)}
}

func conflict(format string, args ...any) error {
	return &refusal{http.StatusConflict, fmt.Sprintf(format, args...)}
}

// decode reads a JSON body over the defaults in v. No body leaves them alone.
func decode(r *http.Request, v any) error {
	body, err := io.ReadAll(io.LimitReader(r.Body, maxJSON+1))
	if err != nil || len(body) == 0 {
		return err
	}
	if len(body) > maxJSON {
		return invalid("The body is over %d KiB.", maxJSON>>10)
	}
	if err := json.Unmarshal(body, v, json.RejectUnknownMembers(true)); err != nil {
		return invalid("The body does not fit the operation's schema: %v", err)
	}
	return nil
}

// oneOf refuses a value that is given but not allowed.
func oneOf(name, value string, allowed ...string) error {
	if value == "" || slices.Contains(allowed, value) {
		return nil
	}
	return invalid("%s must be one of %s, not %q.", name, strings.Join(allowed, ", "), value)
}
