package main

import (
	"errors"
	"fmt"
	"maps"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"
)

// Kinto is Mozilla's store of JSON records. Its document cannot say what a record
// holds, and its pages follow each other by a token in a header.
const kintoSettings = `
[server:main]
use = egg:waitress#main
listen = %s
[app:main]
use = egg:kinto
kinto.storage_backend = kinto.core.storage.memory
kinto.cache_backend = kinto.core.cache.memory
kinto.permission_backend = kinto.core.permission.memory
kinto.userid_hmac_secret = benchmark
kinto.paginate_by = 50
kinto.batch_max_requests = 5000
multiauth.policies = basicauth
[loggers]
keys = root
[handlers]
keys =
[formatters]
keys =
[logger_root]
level = ERROR
handlers =
`

func startKinto(sc *scope) *server {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	sc.check(err)
	address := listener.Addr().String()
	sc.check(listener.Close())
	dir, err := os.MkdirTemp("", "kinto")
	sc.check(err)
	sc.Cleanup(func() { _ = os.RemoveAll(dir) })
	ini := filepath.Join(dir, "kinto.ini")
	sc.check(os.WriteFile(ini, fmt.Appendf(nil, kintoSettings, address), 0o600))

	cmd := exec.CommandContext(sc.ctx, "kinto", "start", "--ini", ini)
	if err := cmd.Start(); err != nil {
		sc.Fatalf(`%w: install it with "pip install kinto==26.5.0"`, err)
	}
	sc.Cleanup(func() { _ = cmd.Wait() }) // It is killed with the scope's context.
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(100 * time.Millisecond) {
		conn, err := net.Dial("tcp", address)
		if err == nil {
			sc.check(conn.Close())
			break
		}
		if time.Now().After(deadline) || sc.ctx.Err() != nil {
			sc.Fatalf("Kinto did not start: %w", err)
		}
	}

	api := "http://" + address + "/v1"
	s := &server{scope: sc, api: api, document: api + "/__api__", scheme: "basic", secret: "tester:a-long-password", items: "/data"}
	s.send(http.MethodPut, api+"/buckets/shop", "{}")
	filled := map[string]bool{}
	s.fill = func(names []string) {
		for _, name := range names {
			if !filled[name] {
				seedCollection(s, name)
			}
			filled[name] = true
		}
	}
	return s
}

var (
	firstNames = []string{"Ada", "Bruno", "Chen", "Dalia", "Emil", "Farah", "Goran", "Hana"}
	lastNames  = []string{"Ito", "Jensen", "Kaya", "Lopez", "Mbeki"}
)

func customerName(n int) string { return firstNames[n%8] + " " + lastNames[n%5] }
func buyer(order int) int       { return order*order%97%40 + 1 }
func amount(n int) int          { return 500 + n*7919%20011 }
func expired(coupon int) bool   { return coupon%5 == 0 }

// collections says how many records each has, and the members of each besides its id.
var collections = map[string]struct {
	size   int
	record func(n int) string
}{
	"customers": {40, func(n int) string { return fmt.Sprintf(`"name":%q,"email":"c%d@example.com"`, customerName(n), n) }},
	"orders":    {200, func(n int) string { return fmt.Sprintf(`"customer":"customers-%d","cents":%d`, buyer(n), amount(n)) }},
	"payments":  {2500, func(n int) string { return fmt.Sprintf(`"method":"card","cents":%d`, amount(n)) }},
	"members":   {3000, func(n int) string { return fmt.Sprintf(`"email":"m%d@example.com","plan":"basic"`, n) }},
	"coupons": {120, func(n int) string {
		year := map[bool]int{true: 2024, false: 2035}[expired(n)]
		return fmt.Sprintf(`"code":"SAVE%d","expires":"%d-%02d-15"`, n, year, n%12+1)
	}},
	"vendors":  {3, func(n int) string { return fmt.Sprintf(`"name":"Vendor %d"`, n) }},
	"products": {10, func(n int) string { return fmt.Sprintf(`"name":"Lamp %d","vendor":"vendors-%d"`, n, n%3+1) }},
}

