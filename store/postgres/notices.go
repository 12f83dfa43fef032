package postgres

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/errand/errand/event"
	"github.com/errand/errand/store"
)

const (
	// pieceBytes keeps a payload, in base64 and with its label, under NOTIFY's 8000 bytes.
	pieceBytes = 5850
	// outboxBytes is roughly how much may wait to be sent before notices are dropped.
	outboxBytes = 8 << 20
)

// An outbox merges each notice into its session's last one where it can.
type outbox struct {
	notices []store.Notice
	last    map[string]int
	size    int
}

func (o *outbox) add(n store.Notice) {
	if o.size > outboxBytes {
		return
	}
	delta, _ := deltaOf(n.Delta)
	o.size += len(delta.Text)
	if i, ok := o.last[n.Session]; ok && merge(&o.notices[i], n) {
		return
	}
	if o.last == nil {
		o.last = map[string]int{}
	}
	o.last[n.Session], o.notices, o.size = len(o.notices), append(o.notices, n), o.size+200
}

func merge(into *store.Notice, next store.Notice) bool {
	if into.Delta == nil && next.Delta == nil {
		into.Seq = max(into.Seq, next.Seq)
		return true
	}
	a, aOK := deltaOf(into.Delta)
	b, bOK := deltaOf(next.Delta)
	if !aOK || !bOK || into.Delta.Name() != next.Delta.Name() || a.MessageID != b.MessageID ||
		a.Final || a.Offset+len(a.Text) != b.Offset || !slices.Equal(a.Describes, b.Describes) || len(a.Text) > pieceBytes {
		return false
	}
	a.Text, a.Final = a.Text+b.Text, b.Final
	if _, thought := into.Delta.(event.ThoughtDelta); thought {
		into.Delta = event.ThoughtDelta{Header: into.Delta.Head(), Delta: a}
	} else {
		into.Delta = event.TextDelta{Header: into.Delta.Head(), Delta: a}
	}
	return true
}

func deltaOf(e event.Event) (event.Delta, bool) {
	switch e := e.(type) {
	case event.TextDelta:
		return e.Delta, true
	case event.ThoughtDelta:
		return e.Delta, true
	default:
		return event.Delta{}, false
	}
}

// pack writes a line for each notice, a delta's JSON or a seq and a quoted
// session, and cuts the whole into payloads of the form "node number base64".
func pack(node string, notices []store.Notice) []string {
	var lines []byte
	for _, n := range notices {
		if n.Delta == nil {
			lines = fmt.Appendf(lines, "%d %q\n", n.Seq, n.Session)
		} else if longer, err := event.Append(lines, n.Delta); err == nil {
			lines = append(longer, '\n')
		}
	}
	var payloads []string
	for piece := range slices.Chunk(lines, pieceBytes) {
		payloads = append(payloads, fmt.Sprintf("%s %d %s", node, len(payloads), base64.StdEncoding.EncodeToString(piece)))
	}
	return payloads
}

// An inbox joins payloads into notices, and skips what it cannot read.
type inbox struct {
	own     string // the node whose payloads are ignored
	partial []byte
}

func (in *inbox) unpack(payload string, receive func(store.Notice)) {
	parts := strings.SplitN(payload, " ", 3)
	if len(parts) != 3 || parts[0] == in.own {
		return
	}
	if parts[1] == "0" {
		in.partial = nil
	}
	start := len(in.partial)
	in.partial, _ = base64.StdEncoding.AppendDecode(in.partial, []byte(parts[2]))
	end := bytes.LastIndexByte(in.partial[start:], '\n')
	if end < 0 {
		return
	}
	lines := in.partial[:start+end]
	in.partial = in.partial[start+end+1:]
	for line := range bytes.SplitSeq(lines, []byte{'\n'}) {
		if n, err := parseNotice(line); err == nil {
			receive(n)
		}
	}
}

func parseNotice(line []byte) (n store.Notice, err error) {
	if bytes.HasPrefix(line, []byte("{")) {
		n.Delta, err = event.Unmarshal(line)
		if err == nil {
			n.Session = n.Delta.Head().SessionID
		}
		return n, err
	}
	seq, session, _ := strings.Cut(string(line), " ")
	n.Seq, err = strconv.ParseInt(seq, 10, 64)
	if err == nil {
		n.Session, err = strconv.Unquote(session)
	}
	return n, err
}
