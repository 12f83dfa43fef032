package slack

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	api "github.com/slack-go/slack"

	"github.com/errand/errand/internal/clip"
	"github.com/errand/errand/internal/lazy"
	"github.com/errand/errand/platform/internal/styled"
)

// This file is the only place where text becomes a message. Text goes into rich text
// blocks, which Slack does not parse, so nothing that a model or a tool writes can
// mention anybody.

// Slack's limits, in characters or elements.
const (
	maxLabel    = 75
	maxChoices  = 100
	maxFallback = 4000
	// maxBlocks is the size of a message's text as JSON. Slack documents no limit, and
	// refuses blocks from about 13,000.
	maxBlocks = 8000
	// maxLink leaves a message room for some of a link's words. A longer address stays text.
	maxLink = 7000
)

// Buttons count toward the size of blocks too. More than a few leave room only for a short
// text, and the most are fewer than the 25 that a block can hold.
const fewButtons, maxButtons = 5, 10

// content is one message.
type content struct {
	Spans []styled.Span `json:"spans"`
	// Footer is mrkdwn, and so must be the bot's own words, or else escaped.
	Footer  string `json:"footer,omitzero"`
	buttons []api.BlockElement
}

// split divides text into messages, by its size as JSON in ASCII.
func split(spans []styled.Span) [][]styled.Span {
	return styled.Measure{
		Limit: maxBlocks,
		Span:  func(s styled.Style) int { return 150 + textSize(s.Link) },
		Rune:  func(_ styled.Style, c rune) int { return runeSize(c) },
	}.Split(spans)
}

// runeSize is the size of a character as JSON in ASCII.
func runeSize(c rune) int {
	switch {
	case c == '\n' || c == '"' || c == '\\' || c == '/':
		return 2
	case c < ' ' || c >= utf8.RuneSelf || c == '<' || c == '>' || c == '&':
		return 6 * utf16.RuneLen(c)
	}
	return 1
}

func textSize(text string) (size int) {
	for _, c := range text {
		size += runeSize(c)
	}
	return size
}

// shortened cuts text to the bytes that it may take in a request, where some of ASCII is escaped.
func shortened(text string, limit int) string {
	for i, c := range text {
		size := utf8.RuneLen(c)
		if size == 1 {
			size = runeSize(c)
		}
		if limit -= size; limit < 0 {
			return text[:i] + "…"
		}
	}
	return text
}

var address = lazy.Regexp(`https?://[^\s<>"]{1,1000}`)

// linked makes links of the addresses in prose, which rich text would leave as text.
func linked(spans []styled.Span) (out []styled.Span) {
	for _, s := range spans {
		done := 0
		for _, at := range address().FindAllStringIndex(s.Text, -1) {
			if s.Code || s.Pre || s.Link != "" {
				break
			}
			link := s
			link.Text = strings.TrimRight(s.Text[at[0]:at[1]], ".,;:!?)'")
			if textSize(link.Text) > maxLink {
				continue
			}
			link.Link = link.Text
			out = append(out, styled.Span{Text: s.Text[done:at[0]], Style: s.Style}, link)
			done = at[0] + len(link.Text)
		}
		out = append(out, styled.Span{Text: s.Text[done:], Style: s.Style})
	}
	return out
}

// unlinked is text for an edit. Slack fetches a link to preview it, with whatever a model
// has put in it, and only a new message can forbid that.
func unlinked(spans []styled.Span) []styled.Span {
	spans = slices.Clone(spans)
	for i := range spans {
		spans[i].Link = ""
	}
	return spans
}

func hasLinks(spans []styled.Span) bool {
	return slices.ContainsFunc(spans, func(s styled.Span) bool { return s.Link != "" })
}

func (m content) options() api.MsgOption {
	return api.MsgOptionCompose(
		api.MsgOptionBlocks(m.blocks()...), api.MsgOptionText(m.fallback(), false),
		api.MsgOptionParse(false), api.MsgOptionLinkNames(false), api.MsgOptionDisableMarkdown(),
		api.MsgOptionDisableLinkUnfurl(), api.MsgOptionDisableMediaUnfurl())
}

// fallback is the text of notifications and screen readers. Slack does parse it.
func (m content) fallback() string {
	text := regexp.MustCompile(`(?i)(\w+://|www\.)\S+`).ReplaceAllString(styled.Plain(m.Spans), "(link)")
	return clip.Text(escape(text), maxFallback-len("…"))
}

func escape(text string) string {
	return strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;").Replace(text)
}

func (m content) blocks() []api.Block {
	blocks := []api.Block{richText(m.Spans)}
	if m.Footer != "" {
		blocks = append(blocks, api.NewContextBlock("", api.NewTextBlockObject(api.MarkdownType, m.Footer, false, true)))
	}
	if len(m.buttons) > 0 {
		blocks = append(blocks, api.NewActionBlock("", m.buttons...))
	}
	return blocks
}

func richText(spans []styled.Span) *api.RichTextBlock {
	block := api.NewRichTextBlock("")
	var prose *api.RichTextSection
	for _, s := range spans {
		if s.Text == "" { // which Slack refuses
			continue
		}
		if s.Pre {
			text := []api.RichTextSectionElement{api.NewRichTextSectionTextElement(s.Text, nil)}
			block.Elements, prose = append(block.Elements, &api.RichTextPreformatted{Type: api.RTEPreformatted, Elements: text}), nil
			continue
		}
		if prose == nil {
			prose = api.NewRichTextSection()
			block.Elements = append(block.Elements, prose)
		}
		prose.Elements = append(prose.Elements, inline(s))
	}
	return block
}

func inline(s styled.Span) api.RichTextSectionElement {
	var style *api.RichTextSectionTextStyle
	if s.Bold || s.Italic || s.Strike || s.Code {
		style = &api.RichTextSectionTextStyle{Bold: s.Bold, Italic: s.Italic, Strike: s.Strike, Code: s.Code}
	}
	if s.Link != "" {
		return api.NewRichTextSectionLinkElement(s.Link, s.Text, style)
	}
	return api.NewRichTextSectionTextElement(s.Text, style)
}

// label is text that Slack does not parse, cut to a limit and never empty.
func label(text string, limit int) *api.TextBlockObject {
	text = cmp.Or(strings.Join(strings.Fields(text), " "), "(empty)")
	if utf8.RuneCountInString(text) > limit {
		text = fmt.Sprintf("%.*s…", limit-1, text)
	}
	return api.NewTextBlockObject(api.PlainTextType, text, false, false)
}
