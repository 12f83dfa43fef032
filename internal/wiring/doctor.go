package wiring

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"strings"

	"github.com/errand/errand"
	"github.com/errand/errand/document"
	"github.com/errand/errand/internal/card"
	"github.com/errand/errand/internal/config"
	"github.com/errand/errand/internal/doctor"
	"github.com/errand/errand/internal/redact"
	"github.com/errand/errand/tool"
	"github.com/errand/errand/tool/mcp"
	"github.com/errand/errand/tool/openapi"
)

// Examine tries all that the settings describe, and writes nothing. unread is why
// the settings could not be read, in which case s is not used.
func (s *Setup) Examine(ctx context.Context, unread error) []doctor.Finding {
	if unread != nil {
		return []doctor.Finding{doctor.Subject{Part: "settings"}.Fails(unread, "Mend that, then run errand doctor again: the other checks need the settings.")}
	}
	document.DisableCache()
	agents := []config.Agent{s.Agent}
	for _, name := range slices.Sorted(maps.Keys(s.Agents)) {
		agents = append(agents, s.Agents[name])
	}
	var sources, others []func() []doctor.Finding
	for _, a := range agents {
		sources = append(sources, func() []doctor.Finding { return s.examineAPIs(ctx, a) }, func() []doctor.Finding { return s.examineServers(ctx, a) })
	}
	others = append(s.modelChecks(ctx, agents), func() []doctor.Finding { return []doctor.Finding{s.examineStore(ctx)} })
	return doctor.Together(append([]func() []doctor.Finding{func() []doctor.Finding {
		found := doctor.Together(sources...)
		return append(s.examineSettings(ctx, found), found...)
	}}, others...)...)
}

// rehearsal returns a setup like s that keeps nothing, and the warnings that it gives.
func (s *Setup) rehearsal() (*Setup, *doctor.Warnings) {
	settings, warnings := *s.Settings, new(doctor.Warnings)
	settings.Store = config.Memory
	return &Setup{Settings: &settings, Logger: slog.New(warnings)}, warnings
}

// examineSettings builds the agents, which checks the policy, skills, knowledge, recipes
// and flow against the tools. found is what is known of the tools' sources.
func (s *Setup) examineSettings(ctx context.Context, found []doctor.Finding) []doctor.Finding {
	subject := doctor.Subject{Part: "settings", Name: cmp.Or(s.File(), "flags")}
	trial, warnings := s.rehearsal()
	defer trial.Close(ctx)
	unloaded := slices.ContainsFunc(found, func(f doctor.Finding) bool { return f.Blocking })
	trial.Agent, trial.Agents = withoutModels(s.Agent), maps.Clone(s.Agents)
	for name, a := range s.Agents {
		trial.Agents[name] = withoutModels(a)
	}
	if unloaded {
		findings := []doctor.Finding{subject.Doubt("the policy, recipes and flow were not checked, since they need all the tools", "Mend the faults below, then run errand doctor again.")}
		if err := trial.addExtras(new(errand.Agent), trial.Agent); err != nil {
			findings = append(findings, subject.Fails(err, mendSettings))
		}
		return append(findings, warnings.About(subject, mendSettings)...)
	}
	_, err := trial.Handler(ctx)
	finding := subject.Fine("they are valid")
	switch {
	case err != nil:
		finding = subject.Fails(err, mendSettings)
	case !trial.hasCatalogue() && len(s.Agents) == 0:
		finding = subject.Doubt("they name no tools", "Give --api, --mcp or --demo, or run errand init.")
	}
	return append([]doctor.Finding{finding}, slices.DeleteFunc(warnings.About(subject, mendSettings), func(warning doctor.Finding) bool {
		return slices.ContainsFunc(found, func(f doctor.Finding) bool { return f.Message == warning.Message })
	})...)
}

const mendSettings = "Change the flag, the key or the file that is named."

