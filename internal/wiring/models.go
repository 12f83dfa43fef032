package wiring

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"os"
	"regexp"
	"strings"
	"time"

	"github.com/errand/errand/document"
	"github.com/errand/errand/internal/config"
	"github.com/errand/errand/model"
	"github.com/errand/errand/model/anthropic"
	"github.com/errand/errand/model/gemini"
	"github.com/errand/errand/model/offline"
	"github.com/errand/errand/model/ollama"
	"github.com/errand/errand/model/openai"
)

// ModelFromKey returns an everyday model of the first provider whose usual key
// variable is set, and that variable.
func ModelFromKey() (name, variable string) {
	for _, known := range [][2]string{
		{"anthropic:claude-haiku-5-5", "ANTHROPIC_API_KEY"},
		{"openai:gpt-6-luna", "OPENAI_API_KEY"},
		{"gemini:gemini-flash-latest", "GEMINI_API_KEY"},
		{"gemini:gemini-flash-latest", "GOOGLE_API_KEY"},
	} {
		if os.Getenv(known[1]) != "" {
			return known[0], known[1]
		}
	}
	return "", ""
}

// modelConfig reads the secrets that a model's settings name.
func modelConfig(m config.Model) (options model.Config, err error) {
	options = model.Config{
		BaseURL: m.URL, IdleTimeout: time.Duration(m.IdleTimeout), ContextWindow: m.ContextWindow, Small: m.Small,
		MaxTokens: m.MaxTokens, Effort: m.Reasoning, Temperature: m.Temperature, Extra: map[string]any{}, ReadDocument: document.Text,
	}
	for name, value := range m.Extra {
		options.Extra[name] = value
		if value.Kind() == 'n' {
			options.Extra[name] = nil
		}
	}
	if m.Retries != nil {
		options.Retries = cmp.Or(*m.Retries, -1)
	}
	if m.Key != "" {
		if options.APIKey, err = secret("--model-key", m.Key); err != nil {
			return options, err
		}
	}
	options.Header, err = expandHeaders(m.Headers)
	return options, err
}

// openModel returns the model, or nil if none is named. It sends nothing.
func openModel(m config.Model) (model.Model, error) {
	switch {
	case m.Name == "" && m.URL+m.Key != "":
		return nil, errors.New("--model-url and --model-key need --model PROVIDER:NAME")
	case m.Name == "":
		return nil, nil
	case m.Name == config.Offline:
		return offline.New(), nil
	}
	options, err := modelConfig(m)
	if err != nil {
		return nil, err
	}
	var opened model.Model
	switch provider, name, _ := strings.Cut(m.Name, ":"); {
	case provider == "anthropic":
		opened = anthropic.New(name, options)
	case provider == "gemini":
		opened = gemini.New(name, options)
	case provider == "ollama":
		opened = ollama.New(name, options)
	case m.Protocol == "chat":
		opened = openai.Chat(name, options)
	case m.Protocol == "responses":
		opened = openai.Responses(name, options)
	default:
		opened = openai.New(name, options)
	}
	return model.Limit(opened, m.Concurrency), model.Check(opened)
}

func openEmbedder(m config.Model) (model.Embedder, error) {
	provider, name, _ := strings.Cut(m.Name, ":")
	newEmbedder := openai.NewEmbedder
	if provider == "ollama" {
		newEmbedder = ollama.NewEmbedder
	} else if provider != "openai" {
		return nil, fmt.Errorf("embedding-model: %q is not openai:NAME or ollama:NAME; give a url for any server that copies OpenAI's API", m.Name)
	}
	options, err := modelConfig(m)
	if err != nil {
		return nil, err
	}
	embedder := newEmbedder(name, options)
	return embedder, embedder.Check()
}

func expandHeaders(headers map[string]string) (expanded http.Header, err error) {
	expanded = http.Header{}
	for name, value := range headers {
		expanded.Set(name, reference.ReplaceAllStringFunc(value, func(ref string) string {
			text, unset := secret("the header "+name, ref[2:len(ref)-1])
			err = cmp.Or(err, unset)
			return text
		}))
	}
	return expanded, err
}

var (
	variableName = regexp.MustCompile(`^[A-Z_][A-Z0-9_]*$`)
	reference    = regexp.MustCompile(`\$\{\w+\}`)
)

// secret reads the environment variable that a setting names.
func secret(setting, variable string) (string, error) {
	switch value := strings.TrimSpace(os.Getenv(variable)); {
	case value != "":
		return value, nil
	case variableName.MatchString(variable):
		return "", fmt.Errorf("%s: the environment variable %s is not set", setting, variable)
	default: // it may be the secret itself, so it is not repeated
		return "", fmt.Errorf("%s: no such environment variable is set: give the variable's name, not the secret", setting)
	}
}
