package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/errand/errand/internal/jsonptr"
	"github.com/errand/errand/internal/scenario"
	"github.com/errand/errand/program"
)

// This file is the scripted model that writes programs. It uses a result's field only
// after it has seen the name, in a description or in a first result. Its answer is
// what the program returned.

// unseen returns the reads that need a field whose name is not in the text about them.
func unseen(reads []read, about func(read) string) []read {
	return slices.DeleteFunc(slices.Clone(reads), func(r read) bool {
		names := strings.Split(strings.Join(r.fields, "")[1:], "/")
		return !slices.ContainsFunc(names, func(name string) bool { return !scenario.Shows(about(r), name) })
	})
}

// sample returns the call that gives one item of a list, or the thing itself.
func (r read) sample() call {
	for _, size := range []string{"/limit", "/_limit"} {
		if field([]byte(r.op.sample), size) != "" {
			r.arguments, _ = jsonptr.Set(r.arguments, size, []byte("1"))
		}
	}
	return r.call
}

// look has the model fetch a sample of each read, and fails if that does not show the fields.
func look(a *scenario.Actor, reads []read, fetch func([]call)) {
	if len(reads) == 0 {
		return
	}
	var samples []call
	for _, r := range reads {
		samples = append(samples, r.sample())
	}
	fetch(samples)
	if left := unseen(reads, func(read) string { return results(a) }); len(left) > 0 {
		a.Failf("a first result does not show %v: %s", left[0].fields, results(a))
	}
}

func results(a *scenario.Actor) string {
	_, text := a.Request.LastCalls()
	return text
}

func runCode(a *scenario.Actor, tool, code string) {
	if a.Request.Tool(tool) == nil {
		a.Failf("%s is not offered", tool)
	}
	a.Send(scenario.Reply{Tool: tool, Arguments: encode(map[string]string{"code": code})})
}

func programErrand(a *scenario.Actor, c chore, _ *server) string {
	find(a, c.uses)
	look(a, unseen(c.reads, func(r read) string { return shapeOf(a.Request, r.op) }), func(samples []call) { sendToErrand(a, samples, nil) })
	find(a, c.uses)
	code := c.code
	for _, op := range c.uses {
		code = strings.ReplaceAll(code, "@"+op.id, "tools."+a.Request.Offered(op.Name).Name)
	}
	runCode(a, program.Name, code)
	return results(a)
}

// shapeOf returns what a description says of the result, with the shape of a tool that it refers to.
func shapeOf(req *scenario.Request, op *operation) string {
	after := func(d scenario.Definition) string {
		_, shape, _ := strings.Cut(d.Description, "\nReturns ")
		return shape
	}
	shape := after(*req.Offered(op.Name))
	for _, other := range req.Tools {
		if scenario.Shows(shape, other.Name) {
			shape += after(other)
		}
	}
	return shape
}

// Code Mode has no all and no base64 for UTF-8, so a program that needs one defines it.
const (
	allByPage  = `const all = async (f, args) => { const items = []; for (let page = 1; ; page++) { const got = await f({...args, page, limit: 50}); items.push(...got); if (got.length < 50) return items; } };`
	allByToken = `const all = async (f, args) => { const items = []; let _token; do { const got = await f({...args, _token}); items.push(...got.data); _token = got.next_token; } while (_token); return items; };`
	asBase64   = `const fromBase64 = s => decodeURIComponent(escape(atob(s))), toBase64 = s => btoa(unescape(encodeURIComponent(s)));`
)

// programCodemode finds and describes the operations in one program, as Code Mode's
// description tells it to.
func programCodemode(a *scenario.Actor, c chore, _ *server) string {
	run := func(body string) { runCode(a, "codemode", "async () => {\n"+body+"\n}") }
	var phrases []string
	for _, op := range c.uses {
		phrases = append(phrases, op.Phrase)
	}
	run(fmt.Sprintf(`const found = [];
for (const query of %s) {
  let {results} = await codemode.search(query);
  if (!results.length) ({results} = await codemode.search(query.split(" ").pop()));
  const paths = results.slice(0, 10).map(r => r.path);
  found.push(paths, (await codemode.describe(paths[0])).types);
}
return found;`, encode(phrases)))
	described := results(a)
	simple := func(name string) string { return strings.ToLower(strings.ReplaceAll(name, "_", "")) }
	var missing []string
	code := c.code
	for _, op := range c.uses {
		name := "api." + op.id
		code = strings.ReplaceAll(code, "@"+op.id, name)
		if !scenario.Shows(described, name) {
			a.Failf("its search does not find %s: %s", op.Name, described)
		}
		if !strings.Contains(simple(described), simple("type "+op.id+"Input")) {
			missing = append(missing, name)
		}
	}
	if missing != nil {
		run(fmt.Sprintf(`const types = []; for (const path of %s) types.push((await codemode.describe(path)).types); return types;`, encode(missing)))
	}
	// Its descriptions have only the types of arguments.
	look(a, c.reads, func(samples []call) {
		var calls []string
		for _, sample := range samples {
			calls = append(calls, fmt.Sprintf("await api.%s(%s)", sample.op.id, sample.arguments))
		}
		run("return [" + strings.Join(calls, ", ") + "];")
	})
	if strings.Contains(code, "all(") {
		code = map[string]string{"gitea": allByPage, "kinto": allByToken}[c.on] + "\n" + code
	}
	if strings.Contains(code, "Base64(") {
		code = asBase64 + "\n" + code
	}
	run(code)
	return results(a)
}
