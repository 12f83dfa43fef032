package main

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/errand/errand/internal/config"
	"github.com/errand/errand/internal/redact"
	"github.com/errand/errand/internal/terminal"
	"github.com/errand/errand/internal/wiring"
)

// The flags that are also keys of errand.yaml, each with what its value looks like.
var (
	toolFlags  = []string{"api FILE|URL", "api-url URL", "api-auth SCHEME=ENV", "api-ca FILE", "overlay FILE", "call-timeout TIME", "api-client-id ID", "mcp SERVER", "tools FILE", "examples FILE", "recipes DIR", "demo"}
	modelFlags = []string{"model PROVIDER:NAME", "model-url URL", "model-key ENV", "fallback-model PROVIDER:NAME", "idle-timeout TIME"}
	agentFlags = slices.Concat(toolFlags, modelFlags, []string{
		"instructions TEXT", "skills DIR", "knowledge DIR", "builtins NAMES", "yes",
		"max-steps N", "max-tokens N", "max-cost AMOUNT", "timeout TIME",
	})
	storeFlags = []string{"store STORE", "queue NAME", "json"}
	runFlags   = slices.Concat(agentFlags, storeFlags, []string{"session ID", "owner NAME", "schema FILE", "attach FILE", "out DIR"})
)

var shortFlags = map[string]string{"yes": "y", "model": "m", "session": "s"}

// A setting is a flag that keeps its values, to be laid over errand.yaml.
type setting struct {
	name, looks string
	values      []string
}

func (s *setting) Set(value string) error { s.values = append(s.values, value); return nil }
func (s *setting) String() string         { return strings.Join(s.values, ", ") }
func (s *setting) Type() string           { return cmp.Or(s.looks, "bool") }

// addSettings gives c the wanted flags. It also takes the rest of run's, unlisted,
// so that a script can pass the same ones to every command.
func addSettings(c *cobra.Command, wanted []string) (settings []*setting) {
	c.Flags().SortFlags = false
	for i, spec := range slices.Concat(wanted, runFlags) {
		name, looks, _ := strings.Cut(spec, " ")
		if c.Flags().Lookup(name) != nil {
			continue
		}
		s := &setting{name: name, looks: looks}
		flag := c.Flags().VarPF(s, name, shortFlags[name], "")
		flag.Hidden = i >= len(wanted)
		if !flag.Hidden { // most are hidden, and every command's are made at each start
			flag.Usage = config.Help(name)
		}
		if looks == "" {
			flag.NoOptDefVal = "true"
		}
		settings = append(settings, s)
	}
	return settings
}

// configure reads the settings file, if there is one to be used, and lays the flags over it.
func (a *app) configure(c *cobra.Command, mayAsk bool) error {
	settings := new(config.Settings)
	file, use, err := a.findConfig(c, mayAsk)
	if err == nil && use {
		settings, err = file.Settings()
	}
	for _, s := range a.flags {
		if err == nil && len(s.values) > 0 {
			err = settings.Set(s.name, s.values...)
		}
	}
	if err != nil {
		return err
	}
	if settings.Demo && (c.Flags().Changed("api") || c.Flags().Changed("api-url")) {
		return errors.New("--demo is an API of its own: leave out --api and --api-url")
	}
	a.setup, a.console.JSON = &wiring.Setup{Settings: settings, Logger: a.console.Logger()}, settings.JSON
	return nil
}

// findConfig returns the settings file, and whether it may be used. A command
// that makes calls does not go on without a file that would hold it back.
func (a *app) findConfig(c *cobra.Command, mayAsk bool) (file config.File, use bool, err error) {
	if path, _ := c.Flags().GetString("config"); c.Flags().Changed("config") {
		file, err = config.ReadFile(path)
		return file, true, err
	}
	name, err := config.Find()
	if name == "" {
		return file, false, err
	}
	file, err = config.ReadFile(name)
	switch {
	case err != nil:
		return file, false, err
	case file.Trusted():
		return file, true, nil
	case mayAsk:
		use, err = a.console.AskTrust(c.Context(), file.Path, file.Text)
		if use {
			err = file.Trust()
		}
		return file, use, err
	}
	why := fmt.Sprintf("%s was not used, because it or a file that it names is new or has changed, and has not been trusted. It can start programs and spend keys: read it, then run `errand trust` or give --config %[1]s", name)
	if c.Name() == "doctor" {
		return file, false, errors.New(why)
	}
	if makesCalls(c) && file.Restricts() {
		return file, false, fmt.Errorf("%s. Nothing runs without its policy and limits", why)
	}
	a.console.Notef("%s.", why)
	return file, false, nil
}

func makesCalls(c *cobra.Command) bool {
	return slices.Contains([]string{"run", "chat", "approve", "deny", "undo", "resume", "serve", "mcp", "call"}, c.Name())
}

// commandLine returns a command that goes on with a session under the flags that c was given.
func commandLine(c *cobra.Command, words ...string) string {
	words = append([]string{"errand"}, words...)
	c.Flags().Visit(func(flag *pflag.Flag) {
		s, shared := flag.Value.(*setting)
		switch {
		case flag.Name == "config":
			words = append(words, "--config", flag.Value.String())
		case !shared || slices.Contains([]string{"session", "schema", "attach"}, s.name):
		case s.looks == "":
			words = append(words, strings.TrimSuffix("--"+s.name+"="+s.values[len(s.values)-1], "=true"))
		default:
			for _, value := range s.values {
				words = append(words, "--"+s.name, withoutSecrets(value))
			}
		}
	})
	return terminal.CommandLine(words...)
}

// withoutSecrets masks the parts of a URL that may hold a credential.
func withoutSecrets(value string) string {
	u, err := url.Parse(value)
	if err != nil || u.Host == "" {
		return value
	}
	query := u.Query()
	for name := range query {
		if redact.SoundsSecret(name) {
			query.Set(name, "xxxxx")
			u.RawQuery = query.Encode()
		}
	}
	return u.Redacted()
}
