package eval

import (
	"cmp"
	"fmt"
	"math/big"
	"regexp"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand/internal/clip"
	"github.com/errand/errand/internal/jsonptr"
)

func isOperator(key string) bool { return key == "$matches" || key == "$in" || key == "$absent" }

func checkOperators(want jsontext.Value) error {
	for key, value := range jsonptr.Children(want) {
		switch {
		case key == "$matches":
			if _, err := regexp.Compile(jsonptr.Text(value)); err != nil {
				return err
			}
		case key == "$in" && value.Kind() != '[':
			return fmt.Errorf("%s takes a list", key)
		case key == "$absent" && value.Kind() != 't' && value.Kind() != 'f':
			return fmt.Errorf("%s takes true or false", key)
		}
		if err := checkOperators(value); err != nil {
			return err
		}
	}
	return nil
}

// mismatch says how got fails to contain want, or nothing if it does. Got is nil
// for a value that is absent.
func mismatch(path string, want, got jsontext.Value) string {
	differs := func(wanted string) string {
		return fmt.Sprintf("%s is %s, expected %s", cmp.Or(path, "the arguments"), clip.Text(cmp.Or(string(got), "absent"), 200), clip.Text(wanted, 200))
	}
	switch kind := want.Kind(); {
	case kind == '[' && (got.Kind() != '[' || length(want) != length(got)),
		kind == '{' && length(want) == 0 && got.Kind() != '{',
		kind != '{' && kind != '[' && !sameScalar(want, got):
		return differs(string(want))
	}
	for key, value := range jsonptr.Children(want) {
		if isOperator(key) {
			if !passes(key, value, got) {
				return differs(string(want))
			}
			continue
		}
		child, _ := jsonptr.Get(got, jsonptr.Append("", key))
		if why := mismatch(strings.TrimPrefix(path+"."+key, "."), value, child); why != "" {
			return why
		}
	}
	return ""
}

func passes(operator string, operand, got jsontext.Value) bool {
	switch operator {
	case "$absent":
		return (got == nil) == (operand.Kind() == 't')
	case "$matches":
		matched, _ := regexp.MatchString(jsonptr.Text(operand), jsonptr.Text(got)) // checked with the scenario
		return got != nil && matched
	}
	for _, choice := range jsonptr.Children(operand) {
		if mismatch("", choice, got) == "" {
			return true
		}
	}
	return false
}

func length(v jsontext.Value) (n int) {
	for range jsonptr.Children(v) {
		n++
	}
	return n
}

// sameScalar compares numbers exactly, however they are written.
func sameScalar(a, b jsontext.Value) bool {
	if a.Kind() != b.Kind() {
		return false
	}
	if jsonptr.Text(a) == jsonptr.Text(b) || a.Kind() != '0' {
		return jsonptr.Text(a) == jsonptr.Text(b)
	}
	x, okX := new(big.Rat).SetString(string(a))
	y, okY := new(big.Rat).SetString(string(b))
	return okX && okY && x.Cmp(y) == 0
}
