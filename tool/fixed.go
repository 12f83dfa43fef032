package tool

import (
	"bytes"
	"context"
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand/internal/claims"
	"github.com/errand/errand/internal/jsonptr"
	"github.com/errand/errand/internal/redact"
	"github.com/errand/errand/internal/schema"
	"github.com/errand/errand/internal/script"
)

// fixing is a tool's schema without its fixed arguments, and where they go.
type fixing struct {
	schema  jsontext.Value
	values  []fixedValue
	secrets redact.Secrets
	// digest changes with any value that the tool declares, and so voids approvals.
	digest string
	// byCaller says that some values name claims, and are yet to be filled in.
	byCaller bool
}

// A fixer returns a tool's fixing for the context's caller.
type fixer func(context.Context) (*fixing, error)

// fixedValue is one fixed argument at one place in the arguments.
type fixedValue struct {
	path  []string // "*" stands for every item
	value jsontext.Value
	// undeclared marks a name that the schema lacks. It is set only if a caller
	// that uses no form gives it all the same.
	undeclared bool
	// field and validator describe a declared argument.
	field     Field
	validator *schema.Schema
}

// fixArguments changes t so that some arguments are hidden and always the same.
func fixArguments(t *Tool, values map[string]jsontext.Value) fixer {
	inner := *t
	declared := sync.OnceValues(func() (*fixing, error) { return newFixing(&inner, values) })
	prepare := func(ctx context.Context) (*fixing, error) {
		f, err := declared()
		if err != nil {
			return nil, err
		}
		return f.forCaller(CallerOf(ctx))
	}
	t.complete = func(ctx context.Context, arguments jsontext.Value) jsontext.Value {
		if f, err := prepare(ctx); err == nil {
			arguments = f.complete(Call{Arguments: arguments}).Arguments
		}
		return inner.asSent(ctx, arguments)
	}
	t.Fixed = func() (paths [][]string) {
		if inner.Fixed != nil {
			paths = inner.Fixed()
		}
		for _, name := range slices.Sorted(maps.Keys(values)) {
			paths = append(paths, strings.Split(name, "."))
		}
		if f, err := declared(); err == nil { // Schema reports the error.
			for _, v := range f.values {
				paths = append(paths, v.path)
			}
		}
		return paths
	}
	t.Schema = func() (jsontext.Value, error) {
		f, err := declared()
		if err != nil {
			return nil, err
		}
		return f.schema, nil
	}
	t.Run = func(ctx context.Context, call Call) (Result, error) {
		f, err := prepare(ctx)
		if err != nil {
			return Result{}, err
		}
		result, err := inner.Run(ctx, f.complete(call))
		result.Value = f.secrets.JSON(result.Value)
		result.Note = f.secrets.String(result.Note)
		result.Header = maskHeader(result.Header, f.secrets.String)
		return result, f.secrets.Error(err)
	}
	t.Target = func(ctx context.Context, call Call) (target Target, err error) {
		f, err := prepare(ctx)
		if err != nil {
			return Target{}, err
		}
		if inner.Target != nil {
			target, err = inner.Target(ctx, f.complete(call))
		}
		target.Fingerprint += f.digest
		return target, f.secrets.Error(err)
	}
	if inner.Script != nil {
		t.Script = func(ctx context.Context, setup script.Setup) (script.Script, error) {
			f, err := prepare(ctx)
			if err != nil {
				return nil, err
			}
			// A program could print a secret, and its own calls get theirs from the policy.
			setup.Arguments = f.secrets.JSON(f.complete(Call{Arguments: setup.Arguments}).Arguments)
			return inner.Script(ctx, setup)
		}
	}
	if inner.Preview != nil {
		t.Preview = func(ctx context.Context, call Call) (string, error) {
			f, err := prepare(ctx)
			if err != nil {
				return "", err
			}
			preview, err := inner.Preview(ctx, f.complete(call))
			return f.secrets.String(preview), f.secrets.Error(err)
		}
	}
	if inner.Change != nil {
		t.Change = func(ctx context.Context, call Call, look Look) (Change, error) {
			f, err := prepare(ctx)
			if err != nil {
				return Change{}, err
			}
			change, err := inner.Change(ctx, f.complete(call), look)
			return change, f.secrets.Error(err)
		}
	}
	if inner.Hints != nil {
		t.Hints = func() Hints {
			h := inner.Hints()
			h.Parameters = slices.DeleteFunc(slices.Clone(h.Parameters), func(p Parameter) bool { return values[p.Name] != nil })
			return h
		}
	}
	return prepare
}

// hideFixedSecrets keeps a fixed password out of a [Change], and out of the calls
// that it names, which are logged.
func hideFixedSecrets(t *Tool, prepare fixer) {
	inner := t.Change
	if inner == nil {
		return
	}
	t.Change = func(ctx context.Context, call Call, look Look) (Change, error) {
		f, err := prepare(ctx)
		if err != nil {
			return Change{}, err
		}
		change, err := inner(ctx, call, look.through(func(ctx context.Context, tool string, arguments jsontext.Value) (Result, error) {
			if !bytes.Equal(f.secrets.JSON(arguments), arguments) {
				return Result{}, fmt.Errorf("%s needs a secret that the policy fixes only for %s", tool, t.Name)
			}
			return look(ctx, tool, arguments)
		}))
		change.mask(f.secrets.String, func(_ string, v jsontext.Value) jsontext.Value { return f.secrets.JSON(v) })
		return change, err
	}
}

