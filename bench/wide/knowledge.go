package main

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"strings"

	"github.com/errand/errand"
	"github.com/errand/errand/knowledge"
	"github.com/errand/errand/memory"
	"github.com/errand/errand/model"
	"github.com/errand/errand/model/openai"
	"github.com/errand/errand/tool"
	"github.com/errand/errand/tool/index"
)

// sought ends each document, and is what the scripted model searches for.
const sought = "The price of a zebra is 5"

// documents loads one document, and searches it once.
func documents(kind, unit string, size int, file string, content func(n int) string) feature {
	url := func(j job) string { return j.mock + "/search/1/v1/chat/completions" }
	f := asked(feature{name: "Knowledge, " + kind, unit: unit, size: size}, func(_ context.Context, j job) (*errand.Agent, error) {
		search, err := knowledge.Load(j.path("documents"), index.Config{})
		return &errand.Agent{Model: openai.Chat("m", model.Config{BaseURL: url(j)}), Builtins: tool.Set{search}}, err
	})
	f.prepare = func(j job) error {
		err := cmp.Or(os.MkdirAll(j.path("documents"), 0o700), j.write("documents/"+file, []byte(content(j.n))),
			j.configure("model: openai:m\nmodel-url: %s\nknowledge: documents", url(j)))
		if err == nil { // the first PDF on a machine compiles its reader
			_, err = costOf(throughCommand(context.Background(), f, j))
		}
		return err
	}
	return f
}

// notes asks a question that needs one of a person's notes. The large input is the most that one may have.
func notes() feature {
	const owner, question = "operator", "What is the price of a zebra?"
	url := func(j job) string { return j.mock + "/heed/v1/chat/completions" }
	return feature{
		name: "Memory", unit: "notes", size: memory.MaxNotes / 10,
		prepare: func(j job) error {
			ctx := context.Background()
			rt := errand.New(&errand.Agent{}, errand.Config{})
			book := memory.Book{Store: rt.Store()}
			err := each(j.n-1, func(i int) error {
				_, err := book.Add(ctx, owner, prose(i, 50))
				return err
			})
			_, unadded := book.Add(ctx, owner, sought)
			return cmp.Or(err, unadded, j.keep(ctx, rt),
				j.configure("model: openai:m\nmodel-url: %s\nbuiltins: memory\nstore: %s", url(j), storeFile))
		},
		library: func(ctx context.Context, j job) error {
			agent := &errand.Agent{Model: openai.Chat("m", model.Config{BaseURL: url(j)})}
			return j.withRuntime(ctx, agent, func(rt *errand.Runtime) error {
				(&memory.Book{Store: rt.Store()}).AddTo(agent)
				answer, err := rt.Session(sessionID).OwnedBy(owner).Ask(ctx, question)
				return cmp.Or(err, holds(answer, lastWord))
			})
		},
		command: func(job) command { return command{args: []string{"run", question}, want: lastWord} },
		http:    func(_ job, c client) error { return c.ask(question, lastWord) },
		console: &visit{page: "notes", want: sought},
	}
}

func csvOf(rows int) string {
	return "id,name,notes\n" + lines(rows, func(i int) string { return fmt.Sprintf("%d,%s,%s", i, prose(i, 2), prose(i, 12)) }) + "0,last," + sought
}

// pdfOf has pages of forty lines.
func pdfOf(pages int) string {
	objects := []string{"<</Type/Catalog/Pages 2 0 R>>", "", "<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>"}
	var kids strings.Builder
	for page := range pages {
		text := lines(40, func(i int) string { return "(" + prose(page*40+i, 10) + ") '" })
		if page == pages-1 {
			text += "(" + sought + ") '"
		}
		stream := "BT /F 10 Tf 14 TL 50 750 Td\n" + text + " ET"
		objects = append(objects, fmt.Sprintf("<</Length %d>>\nstream\n%s\nendstream", len(stream), stream))
		objects = append(objects, fmt.Sprintf("<</Type/Page/Parent 2 0 R/MediaBox[0 0 612 792]/Resources<</Font<</F 3 0 R>>>>/Contents %d 0 R>>", len(objects)))
		fmt.Fprintf(&kids, "%d 0 R ", len(objects))
	}
	objects[1] = fmt.Sprintf("<</Type/Pages/Count %d/Kids[%s]>>", pages, &kids)

	var file, places strings.Builder
	file.WriteString("%PDF-1.4\n")
	for i, content := range objects {
		fmt.Fprintf(&places, "%010d 00000 n \n", file.Len())
		fmt.Fprintf(&file, "%d 0 obj\n%s\nendobj\n", i+1, content)
	}
	fmt.Fprintf(&file, "xref\n0 %d\n0000000000 65535 f \n%strailer\n<</Size %[1]d/Root 1 0 R>>\nstartxref\n%[3]d\n%%%%EOF\n", len(objects)+1, &places, file.Len())
	return file.String()
}
