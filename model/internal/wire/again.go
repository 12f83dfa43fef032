package wire

import (
	"slices"
	"strings"

	"github.com/errand/errand/internal/clip"
	"github.com/errand/errand/model"
	"github.com/errand/errand/model/internal/printed"
)

// This file asks again when a model has botched a call. What it wrote is never
// run, and neither that nor the correction stays in the conversation.

// A botch is a call that did not come out as one.
type botch struct {
	// wrote is the model's text, if that is known, and note is what it is told.
	wrote, note string
	// sure means that it was meant as a call, so the server may force one.
	sure bool
}

const (
	printedNote = "[That call was written as text, so it did not run. Make it as a real tool call.]"
	exampleNote = "[Nothing was run, because that was only text. If you meant to call the tool, make a real tool call. " +
		"If it was an example, give the same answer again.]"
	lostNote = "[Your tool call could not be read, so it did not run. Make it again, with a listed tool and valid arguments.]"

	// mostCorrections bounds how often one request is corrected.
	mostCorrections = 2
)

// checkCalls returns a failure if a reply that seems complete holds a call as text.
func (c *call) checkCalls(out *Output) *Failure {
	if len(out.Calls) > 0 || out.Finish == model.FinishLength || out.Finish == model.FinishRefusal {
		return nil
	}
	text, _ := out.Written()
	f := func(b botch) *Failure {
		f := Fail(model.KindInvalid, "the model wrote a tool call as text, which was not run").
			Hinted("use a model and a chat template with tools; llama.cpp needs --jinja, and vLLM --enable-auto-tool-choice and --tool-call-parser")
		f.botch = &b
		return f
	}
	switch verdict := printed.Call(text, c.asked); {
	case verdict == printed.Yes:
		return f(botch{text, printedNote, true})
	case verdict == printed.Perhaps && c.corrections == 0:
		return f(botch{text, exampleNote, false})
	}
	return nil
}

// LoseCall ends the attempt because the server could not read the model's call.
func (o *Output) LoseCall() {
	o.Failure = Fail(model.KindInvalid, "the server could not read the model's tool call").Hinted("use a model that is better at calling tools")
	o.Failure.botch = &botch{note: lostNote, sure: true}
}

// refusedCall returns the botch in an error by which a server refuses its own
// model's call: Groq's tool_use_failed, or that of one of Ollama's parsers.
func refusedCall(r *report, words string) *botch {
	if !hasAny(words, "tool_use_failed", "error parsing tool call") {
		return nil
	}
	const longest = 4000
	return &botch{wrote: clip.Text(r.generation, longest), note: lostNote + "\n" + clip.Text(r.message, longest)}
}

// correct returns a request that tells the model of its botched call, or nil.
func (c *call) correct(failed *Draft, f *Failure) *Draft {
	if f.botch == nil || c.corrections == mostCorrections {
		return nil
	}
	c.corrections++
	req := *c.req
	req.Messages = slices.Clip(req.Messages)
	if strings.TrimSpace(f.botch.wrote) != "" {
		req.Messages = append(req.Messages, model.Message{Role: model.RoleAssistant, Text: f.botch.wrote})
	}
	req.Messages = append(req.Messages, model.Message{Role: model.RoleUser, Text: f.botch.note})
	c.req = &req
	if f.botch.sure {
		return c.draft(failed.workarounds | Constrained)
	}
	return c.draft(failed.workarounds)
}
