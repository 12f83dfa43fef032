package mcp

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand/internal/jsonptr"
	"github.com/errand/errand/internal/lazy"
	"github.com/errand/errand/tool/oauth"
)

// placeKeys are what other clients call the settings that say what runs, where and as whom.
type placeKeys struct {
	ServerURL string `json:"serverUrl,case:ignore"` // Windsurf
	HTTPURL   string `json:"httpUrl,case:ignore"`   // Gemini CLI
	// Transport is a type, or an object with all the settings.
	Transport     jsontext.Value `json:"transport"`
	TransportType string         `json:"transportType,case:ignore"`

	Environment      map[string]string `json:"environment"` // OpenCode
	WorkingDirectory string            `json:"workingDirectory,case:ignore"`
	Auth             jsontext.Value    `json:"auth"` // Cursor
	RequestOptions   struct {
		Headers map[string]string `json:"headers"`
	} `json:"requestOptions"` // Continue

	// Codex names environment variables.
	HTTPHeaders    map[string]string `json:"http_headers"`
	EnvHTTPHeaders map[string]string `json:"env_http_headers"`
	BearerVariable string            `json:"bearer_token_env_var"`
	EnvVars        []string          `json:"env_vars"`

	// Sandboxed is VS Code's.
	Sandboxed bool `json:"sandboxEnabled"`
}

func (k placeKeys) applyTo(e *Endpoint) error {
	if k.Transport.Kind() == '{' {
		if err := json.Unmarshal(k.Transport, e); err != nil {
			return settingError(`"transport" must hold a server's settings`)
		}
	} else if k.Transport.Kind() == '"' {
		e.Type = cmp.Or(e.Type, jsonptr.Text(k.Transport))
	}
	e.Type, e.Dir = cmp.Or(e.Type, k.TransportType), cmp.Or(e.Dir, k.WorkingDirectory)
	e.URL = cmp.Or(k.HTTPURL, e.URL, k.ServerURL)
	for name, value := range k.Environment {
		put(&e.Env, name, value)
	}
	for _, name := range k.EnvVars {
		put(&e.Env, name, "${"+name+":-}")
	}
	for _, headers := range []map[string]string{k.RequestOptions.Headers, k.HTTPHeaders} {
		for name, value := range headers {
			put(&e.Headers, name, value)
		}
	}
	for name, variable := range k.EnvHTTPHeaders {
		put(&e.Headers, name, "${"+variable+"}")
	}
	if k.BearerVariable != "" {
		put(&e.Headers, "Authorization", "Bearer ${"+k.BearerVariable+"}")
	}
	if k.Sandboxed {
		e.refusal = `errand has no sandbox: remove "sandboxEnabled" to run it without one`
	}
	return e.readOAuth(k.Auth)
}

func put(m *map[string]string, name, value string) {
	if *m == nil {
		*m = map[string]string{}
	}
	(*m)[name] = value
}

// readCommand also takes OpenCode's list of words, and Zed's object.
func (e *Endpoint) readCommand(v jsontext.Value) (err error) {
	switch v.Kind() {
	case '[':
		var words []string
		for _, word := range jsonptr.Children(v) {
			words = append(words, jsonptr.Text(word))
		}
		if len(words) > 0 {
			e.Command, e.Args = words[0], slices.Concat(words[1:], e.Args)
		}
	case '{':
		path, _ := jsonptr.Get(v, "/path")
		err = json.Unmarshal(v, e)
		e.Command = jsonptr.Text(path)
	case 0, 'n':
	default:
		e.Command = jsonptr.Text(v)
	}
	if err != nil {
		return settingError(`"command" must name a program`)
	}
	return nil
}

// readOAuth passes over a mere switch, since a server says itself whether it wants a token.
func (e *Endpoint) readOAuth(v jsontext.Value) error {
	if v.Kind() != '{' {
		return nil
	}
	var given struct {
		oauth.Config
		// Scopes is a list, or one text with spaces.
		Scopes       jsontext.Value `json:"scopes"`
		Scope        string         `json:"scope"`
		CallbackPort int            `json:"callbackPort,case:ignore"` // Claude Code
		Enabled      *bool          `json:"enabled"`

		Rest map[string]jsontext.Value `json:",embed"`
	}
	if err := json.Unmarshal(v, &given); err != nil {
		return settingError(`a setting under "oauth" is of the wrong type`)
	}
	scopes := strings.Fields(given.Scope)
	if given.Scopes.Kind() == '"' {
		scopes = strings.Fields(jsonptr.Text(given.Scopes))
	}
	for _, scope := range jsonptr.Children(given.Scopes) {
		scopes = append(scopes, jsonptr.Text(scope))
	}
	if len(scopes) > 0 {
		given.Config.Scopes = scopes
	}
	if given.CallbackPort != 0 {
		given.RedirectURI = fmt.Sprintf("http://localhost:%d/callback", given.CallbackPort)
	}
	if given.Enabled == nil || *given.Enabled {
		e.OAuth, e.unread = &given.Config, append(e.unread, unreadKeys(given.Rest)...)
	}
	return nil
}

// idleKey matches a [bare] key that only describes a server, or grants it a
// permission, which is for errand's own policy to give.
var idleKey = lazy.Regexp(`^(name|title|description|comment|notes?|version|id|icon|source|gallery|schema|dev|)$|approve|always|trust`)

func unreadKeys(rest map[string]jsontext.Value) (keys []string) {
	for _, key := range slices.Sorted(maps.Keys(rest)) {
		if !idleKey().MatchString(bare(key)) {
			keys = append(keys, key)
		}
	}
	return keys
}
