package config

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// Offline is the name of the stand-in for a language model.
const Offline = "offline"

func checkModelName(name string) error {
	provider, rest, _ := strings.Cut(name, ":")
	if name == Offline || rest != "" && slices.Contains([]string{"openai", "anthropic", "gemini", "ollama"}, provider) {
		return nil
	}
	return fmt.Errorf("%q is not openai:NAME, anthropic:NAME, gemini:NAME, ollama:NAME or offline; for llama.cpp, vLLM and the like, use openai:NAME with --model-url", name)
}

func (m Model) provider() string {
	provider, _, _ := strings.Cut(m.Name, ":")
	return provider
}

// Beside returns m as it is meant next to the main model: with no server of its
// own, a model of the same provider is on the same server.
func (m Model) Beside(main Model) Model {
	if m.URL == "" && m.provider() == main.provider() {
		m.URL, m.Key, m.Protocol = main.URL, cmp.Or(m.Key, main.Key), cmp.Or(m.Protocol, main.Protocol)
		if m.Headers == nil {
			m.Headers = main.Headers
		}
	}
	m.IdleTimeout, m.Retries = cmp.Or(m.IdleTimeout, main.IdleTimeout), cmp.Or(m.Retries, main.Retries)
	return m
}

// MainModel is the agent's model with the keys that stand next to it.
func (a Agent) MainModel() Model {
	m := a.Model
	m.URL, m.Key, m.IdleTimeout = cmp.Or(a.ModelURL, m.URL), cmp.Or(a.ModelKey, m.Key), cmp.Or(a.IdleTimeout, m.IdleTimeout)
	return m
}