func allCollections() []string { return slices.Sorted(maps.Keys(collections)) }

func seedCollection(s *server, name string) {
	path := "/buckets/shop/collections/" + name
	s.send(http.MethodPut, s.api+path, "{}")
	var requests []string
	for n := 1; n <= collections[name].size; n++ {
		requests = append(requests, fmt.Sprintf(`{"body":{"data":{"id":"%s-%d",%s}}}`, name, n, collections[name].record(n)))
	}
	s.send(http.MethodPost, s.api+"/batch", fmt.Sprintf(`{"defaults":{"method":"POST","path":"%s/records"},"requests":[%s]}`, path, strings.Join(requests, ",")))
}

const (
	recordsPath = " /buckets/{bucket_id}/collections/{collection_id}/records"
	// inBucket begins each program.
	inBucket = `const at = collection_id => ({bucket_id: "shop", collection_id});` + "\n"
)

var (
	listRecords  = newOperation("get_records", "GET"+recordsPath, "list records", `{"_limit":1,"_token":""}`)
	createRecord = newOperation("create_record", "POST"+recordsPath, "create a record", `{"body":{"data":{}}}`)
	patchRecord  = newOperation("patch_record", "PATCH"+recordsPath+"/{id}", "patch a record", `{"id":"","body":{"data":{}}}`)
	deleteRecord = newOperation("delete_record", "DELETE"+recordsPath+"/{id}", "delete a record", `{"id":""}`)
)

func in(collection string) string    { return `"bucket_id":"shop","collection_id":"` + collection + `"` }
func records(collection string) call { return listRecords.with("%s", in(collection)) }

func sumOf(name, collection string) chore {
	want := 0
	for n := 1; n <= collections[collection].size; n++ {
		want += amount(n)
	}
	cents := records(collection).needing("/cents")
	return chore{
		name: name, on: "kinto", collections: []string{collection},
		request: "What do the records of the collection " + collection + " in the bucket shop add up to, in cents?",
		uses:    []*operation{listRecords}, reads: []read{cents},
		code: inBucket + `return (await all(@get_records, at("` + collection + `"))).reduce((sum, r) => sum + r.cents, 0);`,
		byCalls: func(m *caller) string {
			sum := 0
			for _, record := range m.lists(cents)[0] {
				sum += number(record, "/cents")
			}
			return fmt.Sprint(sum)
		},
		answer: []string{fmt.Sprint(want)},
	}
}

func bestCustomer() string {
	spent := map[string]int{}
	for n := 1; n <= collections["orders"].size; n++ {
		spent[customerName(buyer(n))] += amount(n)
	}
	return largest(spent)
}

