package mcp

import (
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/kballard/go-shellquote"
	"github.com/pelletier/go-toml/v2"
	"github.com/tailscale/hujson"

	"github.com/errand/errand/internal/jsonptr"
	"github.com/errand/errand/internal/lazy"
	"github.com/errand/errand/internal/textfile"
	"github.com/errand/errand/internal/yamljson"
)

// maxFileSize bounds a configuration file and a saved list of tools.
const maxFileSize = 256 << 20

// ParseServers reads a URL, a command line, or the path of a JSON, YAML or TOML file
// with an "mcpServers" object, or with another client's like it. No shell is involved in a command line.
func ParseServers(value string) (Servers, error) {
	value = strings.TrimSpace(value)
	if u, err := url.Parse(value); err == nil && (u.Scheme == "http" || u.Scheme == "https") {
		return Servers{u.Host: {URL: value}}, nil
	}
	_, missing := os.Stat(value)
	isConfig := slices.Contains([]string{".json", ".jsonc", ".yaml", ".yml", ".toml", ".code-workspace"}, strings.ToLower(filepath.Ext(value)))
	if isConfig && (missing == nil || !strings.Contains(value, " ")) {
		return readServers(value)
	}
	words := []string{value}
	if missing != nil {
		if runtime.GOOS == "windows" {
			value = strings.ReplaceAll(value, `\`, `\\`)
		}
		var err error
		words, err = shellquote.Split(value)
		if err != nil {
			return nil, fmt.Errorf("the MCP server's command line: %w", err)
		}
	}
	if len(words) == 0 {
		return nil, errors.New("give an MCP server as a URL, a command line or a configuration file")
	}
	return Servers{filepath.Base(words[0]): {Command: words[0], Args: words[1:]}}, nil
}

// serversFile is the part of another client's settings that switches its servers off.
type serversFile struct {
	// Gemini CLI's lists, as they are now and as they were.
	MCP struct {
		Allowed  []string `json:"allowed"`
		Excluded []string `json:"excluded"`
	} `json:"mcp"`
	Allowed  []string `json:"allowMCPServers"`
	Excluded []string `json:"excludeMCPServers"`

	// Claude Code's lists.
	Disabled         []string `json:"disabledMcpServers"`
	DisabledFromFile []string `json:"disabledMcpjsonServers"`
}

func (f serversFile) disables(name string) bool {
	allowed := slices.Concat(f.MCP.Allowed, f.Allowed)
	return len(allowed) > 0 && !slices.Contains(allowed, name) ||
		slices.Contains(slices.Concat(f.MCP.Excluded, f.Excluded, f.Disabled, f.DisabledFromFile), name)
}

// serverLists are where clients keep their servers. A later one overrides an earlier one.
var serverLists = []string{
	"/mcp",                                     // OpenCode
	"/mcp/servers", "/mcp.servers", "/servers", // VS Code
	"/settings/mcp/servers", "/customizations/vscode/mcp/servers",
	"/context_servers", // Zed
	"/mcp_servers",     // Codex
	"/amp.mcpServers", "/mcpServers",
}

func readServers(path string) (Servers, error) {
	text, raw, err := readAsJSON(path)
	if err != nil {
		return nil, err
	}
	var file serversFile
	if err := json.Unmarshal(raw, &file); err != nil {
		return nil, fileError(path, text, err)
	}
	place := placeOf(path, raw)
	servers := Servers{}
	for name, entry := range entries(raw, place.workspace) {
		var e Endpoint
		if err := json.Unmarshal(entry.value, &e); err != nil {
			if semantic, ok := errors.AsType[*json.SemanticError](err); ok {
				semantic.JSONPointer = jsontext.Pointer(entry.pointer) + semantic.JSONPointer
			}
			return nil, fileError(path, text, err)
		}
		e.Disabled = e.Disabled || file.disables(name) || slices.Contains(place.disabled, name)
		e.unread = append(e.unread, unreadIn(entry.value)...)
		servers[name] = place.settle(e)
		if key := unreadSwitch(entry.value); key != "" && !e.Disabled {
			return nil, fmt.Errorf(`%s:%d: the key %q is not understood: write "disabled", "disabledTools" or "enabledTools", or remove it`,
				path, yamljson.Line(text, jsontext.Pointer(jsonptr.Append(entry.pointer, key))), key)
		}
	}
	if len(servers) == 0 {
		return nil, fmt.Errorf(`%s names no server under "mcpServers"`, path)
	}
	return servers, nil
}

var jsonComment = lazy.Regexp(`(^|\s)/[/*]`)

// readLines returns a text whose lines all end in a newline, which alone ends a comment for some readers.
func readLines(path string) ([]byte, error) {
	text, err := textfile.Read(path, maxFileSize)
	return []byte(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(text)) + "\n"), err
}

// readAsJSON returns a file's text, in which to count lines, and its content as JSON.
func readAsJSON(path string) (text []byte, raw jsontext.Value, err error) {
	text, err = readLines(path)
	if err != nil {
		return nil, nil, err
	}
	switch strings.ToLower(filepath.Ext(path)) {
	case ".toml":
		var content map[string]any
		if err = toml.Unmarshal(text, &content); err == nil {
			raw, err = json.Marshal(content)
		}
	case ".yaml", ".yml":
		raw, err = yamljson.Convert(text)
	default:
		plain, faulty := hujson.Standardize(slices.Clone(text)) // comments and last commas become spaces
		if faulty == nil {
			text = plain
		}
		raw, err = yamljson.Convert(text)
		if err != nil && faulty != nil && jsonComment().Match(text) { // the other error would blame the comment
			err = faulty
		}
	}
	if bad, ok := errors.AsType[*toml.DecodeError](err); ok {
		line, _ := bad.Position()
		path = fmt.Sprintf("%s:%d", path, line)
	}
	if err != nil {
		err = fmt.Errorf("%s: %w", path, err)
	}
	return text, raw, err
}

// A section is one server's settings, and where they are in the file.
type section struct {
	pointer string
	value   jsontext.Value
}

func entries(file jsontext.Value, workspace string) map[string]section {
	found := map[string]section{}
	add := func(pointer string, mixed bool) {
		list, _ := jsonptr.Get(file, pointer)
		for name, value := range jsonptr.Children(list) {
			e := section{jsonptr.Append(pointer, name), value}
			_, hasCommand := jsonptr.Get(value, "/command")
			if _, hasURL := jsonptr.Get(value, "/url"); mixed && !hasCommand && !hasURL || value.Kind() == '"' && strings.HasPrefix(name, "_") {
				continue
			}
			if own, named := jsonptr.Get(value, "/name"); named && list.Kind() == '[' { // Continue has a list
				name = jsonptr.Text(own)
			}
			found[name] = e
		}
	}
	for _, pointer := range serverLists {
		add(pointer, pointer == "/mcp")
	}
	add(jsonptr.Append("/projects", workspace)+"/mcpServers", false) // Claude Code
	if len(found) == 0 {
		add("", true) // a plugin's file has nothing else
	}
	return found
}

// These match a [bare] key.
var (
	looksLikeSwitch = lazy.Regexp(`^(dis|en)able.?$|tool(s|list|names|filter)?$|^(deny|block|black)list$`)
	// A key that is read, or that grants a permission, may pass.
	harmlessSwitch = lazy.Regexp(`^(disabled|enabled)$|^(disabled|enabled|include|exclude|allowed)?tools$|approve|always|trust|auto|cache`)
)

// unreadSwitch finds a server's key that seems meant to hold tools back, but is
// misspelt or unknown. Other clients' files have too many keys to refuse them all.
func unreadSwitch(settings jsontext.Value) string {
	for key := range jsonptr.Children(settings) {
		plain := bare(key)
		if looksLikeSwitch().MatchString(plain) && !harmlessSwitch().MatchString(plain) {
			return key
		}
	}
	return ""
}

// fileError says where in a file decoding failed.
func fileError(path string, text []byte, err error) error {
	if e, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		line, column := textfile.Position(text, int(e.ByteOffset))
		return fmt.Errorf("%s:%d:%d: not valid JSON: %w", path, line, column, e.Err)
	}
	if e, ok := errors.AsType[*json.SemanticError](err); ok {
		if setting, ok := errors.AsType[settingError](err); ok {
			return fmt.Errorf("%s:%d: %w", path, yamljson.Line(text, e.JSONPointer), setting)
		}
		return fmt.Errorf("%s:%d: the value at %q is of the wrong type", path, yamljson.Line(text, e.JSONPointer), e.JSONPointer)
	}
	return fmt.Errorf("%s: %w", path, err)
}
