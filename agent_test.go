package errand_test

import (
	"reflect"
	"testing"

	"github.com/errand/errand"
	"github.com/errand/errand/model"
	"github.com/errand/errand/model/modeltest"
	"github.com/errand/errand/tool"
)

// eachSetting visits the fields of a struct, and of the structs in it.
func eachSetting(v reflect.Value, path string, visit func(path string, field reflect.Value)) {
	for field, value := range v.Fields() {
		if value.Kind() == reflect.Struct {
			eachSetting(value, path+"."+field.Name, visit)
		} else {
			visit(path+"."+field.Name, value)
		}
	}
}

func TestACopyOfAnAgentHasEverySetting(t *testing.T) {
	agent := new(errand.Agent)
	implementations := []any{modeltest.New(), tool.Set{}, struct{ model.Embedder }{}}
	eachSetting(reflect.ValueOf(agent).Elem(), "Agent", func(path string, field reflect.Value) {
		if !field.CanSet() {
			t.Fatalf("%s is private: an agent is plain data, so that a copy shares no state with it", path)
		}
		switch kind := field.Type(); kind.Kind() {
		case reflect.String:
			field.SetString("set")
		case reflect.Bool:
			field.SetBool(true)
		case reflect.Slice:
			field.Set(reflect.MakeSlice(kind, 1, 1))
		case reflect.Map:
			field.Set(reflect.MakeMap(kind))
		case reflect.Pointer:
			field.Set(reflect.New(kind.Elem()))
		case reflect.Func:
			field.Set(reflect.MakeFunc(kind, nil))
		case reflect.Interface:
			for _, value := range implementations {
				if reflect.TypeOf(value).Implements(kind) {
					field.Set(reflect.ValueOf(value))
				}
			}
		default:
			field.Set(reflect.ValueOf(1).Convert(kind))
		}
	})
	copied := agent.Copy()
	eachSetting(reflect.ValueOf(copied).Elem(), "Agent", func(path string, field reflect.Value) {
		if field.IsZero() {
			t.Errorf("the copy lacks %s, or this test has no value for it", path)
		}
	})
	copied.Limits = errand.Limits{}
	if agent.Limits == copied.Limits {
		t.Error("changing the copy changed the agent")
	}
}
