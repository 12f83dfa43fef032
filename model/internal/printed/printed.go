// Package printed recognises a tool call that a model wrote as text, where its
// server should have reported a call. Such text is never run: the model is asked again.
package printed

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/errand/errand/model"
)

// Verdict says how likely it is that a text was meant as a call.
type Verdict int

const (
	// No is an answer, which may quote a call.
	No Verdict = iota
	// Perhaps ends with a call that may be an example.
	Perhaps
	// Yes ends with a call that nothing marks as an example.
	Yes
)

// forms match from the start of a line. The tags are those of the open models'
// chat templates. The other forms count only if they name a tool on offer.
var forms = sync.OnceValue(func() *regexp.Regexp {
	const (
		tag = `(<tool_calls?>|<tool-use>|<function=|<function_calls>|<invoke name=|\[TOOL_CALLS\]|<\|(?:python_tag|tool_call)\|?>|` +
			`<[|｜]tool[_▁]calls?[_▁](?:section_)?begin[|｜]>|<\|channel\|>commentary to=)`
		object = `(?:\[\s*)?\{[^{}]{0,80}?(?:\{[^{}]{0,80}?){0,2}"(?:name|tool|tool_name|function|action)"\s*:\s*"([\w.-]+)"\s*,\s*"(?:arguments|parameters|args|(?:tool_|action_)?input)"`
		// Some templates put the arguments first.
		turned = `(?:\[\s*)?\{\s*"(?:arguments|parameters)"\s*:(?s:.*?)"name"\s*:\s*"([\w.-]+)"\s*\}\s*\]?\z`
		python = `\[?([\w.-]+)\((?:\w+\s*=|\{|\))`
	)
	return regexp.MustCompile(`(?m)(?:^|[.:!] )[ \t]*(?:` + tag + `|` + object + `|` + turned + `|` + python + `)`)
})

const fence = "```"

// Call judges the text of a reply that has no calls.
func Call(text string, req *model.Request) Verdict {
	text = strings.TrimSpace(text)
	body, fenced := strings.CutSuffix(text, fence)
	body = strings.TrimSpace(body)
	if len(req.Tools) == 0 || body == "" {
		return No
	}
	if !strings.ContainsAny(body[len(body)-1:], ">}])") {
		return beforeWords(text, req)
	}
	from := 0
	if at := strings.LastIndex(body, fence); at >= 0 {
		from = at // calls in earlier blocks were quoted
	}
	for _, match := range forms().FindAllStringSubmatchIndex(body[from:], -1) {
		group := slices.IndexFunc(match[2:], func(at int) bool { return at >= 0 }) + 2
		word, tagged := body[from+match[group]:from+match[group+1]], group == 2
		word = strings.TrimPrefix(word, "functions.") // as OpenAI's models know their tools
		if !tagged && !slices.ContainsFunc(req.Tools, func(t model.Tool) bool { return t.Name == word }) {
			continue
		}
		start := from + match[0]
		switch call := strings.TrimLeft(body[start:], ".:! \t"); {
		case given(req, call):
			return No
		case fenced, start > 0 && !tagged, askedAbout(req, call):
			return Perhaps
		}
		return Yes
	}
	return No
}

// opening matches a call's tag, on a line of its own or before the call's JSON.
var opening = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?m)^<tool_call>\s*[{<]`) })

// beforeWords judges a text that does not end as a call does. A model may have left a call
// unfinished, or gone on below it as if it had run. Words on its own line explain it.
func beforeWords(text string, req *model.Request) Verdict {
	at := opening().FindStringIndex(text)
	if at == nil || strings.Contains(text[:at[0]], fence) {
		return No
	}
	call, rest, closed := strings.Cut(text[at[0]:], "</tool_call>")
	if given(req, call) || closed && !strings.HasPrefix(rest, "\n") {
		return No
	}
	return Perhaps
}

// given says whether a person or a tool supplied the text, so that the model only repeats it.
func given(req *model.Request, text string) bool {
	return slices.ContainsFunc(req.Messages, func(m model.Message) bool {
		return m.Role != model.RoleAssistant && strings.Contains(m.Text, text)
	})
}

// askedAbout says whether the last message names the call's tool, as a request for an example would.
func askedAbout(req *model.Request, call string) bool {
	if len(req.Messages) == 0 {
		return false
	}
	last := req.Messages[len(req.Messages)-1]
	return last.Role == model.RoleUser && slices.ContainsFunc(req.Tools, func(t model.Tool) bool {
		return strings.Contains(call, t.Name) && strings.Contains(last.Text, t.Name)
	})
}
