package main

import (
	"cmp"
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"fmt"

	"github.com/errand/errand"
	"github.com/errand/errand/flow"
	"github.com/errand/errand/flow/intent"
)

const examplesPerIntent = 10

func flows() feature {
	return feature{
		name: "Flow", unit: "messages", size: 100,
		prepare: func(j job) error {
			return j.configure(`flow:
  intents: {hello: {examples: [hello, hi there]}}
  states:
    - {name: idle, on: {intent: hello, to: greet}}
    - {name: greet, do: %s, on: {to: idle}}`, lastWord)
		},
		library: func(ctx context.Context, j job) error {
			bot, err := flow.New(flow.Config{
				Intents: []intent.Intent{{Name: "hello", Examples: []string{"hello", "hi there"}}},
				States: []flow.State{
					{Name: "idle", On: []flow.Transition{{Intent: "hello", To: "greet"}}},
					{Name: "greet", Body: flow.Say(lastWord), On: []flow.Transition{{To: "idle"}}},
				},
			})
			if err != nil {
				return err
			}
			session := errand.New(bot, errand.Config{}).Session(sessionID)
			return each(j.n, func(int) error {
				answer, err := session.Ask(ctx, "hello")
				return cmp.Or(err, holds(answer, lastWord))
			})
		},
		command: func(j job) command {
			return command{[]string{"chat"}, lines(j.n, func(int) string { return "hello" }), lastWord}
		},
		http:    func(j job, c client) error { return each(j.n, func(int) error { return c.ask("hello", lastWord) }) },
		console: &visit{afterHTTP: true, page: "s/" + sessionID, want: lastWord},
	}
}

// webhooks delivers to one issue, so that its session grows.
func webhooks() feature {
	return feature{
		name: "Webhooks", unit: "deliveries", size: 100,
		prepare: func(j job) error {
			return j.configure(`flow:
  states:
    - {name: idle, on: {event: github.issues, to: note}}
    - {name: note, do: "Noted {{event.payload.issue.title}}.", on: {to: idle}}`)
		},
		http: func(j job, c client) error {
			err := each(j.n, func(i int) error {
				body := fmt.Sprintf(`{"action":"edited","repository":{"full_name":"acme/shop"},"sender":{"login":"ada"},"issue":{"number":7,"title":"edit %d","body":%q}}`, i+1, prose(i, 1000))
				signature := hmac.New(sha256.New, []byte(secret))
				signature.Write([]byte(body))
				return c.expect("/hooks/github", body, "github.issues", "X-GitHub-Event", "issues",
					"X-GitHub-Delivery", fmt.Sprint(i), "X-Hub-Signature-256", fmt.Sprintf("sha256=%x", signature.Sum(nil)))
			})
			if err != nil {
				return err
			}
			return c.expect("/v1/sessions/github:acme:shop:7/events?names=llm.message", "", fmt.Sprintf("Noted edit %d.", j.n))
		},
		console: &visit{afterHTTP: true, page: "s/github:acme:shop:7", want: "Noted edit"},
	}
}

// intents trains on ten examples of each intent, and classifies one new text of each.
func intents() feature {
	unseen := func(i int) string { return example(i, examplesPerIntent) }
	return feature{
		name: "Intents", unit: "intents", size: 30,
		prepare: func(j job) error {
			examples := lines(j.n*examplesPerIntent, func(i int) string {
				return fmt.Sprintf(`{"text":%q,"intent":"i%d"}`, example(i%j.n, i/j.n), i%j.n)
			})
			return cmp.Or(j.configure("model: offline"), j.write("examples.jsonl", []byte(examples)))
		},
		library: func(ctx context.Context, j job) error {
			known, err := intent.Load(j.path("examples.jsonl"))
			if err != nil {
				return err
			}
			classifier, err := intent.New(intent.Config{Intents: known})
			if err != nil {
				return err
			}
			return each(j.n, func(i int) error {
				_, err := classifier.Classify(ctx, unseen(i), nil)
				return err
			})
		},
		command: func(j job) command {
			return command{[]string{"intents", "--json", "--train", "examples.jsonl"}, lines(j.n, unseen), unseen(j.n - 1)}
		},
	}
}