// withoutModels leaves the models to checks of their own. An index would also make a folder for its vectors.
func withoutModels(a config.Agent) config.Agent {
	a.Model, a.ModelURL, a.ModelKey, a.FallbackModel, a.DescribeModel = config.Model{}, "", "", nil, config.Model{}
	a.Compaction.Model, a.Selection.Model, a.Selection.CancelModel, a.Selection.EmbeddingModel = config.Model{}, config.Model{}, config.Model{}, config.Model{}
	a.OtherModels = nil
	a.MaxCost = 0 // It needs the model's price.
	return a
}

// examineAPIs loads an agent's documents, and makes one read of each API.
func (s *Setup) examineAPIs(ctx context.Context, a config.Agent) []doctor.Finding {
	shared := doctor.Subject{Part: "credentials"}
	const mendShared = "Give each API its own auth in " + config.FileName + ", under a scheme that its document has."
	if err := checkGivenURLs(a); err != nil {
		return []doctor.Finding{shared.Blocks(err, mendShared)}
	}
	trial, _ := s.rehearsal()
	findings, apis := make([][]doctor.Finding, len(a.API)), make([]*openapi.API, len(a.API))
	var sharing []*openapi.API
	for i, entry := range a.API {
		apis[i], findings[i] = trial.examineDocument(ctx, entry, a)
		if apis[i] != nil && entry.Auth == nil && entry.OAuth == nil {
			sharing = append(sharing, apis[i])
		}
	}
	if err := checkOneOriginEach(a.APIAuth, sharing); err != nil { // No read may then be made.
		return append(slices.Concat(findings...), shared.Blocks(err, mendShared))
	}
	var checks []func() []doctor.Finding
	for i, entry := range a.API {
		checks = append(checks, func() []doctor.Finding {
			if apis[i] == nil {
				return findings[i]
			}
			return append(findings[i], s.examineCredentials(ctx, apis[i], entry, a))
		})
	}
	return doctor.Together(checks...)
}

func documentName(entry config.API) string {
	if name := string(entry.Document); strings.Contains(name, "://") {
		return redact.URL(name)
	}
	return string(entry.Document)
}

// examineDocument returns the API too, if a read can be made of it.
func (s *Setup) examineDocument(ctx context.Context, entry config.API, a config.Agent) (*openapi.API, []doctor.Finding) {
	subject := doctor.Subject{Part: "document", Name: documentName(entry)}
	api, err := s.loadAPI(ctx, entry, a)
	if err == nil {
		findings := doctor.Document(ctx, subject, api)
		if doctor.Faults(findings) > 0 {
			api = nil
		}
		return api, findings
	}
	// The fault is the credentials' if the document loads without them.
	options, bare := documentOptions(entry, a)
	if bare == nil {
		api, bare = openapi.Load(ctx, string(entry.Document), options)
	}
	var findings []doctor.Finding
	if bare == nil {
		findings = doctor.Document(ctx, subject, api)
	} else {
		findings = []doctor.Finding{subject.Blocks(bare, "Give --api the path or the URL of an OpenAPI document, in JSON or YAML, and mend what is named.")}
	}
	if bare == nil || bare.Error() != err.Error() {
		subject.Part = "credentials"
		findings = append(findings, subject.Blocks(err, "Put the secret in an environment variable, and name that with --api-auth SCHEME=ENV."))
	}
	return nil, findings
}

func (s *Setup) examineCredentials(ctx context.Context, api *openapi.API, entry config.API, a config.Agent) doctor.Finding {
	subject := doctor.Subject{Part: "credentials", Name: documentName(entry)}
	if entry.OAuth != nil || entry.Auth == nil && a.APIClientID != "" {
		return subject.Doubt("nothing was sent, since each person signs in for themselves", "Try it with errand login.")
	}
	governed := a.Policy.Apply(s.Policy.Apply(api))
	given := len(entry.Auth)+len(entry.Headers) > 0 || entry.Auth == nil && slices.ContainsFunc(slices.Collect(maps.Keys(a.APIAuth)), api.HasScheme)
	return doctor.Credentials(ctx, subject, api, governed, given)
}

