package mcp

import (
	"errors"
	"fmt"
	"maps"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/kballard/go-shellquote"

	"github.com/errand/errand/internal/jsonptr"
	"github.com/errand/errand/internal/textfile"
	"github.com/errand/errand/internal/yamljson"
)

// maxFileSize bounds a configuration file and a saved list of tools.
const maxFileSize = 256 << 20

// ParseServers reads a URL, a command line, or the path of a JSON or YAML file
// with an "mcpServers" object. No shell is involved in a command line.
func ParseServers(value string) (Servers, error) {
	value = strings.TrimSpace(value)
	if u, err := url.Parse(value); err == nil && (u.Scheme == "http" || u.Scheme == "https") {
		return Servers{u.Host: {URL: value}}, nil
	}
	_, missing := os.Stat(value)
	isConfig := slices.Contains([]string{".json", ".yaml", ".yml"}, strings.ToLower(filepath.Ext(value)))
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

// serversFile is the part of another client's settings that names its servers.
type serversFile struct {
	Usual  Servers `json:"mcpServers"`
	VSCode Servers `json:"servers"`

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

func readServers(path string) (Servers, error) {
	text, err := textfile.Read(path, maxFileSize)
	if err != nil {
		return nil, err
	}
	raw, err := yamljson.Convert(text)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	var file serversFile
	if err := json.Unmarshal(raw, &file); err != nil {
		return nil, fileError(path, text, err)
	}
	servers := Servers{}
	maps.Copy(servers, file.VSCode)
	maps.Copy(servers, file.Usual)
	if len(servers) == 0 {
		return nil, fmt.Errorf(`%s names no server under "mcpServers"`, path)
	}
	for name, e := range servers {
		e.Disabled = e.Disabled || file.disables(name)
		servers[name] = e
		if pointer := unreadSwitch(raw, name); pointer != "" && !e.Disabled {
			return nil, fmt.Errorf(`%s:%d: the key %q is not understood: write "disabled", "disabledTools" or "enabledTools", or remove it`,
				path, yamljson.Line(text, pointer), pointer.LastToken())
		}
	}
	return servers, nil
}

// These match a [bare] key.
var (
	looksLikeSwitch = regexp.MustCompile(`^(dis|en)able.?$|tool(s|list|names|filter)?$|^(deny|block|black)list$`)
	// A key that is read, or that grants a permission, may pass.
	harmlessSwitch = regexp.MustCompile(`^(disabled|enabled)$|^(disabled|enabled|include|exclude|allowed)?tools$|approve|always|trust|auto|cache`)
)

// unreadSwitch finds a server's key that seems meant to hold tools back, but is
// misspelt or unknown. Other clients' files have too many keys to refuse them all.
func unreadSwitch(file jsontext.Value, server string) jsontext.Pointer {
	for _, section := range []string{"/mcpServers", "/servers"} {
		pointer := jsonptr.Append(section, server)
		settings, _ := jsonptr.Get(file, pointer)
		for key := range jsonptr.Children(settings) {
			plain := bare(key)
			if looksLikeSwitch.MatchString(plain) && !harmlessSwitch.MatchString(plain) {
				return jsontext.Pointer(jsonptr.Append(pointer, key))
			}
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
