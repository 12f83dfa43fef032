package chat

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/coder/websocket"
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand/builtin"
	"github.com/errand/errand/event"
	"github.com/errand/errand/platform/internal/reply"
)

// The actions of the server. It never sends HTML.
const (
	replyText     = "agent_reply_str"
	replyMarkdown = "agent_reply_markdown"
	replyFile     = "agent_reply_file"
	replyImage    = "agent_reply_image"
	replyOptions  = "agent_reply_options"
	replyTable    = "agent_reply_dataframe"
	replyChart    = "agent_reply_plotly"
	replyLocation = "agent_reply_location"
)

// A frame is one message to the client.
type frame struct {
	Action    string `json:"action"`
	Message   any    `json:"message"`
	History   bool   `json:"history"`
	Timestamp string `json:"timestamp"`
	// SessionID and Seq let a client connect again and miss nothing.
	SessionID string `json:"session_id"`
	Seq       int64  `json:"seq,omitzero"`
	// RequestID marks the frames that show a request.
	RequestID string `json:"request_id,omitzero"`
	// Error says that a frame of the client's was not taken, and Status why, as HTTP would.
	Error  bool `json:"error,omitzero"`
	Status int  `json:"status,omitzero"`

	at time.Time
}

var lenient = jsontext.AllowInvalidUTF8(true)

// send writes each frame's action and message in the same envelope.
func (c *conversation) send(ctx context.Context, envelope frame, frames ...frame) error {
	if len(frames) == 0 {
		return nil
	}
	// A write that is cut short closes the connection, which a reset must not.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), patience)
	defer cancel()
	envelope.SessionID, envelope.Timestamp = c.session.ID(), cmp.Or(envelope.at, time.Now()).UTC().Format(time.DateTime)
	for _, f := range frames {
		envelope.Action, envelope.Message = f.Action, f.Message
		data, err := json.Marshal(&envelope, lenient)
		if err == nil {
			err = c.conn.Write(ctx, websocket.MessageText, data)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// sendEvent shows a stored event. History also has what the client sent.
func (c *conversation) sendEvent(ctx context.Context, e event.Event, history bool) error {
	envelope := frame{Seq: e.Head().Seq, History: history, at: e.Head().Time}
	switch e := e.(type) {
	case event.Text, event.JSON, event.File:
		if history {
			return c.sendInput(ctx, envelope, e)
		}
		return nil
	case event.ApprovalRequested, event.InputRequested: // see ask
		return nil
	case event.ChangesEnded, event.CallEnded:
		return c.sendOutcome(ctx, envelope, e)
	case event.Message:
		if e.Stage == event.StageFlow && e.Text != "" {
			return c.send(ctx, envelope, frame{Action: replyText, Message: e.Text})
		}
	case event.Component:
		if frames := drawing(e); frames != nil {
			return c.send(ctx, envelope, frames...)
		}
	}
	shown, err := reply.To(ctx, c.session, e)
	if err != nil {
		return err
	}
	if receipt := reply.Receipt(e); receipt != "" && !c.guest() {
		shown.Text = strings.TrimSpace(shown.Text + "\n" + receipt)
	}
	return c.send(ctx, envelope, framesOf(shown)...)
}

func (c *conversation) sendInput(ctx context.Context, envelope frame, e event.Event) (err error) {
	f := frame{Action: userMessage}
	switch e := e.(type) {
	case event.Text:
		f.Message = e.Text
	case event.JSON:
		f.Message = string(e.Value)
	case event.File:
		e.File.Data, err = c.session.ReadFile(ctx, e.File)
		if err != nil {
			return err
		}
		f = fileFrame(userFile, e.File)
	}
	return c.send(ctx, envelope, f)
}

func framesOf(r reply.Reply) (frames []frame) {
	add := func(action string, message any) { frames = append(frames, frame{Action: action, Message: message}) }
	if r.Text != "" && r.Markdown {
		add(replyMarkdown, r.Text)
	} else if r.Text != "" {
		add(replyText, r.Text)
	}
	if r.Fixed != "" { // indented, since no text can close such a block
		add(replyMarkdown, "    "+strings.NewReplacer("\r", "", "\n", "\n    ").Replace(r.Fixed))
	}
	if r.File != nil && slices.Contains([]string{"image/jpeg", "image/png", "image/gif", "image/webp"}, r.File.MediaType) {
		add(replyImage, r.File.Data)
	} else if r.File != nil {
		frames = append(frames, fileFrame(replyFile, *r.File))
	}
	if r.Location != nil {
		add(replyLocation, r.Location)
	}
	if len(r.Choices) > 0 {
		add(replyOptions, string(object(r.Choices, position)))
	}
	return frames
}

func fileFrame(action string, f event.Attachment) frame {
	return frame{Action: action, Message: file{Name: f.Name, Type: f.MediaType, Data: f.Data}}
}

// drawing returns a table as pandas writes it, or a chart as Plotly does.
func drawing(c event.Component) []frame {
	var table builtin.Table
	var chart builtin.Chart
	switch {
	case c.Component == "table" && json.Unmarshal(c.Props, &table) == nil:
		return append(framesOf(reply.Reply{Text: table.Title}), frame{Action: replyTable, Message: dataframe(table)})
	case c.Component == "chart" && json.Unmarshal(c.Props, &chart) == nil:
		return []frame{{Action: replyChart, Message: plot(chart)}}
	}
	return nil
}

func dataframe(t builtin.Table) string {
	columns, names := make([]jsontext.Value, len(t.Columns)), slices.Clone(t.Columns)
	for i := range columns {
		cells := make([]jsontext.Value, len(t.Rows))
		for j, row := range t.Rows {
			if i < len(row) {
				cells[j] = row[i]
			}
		}
		columns[i] = object(cells, position)
		if slices.Contains(names[:i], names[i]) {
			names[i] += " (" + position(i+1) + ")"
		}
	}
	return string(object(columns, func(i int) string { return names[i] }))
}

func plot(c builtin.Chart) string {
	traces := make([]map[string]any, len(c.Series))
	for i, s := range c.Series {
		switch c.Kind {
		case "pie":
			traces[i] = map[string]any{"type": "pie", "name": s.Name, "labels": c.Labels, "values": s.Values, "domain": map[string]int{"column": i}}
		case "line":
			traces[i] = map[string]any{"type": "scatter", "name": s.Name, "x": c.Labels, "y": s.Values}
		default:
			traces[i] = map[string]any{"type": "bar", "name": s.Name, "x": c.Labels, "y": s.Values}
		}
	}
	layout := map[string]any{"title": map[string]string{"text": c.Title}}
	if c.Kind == "pie" {
		layout["grid"] = map[string]int{"rows": 1, "columns": len(traces)}
	}
	figure, _ := json.Marshal(map[string]any{"data": traces, "layout": layout}, json.Deterministic(true)) // it was read as JSON
	return string(figure)
}

func position(i int) string { return strconv.Itoa(i) }

// object writes a list as a JSON object, in order.
func object[T any](values []T, name func(int) string) jsontext.Value {
	out := []byte{'{'}
	for i, value := range values {
		if i > 0 {
			out = append(out, ',')
		}
		out, _ = jsontext.AppendQuote(out, name(i))
		encoded, _ := json.Marshal(value, lenient, jsontext.AllowDuplicateNames(true)) // a string, or JSON already
		out = append(append(out, ':'), encoded...)
	}
	return append(out, '}')
}
