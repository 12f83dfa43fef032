package config

import (
	"fmt"
	"strings"
	"testing"
)

func TestWrongRightsAreRefusedWithTheirLine(t *testing.T) {
	for text, want := range map[string]string{
		"policy:\n  rules:\n    - permission: allow\n      when: arg.x > 1": "errand.yaml:4: policy.rules.0.when: is not valid CEL",
		"policy:\n  rules:\n    - permission: allow\n      when:":           "is empty",
		"policy: {rules: {permission: allow, when: false}}":                 "put the expression in quotes",
		"policy: {rules: {when: args.x > 1, fixed: {a: 1}}}":                "a rule of its own",
		"policy: {rules: {approvers: []}}":                                  "name a role",
		"policy: {rules: {approvers: [manager], permission: allow}}":        "leave out the permission",
		"policy: {rules: {aprovers: [manager]}}":                            `did you mean "approvers"`,
		"policy: {rules: {fixed: {a: '${caller.x'}}}":                       "not complete",
		"budget: {per: 1d}":   "needs tokens",
		"as: {roles: {a: b}}": "list of names",
		"github: {routes: [{as: {tenant: a}}, {as: {tenant: b}}]}": "a sub of its own",
	} {
		s, err := File{Path: "errand.yaml", Text: []byte(text)}.Settings()
		if err == nil {
			_, err = s.Callers()
		}
		if !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s\ngave %v, want %q", text, err, want)
		}
	}
}

func TestSchedulesAndRoutesHaveClaimsOfTheirOwn(t *testing.T) {
	const text = `{schedules: {name: Nightly, cron: "@daily", text: Go, as: {roles: support}}, github: {routes: {as: {sub: triage}}}}`
	s, err := File{Path: "errand.yaml", Text: []byte(text)}.Settings()
	if err != nil {
		t.Fatal(err)
	}
	callers, err := s.Callers()
	got := fmt.Sprint(callers[s.DeclaredSchedules()[0].As].Roles, callers[s.GitHub.Routes[0].OwnerID("github")].Claims, err)
	if got != "[support] map[sub:triage] <nil>" {
		t.Error(got)
	}
}
