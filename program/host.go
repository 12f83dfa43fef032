package program

import (
	"cmp"
	"encoding/base64"
	"errors"
	"fmt"
	"mime"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand/event"
	"github.com/errand/errand/internal/clip"
	"github.com/errand/errand/internal/paging"
	"github.com/errand/errand/internal/sandbox"
	"github.com/errand/errand/internal/script"
	"github.com/errand/errand/internal/textfile"
	"github.com/errand/errand/tool"
)

// serve answers bridge.js. An answer begins with "=", or with "!" if it is an error
// that the program may catch. A program can change the built-ins on which bridge.js
// relies, so nothing that arrives here is trusted.
func (r *run) serve(args []string) string {
	var a [4]string
	copy(a[:], args)
	answer, err := r.answer(a[0], a[1], a[2], a[3])
	if err != nil {
		return "!" + err.Error()
	}
	return "=" + answer
}

func (r *run) answer(question, a, b, c string) (string, error) {
	switch question {
	case "call":
		return "", r.call(a, b, c, false)
	case "all":
		return "", r.call(a, b, c, true)
	case "sleep":
		return "", r.sleep(a, b)
	case "cancel":
		r.timers = slices.DeleteFunc(r.timers, func(t timer) bool { return t.promise == a })
	case "now":
		return strconv.FormatInt(r.setup.Began.Add(r.slept).UnixMilli(), 10), nil
	case "result":
		return r.result(a)
	case "file":
		return r.file(a)
	case "artifact":
		return "", r.artifact(a, b)
	case "print":
		return r.print(a), nil
	case "toBase64":
		return base64.StdEncoding.EncodeToString([]byte(a)), nil
	case "fromBase64":
		return fromBase64(a)
	case "btoa":
		return btoa(a)
	case "atob":
		return atob(a)
	case "return":
		r.within(len(a), maxReturned, "the returned value")
		value, _, err := fromJS(a)
		r.returned = value
		return "", err
	case "stuck":
		r.machine.Stop(errStuck)
	case "fail":
		panic(&sandbox.Stop{Cause: errors.New(a), Stack: b})
	}
	return "", nil
}

// within ends the program if something is larger than its limit.
func (r *run) within(size, limit int, what string) {
	if size > limit {
		r.machine.Stop(fmt.Errorf("%s is too large: %d bytes, and the limit is %s", what, size, textfile.Size(int64(limit))))
	}
}

func (r *run) call(promise, name, arguments string, allPages bool) error {
	r.within(len(arguments), maxArguments, "the call")
	value, uses, err := fromJS(arguments)
	if err != nil {
		return err
	}
	if name == "" || len(name) > 500 {
		return errors.New("no tool has such a name")
	}
	if value.Kind() != '{' {
		return fmt.Errorf("a tool takes one object of named arguments, as in tools.%s({…})", name)
	}
	if strings.TrimPrefix(name, "errand_") == Name && r.isProgram(name) { // new code would have new limits
		return errors.New("a program cannot call " + name + ": write that code here")
	}
	c := call{Request: script.Request{Tool: name, Arguments: value, Uses: uses}, promise: promise}
	if len(uses) == 0 && !allPages {
		r.queue(c)
		return nil
	}

	t, _ := r.setup.Host.Tool(name).(*tool.Tool)
	for _, use := range uses {
		if allPages || t != nil && t.ReadOnly || !r.held[use.CallID] || !isID(use.Path) {
			r.machine.Stop(errStuck)
		}
	}
	if allPages {
		// An unknown tool is asked for all the same, since the reply names the nearest.
		c.pager, err = paging.New(cmp.Or(t, &tool.Tool{Name: name}), value)
		if err != nil {
			return fmt.Errorf("all(tools.%s): %w", name, err)
		}
		c.Arguments = c.pager.First()
	}
	r.queue(c)
	return nil
}

func (r *run) isProgram(name string) bool {
	t, _ := r.setup.Host.Tool(name).(*tool.Tool)
	return t != nil && t.Script != nil
}

func (r *run) sleep(promise, seconds string) error {
	n, err := strconv.ParseFloat(seconds, 64)
	valid := err == nil && n <= (maxSleep-r.slept).Seconds() // NaN is not
	if !valid {
		return errors.New("sleep takes a number of seconds, up to a year in all")
	}
	r.addTimer(promise, time.Duration(max(n, 0)*float64(time.Second)).Round(time.Millisecond))
	return nil
}

func (r *run) result(ref string) (_ string, err error) {
	var value jsontext.Value
	r.machine.Wait(func() { value, err = r.setup.Host.Result(r.ctx, ref) })
	return forJS(value), err
}

func (r *run) file(name string) (_ string, err error) {
	var file event.Attachment
	r.machine.Wait(func() { file, err = r.setup.Host.File(r.ctx, name) })
	if err != nil {
		return "", err
	}
	text, err := textfile.Decode(file.Data)
	if err != nil {
		return "", fmt.Errorf("%s: %w", name, err)
	}
	return string(text), nil
}

// artifact keeps a file for the person, in place of any with the same name.
func (r *run) artifact(name, content string) error {
	if strings.Trim(name, ". ") == "" || len(name) > 200 || strings.ContainsAny(name, "/\\\x00\n\r") {
		return errors.New("an artifact's name must be a file's name of up to 200 bytes, with no folder")
	}
	r.files = slices.DeleteFunc(r.files, func(f event.Attachment) bool { return f.Name == name })
	if len(r.files) == maxArtifacts {
		r.machine.Stop(fmt.Errorf("a program may make at most %d artifacts", maxArtifacts))
	}
	total := len(content)
	for _, f := range r.files {
		total += len(f.Data)
	}
	r.within(total, maxFileBytes, "the content of the artifacts")
	mediaType := cmp.Or(mime.TypeByExtension(path.Ext(name)), "text/plain; charset=utf-8")
	r.files = append(r.files, event.Attachment{Name: name, MediaType: mediaType, Size: int64(len(content)), Data: []byte(content)})
	return nil
}

// print keeps a line, and answers "full" once no more will be kept.
func (r *run) print(line string) string {
	room := maxPrinted - r.printed.Len()
	if len(line) < room {
		r.printed.WriteString(line + "\n")
		return ""
	}
	if room >= 0 {
		r.printed.WriteString(clip.Head(line, room) + "… (the rest was not kept)")
	}
	return "full"
}

// looseBase64 allows for what APIs send: lines, the URL alphabet and no padding.
var looseBase64 = strings.NewReplacer("-", "+", "_", "/", " ", "", "\t", "", "\n", "", "\r", "")

func decodeBase64(text string) ([]byte, error) {
	return base64.RawStdEncoding.DecodeString(strings.TrimRight(looseBase64.Replace(text), "="))
}

func fromBase64(text string) (string, error) {
	data, err := decodeBase64(text)
	if err == nil && !utf8.Valid(data) {
		err = errors.New("fromBase64 found bytes that are not UTF-8 text: use atob")
	}
	return string(data), err
}

func atob(text string) (string, error) {
	data, err := decodeBase64(text)
	chars := make([]byte, 0, len(data))
	for _, b := range data {
		chars = utf8.AppendRune(chars, rune(b))
	}
	return string(chars), err
}

func btoa(text string) (string, error) {
	data := make([]byte, 0, len(text))
	for _, char := range text {
		if char > 0xff {
			return "", errors.New("btoa takes only Latin-1: use toBase64 for text")
		}
		data = append(data, byte(char))
	}
	return base64.StdEncoding.EncodeToString(data), nil
}
