package mcp

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/text/unicode/norm"

	"github.com/errand/errand/internal/jsonptr"
	"github.com/errand/errand/internal/lazy"
	"github.com/errand/errand/internal/redact"
	"github.com/errand/errand/tool"
	"github.com/errand/errand/tool/oauth"
)

// Servers is the usual "mcpServers" object: endpoints by name.
type Servers map[string]Endpoint

// Endpoint says how to reach one server, by Command or by URL. In its values,
// ${NAME} and ${NAME:-default} stand for environment variables.
type Endpoint struct {
	// Type may be left out, since the older HTTP transport, "sse", is found out.
	Type string `json:"type,omitzero"`

	Command string   `json:"command,omitzero"`
	Args    []string `json:"args,omitzero"`
	// Env adds to a minimal environment. The rest of errand's is not passed on.
	Env map[string]string `json:"env,omitzero"`
	// EnvFile names a file of NAME=value lines. Env overrides them.
	EnvFile string `json:"envFile,omitzero,case:ignore"`
	Dir     string `json:"cwd,omitzero"`

	URL     string            `json:"url,omitzero"`
	Headers map[string]string `json:"headers,omitzero"`
	// OAuth is for a provider that errand cannot find or register at by itself.
	OAuth *oauth.Config `json:"oauth,omitzero"`

	Disabled bool `json:"disabled,omitzero,case:ignore"`
	// EnabledTools, unless nil, names the only tools to use. DisabledTools names
	// tools to leave out, even enabled ones. In both, "*" stands for any text.
	EnabledTools  tool.Patterns `json:"enabledTools,omitzero,case:ignore"`
	DisabledTools tool.Patterns `json:"disabledTools,omitzero,case:ignore"`

	// TrustHints believes the server when it calls a tool read-only or
	// idempotent. Otherwise all of its tools wait for approval.
	TrustHints bool `json:"trust_hints,omitzero"`

	// unread has the keys in a file that mean nothing to errand.
	unread []string
	// refusal says why the server must not be started as its file has it.
	refusal string
}

// otherKeys are what other clients call the settings that hold tools back. To
// skip one would run what its author has switched off.
type otherKeys struct {
	Enabled  *bool `json:"enabled,case:ignore"`
	IsActive *bool `json:"isActive,case:ignore"`

	IncludeTools tool.Patterns `json:"includeTools,case:ignore"`
	AllowedTools tool.Patterns `json:"allowedTools,case:ignore"`
	ExcludeTools tool.Patterns `json:"excludeTools,case:ignore"`
	// Tools is a list to enable, or an object with "include" and "exclude" or with
	// a switch for each tool.
	Tools jsontext.Value `json:"tools,case:ignore"`
}

type ownKeys Endpoint

// allKeys are those of a server that errand reads.
type allKeys struct {
	ownKeys
	otherKeys
	placeKeys
	// These take more forms than the fields that they hide.
	Command jsontext.Value `json:"command"`
	OAuth   jsontext.Value `json:"oauth"`
}

// unreadIn returns the keys of a server in another client's file that errand does not read.
func unreadIn(settings jsontext.Value) []string {
	var all struct {
		allKeys
		Rest map[string]jsontext.Value `json:",embed"`
	}
	_ = json.Unmarshal(settings, &all, json.WithUnmarshalers(json.UnmarshalFromFunc(scalarAsText))) // it has been read before
	return unreadKeys(all.Rest)
}

// UnmarshalJSONFrom also reads other clients' words for the same settings,
// and takes a number or a boolean for text, as in YAML's PORT: 8080.
func (e *Endpoint) UnmarshalJSONFrom(d *jsontext.Decoder) error {
	all := allKeys{ownKeys: ownKeys(*e)}
	if err := json.UnmarshalDecode(d, &all, json.WithUnmarshalers(json.UnmarshalFromFunc(scalarAsText))); err != nil {
		return err
	}
	*e = Endpoint(all.ownKeys)
	return cmp.Or(e.readCommand(all.Command), e.readOAuth(all.OAuth), all.placeKeys.applyTo(e), all.otherKeys.applyTo(e))
}

func scalarAsText(d *jsontext.Decoder, text *string) error {
	if kind := d.PeekKind(); kind != '0' && kind != 't' && kind != 'f' {
		return errors.ErrUnsupported
	}
	v, err := d.ReadValue()
	*text = string(v)
	return err
}

// settingError is about a setting that is well formed but cannot be honoured.
type settingError string

func (e settingError) Error() string { return string(e) }

func (o otherKeys) applyTo(e *Endpoint) error {
	e.Disabled = e.Disabled || o.Enabled != nil && !*o.Enabled || o.IsActive != nil && !*o.IsActive
	var tools struct {
		Include tool.Patterns `json:"include"`
		Exclude tool.Patterns `json:"exclude"`
	}
	var err error
	switch o.Tools.Kind() {
	case '[', '"':
		err = json.Unmarshal(o.Tools, &tools.Include)
	case '{':
		err = json.Unmarshal(o.Tools, &tools)
		for name, setting := range jsonptr.Children(o.Tools) {
			enabled, _ := jsonptr.Get(setting, "/enabled")
			if setting.Kind() == 'f' || enabled.Kind() == 'f' {
				tools.Exclude = append(tools.Exclude, name)
			}
		}
	case 'f':
		tools.Include = tool.Patterns{}
	}
	if err != nil {
		return settingError(`"tools" must list the names of tools`)
	}
	e.DisabledTools = slices.Concat(e.DisabledTools, o.ExcludeTools, tools.Exclude)
	for _, list := range []tool.Patterns{o.IncludeTools, o.AllowedTools, tools.Include} {
		if list != nil && e.EnabledTools != nil {
			return settingError(`two keys list the tools to use; keep "enabledTools" alone`)
		}
		if list != nil {
			e.EnabledTools = list
		}
	}
	return nil
}

// uses reports whether a tool of the named server is switched on. Some clients
// disable a tool with the server's name before its own.
func (e Endpoint) uses(server, name string) bool {
	in := func(names tool.Patterns, name string) bool {
		return len(names) > 0 && tool.Selector{Name: names}.Matches(&tool.Tool{Name: name})
	}
	prefixed := slices.DeleteFunc(slices.Clone(e.DisabledTools), func(p string) bool { return !strings.HasPrefix(p, server+"_") })
	respelt := slices.ContainsFunc(e.DisabledTools, func(p string) bool { return bare(p) == bare(name) })
	disabled := respelt || in(e.DisabledTools, name) || in(prefixed, server+"_"+name)
	return !disabled && (e.EnabledTools == nil || in(e.EnabledTools, name))
}

var punctuation = lazy.Regexp(`[^\pL\pN*]`)

// bare is a name without what people vary in writing it, so that "drop-table "
// disables drop_table.
func bare(name string) string {
	return punctuation().ReplaceAllString(strings.ToLower(norm.NFKC.String(name)), "")
}

func (e Endpoint) check() error {
	u, err := url.Parse(e.URL)
	switch {
	case (e.Command == "") == (e.URL == ""):
		return errors.New(`give either "command" or "url"`)
	case e.URL != "" && (err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Host == ""):
		return fmt.Errorf("%s is not an http or https URL", redact.URL(e.URL))
	case !slices.Contains([]string{"", "stdio", "local", "remote", "http", "streamablehttp", "streamable", "sse"}, bare(e.Type)):
		return fmt.Errorf("the type %q is not stdio, http or sse", e.Type)
	case e.OAuth != nil:
		return e.OAuth.Check()
	}
	return nil
}
