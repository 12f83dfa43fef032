package doctor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand/internal/card"
	"github.com/errand/errand/internal/clip"
	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/form"
	"github.com/errand/errand/internal/jsonptr"
	"github.com/errand/errand/tool"
	"github.com/errand/errand/tool/openapi"
)

// Document reports on a document that has loaded.
func Document(ctx context.Context, s Subject, api *openapi.API) []Finding {
	const few = 5
	tools, _ := api.Tools(ctx) // It cannot fail.
	findings := []Finding{s.Fine(strings.TrimPrefix(fmt.Sprintf("%s, %s", api.Title(), card.Count(len(tools), "operation")), ", "))}
	problems := api.Problems()
	for _, problem := range problems[:min(len(problems), few)] {
		findings = append(findings, s.Doubt(problem.String(), "Mend that line, or mend the document with --overlay FILE."))
	}
	if more := len(problems) - few; more > 0 {
		findings = append(findings, s.Doubt(card.Count(more, "more fault"), "Run errand tools lint to list them."))
	}
	if err := api.CheckServers(); err != nil {
		findings = append(findings, s.Blocks(err, "Give --api-url URL, with any base path."))
	}
	return findings
}

// Credentials makes one read of an API. governed is its tools under the policy, and
// given says whether the settings name a credential.
func Credentials(ctx context.Context, s Subject, api *openapi.API, governed tool.Source, given bool) Finding {
	tools, err := governed.Tools(ctx)
	if err != nil {
		return s.Fails(err, "Mend the policy in errand.yaml.")
	}
	probe := chooseProbe(api, tools)
	if probe == nil {
		return s.Doubt("nothing was sent, since no harmless read runs without arguments and approval", "Try a read yourself, with errand run.")
	}
	result, err := probe.Run(ctx, tool.Call{Tool: probe, Arguments: jsontext.Value("{}")})
	if errors.Is(err, fault.ErrInvalid) { // as when a header or a fixed argument takes a caller's claim
		return s.Doubt("nothing was sent: "+err.Error(), "Try a read as a caller who has signed in, through errand serve.")
	}
	if err != nil {
		return s.Fails(err, "Check that this machine reaches the API at that address (--api-url), and any token endpoint.")
	}
	said := probe.Operation + ": " + cmp.Or(result.Note, fmt.Sprint("HTTP ", result.Status))
	if result.Value.Kind() != 'n' {
		said += "\n" + clip.Text(strings.Join(strings.Fields(jsonptr.Text(result.Value)), " "), 200)
	}
	switch status := result.Status; {
	case status == http.StatusForbidden && given:
		return s.Fails(errors.New(said), "Check the credential, and give it the rights or scopes that this read needs.")
	case status == http.StatusUnauthorized, status == http.StatusForbidden, saysNo(result.Value):
		return s.Fails(errors.New(said), "Put a valid secret in an environment variable, and name that with --api-auth SCHEME=ENV.")
	case status == http.StatusBadRequest, status == http.StatusUnprocessableEntity, status == http.StatusTooManyRequests:
		return s.Doubt(said, "The API answers, but this read shows nothing of the credential. Try another with errand run.")
	case status >= http.StatusInternalServerError:
		return s.Fails(errors.New(said), "Look in the API's own log, or try again later.")
	case result.Failed:
		return s.Fails(errors.New(said), "Check the address and its base path (--api-url).")
	case !given && len(api.Schemes()) > 0:
		return s.Doubt(probe.Operation+" worked with no credential, but other calls may need one",
			"Give one with --api-auth SCHEME=ENV, for "+strings.Join(api.Schemes(), " or ")+".")
	}
	return s.Fine(fmt.Sprintf("%s answered %d", probe.Operation, result.Status))
}

// chooseProbe returns the best read that a model could make unasked and with no arguments, or nil.
func chooseProbe(api *openapi.API, tools []*tool.Tool) *tool.Tool {
	byName := map[string]*tool.Tool{}
	for _, t := range tools {
		byName[t.Name] = t
	}
	for _, name := range api.Probes() {
		t := byName[name]
		if t == nil || !t.ReadOnly || t.Conditional() || tool.Decide(t, "") != tool.Runs {
			continue
		}
		if f, err := form.New(t, nil); err == nil && f.Check(jsontext.Value("{}")) == nil && len(f.Personal()) == 0 {
			return t
		}
	}
	return nil
}

// saysNo reports whether a reply is a failure under the status 200, as Slack's are.
func saysNo(reply jsontext.Value) bool {
	return slices.ContainsFunc([]string{"/ok", "/success"}, func(pointer string) bool {
		v, _ := jsonptr.Get(reply, pointer)
		return v.Kind() == 'f'
	})
}
