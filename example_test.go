package errand_test

import (
	"context"
	"fmt"
	"log"

	"github.com/errand/errand"
	"github.com/errand/errand/event"
	"github.com/errand/errand/model/modeltest"
	"github.com/errand/errand/tool"
)

type city struct {
	Name string `json:"name"`
}

func ExampleSession_Run() {
	weather := tool.Read("weather", "The weather in a city", func(_ context.Context, c city) (string, error) {
		return "sunny in " + c.Name, nil
	})
	scripted := modeltest.New(modeltest.Call("weather", `{"name":"Oslo"}`), modeltest.Say("It is sunny."))
	rt := errand.New(&errand.Agent{Model: scripted, Tools: tool.Set{weather}}, errand.Config{})

	for e, err := range rt.Session("trip").Run(context.Background(), errand.Text("Weather in Oslo?")) {
		if err != nil {
			log.Fatal(err)
		}
		switch e := e.(type) {
		case event.CallEnded:
			fmt.Println(e.Tool, "gave", e.Result)
		case event.TextDelta:
			fmt.Print(e.Text)
		}
	}
	// Output:
	// weather gave "sunny in Oslo"
	// It is sunny.
}

func ExampleSession_Answer() {
	ctx := context.Background()
	book := tool.New("book", "Book a hotel", func(_ context.Context, c city) (string, error) {
		fmt.Println("booked in", c.Name)
		return "done", nil
	})
	scripted := modeltest.New(modeltest.Call("book", `{"name":"Oslo"}`), modeltest.Say("Booked."))
	session := errand.New(&errand.Agent{Model: scripted, Tools: tool.Set{book}}, errand.Config{}).Session("trip")

	_, err := session.Ask(ctx, "Book a hotel in Oslo")
	fmt.Println(err)

	after, err := session.Answer(ctx, errand.Answer{Decision: event.Approve, By: "owner", Arguments: []byte(`{"name":"Bergen"}`)})
	if err != nil {
		log.Fatal(err)
	}
	for _, err := range session.Follow(ctx, after) {
		if err != nil {
			log.Fatal(err)
		}
	}
	// Output:
	// the run is waiting for a person in session "trip"
	// booked in Bergen
}

func ExampleAskFor() {
	scripted := modeltest.New(modeltest.Say(`{"name":"Oslo"}`))
	session := errand.New(&errand.Agent{Model: scripted}, errand.Config{}).Session("quiz")
	capital, err := errand.AskFor[city](context.Background(), session, "What is Norway's capital?")
	fmt.Println(capital.Name, err)
	// Output: Oslo <nil>
}
