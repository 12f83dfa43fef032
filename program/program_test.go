package program_test

import (
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand/internal/script"
	"github.com/errand/errand/internal/tokens"
	"github.com/errand/errand/program"
)

// returns has programs and their values.
var returns = [][2]string{
	{`await tools.echo()`, `null`},
	{`return input.n // seven`, `7`},
	{`return await tools["a-b"]({x: "é😀", gone: undefined, at: new Date(0), s: new Set([1])})`, `{"x":"é😀","at":"1970-01-01T00:00:00.000Z","s":[1]}`},
	{`return [new Map([["a", 1]]), NaN, "😀"[0], "\0"]`, `[{"a":1},null,"�","\u0000"]`},
	{`try { await tools.missing() } catch (e) { return [e instanceof Error, e] }`, `[true,{"message":"missing failed: HTTP 404","status":404,"body":{"why":"gone"}}]`},
	{`const p = tools.missing(); await tools.echo(); await tools.echo(); return p.catch(e => e.status)`, `404`},
	{`return all(tools.list, {})`, `[1,2,3]`},
	{`return [await result("c1"), file("a.csv")]`, `[{"id":12345678901234567890},"hé"]`},
	{`return [toBase64("é"), fromBase64("w6\nk"), btoa("é"), atob("6Q=="), fromBase64(toBase64("\ufeffa")).length]`, `["w6k=","é","6Q==","é",2]`},
	{`function f(a, b) { return [this.n, a, b] }; return f.bind(input, 1)(2)`, `[7,1,2]`},
	{`return [...new Set([1, 2, 3]).values().filter(n => n > 1).map(n => n * 2)]`, `[4,6]`},

	// Large integers.
	{`return tools.echo({got: await tools.big()})`, `{"got":[{"id":9007199254740995},{"id":9007199254740993,"f":0.1234567890123456}]}`},
	{"const [a, b] = (await tools.big()).sort((a, b) => a.id - b.id); return [a.id < b.id, a.id === 9007199254740993, `${a.id}`, JSON.stringify(b)]",
		`[true,true,"9007199254740993","{\"id\":9007199254740995}"]`},
	{`return [9007199254740993, "9007199254740993", 9007199254740991 - 1, 0.12345678901234567 > 0, JSON.parse("-9007199254740993")]`,
		`[9007199254740993,"9007199254740993",9007199254740990,true,-9007199254740993]`},
	{"return [`9007199254740993 ${9007199254740993}`, /9007199254740993/.source, {9007199254740993: 1}] // 9007199254740993",
		`["9007199254740993 9007199254740993","9007199254740993",{"9007199254740993":1}]`},
	{`return 5e18 / 1000000000000000000`, `5`},

	// The clock, in UTC.
	{`await sleep(3600); const d = new Date(); return [d, d.getDate(), performance.now(), Date(), d.toLocaleString()]`,
		`["2026-03-02T00:30:00.000Z",2,3600000,"Mon Mar 02 2026 00:30:00 GMT+0000","3/2/2026, 12:30:00 AM"]`},
	{`return [...new Set([new Date(2026, 0, 2), new Date(new Date(2026, 0, 2, 5).setHours(0)), ...["2026-01-02", "2026-01-02T00:00", "2026-01-02 00:00:00", "Jan 2, 2026", "1/2/2026",
		"2026-01-02T00:00:00.000Z", "2026-01-02T02:00:00+02:00", "Thu, 01 Jan 2026 19:00:00 EST", "Fri Jan 02 2026 01:00:00 GMT+0100"].map(s => new Date(s))].map(d => d.toJSON()))]`,
		`["2026-01-02T00:00:00.000Z"]`},
	{`return ["WeakRef", "FinalizationRegistry", "Atomics", "std", "os", "Proxy", "eval", "host"].filter(n => n in globalThis)`, `[]`},

	// What models write in place of a body.
	{"```js\nreturn 1\n```", `1`},
	{"// Do it.\nasync () => { return 1 };", `1`},
	{`async ({tools}) => tools.echo({a: 1})`, `{"a":1}`},
	{`(async () => { await tools.echo(); return 1 })();`, `1`},
	{`export default async function (input) { return input.n }`, `7`},
	{"const ref = 'main';\nasync function main() { return ref }", `"main"`},
	{"async function main() { return 1 }\nmain().catch(console.error);\n", `1`},
	{"async function main() { return 1 }\nconst n = await main();\nreturn n + 1", `2`},
	{"function two() { return 2 }\nreturn two()", `2`},
	{`await new Promise(done => setTimeout(done, 1500)); return performance.now()`, `1500`},
	{`const all = 1, result = 2, file = 3, input = 4; return all + result + file + input`, `10`},
}

