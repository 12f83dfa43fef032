package errand

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/errand/errand/event"
	"github.com/errand/errand/internal/clip"
	"github.com/errand/errand/internal/result"
	"github.com/errand/errand/internal/tokens"
	"github.com/errand/errand/model"
	"github.com/errand/errand/tool"
)

// An entry is what the state keeps beside a message of the history.
type entry struct {
	// seq is that of the event behind the message. A result has its call's.
	seq     int64
	summary bool
	// These are measured on first use.
	digest        uint64
	bytes, tokens int
}

func (s *state) add(seq int64, m model.Message) {
	s.history, s.entries = append(s.history, m), append(s.entries, entry{seq: seq})
}

// admit moves the inputs up to a seq into the history.
func (s *state) admit(through int64) {
	taken := 0
	for ; len(s.calls) == 0 && taken < len(s.inbox) && s.inbox[taken].Head().Seq <= through; taken++ {
		e := s.inbox[taken]
		message := inputMessage(e)
		if withdraws(e) {
			s.renewAllowance()
			s.undescribed, s.Schema = nil, nil
		}
		if words := wordsOf(e); words != "" {
			if s.Request != "" {
				s.Earlier = appendBounded(s.Earlier, clip.Text(s.Request, 1000), 3)
			}
			s.Request, s.Payload = clip.Text(words, 8000), hasPayload(e)
		}
		if text, ok := e.(event.Text); ok && text.Schema != nil {
			s.Schema = text.Schema
		}
		// The system prompt holds the session's first day, and must not change.
		if today := e.Head().Time.UTC().AppendFormat(make([]byte, 0, 16), time.DateOnly); string(today) > s.Day {
			s.Day = string(today)
			message.Text = "[Today is " + s.Day + ".]\n" + message.Text
		}
		for len(s.notes) > 0 && s.notes[0].seq < e.Head().Seq {
			message.Text, s.notes = "["+s.notes[0].text+"]\n"+message.Text, s.notes[1:]
		}
		s.add(e.Head().Seq, message)
	}
	s.inbox = slices.Delete(s.inbox, 0, taken)
}

// prepare makes the history that of a request with the inputs up to a seq.
func (s *state) prepare(through int64) {
	s.admit(through)
	// A handler may ask the model to go on after a reply of its own.
	if last := len(s.history) - 1; last < 0 {
		s.add(0, model.Message{Role: model.RoleUser, Text: goOn})
	} else if s.history[last].Role == model.RoleAssistant {
		s.add(s.entries[last].seq, model.Message{Role: model.RoleUser, Text: goOn})
	}
	if last := len(s.history) - 1; len(s.loads) > 0 {
		s.history[last].Loads, s.loads = slices.Concat(s.history[last].Loads, s.loads), nil
	}
}

// wordsOf returns what an input asks for, to look for tools by.
func wordsOf(e event.Event) string {
	switch e := e.(type) {
	case event.Text:
		return e.Text
	case event.JSON:
		return string(e.Value)
	case event.Webhook:
		return e.Platform + " " + e.Category + " " + e.Action
	case event.Signal:
		return e.Topic
	default:
		return ""
	}
}

func inputMessage(e event.Event) model.Message {
	m := model.Message{Role: model.RoleUser, Text: wordsOf(e)}
	switch e := e.(type) {
	case event.Text:
		if e.Schema != nil {
			m.Text += "\n\n" + answerInJSON + "\n" + string(e.Schema)
		}
	case event.File:
		m.Text = fmt.Sprintf("[Attached: %s]", describeFile(e.File))
		if readable(e.File) {
			m.Files = []event.Attachment{e.File}
		}
	case event.Webhook:
		m.Text = fmt.Sprintf("[Webhook: %s. %s]\n%s", m.Text, strangersText, result.Shorten(e.Payload, result.View{Call: inputRef(e)}))
	case event.Signal:
		m.Text = fmt.Sprintf("[Signal: %s]\n%s", m.Text, result.Shorten(e.Data, result.View{Call: inputRef(e)}))
	default:
	}
	return m
}

// inputRef is the id by which read_result finds an input's whole payload.
func inputRef(e event.Event) string { return fmt.Sprintf("event_%d", e.Head().Seq) }

