package recipe_test

import (
	"context"
	"fmt"
	"log"

	"github.com/errand/errand"
	"github.com/errand/errand/event"
	"github.com/errand/errand/model/offline"
	"github.com/errand/errand/recipe"
)

func Example() {
	ctx := context.Background()
	double, err := recipe.Parse("double", `// Double a number.
// input:
//   n: {type: number, default: 21}
return input.n * 2;`)
	if err != nil {
		log.Fatal(err)
	}
	rt := errand.New(&errand.Agent{Model: offline.New(), Tools: recipe.Tools([]*recipe.Recipe{double})}, errand.Config{})
	defer rt.Close(ctx)

	session := rt.Session("sums")
	_, after, err := session.Call(ctx, "double", nil, "ada")
	if err != nil {
		log.Fatal(err)
	}
	for e, err := range session.Follow(ctx, after) {
		if err != nil {
			log.Fatal(err)
		}
		if ended, ok := e.(event.CallEnded); ok {
			fmt.Println(ended.Result)
		}
	}
	// Output: 42
}
