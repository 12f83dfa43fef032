package intent

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/text/unicode/norm"

	"github.com/errand/errand/internal/textfile"
)

const maxFile = 64 << 20

// Load reads intents from a file of {"text", "intent"} examples, one a line or in an
// array, in the order in which they first appear. Names that differ only in letter case, in
// Unicode form or by a full stop are one intent, under its commonest spelling.
func Load(path string) ([]Intent, error) {
	data, err := textfile.Read(path, maxFile)
	if err != nil {
		return nil, err
	}
	var intents []Intent
	positions, uses := map[string]int{}, map[string]int{}
	data = bytes.ReplaceAll(bytes.ReplaceAll(data, []byte("\r\n"), []byte("\n")), []byte("\r"), []byte("\n"))
	decoder := jsontext.NewDecoder(bytes.NewBuffer(data))
	for {
		if kind, depth := decoder.PeekKind(), decoder.StackDepth(); kind == '[' && depth == 0 || kind == ']' && depth == 1 {
			_, _ = decoder.ReadToken() // it has been peeked at
			continue
		}
		before := int(decoder.InputOffset())
		text, name, err := readExample(decoder)
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			line, _ := textfile.Position(data, len(data)-len(bytes.TrimLeft(data[before:], " \t\n,")))
			return nil, fmt.Errorf(`%s:%d: %w; each example is like {"text": "hello", "intent": "greet"}`, path, line, err)
		}
		key := strings.TrimSuffix(strings.ToLower(norm.NFKC.String(name)), ".")
		i, known := positions[key]
		if !known {
			i, positions[key] = len(intents), len(intents)
			intents = append(intents, Intent{Name: name})
		}
		uses[name]++
		if uses[name] > uses[intents[i].Name] {
			intents[i].Name = name
		}
		intents[i].Examples = append(intents[i].Examples, text)
	}
	if len(intents) == 0 {
		return nil, fmt.Errorf(`%s has no examples: add lines like {"text": "hello", "intent": "greet"}`, path)
	}
	return intents, nil
}

func readExample(decoder *jsontext.Decoder) (text, name string, err error) {
	var row struct {
		Text   string `json:"text"`
		Intent string `json:"intent"`
	}
	example, err := decoder.ReadValue()
	if errors.Is(err, io.EOF) {
		return "", "", err
	} else if err == nil && example.Kind() != '{' || err != nil && decoder.PeekKind() != '{' {
		return "", "", errors.New("this is not a JSON object")
	} else if err != nil {
		return "", "", err
	}
	if err := json.Unmarshal(example, &row, json.MatchCaseInsensitiveNames(true)); err != nil {
		return "", "", err
	}
	text, name = strings.TrimSpace(row.Text), strings.TrimSpace(row.Intent)
	switch {
	case text == "":
		err = errors.New(`"text" is missing or empty`)
	case name == "":
		err = errors.New(`"intent" is missing or empty`)
	}
	return text, name, err
}