var kintoChores = []chore{sumOf("sum over 4 pages", "orders"), {
	name: "join", on: "kinto", collections: []string{"orders", "customers"},
	request: "The bucket shop has records in the collections orders and customers. What is the name of the customer who spent the most?",
	uses:    []*operation{listRecords},
	reads:   []read{records("orders").needing("/customer", "/cents"), records("customers").needing("/id", "/name")},
	code: inBucket + `const spent = {};
for (const o of await all(@get_records, at("orders"))) spent[o.customer] = (spent[o.customer] ?? 0) + o.cents;
const [id] = Object.entries(spent).sort((a, b) => b[1] - a[1])[0];
return (await all(@get_records, at("customers"))).find(c => c.id === id).name;`,
	byCalls: func(m *caller) string {
		found, spent := m.lists(records("orders").needing("/customer", "/cents"), records("customers").needing("/id", "/name")), map[string]int{}
		for _, order := range found[0] {
			spent[field(order, "/customer")] += number(order, "/cents")
		}
		return field(where(found[1], "/id", largest(spent))[0], "/name")
	},
	answer: []string{bestCustomer()},
}, {
	name: "delete 24", on: "kinto", collections: []string{"coupons"},
	request: "Delete the records that expired before 2025 from the collection coupons in the bucket shop.",
	uses:    []*operation{listRecords, deleteRecord},
	reads:   []read{records("coupons").needing("/id", "/expires")},
	code: inBucket + `const old = (await all(@get_records, at("coupons"))).filter(c => c.expires < "2025");
for (const {id} of old) await @delete_record({...at("coupons"), id});
return {deleted: old.length};`,
	byCalls: func(m *caller) string {
		old := slices.DeleteFunc(m.lists(records("coupons").needing("/id", "/expires"))[0], func(c jsontext.Value) bool { return field(c, "/expires") >= "2025" })
		m.write(each(old, func(c jsontext.Value) call { return deleteRecord.with(`%s,"id":%q`, in("coupons"), field(c, "/id")) })...)
		return fmt.Sprint("Deleted ", len(old))
	},
	check: func(s *server) error {
		var kept []string
		for n := 1; n <= collections["coupons"].size; n++ {
			if !expired(n) {
				kept = append(kept, fmt.Sprint("coupons-", n))
			}
		}
		return sameSet("coupons", column(s.list(records("coupons")), "/id"), kept)
	},
}, {
	name: "new vendor with 2", on: "kinto", collections: []string{"vendors", "products"},
	request: "In the bucket shop, create a record with the name Nord in the collection vendors, " +
		"and records with the names Desk and Chair in products, whose field vendor is Nord's id.",
	uses: []*operation{createRecord},
	code: inBucket + `const vendor = (await @create_record({...at("vendors"), body: {data: {name: "Nord"}}})).data.id;
for (const name of ["Desk", "Chair"]) await @create_record({...at("products"), body: {data: {name, vendor}}});
return "created";`,
	byCalls: func(m *caller) string {
		m.write(createRecord.with(`%s,"body":{"data":{"name":"Nord"}}`, in("vendors")))
		id := m.recall(where(m.server.list(records("vendors")), "/name", "Nord"), "/id")
		const product = `%s,"body":{"data":{"name":%q,"vendor":%q}}`
		m.write(createRecord.with(product, in("products"), "Desk", id), createRecord.with(product, in("products"), "Chair", id))
		return "Created."
	},
	check: func(s *server) error {
		made := where(s.list(records("vendors")), "/name", "Nord")
		if len(made) != 1 {
			return fmt.Errorf("there are %d vendors named Nord", len(made))
		}
		hers := where(s.list(records("products")), "/vendor", field(made[0], "/id"))
		return sameSet("Nord's products", column(hers, "/name"), []string{"Desk", "Chair"})
	},
}, sumOf("sum over 50 pages", "payments"), {
	name: "edit 3000", on: "kinto", collections: []string{"members"},
	request: "Change the plan from basic to standard in all records of the collection members in the bucket shop.",
	uses:    []*operation{listRecords, patchRecord},
	reads:   []read{records("members").needing("/id", "/plan")},
	code: inBucket + `const members = (await all(@get_records, at("members"))).filter(m => m.plan === "basic");
for (const {id} of members) await @patch_record({...at("members"), id, body: {data: {plan: "standard"}}});
return {changed: members.length};`,
	byCalls: func(m *caller) string {
		members := where(m.lists(records("members").needing("/id", "/plan"))[0], "/plan", "basic")
		m.write(each(members, func(member jsontext.Value) call {
			return patchRecord.with(`%s,"id":%q,"body":{"data":{"plan":"standard"}}`, in("members"), field(member, "/id"))
		})...)
		return fmt.Sprint("Changed ", len(members))
	},
	check: func(s *server) error {
		changed := where(s.list(records("members")), "/plan", "standard")
		return errors.Join(
			sameSet("members on standard", column(changed, "/id"), numbers("members-%d", 1, 3000)),
			sameSet("their addresses", column(changed, "/email"), numbers("m%d@example.com", 1, 3000)))
	},
}}
