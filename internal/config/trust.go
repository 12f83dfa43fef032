package config

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/errand/errand/internal/textfile"
)

// fingerprint covers the file's text; its folder, because the same text starts
// other programs in another; and the files that say what it starts and where its
// keys go.
func (f File) fingerprint() (string, error) {
	dir, err := filepath.Abs(filepath.Dir(f.Path))
	resolved, unresolved := filepath.EvalSymlinks(dir)
	texts := [][]byte{[]byte(resolved), f.Text}
	for _, path := range f.dependencies() {
		text, _ := textfile.Read(path, maxDependencySize) // a URL has none, and a bad file is reported when it is used
		texts = append(texts, text)
	}
	whole := bytes.ReplaceAll(bytes.Join(texts, []byte{0}), []byte("\r\n"), []byte("\n"))
	return fmt.Sprintf("%x", sha256.Sum256(whole)), cmp.Or(err, unresolved)
}

const maxDependencySize = 256 << 20

// dependencies lists the files of MCP servers, and the OpenAPI documents and overlays that
// are left to name the server to which a secret is sent.
func (f File) dependencies() (paths []string) {
	s, err := f.Settings()
	if err != nil {
		return nil
	}
	for _, a := range s.allAgents() {
		for _, server := range a.MCP {
			if slices.Contains([]string{".json", ".yaml", ".yml"}, strings.ToLower(filepath.Ext(server.Value))) {
				paths = append(paths, resolve(server.Dir, server.Value))
			}
		}
		for _, api := range a.API {
			if api.URL+a.APIURL == "" && len(api.Auth)+len(a.APIAuth)+len(api.Headers) > 0 {
				paths = slices.Concat(paths, []string{string(api.Document)}, Texts(api.Overlay), Texts(a.Overlay))
			}
		}
	}
	return paths
}

// Restricts reports whether an agent could do more without the file than with it.
// A file that cannot be understood may have been meant to restrict.
func (f File) Restricts() bool {
	s, err := f.Settings()
	return err != nil || s.Budget != nil || slices.ContainsFunc(s.allAgents(), func(a Agent) bool {
		rules := len(a.Policy.Include) + len(a.Policy.Exclude) + len(a.Policy.Rules) + len(a.Personal)
		return rules > 0 || a.Approval != Approval{} || !a.HasPrograms() || a.MaxCost > 0 || a.MaxSteps+a.MaxTokens > 0
	})
}

func (s *Settings) allAgents() []Agent {
	all := []Agent{s.Agent}
	for _, name := range slices.Sorted(maps.Keys(s.Agents)) {
		all = append(all, s.Agents[name])
	}
	return all
}

// Trusted reports whether the person has trusted this text in this folder.
func (f File) Trusted() bool {
	name, unknown := f.fingerprint()
	mark, homeless := DataPath("trusted", name)
	_, missing := os.Stat(mark)
	return cmp.Or(unknown, homeless, missing) == nil
}

// Trust lets the file be used whenever it is found, until it or a file that it depends on changes.
func (f File) Trust() error {
	name, err := f.fingerprint()
	if err != nil {
		return err
	}
	mark, err := MakeDataPath("trusted", name)
	if err != nil {
		return err
	}
	return os.WriteFile(mark, nil, 0o600)
}
