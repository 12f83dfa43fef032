package slacktest

import (
	"cmp"
	"encoding/json"
	"io"
	"net/http"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"
)

// answer runs a method of the Web API, under the lock.
func (w *Workspace) answer(method string, r *http.Request) object {
	switch method {
	case "auth.test":
		return object{"user_id": Bot, "team_id": Team}
	case "apps.connections.open":
		return object{"url": "ws://" + r.Host + "/socket"}
	case "users.info":
		return object{"user": profileOf(r.FormValue("user"))}
	case "usergroups.list":
		groups := []object{}
		for id, users := range w.groups {
			groups = append(groups, object{"id": id, "users": users})
		}
		return object{"usergroups": groups}
	case "conversations.replies":
		return w.replies(r)
	case "reactions.add":
		return object{}
	case "chat.postMessage", "chat.postEphemeral", "chat.update", "chat.delete":
		return w.write(method, r)
	case "views.open":
		return w.openForm(r)
	}
	return w.upload(method, r)
}

func profileOf(user string) object {
	name, team := strings.ToLower(strings.TrimPrefix(user, "U")), Team
	if strings.HasPrefix(user, "UOUTSIDE") {
		team = "T2"
	}
	return object{"id": user, "team_id": team, "real_name": name, "is_restricted": strings.HasPrefix(user, "UGUEST"), "profile": object{"email": name + "@example.com"}}
}

func (w *Workspace) replies(r *http.Request) object {
	var said []object
	for _, m := range w.messages {
		if m.Channel == r.FormValue("channel") && cmp.Or(m.Thread, m.TS) == r.FormValue("ts") && m.OnlyFor == "" && m.TS < r.FormValue("latest") {
			said = append(said, object{"user": m.User, "text": m.Text, "ts": m.TS})
		}
	}
	limit, err := strconv.Atoi(r.FormValue("limit"))
	if err != nil || limit > len(said) {
		limit = len(said)
	}
	return object{"messages": said[:limit], "has_more": limit < len(said)}
}

func (w *Workspace) write(method string, r *http.Request) object {
	m := Message{Channel: r.FormValue("channel"), Thread: r.FormValue("thread_ts"), TS: w.newID(), User: Bot, OnlyFor: r.FormValue("user")}
	old := slices.IndexFunc(w.messages, func(old Message) bool { return old.Channel == m.Channel && old.TS == r.FormValue("ts") })
	if old < 0 && r.FormValue("ts") != "" {
		return failure("message_not_found")
	}
	if method == "chat.delete" {
		w.messages = slices.Delete(w.messages, old, old+1)
		return object{}
	}
	read := readMessage(method, r.Form)
	w.faults = append(append(w.faults, read.broken...), read.harm...)
	if len(read.broken) > 0 {
		return failure("invalid_blocks")
	}
	m.Text, m.Footer, m.Links, m.Buttons = read.text, read.footer, read.links, read.buttons
	if old >= 0 {
		m.Thread, m.TS = w.messages[old].Thread, w.messages[old].TS
		w.messages[old] = m
	} else {
		w.messages = append(w.messages, m)
	}
	return object{"channel": m.Channel, "ts": m.TS, "message_ts": m.TS}
}

func (w *Workspace) openForm(r *http.Request) object {
	var body struct {
		Trigger string `json:"trigger_id"`
		View    object `json:"view"`
	}
	_ = json.NewDecoder(r.Body).Decode(&body) // which leaves no trigger
	pressed := w.triggers[body.Trigger]
	delete(w.triggers, body.Trigger)
	if time.Since(pressed.at) > 3*time.Second {
		return failure("expired_trigger_id")
	}
	read := readView(body.View)
	if w.faults = append(w.faults, read.broken...); len(read.broken) > 0 {
		return failure("invalid_arguments")
	}
	w.forms = append(w.forms, Form{User: pressed.user, Text: read.text, Links: read.links, Fields: read.fields, metadata: body.View["private_metadata"]})
	return object{}
}

// upload serves the three steps of sending a file.
func (w *Workspace) upload(method string, r *http.Request) object {
	switch {
	case method == "files.getUploadURLExternal":
		id := w.newID()
		w.files[id] = Message{Text: r.FormValue("filename")}
		return object{"file_id": id, "upload_url": "http://" + cmp.Or(r.Host, r.URL.Host) + "/api/upload/" + id}
	case path.Dir(r.URL.Path) == "/api/upload":
		file, _, err := r.FormFile("file")
		if err != nil {
			return failure("no_file_data")
		}
		data, _ := io.ReadAll(file)
		w.files[method] = Message{Text: w.files[method].Text + "\n" + string(data)}
		return object{}
	case method == "files.completeUploadExternal":
		var files []struct{ ID string }
		if json.Unmarshal([]byte(r.FormValue("files")), &files) != nil || len(files) != 1 {
			return failure("invalid_arguments")
		}
		w.messages = append(w.messages, Message{Channel: r.FormValue("channel_id"), Thread: r.FormValue("thread_ts"), TS: w.newID(), User: Bot, Text: w.files[files[0].ID].Text})
		return object{"files": []object{{"id": files[0].ID}}}
	}
	return failure("unknown_method")
}