// leaveOut removes the fixed arguments from a call that a [Change] has worked
// out. It fails if one has another value, since the call would then do something else.
func (f *fixing) leaveOut(arguments jsontext.Value) (jsontext.Value, error) {
	for _, v := range f.values {
		var agrees bool
		arguments, agrees = v.takeFrom(arguments, v.path)
		if !agrees {
			return nil, fmt.Errorf("the policy fixes %s to another value", strings.Join(v.path, "."))
		}
	}
	return arguments, nil
}

// takeFrom returns doc without the fixed argument, and whether that had the fixed value.
func (v fixedValue) takeFrom(doc jsontext.Value, path []string) (rest jsontext.Value, agrees bool) {
	if len(path) == 0 {
		return nil, jsonptr.Equal(doc, v.value) || jsonptr.Text(doc) == jsonptr.Text(v.value)
	}
	agrees = true
	rest = jsonptr.Map(doc, func(key string, child jsontext.Value) (string, jsontext.Value) {
		if path[0] != "*" && path[0] != key {
			return key, child
		}
		child, ok := v.takeFrom(child, path[1:])
		agrees = agrees && ok
		return key, child
	})
	return rest, agrees
}

func newFixing(t *Tool, values map[string]jsontext.Value) (*fixing, error) {
	raw, err := t.Parameters()
	if err != nil {
		return nil, err
	}
	parts := schema.Split(raw, func(f Field) bool { return values[f.Name] != nil })
	f := &fixing{schema: parts.Model}
	for _, field := range parts.Person {
		validator, err := schema.Compile(field.Schema)
		if err != nil {
			return nil, err
		}
		path := slices.Collect(jsontext.Pointer(field.Pointer).Tokens())
		f.values = append(f.values, fixedValue{path: path, value: values[field.Name], field: field, validator: validator})
	}
	for name, v := range values {
		f.byCaller = f.byCaller || claims.In(string(v))
		if !slices.ContainsFunc(parts.Person, func(field Field) bool { return field.Name == name }) {
			f.values = append(f.values, fixedValue{path: strings.Split(name, "."), value: v, undeclared: true})
		}
	}
	return f, f.settle(func(v fixedValue) bool { return !claims.In(string(v.value)) })
}

// forCaller returns the fixing with a caller's claims filled in.
func (f *fixing) forCaller(caller Caller) (*fixing, error) {
	if !f.byCaller {
		return f, nil
	}
	own := &fixing{schema: f.schema, values: slices.Clone(f.values)}
	for i, v := range own.values {
		filled, err := claims.JSON(v.value, caller)
		if err != nil && !v.undeclared {
			return nil, err
		}
		if err != nil { // the tool has no such argument, so it does not need the claim
			filled = jsontext.Value("null")
		}
		own.values[i].value = filled
	}
	return own, own.settle(func(fixedValue) bool { return true })
}

// settle fits the declared values that are known to their schemas, and notes their secrets and digest.
func (f *fixing) settle(known func(fixedValue) bool) error {
	var declared []string
	for i, v := range f.values {
		if v.undeclared || !known(v) {
			continue
		}
		value := v.validator.RepairWrite(v.value, 0)
		if problems := v.validator.Validate(value); problems != nil {
			return fmt.Errorf("the policy's fixed value for %s%s %s", v.field.Name, problems[0].Path, problems[0].Message)
		}
		if text, err := jsontext.AppendUnquote(nil, value); err == nil && v.field.Kind == SecretField {
			f.secrets = f.secrets.With(string(text))
		}
		f.values[i].value, declared = value, append(declared, v.field.Pointer+"="+string(value))
	}
	if declared != nil {
		slices.Sort(declared)
		f.digest = fmt.Sprintf(" fixed:%x", sha256.Sum256(fmt.Appendf(nil, "%q", declared)))
	}
	return nil
}

func (f *fixing) complete(call Call) Call {
	for _, v := range f.values {
		call.Arguments = v.setIn(call.Arguments, v.path)
	}
	return call
}

// setIn creates missing parents: leaving one out must not escape a fixed value.
func (v fixedValue) setIn(doc jsontext.Value, path []string) jsontext.Value {
	if len(path) == 0 {
		return v.value
	}
	if path[0] == "*" {
		return jsonptr.Map(doc, func(key string, item jsontext.Value) (string, jsontext.Value) { return key, v.setIn(item, path[1:]) })
	}
	pointer := jsonptr.Append("", path[0])
	child, given := jsonptr.Get(doc, pointer)
	if !given && (v.undeclared || slices.Contains(path, "*")) {
		return doc
	}
	// The value goes last, so that it also wins where a server ignores letter case.
	out, err := jsonptr.Set(jsonptr.Delete(doc, pointer), pointer, v.setIn(child, path[1:]))
	if err != nil {
		return doc // a branch of a union that is no object
	}
	return out
}

func hasArgument(t *Tool, name string) bool {
	raw, err := t.Parameters()
	return err == nil && len(schema.Split(raw, func(f Field) bool { return f.Name == name }).Person) > 0
}
