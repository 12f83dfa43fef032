package mcp

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/joho/godotenv"
	"github.com/kballard/go-shellquote"

	"github.com/errand/errand/internal/jsonptr"
	"github.com/errand/errand/internal/lazy"
	"github.com/errand/errand/internal/textfile"
)

// This file fills in the variables in a server's settings: first those that depend
// on its file, and the rest when the server is about to be used.

// edited returns a copy of e with each of its texts passed through a function.
func (e Endpoint) edited(edit func(string) string) Endpoint {
	texts := []*string{&e.Command, &e.Dir, &e.URL, &e.EnvFile}
	e.Args, e.Env, e.Headers = slices.Clone(e.Args), maps.Clone(e.Env), maps.Clone(e.Headers)
	for i := range e.Args {
		texts = append(texts, &e.Args[i])
	}
	if e.OAuth != nil {
		e.OAuth = new(*e.OAuth)
		texts = append(texts, &e.OAuth.ClientID, &e.OAuth.ClientSecret, &e.OAuth.AuthorizationURL, &e.OAuth.TokenURL)
	}
	for _, text := range texts {
		*text = edit(*text)
	}
	for _, settings := range []map[string]string{e.Env, e.Headers} {
		for name, value := range settings {
			settings[name] = edit(value)
		}
	}
	return e
}

// A place is what a file of servers says by where it is, and beside its servers.
type place struct {
	dir, workspace string
	// inProject says that the file is in a project's folder for some client, such as .vscode.
	inProject bool
	// defaults are those of VS Code's inputs, and disabled the servers that Claude Code has off here.
	defaults map[string]string
	disabled []string
}

// placeOf takes errand's own folder as the workspace of a user's global settings.
func placeOf(path string, file jsontext.Value) place {
	path, _ = filepath.Abs(path) // without a working folder, it stays relative
	p := place{dir: filepath.Dir(path), workspace: filepath.Dir(path)}
	home, _ := os.UserHomeDir()
	settings, _ := os.UserConfigDir()
	under := func(prefix string) bool { return len(prefix) > 2 && strings.HasPrefix(path, prefix) }
	switch slash := string(filepath.Separator); {
	case under(home+slash+".") || under(settings+slash):
		p.workspace, _ = os.Getwd()
	case strings.HasPrefix(filepath.Base(p.dir), "."):
		p.workspace, p.inProject = filepath.Dir(p.dir), true
	}
	for _, section := range []string{"/inputs", "/mcp/inputs"} {
		inputs, _ := jsonptr.Get(file, section)
		for _, input := range jsonptr.Children(inputs) {
			id, _ := jsonptr.Get(input, "/id")
			if value, has := jsonptr.Get(input, "/default"); has {
				put(&p.defaults, jsonptr.Text(id), jsonptr.Text(value))
			}
		}
	}
	off, _ := jsonptr.Get(file, jsonptr.Append("/projects", p.workspace)+"/disabledMcpServers")
	for _, name := range jsonptr.Children(off) {
		p.disabled = append(p.disabled, jsonptr.Text(name))
	}
	return p
}

// otherSpelling matches OpenCode's {env:NAME} and {file:PATH}, Continue's
// ${{ secrets.NAME }}, and Gemini CLI's $NAME.
var otherSpelling = lazy.Regexp(`\$?\{((?:env|file):[^}]+)\}|\$\{\{\s*secrets\.(\w+)\s*\}\}|^(?:Bearer )?\$([A-Z_][A-Z0-9_]*)$`)

func (p place) settle(e Endpoint) Endpoint {
	home, _ := os.UserHomeDir()
	pairs := []string{
		"${workspaceFolder}", p.workspace, "${workspaceRoot}", p.workspace, "${workspacePath}", p.workspace, "${CLAUDE_PROJECT_DIR}", p.workspace,
		"${workspaceFolderBasename}", filepath.Base(p.workspace), "${cwd}", p.workspace, "${CLAUDE_PLUGIN_ROOT}", p.dir, "${extensionPath}", p.dir,
		"${userHome}", home, "${pathSeparator}", string(filepath.Separator), "${/}", string(filepath.Separator),
	}
	for id, value := range p.defaults {
		pairs = append(pairs, "${input:"+id+"}", "${input:"+id+":-"+value+"}")
	}
	known := strings.NewReplacer(pairs...)
	e = e.edited(func(text string) string {
		return known.Replace(otherSpelling().ReplaceAllStringFunc(text, func(reference string) string {
			match := otherSpelling().FindStringSubmatch(reference)
			if name := match[3]; name != "" { // if it is not set, it may be for a shell, or be a password
				return strings.TrimSuffix(reference, "$"+name) + "${" + name + ":-$" + name + "}"
			}
			return "${" + match[1] + match[2] + "}"
		}))
	})
	inWorkspace := func(path string) string {
		if filepath.IsAbs(path) || strings.HasPrefix(path, "~") || strings.HasPrefix(path, "$") {
			return path
		}
		return filepath.Join(p.workspace, path)
	}
	if e.EnvFile != "" {
		e.EnvFile = inWorkspace(e.EnvFile)
	}
	if p.inProject && e.Command != "" {
		e.Dir = inWorkspace(e.Dir)
	}
	return e
}

