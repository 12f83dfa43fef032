package slacktest

import (
	"encoding/json"
	"fmt"
	"net/url"
	"regexp"
	"strings"
	"unicode/utf8"
)

// A reading is what some blocks show, the limits that they break, and the harm that they do.
type reading struct {
	text, footer string
	links        []string
	buttons      []Button
	fields       map[string]object
	broken, harm []string
}

func readMessage(method string, form url.Values) *reading {
	r := new(reading)
	var blocks []any
	_ = json.Unmarshal([]byte(form.Get("blocks")), &blocks) // which leaves none
	r.within("blocks", len(blocks), 1, 50)
	r.within("bytes of blocks", len(form.Get("blocks")), 0, 13000)
	r.within("bytes of text", len(form.Get("text")), 0, 4000)
	r.read(blocks)
	// An edit has other defaults than a new message, and cannot turn previews off.
	edit := method == "chat.update"
	r.parse(form.Get("text"), form.Get("link_names") == "true" || form.Get("parse") == "full" || edit && form.Get("parse") == "")
	hasLink := len(r.links) > 0 || strings.Contains(form.Get("text"), "://")
	if hasLink && (edit || form.Get("unfurl_links") != "false" || form.Get("unfurl_media") != "false") {
		r.harm = append(r.harm, method+" lets Slack fetch a link")
	}
	return r
}

func readView(view object) *reading {
	r := &reading{fields: map[string]object{}}
	for _, name := range []string{"title", "submit", "close"} {
		r.label(view[name], name, 24)
	}
	blocks, _ := view["blocks"].([]any)
	r.within("blocks", len(blocks), 1, 100)
	r.length(view, "private_metadata", 0, 3000)
	r.read(blocks)
	return r
}

func (r *reading) within(what string, n, least, most int) {
	if n < least || n > most {
		r.broken = append(r.broken, fmt.Sprintf("%d %s, not %d to %d", n, what, least, most))
	}
}

func (r *reading) length(o object, name string, least, most int) string {
	text, _ := o[name].(string)
	r.within(fmt.Sprint("characters in ", o["type"], ".", name), utf8.RuneCountInString(text), least, most)
	return text
}

func (r *reading) label(value any, what string, most int) string {
	o, _ := value.(object)
	if o["type"] != "plain_text" {
		r.broken = append(r.broken, what+" is not plain text")
	}
	return r.length(o, "text", 1, most)
}

// parse looks in text that Slack parses for a mention of many people.
func (r *reading) parse(text string, linksNames bool) {
	if strings.Contains(text, "<!") || linksNames && regexp.MustCompile(`@(channel|here|everyone)`).MatchString(text) {
		r.harm = append(r.harm, "a channel is notified by "+text)
	}
}

func (r *reading) read(list any) {
	items, _ := list.([]any)
	for _, item := range items {
		r.element(item.(object))
	}
}

func (r *reading) children(o object, most int) {
	items, _ := o["elements"].([]any)
	r.within(fmt.Sprint("elements in ", o["type"]), len(items), 1, most)
	r.read(items)
}

func (r *reading) element(o object) {
	const unlimited = 1 << 20
	r.length(o, "action_id", 0, 255)
	r.length(o, "block_id", 0, 255)
	switch o["type"] {
	case "rich_text", "rich_text_section", "rich_text_preformatted":
		r.children(o, unlimited)
	case "text":
		r.text += r.length(o, "text", 1, unlimited)
	case "link":
		r.text += r.length(o, "text", 0, unlimited)
		r.links = append(r.links, r.length(o, "url", 1, 3000))
	case "context":
		r.children(o, 10)
	case "mrkdwn":
		r.footer += r.length(o, "text", 1, 3000)
		r.parse(r.footer, o["verbatim"] != true)
	case "actions":
		r.children(o, 25)
		r.distinctActions(o)
	case "button":
		action := object{"type": "button", "block_id": "b", "action_id": o["action_id"], "value": r.length(o, "value", 0, 2000)}
		r.buttons = append(r.buttons, Button{r.label(o["text"], "a button's text", 75), action})
	case "static_select":
		r.menu(o)
	case "input":
		r.fields[r.label(o["label"], "a label", 2000)] = o
		if o["hint"] != nil {
			r.label(o["hint"], "a hint", 2000)
		}
		r.element(o["element"].(object))
	case "plain_text_input", "file_input":
	default:
		r.broken = append(r.broken, fmt.Sprint("the mock knows no ", o["type"]))
	}
}

func (r *reading) menu(o object) {
	options, _ := o["options"].([]any)
	r.within("options", len(options), 1, 100)
	for _, option := range options {
		r.length(option.(object), "value", 1, 150)
		action := object{"type": "static_select", "block_id": "b", "action_id": o["action_id"], "selected_option": option}
		r.buttons = append(r.buttons, Button{r.label(option.(object)["text"], "an option's text", 75), action})
	}
}

func (r *reading) distinctActions(block object) {
	elements, _ := block["elements"].([]any)
	ids := map[any]bool{}
	for _, e := range elements {
		ids[e.(object)["action_id"]] = true
	}
	r.within("distinct action ids", len(ids), len(elements), len(elements))
}