func TestProgramsReturnTheirValues(t *testing.T) {
	skipUnderRace(t)
	for _, c := range returns {
		if got := drive(t, c[0]); string(got.Value) != c[1] || got.Failure != "" {
			t.Errorf("%s\n got %s %s\nwant %s", c[0], got.Value, got.Failure, c[1])
		}
	}
}

var requests = [][2]string{
	{`await Promise.all([1, 2].map(async n => { await tools.a({n}); await tools.b({n}) }))`, "a{\"n\":1} a{\"n\":2}\nb{\"n\":1} b{\"n\":2}"},
	{`sleep(5).then(() => tools.late()); sleep(2).then(() => tools.soon()); await tools.now()`, "now{}\n2s\nsoon{}\n3s\nlate{}"},
	{`await Promise.all([sleep(1), sleep(1), sleep(0)])`, "1s"},
	{`clearTimeout(setTimeout(() => tools.a(), 10))`, ""},
	{`[1].forEach(async () => { await tools.a(); tools.b() }); return 1`, "a{}\nb{}"},
	{`const {id, data} = await tools.create(); const kept = [data.userId]; await tools.create({"a/b": id, body: {n: null, kept}})`,
		"create{}\n" + `create{"a/b":null,"body":{"n":null,"kept":[null]}}</a~1b=w1/id></body/kept/0=w1/data/userId>`},
}

func TestRequestsComeInAFixedOrder(t *testing.T) {
	for _, c := range requests {
		if got := drive(t, c[0]); got.asked != c[1] || got.Failure != "" {
			t.Errorf("%s\n got %s %s\nwant %s", c[0], got.asked, got.Failure, c[1])
		}
	}
}

// failures has programs and a part of what each must say.
var failures = [][2]string{
	{"let a = 1;\nlet b: number = 2;", "line 2: SyntaxError"},
	{"if (1) {\n", "line 1: SyntaxError"},
	{"```js\nconst a = {};\n  a.b.c;\n```", "line 3: TypeError: cannot read property 'c' of undefined\n  a.b.c;"},
	{"\nawait tools.missing()", "line 2: missing failed: HTTP 404 {\"why\":\"gone\"}\n  await tools.missing()"},
	{"\ntools.missing(); return 1", "line 2: not awaited: missing failed"},
	{`await all(tools.missing)`, "HTTP 404"},
	{`throw {code: 3}`, `{"code":3}`},
	{`throw {get a() { throw this }}`, `cannot be shown`},
	{`throw ""`, "without a message"},
	{` `, "empty"},
	{`await new Promise(() => {})`, "never settles"},
	{`await fetch("x")`, "use tools.NAME(args)"},
	{`await import("os")`, "no modules"},
	{`new Function("return 1")`, "eval is not supported"},
	{`const result = await result("c1")`, "rename it"},
	{`await all(tools.list())`, "without calling it"},
	{`await tools.echo(3)`, "one object of named arguments"},
	{`await tools.echo({id: 1}, {state: "closed"})`, "in one object"},
	{`await tools.echo({n: +"x"})`, "an argument is NaN"},
	{`await tools.echo({n: Number((await tools.big())[0].id)})`, "lost digits"},
	{`return {a: tools.echo()}`, "await it first"},
	{`const a = {}; a.a = a; return a`, "within itself"},
	{`await sleep()`, "number of seconds"},
	{`file("b.png")`, "not valid UTF-8"},
	{`fromBase64("/w==")`, "not UTF-8"},
	{`artifact("../a", "")`, "no folder"},
}

