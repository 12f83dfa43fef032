package intent

import (
	"bytes"
	"errors"
	"fmt"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/text/unicode/norm"

	"github.com/errand/errand/internal/textfile"
)

const maxFile = 64 << 20

// Load reads intents from a JSON Lines file of {"text", "intent"} examples, in
// the order in which they first appear. Names that differ only in letter case, in
// Unicode form or by a full stop are one intent, under its commonest spelling.
func Load(path string) ([]Intent, error) {
	data, err := textfile.Read(path, maxFile)
	if err != nil {
		return nil, err
	}
	var intents []Intent
	positions, uses := map[string]int{}, map[string]int{}
	number := 0
	data = bytes.ReplaceAll(bytes.ReplaceAll(data, []byte("\r\n"), []byte("\n")), []byte("\r"), []byte("\n"))
	for line := range bytes.Lines(data) {
		number++
		if len(bytes.TrimSpace(line)) == 0 {
			continue
		}
		text, name, err := parseExample(line)
		if err != nil {
			return nil, fmt.Errorf(`%s:%d: %w; each line is like {"text": "hello", "intent": "greet"}`, path, number, err)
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

func parseExample(line []byte) (text, name string, err error) {
	var row struct {
		Text   string `json:"text"`
		Intent string `json:"intent"`
	}
	if jsontext.Value(line).Kind() != '{' {
		return "", "", errors.New("the line is not a JSON object")
	}
	if err := json.Unmarshal(line, &row, json.MatchCaseInsensitiveNames(true)); err != nil {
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
