package schema_test

import (
	"fmt"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand/tool/schema"
)

func Example() {
	s, err := schema.Compile(jsontext.Value(`{"properties":{"count":{"type":"integer"}},"required":["sku"]}`))
	if err != nil {
		fmt.Println(err)
		return
	}
	args := s.Repair(jsontext.Value(`{"count":"3"}`))
	fmt.Println(args, s.Validate(args))
	// Output: {"count":3} [{/sku is required}]
}
