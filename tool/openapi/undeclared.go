package openapi

import (
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"unicode"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand/internal/jsonptr"
	"github.com/errand/errand/tool"
)

// Servers take filters that their documents do not declare, so a read sends an
// unknown argument in its query. A write never does: a server that ignored the
// filter would change every row.

// takesUndeclared reports whether the operation's schema is open to more arguments.
func (op *operation) takesUndeclared() bool {
	isWholeQuery := func(p *parameter) bool { return p.in == inQueryString }
	in := op.inputs()
	return op.safe() && !op.api.config.Strict && in.body == nil && !slices.ContainsFunc(in.parameters, isWholeQuery)
}

// undeclaredNames lists the arguments that no parameter takes.
func (op *operation) undeclaredNames(args map[string]jsontext.Value) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(args)), op.inputs().declares)
}

func (in *inputs) declares(argument string) bool {
	return argument == inBody && in.body != nil || slices.ContainsFunc(in.parameters, func(p *parameter) bool { return p.argument == argument })
}

// undeclaredQuery writes those arguments. rest is the query without them.
func (op *operation) undeclaredQuery(call tool.Call, args map[string]jsontext.Value, rest string) (string, error) {
	sent, _ := url.ParseQuery(rest) // errand wrote it.
	var pairs []pair
	for _, name := range op.undeclaredNames(args) {
		if why := op.whyNotSent(call, name, args[name], sent); why != "" {
			return "", fmt.Errorf("there is no argument %q%s", name, why)
		}
		pairs = append(pairs, op.api.doc.styleOf(node{}, inQuery).pairs(name, args[name])...)
	}
	return joinPairs(pairs, "&"), nil
}

// whyNotSent ends the sentence "there is no argument X", or is "" for one that may be sent.
func (op *operation) whyNotSent(call tool.Call, name string, value jsontext.Value, sent url.Values) string {
	if declared := op.meantBy(name); declared != "" {
		return fmt.Sprintf(": use %q", declared)
	}
	isSet := func(other string) bool { return spells(name, other) }
	isFilled := func(p place) bool { return isSet(p.name) }
	switch {
	case call.Tool != nil && !call.Tool.ReadOnly:
		return ", and a write takes only those that its document declares"
	case call.Tool != nil && call.Tool.Conditional():
		return ", and the operator's rules for this tool know only those that its document declares"
	case op.nearsFixed(call.Tool, name):
		return ", and it could override one that the operator has fixed"
	case slices.ContainsFunc(slices.Collect(maps.Keys(sent)), isSet), slices.ContainsFunc(slices.Collect(maps.Keys(op.api.auth.filled)), isFilled):
		return ", and the request sets that name already"
	case choosesCaller(name), overridesMethod(name, value):
		return ", and only the operator chooses the caller and the method"
	case bareName(name) == "", name == inBody, !isFlat(value):
		return `; a filter that is not declared needs a name such as "status" or "filter[status]", and a plain value or a list of them`
	}
	return ""
}

// meantBy returns the declared argument that a server could take name for, or of
// which it is a misspelling. Rules about that argument would not see its value.
func (op *operation) meantBy(name string) string {
	for _, p := range op.inputs().parameters {
		if spells(name, p.name) || spells(name, p.argument) || p.in == inQuery && isSlip(bareName(name), bareName(p.name)) {
			return p.argument
		}
		for _, f := range op.api.doc.shape(p.schema).fields {
			if spells(name, f.name) {
				return p.argument + "." + f.name
			}
		}
	}
	return ""
}

// nearsFixed reports whether an undeclared name could undo what a policy fixes. Nobody
// knows how a server combines filters, so a fixed one rules out all that are undeclared.
func (op *operation) nearsFixed(t *tool.Tool, name string) bool {
	if t == nil || t.Fixed == nil {
		return false
	}
	return slices.ContainsFunc(t.Fixed(), func(path []string) bool {
		isFilter := func(p *parameter) bool { return p.argument == path[0] && p.in == inQuery }
		core := strings.TrimSuffix(bareName(strings.TrimPrefix(strings.ToLower(path[len(path)-1]), "x-")), "id")
		return op.safe() && slices.ContainsFunc(op.inputs().parameters, isFilter) || strings.Contains(bareName(name), core) && core != "" || spells(name, path[len(path)-1])
	})
}

// checkUndeclaredBody is nearsFixed for the keys of a body that the document lacks.
func (op *operation) checkUndeclaredBody(t *tool.Tool, body jsontext.Value) error {
	for name := range jsonptr.Children(body) {
		if op.nearsFixed(t, name) {
			return fmt.Errorf("body.%s is not declared, and it could override an argument that the operator has fixed", name)
		}
	}
	return nil
}

// bareName reduces a name to what the most forgiving server compares.
func bareName(name string) string {
	return strings.Map(func(r rune) rune {
		if !unicode.IsLetter(r) && !unicode.IsDigit(r) {
			return -1
		}
		return unicode.ToLower(unicode.ToUpper(r))
	}, name)
}

// spells reports whether name is other in another spelling, or a part of it, as ids[] is of ids.
func spells(name, other string) bool {
	outer, _, _ := strings.Cut(name, "[")
	return bareName(other) != "" && (bareName(name) == bareName(other) || bareName(outer) == bareName(other))
}

// isSlip reports whether two words of some length differ by a lost letter, or by two that changed places.
func isSlip(a, b string) bool {
	if len(a) > len(b) {
		a, b = b, a
	}
	i := 0
	for i < len(a) && a[i] == b[i] {
		i++
	}
	switch {
	case len(b) < 5:
		return false
	case len(a) == len(b):
		return i+1 < len(a) && a[i] == b[i+1] && a[i+1] == b[i] && a[i+2:] == b[i+2:]
	}
	return a[i:] == b[i+1:]
}

func choosesCaller(name string) bool {
	outer, _, _ := strings.Cut(name, "[")
	return isCredentialName(outer) || oneOf(bareName(outer), "sudo", "impersonate", "runas", "actas", "doas", "onbehalfof", "authorization")
}

// overridesMethod knows "_method=DELETE" and its kin, which would make a write of a read.
func overridesMethod(name string, value jsontext.Value) bool {
	text := strings.ToUpper(string(value))
	holds := func(verb string) bool { return strings.Contains(text, verb) }
	return strings.Contains(bareName(name), "method") &&
		slices.ContainsFunc([]string{http.MethodPost, http.MethodPut, http.MethodPatch, http.MethodDelete, "MERGE"}, holds)
}

func isFlat(value jsontext.Value) bool {
	for _, item := range jsonptr.Children(value) {
		if isContainer(item) {
			return false
		}
	}
	return value.Kind() != '{'
}

// undeclaredNote warns that a result may not be filtered as the caller thinks.
func undeclaredNote(names []string) string {
	if len(names) == 0 {
		return ""
	}
	return "sent in the query, but not in the document, so the server may have ignored: " + strings.Join(names, ", ")
}
