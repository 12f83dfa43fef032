// Command recipes serves an agent with recipes, for the console's tests.
package main

import (
	"context"
	"fmt"
	"io"
	"log"
	"net"
	"os"
	"path/filepath"

	"github.com/errand/errand"
	"github.com/errand/errand/model/modeltest"
	"github.com/errand/errand/program"
	"github.com/errand/errand/recipe"
	"github.com/errand/errand/server"
	"github.com/errand/errand/tool"
)

func main() {
	if err := run(os.Args[1], os.Args[2]); err != nil {
		log.Fatal(err)
	}
}

func run(folder, address string) error {
	ctx, stop := context.WithCancel(context.Background())
	defer stop()
	go func() {
		_, _ = io.Copy(io.Discard, os.Stdin)
		stop()
	}()
	if err := os.WriteFile(filepath.Join(folder, "old.js"), []byte("// Pay <b>late</b> fees.\nawait tools.payFees();\n"), 0o600); err != nil {
		return err
	}
	pay := tool.New("pay", "Pay somebody.", func(context.Context, map[string]any) (string, error) { return "paid", nil })
	book, err := recipe.Open(ctx, tool.Set{pay}, recipe.Config{Dir: folder, Personal: true})
	if err != nil {
		return err
	}
	rt := errand.New(&errand.Agent{
		Model: modeltest.New(
			modeltest.Call(program.Name, `{"code":"return 6 * 7"}`),
			modeltest.Call(recipe.SaveName, `{"name":"rent","description":"Pay the rent.",
				"input":{"to":"string","euros":{"type":"integer","default":900,"minimum":1}},
				"code":"await tools.pay(input);\nreturn 'sent ' + input.euros"}`),
			modeltest.Say("It is saved."),
		),
		Tools: book, Builtins: tool.Set{program.Tool()},
	}, errand.Config{})
	if err := book.Attach(rt); err != nil {
		return err
	}
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return err
	}
	fmt.Printf("http://%s\n", listener.Addr())
	return server.New(rt, server.Config{Token: "test-token", Recipes: book}).Serve(ctx, listener)
}
