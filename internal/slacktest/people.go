package slacktest

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"time"
)

// This file is what people do. Each method returns once Slack has finished delivering it.

// Say writes a message, in a thread if one is given, and returns its timestamp. A mention
// of the bot in a channel is delivered as two events at once.
func (w *Workspace) Say(user, channel, thread, text string) (ts string) {
	return w.Send(user, channel, thread, object{"text": text})
}

// Send is Say with any members.
func (w *Workspace) Send(user, channel, thread string, members map[string]any) (ts string) {
	text, _ := members["text"].(string)
	w.change(func() {
		ts = w.newID()
		w.messages = append(w.messages, Message{Channel: channel, Thread: thread, TS: ts, User: user, Text: text})
	})
	e := object{"type": "message", "user": user, "channel": channel, "ts": ts, "thread_ts": thread}
	maps.Copy(e, members)
	events := []object{e}
	if strings.Contains(text, "<@"+Bot+">") && !strings.HasPrefix(channel, "D") {
		events = append(events, maps.Clone(e))
		events[1]["type"] = "app_mention"
	}
	w.Deliver(events...)
	return ts
}

// File stores a file, and returns it as a message or a form has it. Base is the Web API's address.
func (w *Workspace) File(base, name, content string) (file map[string]any) {
	w.change(func() {
		id := w.newID()
		w.files[id] = Message{Text: content}
		file = object{"id": id, "name": name, "size": len(content), "url_private_download": base + "/download/" + id}
	})
	return file
}

// Press uses the button, or the menu's option, with a label.
func (w *Workspace) Press(user string, m Message, label string) {
	pressed := m.Buttons[slices.IndexFunc(m.Buttons, func(b Button) bool { return b.Label == label })]
	var id string
	w.change(func() {
		id = w.newID()
		w.triggers[id] = trigger{user, time.Now()}
	})
	w.interact(object{
		"type": "block_actions", "user": object{"id": user}, "trigger_id": id, "actions": []object{pressed.action},
		"container": object{"type": "message", "channel_id": m.Channel, "message_ts": m.TS, "thread_ts": m.Thread},
	})
}

// Submit fills in a form by its labels: with text, an option's label, or files. It
// returns the errors that the form then shows, or "" if it has closed.
func (w *Workspace) Submit(f Form, values map[string]any) string {
	state := object{}
	for label, value := range values {
		block := f.Fields[label]
		element := block["element"].(object)
		given := object{"type": element["type"]}
		switch element["type"] {
		case "file_input":
			given["files"] = value
		case "static_select":
			options := element["options"].([]any)
			given["selected_option"] = options[slices.IndexFunc(options, func(o any) bool { return o.(object)["text"].(object)["text"] == value })]
		default:
			given["value"] = value
		}
		state[block["block_id"].(string)] = object{element["action_id"].(string): given}
	}
	var response struct{ Errors map[string]string }
	_ = json.Unmarshal(w.interact(object{ // an empty body closes it
		"type": "view_submission", "user": object{"id": f.User},
		"view": object{"private_metadata": f.metadata, "state": object{"values": state}},
	}), &response)
	return strings.Join(slices.Collect(maps.Values(response.Errors)), "\n")
}
