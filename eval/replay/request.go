package replay

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/errand/errand/event"
	"github.com/errand/errand/internal/lazy"
	"github.com/errand/errand/internal/redact"
	"github.com/errand/errand/model"
	"github.com/errand/errand/tool"
)

// A request is a call in the form in which calls are compared.
type request struct {
	to string
	// parts each begin with a label and a colon.
	parts []string
	// ids are the random ids that it holds, in the order of their first use.
	ids []string
}

var (
	randomID = lazy.Regexp(`\b(?:call|req|msg|run|set|ui)_[a-z2-7]{16}\b`)
	// today finds the date in the system prompt, and the note that it has changed.
	today = lazy.Regexp(`\[Today is \d{4}-\d\d-\d\d\.\]\n|Today is \d{4}-\d\d-\d\d\.`)
)

func (r *request) add(label, text string) {
	for _, id := range randomID().FindAllString(text, -1) {
		if !slices.Contains(r.ids, id) {
			r.ids = append(r.ids, id)
		}
	}
	r.parts = append(r.parts, strings.ToValidUTF8(label+": "+r.anonymous(today().ReplaceAllString(text, "")), "\uFFFD"))
}

func placeholder(i int) string { return fmt.Sprintf("<id %d>", i+1) }

// anonymous replaces the request's ids in text, and named puts them back.
func (r *request) anonymous(text string) string {
	for i, id := range r.ids {
		text = strings.ReplaceAll(text, id, placeholder(i))
	}
	return text
}

func (r *request) named(text string) string {
	for i, id := range r.ids {
		text = strings.ReplaceAll(text, placeholder(i), id)
	}
	return text
}

func modelRequest(req *model.Request) *request {
	r := &request{to: fmt.Sprintf("the model (%s)", req.Stage)}
	r.add("the system prompt", req.System)
	for i, m := range req.Messages {
		lines := []string{strings.TrimSpace(m.CallID + " " + m.Text)}
		for _, call := range m.Calls {
			lines = append(lines, call.ID+" "+call.Name+" "+call.Arguments)
		}
		for _, f := range m.Files {
			lines = append(lines, describeFile(f))
		}
		r.add(fmt.Sprintf("message %d (%s)", i+1, m.Role), strings.TrimSpace(strings.Join(lines, "\n")))
	}
	var names []string
	for _, t := range req.Tools {
		names = append(names, t.Name)
	}
	r.add("the list of tools", strings.Join(names, ", "))
	for _, t := range req.Tools {
		r.add("the tool "+t.Name, t.Description+" "+string(t.Parameters))
	}
	return r
}

func toolRequest(call tool.Call) *request {
	r := &request{to: call.Tool.Name}
	r.add("the arguments", string(call.Arguments))
	if call.Preview { // so that it never takes the answer to the same read by a model
		r.to += " (preview)"
	}
	for _, key := range slices.Sorted(maps.Keys(call.Files)) {
		r.add("a file", describeFile(call.Files[key]))
	}
	if reply := call.Reply; reply != nil {
		r.add("the person's reply", fmt.Sprintf("%s, declined %t", string(reply.Value), reply.Declined))
	}
	return r
}

func describeFile(f event.Attachment) string {
	return fmt.Sprintf("file %s %s%s %x", f.Name, redact.URL(f.URL), f.ProviderID, sha256.Sum256(f.Data))
}

// compare counts the leading parts that agree, and describes the first that does not.
func compare(recorded, asked []string) (same int, difference string) {
	for same < min(len(recorded), len(asked)) && fits(recorded[same], asked[same]) {
		same++
	}
	if same == len(recorded) && same == len(asked) {
		return same, ""
	}
	wasLabel, was, _ := strings.Cut(append(slices.Clip(recorded), "nothing: ")[same], ": ")
	label, now, _ := strings.Cut(append(slices.Clip(asked), "nothing: ")[same], ": ")
	if label != wasLabel {
		return same, fmt.Sprintf("it has %s %q where the recording has %s %q", label, excerpt(now, 0), wasLabel, excerpt(was, 0))
	}
	at := 0
	for at < min(len(was), len(now)) && was[at] == now[at] {
		at++
	}
	return same, fmt.Sprintf("in %s, %q has become %q", label, excerpt(was, at), excerpt(now, at))
}

func excerpt(text string, at int) string {
	from, to := max(0, at-30), min(len(text), at+70)
	return strings.Repeat("…", min(from, 1)) + strings.ToValidUTF8(text[from:to], "") + strings.Repeat("…", min(len(text)-to, 1))
}

// fits lets a masked secret in the recording stand for any text.
func fits(recorded, asked string) bool {
	if recorded == asked || !strings.Contains(recorded, redact.Mask) {
		return recorded == asked
	}
	pattern := `(?s)^` + strings.ReplaceAll(regexp.QuoteMeta(recorded), regexp.QuoteMeta(redact.Mask), ".+") + `$`
	matched, _ := regexp.MatchString(pattern, asked)
	return matched
}
