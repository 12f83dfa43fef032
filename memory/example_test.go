package memory_test

import (
	"context"
	"fmt"
	"log"
	"strings"

	"github.com/errand/errand"
	"github.com/errand/errand/memory"
	"github.com/errand/errand/model/modeltest"
	"github.com/errand/errand/store"
)

func Example() {
	ctx := context.Background()
	scripted := modeltest.New(modeltest.Call("remember", `{"text":"Is allergic to nuts"}`), modeltest.Say("Noted."), modeltest.Say("Lentil soup."))
	agent := &errand.Agent{Model: scripted, Approval: errand.Approval{Auto: "example"}}
	book := &memory.Book{Store: new(store.Memory)}
	book.AddTo(agent)
	rt := errand.New(agent, errand.Config{Store: book.Store})
	defer rt.Close(ctx)

	if _, err := rt.Session("monday").OwnedBy("ada").Ask(ctx, "Remember that I am allergic to nuts"); err != nil {
		log.Print(err)
	}
	if _, err := rt.Session("friday").OwnedBy("ada").Ask(ctx, "What should I cook?"); err != nil {
		log.Print(err)
	}
	fmt.Println(strings.Contains(scripted.Requests()[2].Messages[0].Text, "Is allergic to nuts"))
	// Output: true
}