func describeFile(f event.Attachment) string {
	return fmt.Sprintf("%q (%s, %d bytes)", f.Name, f.MediaType, max(f.Size, int64(len(f.Data))))
}

// readable reports whether a file is of a kind and size that models take.
func readable(f event.Attachment) bool {
	kind, _, _ := strings.Cut(f.MediaType, ";")
	switch family, _, _ := strings.Cut(kind, "/"); {
	case f.URL != "" || f.ProviderID != "":
		return true
	case family == "text" || kind == "application/json":
		return f.Size <= 512<<10
	default:
		return (family == "image" || family == "audio" || kind == "application/pdf") && f.Size <= 20<<20
	}
}

func (s *state) holdsFiles() bool {
	return slices.ContainsFunc(s.history, func(m model.Message) bool { return len(m.Files) > 0 })
}

// loadFiles fetches the bytes of the history's large files, once for each run.
func (r *run) loadFiles(ctx context.Context) (err error) {
	for _, m := range r.history {
		for i := range m.Files {
			if m.Files[i], err = r.turn.Session().load(ctx, m.Files[i]); err != nil {
				return err
			}
		}
	}
	return nil
}

// wireName is a tool's name as a model sees it.
func wireName(name string) string { return tool.LegalName(cmp.Or(name, "unnamed")) }

func resultText(e event.CallEnded) string {
	return cmp.Or(e.Shown, e.Error, string(e.Result), "Done.")
}

func rejectionText(e event.CallRejected) string {
	return strings.TrimSpace("Not run: " + e.Reason + "\n" + listProblems(e.Problems))
}

// measure fills in a message's digest and size.
func (en *entry) measure(m *model.Message) {
	if en.digest != 0 {
		return
	}
	var d xxhash.Digest
	d.Reset()
	en.bytes = 0
	write := func(parts ...string) {
		for _, part := range parts {
			n, _ := d.WriteString(part)
			en.bytes += n
		}
	}
	write(string(m.Role), m.Text, m.Thought, m.CallID)
	for _, c := range m.Calls {
		write(c.ID, c.Name, c.Arguments)
	}
	for _, f := range m.Files {
		write(f.Name, f.URL, f.ProviderID)
		n, _ := d.Write(f.Data)
		en.bytes += n
	}
	en.digest = d.Sum64() | 1
}

// mediaTokens is about what a provider charges for an image or a page.
const mediaTokens = 1500

func messageTokens(m *model.Message) int {
	n := 4 + tokens.Estimate(m.Text) + tokens.Estimate(m.Thought)
	for _, c := range m.Calls {
		n += 12 + tokens.Estimate(c.Arguments)
	}
	for _, f := range m.Files {
		if strings.HasPrefix(f.MediaType, "text/") || strings.HasPrefix(f.MediaType, "application/json") {
			n += int(f.Size / 3)
		} else {
			n += mediaTokens
		}
	}
	return n
}

// tokensOf estimates the size of history[from:to].
func (s *state) tokensOf(from, to int) int {
	total := 0
	for i := from; i < to; i++ {
		if s.entries[i].tokens == 0 {
			s.entries[i].tokens = messageTokens(&s.history[i])
		}
		total += s.entries[i].tokens
	}
	return total
}

// transcript writes a message as plain text, for a model that only reads the
// conversation. Plain text has no pairing rules to break.
func transcript(m *model.Message) string {
	switch m.Role {
	case model.RoleTool:
		return fmt.Sprintf("Result of %s (%s): %s", m.Tool, m.CallID, m.Text)
	case model.RoleAssistant:
		text := "Assistant: " + m.Text
		for _, c := range m.Calls {
			text += fmt.Sprintf("\n(calls %s %s)", c.Name, c.Arguments)
		}
		return text
	default:
		return "User: " + m.Text
	}
}

// recentTranscript is the end of the history, within a budget of tokens.
func (s *state) recentTranscript(budget int) string {
	from := len(s.history)
	for ; from > 0; from-- {
		if budget -= s.tokensOf(from-1, from); budget < 0 {
			break
		}
	}
	var lines []string
	for i := from; i < len(s.history); i++ {
		lines = append(lines, transcript(&s.history[i]))
	}
	return strings.Join(lines, "\n\n")
}
