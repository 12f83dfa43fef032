package main

import (
	"strings"
	"testing"
)

func TestSearchReadsEveryKindOfLineEnd(t *testing.T) {
	w := newWorld(t)
	p := w.start("\ufeffzq\rzx\r\n\r\nzy\u2028zw\nzz", "tools", "search", "--api", "api.yaml", "--json")
	p.exits(0).prints(`{"query":"zq","tools":[]}
{"query":"zx","tools":[]}
{"query":"zy\u2028zw","tools":[]}
{"query":"zz","tools":[]}
`)
}

func TestARefusedReferenceIsReported(t *testing.T) {
	w := newWorld(t)
	w.write("private.yaml", "description: classified")
	w.write("a/b/api.yaml", `openapi: 3.1.0
paths:
  /a: {get: {parameters: [{name: x, in: query, schema: {$ref: ../../private.yaml}}]}}`)
	for _, command := range [][]string{{"tools", "list"}, {"tools", "search", "a"}} {
		p := w.errand(append(command, "--json", "--api", "a/b/api.yaml")...).exits(0, "api.yaml:3: GET /a", "allow-refs")
		if strings.Contains(p.stdout.String(), "classified") || strings.Count(p.stderr.String(), "\n") != 1 {
			t.Errorf("%q printed %s and %s", command, &p.stdout, &p.stderr)
		}
	}
}

func TestARepeatedPathLosesNoOperation(t *testing.T) {
	w := newWorld(t)
	w.write("twice.yaml", `openapi: 3.1.0
paths:
  /a: {get: {operationId: read}, put: {operationId: old}}
  /a: {put: {operationId: new, parameters: [{name: x, in: query, schema: {type: string, type: integer}}]}}`)
	w.errand("tools", "list", "--json", "--api", "twice.yaml").exits(0).prints(
		`{"name":"read","description":"GET /a","parameters":{"type":"object","properties":{}}}
{"name":"new","description":"PUT /a","parameters":{"type":"object","properties":{"x":{"type":"integer"}},"additionalProperties":false}}
`)
}

func TestTheListSaysHowEachToolWillRun(t *testing.T) {
	w := newWorld(t)
	for settings, want := range map[string][]string{
		"programs: true":                   {"listBooks freely", "placeOrder if approved"},
		"approval: {autonomy: supervised}": {"listBooks freely", "placeOrder freely"},
		"approval: {autonomy: manual}":     {"listBooks if approved", "placeOrder if approved"},
		"policy: {rules: [{match: {name: listBooks}, approvers: [manager]}]}": {"listBooks by its rules", "placeOrder if approved"},
	} {
		w.write("ours.yaml", settings)
		listed := w.errand("tools", "list", "--api", "api.yaml", "--config", "ours.yaml").exits(exitDone).stdout.String()
		for _, row := range want {
			if !strings.Contains(strings.Join(strings.Fields(listed), " "), row) {
				t.Errorf("with %s, the list lacks %q:\n%s", settings, row, listed)
			}
		}
	}
}