func TestFailuresNameTheCauseAndTheLine(t *testing.T) {
	skipUnderRace(t)
	for _, c := range failures {
		if got := drive(t, c[0]); !strings.Contains(got.Failure, c[1]) || got.Stuck || got.Value != nil {
			t.Errorf("%s\n got %s %s\nwant %s", c[0], got.Value, got.Failure, c[1])
		}
	}
}

func TestLookingIntoAPlaceholderEndsTheProgramAtOnce(t *testing.T) {
	skipUnderRace(t)
	for _, use := range []string{
		"`${r.id}`", "r.id + 1", "r.id < 3", "r.id == 3", "r.id.toString()", "[...r.items]", "({...r})", "for (const k in r);",
		"JSON.stringify(r)", "'id' in r", "r.id = 1", "r instanceof Array", "[r.id].join()", "({})[r.id]", "r.items.map(x => x)",
		"tools.create({t: r.title})", "tools.create({t: r.api_key})", "tools.create({t: r.paid})", "tools.create({r})", "tools.create(r)",
		"tools.echo({id: r.id})", "all(tools.list, {id: r.id})", "sleep(r.id)", "artifact('a', {id: r.id})", "toBase64(r.id)", "result(r.id)",
	} {
		got := drive(t, "const r = await tools.create();\ntry { "+use+" } catch {} finally { console.log('on'); await tools.after() }")
		if !got.Stuck || !strings.HasPrefix(got.Failure, "line 2: ") || got.asked != "create{}" || got.Printed != "" {
			t.Errorf("%s: %+v", use, got)
		}
	}
}

func TestPlaceholdersCanBeReturnedAndPrinted(t *testing.T) {
	got := drive(t, `const r = await tools.create(); console.log("made", r.id, {r}); return {url: await r.html_url, same: r.id === r.id, r}`)
	if string(got.Value) != `{"url":null,"same":true,"r":null}` || got.Printed != `made (not sent) {"r":"(not sent)"}` {
		t.Errorf("%s %+v", got.Value, got)
	}
}

func TestArtifactsKeepTheirLastContent(t *testing.T) {
	got := drive(t, `artifact("a.json", "old"); artifact("a.json", {n: 1})`)
	if len(got.Files) != 1 || string(got.Files[0].Data) != `{"n":1}` || got.Files[0].MediaType != "application/json" {
		t.Errorf("%+v", got)
	}
}

func TestRandomNumbersFollowTheSeed(t *testing.T) {
	draw := func(seed string) string {
		step, _ := begin(t, `return [Math.random(), Math.random()]`, seed).Next(t.Context(), nil)
		return string(step.Value)
	}
	if a, again, b := draw("a"), draw("a"), draw("b"); a != again || a == b {
		t.Error(a, again, b)
	}
}

func TestAFixedProgramTakesItsArgumentsAsInput(t *testing.T) {
	s, _ := program.New("double", "", nil, `return input.n * 2`).Script(t.Context(), script.Setup{Arguments: jsontext.Value(`{"n":4,"code":"return 0"}`)})
	defer s.Close()
	if step, _ := s.Next(t.Context(), nil); string(step.Value) != "8" {
		t.Errorf("%+v", step)
	}
}

func TestTheManualIsShort(t *testing.T) {
	if n := tokens.Estimate(program.Tool().Description); n > 170 {
		t.Errorf("it costs %d tokens", n)
	}
}

func TestCodeMayListThousandsOfLargeIds(t *testing.T) {
	skipUnderRace(t)
	program.LimitCPU(t, 5*time.Second)
	got := drive(t, `return [[`+strings.Repeat("9007199254740993,", 4000)+`].pop(), [`+strings.Repeat(`"9007199254740993",`, 4000)+`].pop()]`)
	if string(got.Value) != `[9007199254740993,"9007199254740993"]` {
		t.Errorf("%s %s", got.Value, got.Failure)
	}
}
