package openai

import (
	"bytes"
	"cmp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand/model"
	"github.com/errand/errand/model/internal/wire"
)

// fragment is a piece of a tool call.
type fragment struct {
	index            int // or -1
	id, name         string
	arguments, extra jsontext.Value
}

func readFragment(s *wire.Scanner) fragment {
	f := fragment{index: -1}
	for name := range s.Members() {
		switch string(name) {
		case "index":
			f.index = s.Int(-1)
		case "id":
			f.id = s.Text()
		case "function":
			f.readFunction(s)
		case "extra_content":
			f.extra = s.Raw()
		}
	}
	return f
}

func (f *fragment) readFunction(s *wire.Scanner) {
	for name := range s.Members() {
		switch string(name) {
		case "name":
			f.name = s.Text()
		case "arguments":
			f.arguments = s.Raw()
		}
	}
}

// callJoiner puts fragments together. Servers leave out, repeat and renew ids,
// indexes and names, so whether a call's arguments are complete has a say too.
type callJoiner struct {
	out    *wire.Output
	calls  []*joinedCall
	latest *joinedCall
	// highest is the greatest index so far, which spares each new call a search.
	highest int
}

// joinedCall is a call with what is needed to tell which later fragments are its own.
type joinedCall struct {
	*wire.Call
	index  int
	pieces int // of arguments
	extra  jsontext.Value
	// renamed means that the name came again once the call was complete. That
	// begins a second call only if arguments follow.
	renamed bool
}

// add gives a fragment to its call. Apart says that it follows another in one list.
func (j *callJoiner) add(s *wire.Scanner, f fragment, apart bool) {
	piece := []byte(f.arguments)
	if f.arguments.Kind() == '"' {
		piece = s.Unquote(f.arguments)
	}
	if len(piece) == 0 && len(f.arguments) > len(`""`) {
		piece = f.arguments // half a character
	}
	if f.id == "" && f.name == "" && len(piece) == 0 && f.extra == nil {
		return
	}
	call := j.candidate(f)
	if call != nil && call.renamed && opensObject(piece) {
		f.id, f.name = cmp.Or(f.id, call.ID), cmp.Or(f.name, call.Name)
		call.renamed, call = false, nil
	}
	if call == nil || j.begins(f, piece, call, apart && call == j.latest) {
		call = &joinedCall{Call: j.out.NewCall("", ""), index: f.index}
		j.calls, j.highest = append(j.calls, call), max(j.highest, f.index)
	}
	j.latest, call.ID = call, cmp.Or(call.ID, f.id)
	if f.extra != nil {
		call.extra = f.extra.Clone()
	}
	switch {
	case strings.HasPrefix(f.name, call.Name): // the first mention, or a repetition
		call.Name = f.name
	case len(call.Arguments) == 0: // a name in pieces
		j.out.Grew(len(f.name))
		call.Name += f.name
	}
	switch {
	case len(piece) == 0:
		call.renamed = call.renamed || f.name != "" && complete(call.Arguments)
		return
	case opensObject(piece) && string(call.Arguments) == "{}": // a placeholder came first
		call.Arguments = call.Arguments[:0]
	case (string(piece) == "{}" || bytes.Equal(piece, call.Arguments)) && complete(call.Arguments):
		return // a summary came last
	}
	call.pieces++
	j.out.Arguments(call.Call, f.arguments)
}

// candidate returns the call that a fragment may continue, if any.
func (j *callJoiner) candidate(f fragment) (sameIndex *joinedCall) {
	for _, call := range slices.Backward(j.calls) {
		if f.index > j.highest {
			break
		}
		if f.index >= 0 && call.index != f.index {
			continue
		}
		if f.id != "" && call.ID == f.id || f.id == "" && f.index >= 0 {
			return call
		}
		sameIndex = cmp.Or(sameIndex, call)
	}
	if j.latest != nil && f.id == "" && f.name == "" && (f.index < 0 || !complete(j.latest.Arguments)) {
		return j.latest // bare, or from a server that counts fragments and not calls
	}
	return sameIndex
}

// begins says whether a fragment starts a call although it could be taken for part of this one.
func (j *callJoiner) begins(f fragment, piece []byte, call *joinedCall, apart bool) bool {
	switch {
	case f.id != "" && call.ID != "" && f.id != call.ID:
		if f.name == call.Name && len(call.Arguments) > 0 && len(piece) > 0 && !opensObject(piece) {
			return false // a server that makes up an id for every fragment
		}
		return f.name != "" || opensObject(piece) && complete(call.Arguments)
	case f.name == "" || call.Name == "":
		return false
	case f.name != call.Name: // another tool, or the rest of the name
		return j.offered(call.Name) || apart || len(call.Arguments) > 0 || opensObject(piece) && !j.offered(call.Name+f.name)
	case apart && f.index < 0:
		return true
	case call.pieces > 1 && bytes.Equal(piece, call.Arguments), string(call.Arguments) == "{}" && string(piece) != "{}":
		return false // a summary, or what a placeholder stood for
	}
	return opensObject(piece) && complete(call.Arguments)
}

func (j *callJoiner) offered(name string) bool {
	return slices.ContainsFunc(j.out.Request().Tools, func(t model.Tool) bool { return t.Name == name })
}

// extras returns what the server attached to calls, by their position.
func (j *callJoiner) extras() (extras map[int]jsontext.Value) {
	for i, call := range j.calls {
		if call.extra != nil {
			if extras == nil {
				extras = map[int]jsontext.Value{}
			}
			extras[i] = call.extra
		}
	}
	return extras
}

func opensObject(piece []byte) bool { return bytes.HasPrefix(bytes.TrimSpace(piece), []byte("{")) }

func complete(arguments []byte) bool {
	return bytes.HasSuffix(bytes.TrimSpace(arguments), []byte("}")) && jsontext.Value(arguments).IsValid(jsontext.AllowDuplicateNames(true))
}