// examineServers starts each MCP server of an agent, lists its tools and stops it.
func (s *Setup) examineServers(ctx context.Context, a config.Agent) []doctor.Finding {
	servers, err := a.Servers()
	if err != nil {
		return []doctor.Finding{doctor.Subject{Part: "mcp"}.Blocks(err, "Give --mcp a command line, a URL, or a file of mcpServers.")}
	}
	var checks []func() []doctor.Finding
	for _, name := range slices.Sorted(maps.Keys(servers)) {
		checks = append(checks, func() []doctor.Finding { return s.examineServer(ctx, name, servers[name]) })
	}
	return doctor.Together(checks...)
}

func (s *Setup) examineServer(ctx context.Context, name string, endpoint mcp.Endpoint) []doctor.Finding {
	subject := doctor.Subject{Part: "mcp", Name: name}
	if endpoint.Disabled {
		return []doctor.Finding{subject.Fine("it is disabled")}
	}
	mend := "Check its URL and headers, and that it runs."
	if endpoint.Command != "" {
		mend = "Run its command yourself, with the same environment, and see what it prints."
	}
	trial, warnings := s.rehearsal()
	defer trial.Close(ctx)
	sources, err := trial.load(ctx, config.Agent{MCPServers: mcp.Servers{name: endpoint}})
	var tools []*tool.Tool
	if err == nil {
		tools, err = tool.Join(sources...).Tools(ctx)
	}
	doubts := warnings.About(subject, mend)
	switch {
	case err != nil:
		return []doctor.Finding{subject.Blocks(err, mend)}
	case len(tools) == 0 && len(doubts) > 0:
		return []doctor.Finding{subject.Blocks(errors.New(doubts[len(doubts)-1].Message), mend)}
	case len(tools) == 0:
		return []doctor.Finding{subject.Doubt("it lists no tools", "Look in its own manual for how to turn them on.")}
	}
	return append([]doctor.Finding{subject.Fine(card.Count(len(tools), "tool"))}, doubts...)
}

// modelChecks returns a check for each different model that the agents name.
func (s *Setup) modelChecks(ctx context.Context, agents []config.Agent) (checks []func() []doctor.Finding) {
	seen := map[[3]string]bool{}
	add := func(m config.Model, try func(doctor.Subject, config.Model) doctor.Finding) {
		if key := [3]string{m.Name, m.URL, m.Key}; !seen[key] {
			seen[key], m.Retries = true, new(0)
			checks = append(checks, func() []doctor.Finding { return []doctor.Finding{try(doctor.Subject{Part: "model", Name: m.Name}, m)} })
		}
	}
	ask := func(subject doctor.Subject, m config.Model) doctor.Finding {
		opened, err := openModel(m)
		if err == nil && (opened == nil || m.Name == config.Offline) {
			name, _ := ModelFromKey()
			return subject.Doubt("there is no language model, so you pick each tool yourself", fmt.Sprintf("Give --model %s.", cmp.Or(name, "PROVIDER:NAME")))
		}
		return doctor.Model(ctx, subject, opened, err)
	}
	embed := func(subject doctor.Subject, m config.Model) doctor.Finding {
		opened, err := openEmbedder(m)
		return doctor.Embedder(ctx, subject, opened, err)
	}
	for _, a := range agents {
		own := s.modelOf(a)
		add(own, ask)
		for _, m := range append(slices.Concat(a.FallbackModel, a.OtherModels), a.DescribeModel, a.Compaction.Model, a.Selection.Model, a.Selection.CancelModel) {
			if m.Name != "" {
				add(m.Beside(own), ask)
			}
		}
		if m := a.Selection.EmbeddingModel; m.Name != "" {
			add(m.Beside(own), embed)
		}
	}
	return checks
}

func (s *Setup) examineStore(ctx context.Context) doctor.Finding {
	where, err := s.location()
	subject := doctor.Subject{Part: "store", Name: where.File()}
	switch {
	case err != nil:
		return subject.Fails(err, "Set ERRAND_HOME, or give --store.")
	case where == config.Memory:
		subject.Name = string(where)
		return subject.Fine("sessions are forgotten on exit")
	case where.File() != "":
		return doctor.SQLite(ctx, subject, where.File())
	case isPostgres(where):
		subject.Name = "PostgreSQL"
		return doctor.Postgres(ctx, subject, string(where))
	}
	return subject.Fails(unknownStore(where), mendSettings)
}