var variable = lazy.Regexp(`\$\{(?:(env|localEnv|input|file|config|command|workspaceFolder):([^-}][^}]*?)|([\w-]+))(:-[^}]*)?\}`)

// A filler fills in variables, and notes their values and the first failure.
type filler struct {
	fromFile map[string]string
	values   map[string]string
	err      error
}

func (f *filler) lookup(name string) (string, bool) {
	if value, set := f.fromFile[name]; set {
		return value, true
	}
	return os.LookupEnv(name)
}

func (f *filler) fill(text string) string {
	return variable().ReplaceAllStringFunc(text, func(reference string) string {
		match := variable().FindStringSubmatch(reference)
		name := match[2] + match[3]
		value, missing := f.valueOf(match[1], name)
		if fallback, has := strings.CutPrefix(match[4], ":-"); has && value == "" {
			value, missing = fallback, nil
		}
		f.values[name], f.err = value, cmp.Or(f.err, missing)
		return value
	})
}

var notInName = lazy.Regexp(`\W`)

func (f *filler) valueOf(kind, name string) (string, error) {
	switch kind {
	case "", "env", "localEnv":
		if value, set := f.lookup(name); set {
			return value, nil
		}
		return "", fmt.Errorf("the environment variable %s is not set", name)
	case "input":
		usual := strings.ToUpper(notInName().ReplaceAllString(name, "_"))
		for _, spelling := range []string{name, usual} {
			if value, set := f.lookup(spelling); set {
				return value, nil
			}
		}
		return "", fmt.Errorf("${input:%s} is read from the environment variable %s, which is not set", name, usual)
	case "file":
		text, err := textfile.Read(underHome(name), 1<<20)
		f.values[name+" secret"] = strings.TrimSpace(string(text)) // that is what such files are for
		return strings.TrimSpace(string(text)), err
	}
	return "", fmt.Errorf("only an editor knows ${%s:%s}: write its value, or name an environment variable as in ${NAME}", kind, name)
}

func underHome(path string) string {
	if home, err := os.UserHomeDir(); err == nil && (path == "~" || strings.HasPrefix(path, "~/")) {
		return home + path[1:]
	}
	return path
}

// resolved returns a checked copy of e with its variables filled in, and the
// values that those had.
func (e Endpoint) resolved() (_ Endpoint, variables map[string]string, err error) {
	if e.refusal != "" {
		return e, nil, errors.New(e.refusal)
	}
	f := &filler{values: map[string]string{}}
	if e.EnvFile != "" {
		if f.fromFile, err = readEnvFile(underHome(f.fill(e.EnvFile))); err != nil {
			return e, nil, cmp.Or(f.err, err) // without it, the server might fall back on another database
		}
	}
	e = e.edited(f.fill)
	if f.err != nil {
		return e, nil, f.err
	}
	for name, value := range f.fromFile {
		if _, given := e.Env[name]; !given && e.Command != "" {
			put(&e.Env, name, value)
		}
	}
	if bare(e.Type) == "sse" {
		e.Type = "sse"
	}
	if e.Command != "" {
		e.Command = underHome(e.Command)
		e.Dir, err = filepath.Abs(underHome(e.Dir)) // so that a restart finds the same folder
		e.splitCommand()
	}
	return e, f.values, cmp.Or(err, e.check())
}

// splitCommand reads a whole command line in place of a program, as some clients allow.
func (e *Endpoint) splitCommand() {
	words, err := shellquote.Split(e.Command)
	if err != nil || len(words) < 2 {
		return
	}
	_, notOnPath := exec.LookPath(e.Command)
	_, notHere := os.Stat(filepath.Join(e.Dir, e.Command))
	if notOnPath != nil && notHere != nil && !strings.Contains(e.Command, `\`) {
		e.Command, e.Args = words[0], slices.Concat(words[1:], e.Args)
	}
}

func readEnvFile(path string) (map[string]string, error) {
	text, err := readLines(path)
	if err != nil {
		return nil, fmt.Errorf(`"envFile": %w`, err)
	}
	variables, err := godotenv.UnmarshalBytes(text)
	if err != nil { // its text would quote the secrets
		return nil, fmt.Errorf(`"envFile": %s has a line that is not NAME=value`, path)
	}
	return variables, nil
}
