// Command table prints how well tools are selected.
//
//	go run ./selection/table [-data DIR] [-embeddings URL]
package main

import (
	"context"
	"flag"
	"fmt"
	"log"

	"github.com/errand/errand/bench/selection"
	"github.com/errand/errand/internal/testenv"
)

func main() {
	data := flag.String("data", testenv.DataPath("select"), "folder of query sets")
	url := flag.String("embeddings", "", "base URL of an OpenAI-compatible embedding server")
	flag.Parse()
	table, err := selection.Measure(context.Background(), *data, *url)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Print(table)
}
