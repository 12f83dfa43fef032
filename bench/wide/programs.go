package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"

	"github.com/go-json-experiment/json"

	"github.com/errand/errand"
	"github.com/errand/errand/event"
	"github.com/errand/errand/program"
	"github.com/errand/errand/recipe"
	"github.com/errand/errand/tool"
	"github.com/errand/errand/tool/openapi"
)

// ruleOnSet looks at both a row and its whole set.
const ruleOnSet = `policy: {rules: [{match: {name: "create_*"}, when: "double(args.body.id) > changes.map(c, c.body.id).sum()", permission: deny}]}`

// A chore is a program, with the path of its API in the mock and any more settings.
type chore struct{ code, api, settings string }

func repeating(call, settings string) func(int) chore {
	return func(n int) chore {
		return chore{fmt.Sprintf("for (let i = 0; i < %d; i++) await tools.%s;", n, call), "/api/1", settings}
	}
}

func reads() feature {
	return programmed(feature{name: "Program, reads", unit: "calls", size: 200, sends: http.MethodGet}, repeating(listing, ""))
}

var listing, creation = toolName(0) + "({limit: i})", toolName(1) + "({body: {id: i}})"

func writes() feature {
	return programmed(feature{name: "Program, writes", unit: "calls", size: 200, sends: http.MethodPost}, repeating(creation, ""))
}

func writesUnderRule() feature {
	f := programmed(feature{name: "Program, writes under a rule", unit: "calls", size: 200, sends: http.MethodPost}, repeating(creation, ruleOnSet))
	f.library, f.console = nil, nil // only the binary has such conditions, and the console does not see them
	return f
}

func pages() feature {
	f := feature{name: "Program, a whole list", unit: fmt.Sprint("pages of ", pageSize), size: 100, sends: http.MethodGet}
	return programmed(f, func(n int) chore {
		code := fmt.Sprintf("if ((await all(tools.%s)).length != %d) throw Error('Some are missing.');", toolName(0), n*pageSize)
		return chore{code, fmt.Sprint("/pages/", n), ""}
	})
}

// programmed completes a feature whose job is to run a program. A server has it as a recipe.
func programmed(f feature, sized func(n int) chore) feature {
	// The console shows the code too, which so must not hold the last word.
	code := func(j job) string {
		return fmt.Sprintf("%s\nreturn %q + %q;", sized(j.n).code, lastWord[:1], lastWord[1:])
	}
	f.prepare = func(j job) error {
		c := sized(j.n)
		return cmp.Or(os.MkdirAll(j.path("recipes"), 0o700), j.write("recipes/chore.js", []byte(code(j))),
			j.withAPI(c.api, "model: offline\nrecipes: recipes\nyes: true\n"+c.settings))
	}
	f.library = func(ctx context.Context, j job) error {
		agent, err := j.approving(ctx, sized(j.n).api)
		if err != nil {
			return err
		}
		agent.Builtins = tool.Set{program.New("chore", "Do the chore", nil, code(j))}
		session := errand.New(agent, errand.Config{}).Session(sessionID)
		callID, after, err := session.Call(ctx, "chore", nil, "")
		if err != nil {
			return err
		}
		result, err := resultOf(ctx, session, callID, after)
		return cmp.Or(err, holds(result, lastWord))
	}
	f.command = func(j job) command { return command{[]string{"run", "--program", "-"}, code(j), lastWord} }
	f.http = func(_ job, c client) error {
		const session = "/v1/sessions/" + sessionID
		// The reply says only how the work ended, and the result is in the log.
		return cmp.Or(c.expect(session+"/recipes/chore?wait=true", "{}", `"status":"done"`), c.expect(session+"/events?names=action.completed", "", lastWord))
	}
	f.console = &visit{page: "recipes", press: []string{"Run"}, want: lastWord}
	return f
}

// resultOf follows a session until its work is done, and returns the result of one call.
func resultOf(ctx context.Context, session *errand.Session, callID string, after int64) (result string, failure error) {
	failure = errors.New("the call did not end")
	for e, err := range session.Follow(ctx, after) {
		if err != nil {
			return "", err
		}
		if ended, ok := e.(event.CallEnded); ok && ended.CallID == callID && ended.Error == "" {
			result, failure = string(ended.Result), nil
		}
	}
	return result, failure
}

// recipes lists a folder, and checks each recipe against an API that has five operations for each.
func recipes() feature {
	const text = `// Tidy each %s that %s.
//
// input:
//   limit: {type: integer, default: 10}
//   note?: string

for (const thing of await all(tools.%s, {limit: input.limit})) {
  if (thing.id %% 2) await tools.%s({id: thing.id, body: {id: thing.id}});
  else await tools.%s({id: thing.id});
}`
	name := func(i int) string { return "tidy-" + word(i) }
	return feature{
		name: "Recipes, listed and checked", unit: "recipes", size: 100,
		prepare: func(j job) error {
			data, err := json.Marshal(document(j.n * len(verbs)))
			return cmp.Or(err, j.write("api.json", data), os.MkdirAll(j.path("recipes"), 0o700),
				j.configure("model: offline\napi: api.json\napi-url: %s/things\nrecipes: recipes", j.mock),
				each(j.n, func(i int) error {
					list := i * len(verbs)
					return j.write("recipes/"+name(i)+".js", fmt.Appendf(nil, text, word(i), prose(i, 8), toolName(list), toolName(list+3), toolName(list+4)))
				}))
		},
		library: func(ctx context.Context, j job) error {
			tools, err := openapi.Load(ctx, j.path("api.json"), openapi.Config{BaseURL: j.mock + "/things"})
			if err != nil {
				return err
			}
			book, err := recipe.Open(ctx, tools, recipe.Config{Dir: j.path("recipes")})
			if err != nil {
				return err
			}
			if err := book.Attach(errand.New(&errand.Agent{Tools: book}, errand.Config{})); err != nil {
				return err
			}
			entries, err := book.List(ctx, "")
			return cmp.Or(err, counts(len(entries), j.n))
		},
		command: func(j job) command { return command{args: []string{"recipes"}, want: name(j.n - 1)} },
		http:    func(j job, c client) error { return c.list("/v1/recipes", "recipes", j.n) },
		console: &visit{page: "recipes", want: name(0)},
	}
}
