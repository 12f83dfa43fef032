// Package config finds, reads and checks errand.yaml, and lays flags over it. It
// opens no store and starts no program: package wiring does that.
//
// A field's "json" tag is its key, and also its flag where it has one. Its "doc"
// tag goes into --help and errand.schema.json.
package config

import (
	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand"
	"github.com/errand/errand/tool"
	"github.com/errand/errand/tool/mcp"
	"github.com/errand/errand/tool/oauth"
)

// Settings is the content of errand.yaml, with the flags laid over it.
type Settings struct {
	Agent
	Agents map[string]Agent `json:"agents" doc:"more agents by name, for team and handovers; one that nobody lists joins the team"`
	Prices errand.Prices    `json:"prices" doc:"what a million tokens cost, by model"`
	Flow   *Flow            `json:"flow" doc:"a state machine that runs the sessions, and hands its open parts to the agent"`
	Auth   *SignIn          `json:"auth" doc:"the OpenID Connect provider by whose tokens errand serve knows people"`
	Platforms
	Notices
	Scheduling
	Rights

	Demo    bool       `json:"demo" doc:"use the bundled shop as the API"`
	Recipes Path       `json:"recipes" doc:"a folder of programs, each of which becomes a tool"`
	Queue   string     `json:"queue" doc:"the name under which this agent's sessions are kept apart from others in the store"`
	Session string     `json:"session" doc:"the session to go on with or to create (default: a new one)"`
	Store   Location   `json:"store" doc:"where sessions are kept: a path, sqlite:PATH, memory or postgres://…"`
	Yes     bool       `json:"yes" doc:"approve every call without asking"`
	JSON    bool       `json:"json" doc:"print one JSON object a line"`
	Schema  Path       `json:"schema" doc:"answer with JSON that fits this JSON Schema"`
	Attach  List[Path] `json:"attach" doc:"send a file to the model, or to a call's file field"`
	Out     Path       `json:"out" doc:"save artifacts in this folder"`

	// file is the path of the errand.yaml, if there is one. Targets are the APIs and
	// servers that flags have named.
	file    string
	targets []string
}

// Agent is the settings of the main agent, or of one in its team.
type Agent struct {
	Name         string `json:"name" doc:"what other agents call the main agent (default: main)"`
	Description  string `json:"description" doc:"what the agent is for, as other agents read it"`
	Instructions string `json:"instructions" doc:"text to add to the system prompt"`

	API         List[API]    `json:"api" doc:"an OpenAPI document whose operations become tools"`
	APIURL      string       `json:"api-url" doc:"the API's address, in place of every server in the document"`
	APIAuth     Auth         `json:"api-auth" doc:"a security scheme, and the environment variable that holds its secret"`
	APIClientID string       `json:"api-client-id" doc:"the OAuth application with which each person signs in to the API"`
	APICA       Path         `json:"api-ca" doc:"a private certificate to trust for the APIs, or that of its authority"`
	Overlay     List[Path]   `json:"overlay" doc:"an OpenAPI Overlay that mends the document"`
	MCP         List[Server] `json:"mcp" doc:"an MCP server: a command line, a URL, or a file of mcpServers"`
	MCPServers  mcp.Servers  `json:"mcpServers" doc:"MCP servers by name"`
	Tools       List[Path]   `json:"tools" doc:"a saved MCP tools/list, to search but not to run"`
	Examples    List[Path]   `json:"examples" doc:"requests and the tools that serve them, as JSON lines of query and gold, for the index to learn from"`
	Policy      Policy       `json:"policy" doc:"which tools exist, which only read, and which ask; the top policy binds every agent"`
	Skills      List[Path]   `json:"skills" doc:"a skill's folder, or a folder of them"`
	Knowledge   List[Path]   `json:"knowledge" doc:"a folder of documents to search and cite"`
	Builtins    List[string] `json:"builtins" doc:"built-in tools to add: plan, artifacts, memory, recipes, schedules, ui"`
	Programs    *bool        `json:"programs" doc:"offer run_program, with which a model does a whole chore in one call (default true); false at the top binds every agent"`

	Components map[string]Component `json:"components" doc:"rich replies of your own, by name, for the ui built-in"`
	Signals    List[string]         `json:"signals" doc:"the signals and broadcasts that wake the agent, such as signal.alarm or signal.*"`

	Model         Model       `json:"model" doc:"the language model: openai:NAME, anthropic:NAME, gemini:NAME, ollama:NAME or offline"`
	ModelURL      string      `json:"model-url" doc:"another server that speaks the provider's protocol"`
	ModelKey      string      `json:"model-key" doc:"the environment variable that holds the model's key"`
	IdleTimeout   Duration    `json:"idle-timeout" doc:"give up an attempt once the model has been silent this long (default 5m)"`
	FallbackModel List[Model] `json:"fallback-model" doc:"a model to ask when the one before it fails"`
	OtherModels   List[Model] `json:"other-models" doc:"models that a fork may ask instead, beside the fallback models"`
	DescribeModel Model       `json:"describe-model" doc:"a model that writes the answer from the results, in a step of its own"`

	Selection  Selection      `json:"selection" doc:"which tools the model is offered"`
	Compaction Compaction     `json:"compaction" doc:"how long histories are summarised"`
	Prompts    errand.Prompts `json:"prompts" doc:"replacements for errand's own words to the models"`
	Approval   Approval       `json:"approval" doc:"when a person's consent is needed"`
	Personal   List[Personal] `json:"personal" doc:"more fields that a person fills, beyond files and secrets"`

	MaxSteps    int      `json:"max-steps" doc:"the most model calls for one request (default 40)"`
	MaxTokens   int      `json:"max-tokens" doc:"the most tokens, in and out, for one request (default 2000000)"`
	MaxCost     float64  `json:"max-cost" doc:"the most money for one request; needs prices in errand.yaml"`
	Timeout     Duration `json:"timeout" doc:"the longest that one run may take (default 30m)"`
	CallTimeout Duration `json:"call-timeout" doc:"the longest that one call of a tool may take (default 5m, and 1m for an API)"`
	MaxDepth    int      `json:"max-depth" doc:"how deep sub-agents may nest (default 4)"`
	MaxChildren int      `json:"max-children" doc:"the most sub-agents for one request (default 16)"`

	Team      List[string] `json:"team" doc:"the agents that can be given a task"`
	Handovers List[string] `json:"handovers" doc:"the agents that can take over the conversation"`
	Remote    *Remote      `json:"remote" doc:"where this member of the team runs, if it is an A2A agent elsewhere"`

	// dir is the folder of the file that the settings came from.
	dir string
}

// Component is [builtin.Component].
type Component struct {
	Description string         `json:"description" doc:"when the model should show it"`
	Schema      jsontext.Value `json:"schema" doc:"the JSON Schema of its props"`
}

// API is one OpenAPI document, and where and as whom to call it. Text alone is
// the document.
type API struct {
	Document        Path              `json:"document" doc:"a file or a URL"`
	URL             string            `json:"url" doc:"the API's address, in place of every server in the document"`
	Auth            Auth              `json:"auth" doc:"environment variables by security scheme, in place of api-auth"`
	OAuth           *oauth.Config     `json:"oauth" doc:"has each person call with a token of their own"`
	Headers         map[string]string `json:"headers" doc:"sent with every call; ${NAME} reads the environment"`
	Prefix          string            `json:"prefix" doc:"goes before every tool's name"`
	ServerVariables map[string]string `json:"server-variables" doc:"values for the variables of the document's servers"`
	TokenURL        string            `json:"token-url" doc:"replaces the document's OAuth2 token endpoint"`
	Scopes          List[string]      `json:"scopes" doc:"replace the OAuth2 scopes"`
	CA              Path              `json:"ca" doc:"a private certificate to trust, in place of api-ca"`
	Overlay         List[Path]        `json:"overlay" doc:"OpenAPI Overlays that mend the document, in order"`
	Strict          bool              `json:"strict" doc:"take the document at its word, also where it is probably wrong"`
	AllowRefs       List[Path]        `json:"allow-refs" doc:"more folders and URL prefixes that a $ref may name"`
}

// Model is a model with its settings. Text alone is the name.
type Model struct {
	Name          string                    `json:"name" doc:"PROVIDER:NAME, or offline"`
	URL           string                    `json:"url" doc:"another server that speaks the provider's protocol"`
	Key           string                    `json:"key" doc:"the environment variable that holds the key"`
	Protocol      Protocol                  `json:"protocol" doc:"which of OpenAI's protocols to speak"`
	Headers       map[string]string         `json:"headers" doc:"sent with every request; ${NAME} reads the environment"`
	Retries       *int                      `json:"retries" doc:"how often a failure that may pass is tried again (default 3)"`
	IdleTimeout   Duration                  `json:"idle-timeout" doc:"give up an attempt after this much silence (default 5m)"`
	ContextWindow int                       `json:"context-window" doc:"in tokens"`
	Small         *bool                     `json:"small" doc:"guide it from one call to the next (default: on Ollama, under five billion parameters)"`
	MaxTokens     int                       `json:"max-tokens" doc:"the most tokens in one reply"`
	Reasoning     string                    `json:"reasoning" doc:"how hard it reasons: none, minimal, low, medium, high, or a level of the provider's"`
	Temperature   *float64                  `json:"temperature"`
	Concurrency   int                       `json:"concurrency" doc:"the most requests at once"`
	Extra         map[string]jsontext.Value `json:"extra" doc:"merged into each request's body"`
}

// Selection is [errand.Selection], with its models by name.
type Selection struct {
	All            bool  `json:"all" doc:"offer every tool at once"`
	Eager          bool  `json:"eager" doc:"offer tools even before a message matches one"`
	Learn          *bool `json:"learn" doc:"learn from each person's requests which tools to offer them (default true); false at the top binds every agent"`
	Budget         int   `json:"budget" doc:"the tokens to spend on tools for one message"`
	Model          Model `json:"model" doc:"a model that picks the tools, in place of the index"`
	CancelModel    Model `json:"cancel-model" doc:"a model that withdraws tools"`
	Group          int   `json:"group" doc:"the most tools that the model reads in one request (default 100)"`
	EmbeddingModel Model `json:"embedding-model" doc:"an openai: model with which the index also ranks by meaning"`
}

// Learns reports whether learning is left on.
func (s Selection) Learns() bool { return s.Learn == nil || *s.Learn }

// Compaction is [errand.Compaction], with its model by name.
type Compaction struct {
	Window int   `json:"window" doc:"in tokens (default: the model's)"`
	Model  Model `json:"model" doc:"writes the summaries (default: the agent's)"`
}

// Approval is [errand.Approval].
type Approval struct {
	Autonomy errand.Autonomy `json:"autonomy" doc:"which risks ask (default: every call that is not read-only)"`
	Expiry   Duration        `json:"expiry" doc:"deny a request that has waited this long"`
	Preview  *bool           `json:"preview" doc:"read a thing before a write, to show its old values and to undo it (default true); false at the top binds every agent"`
}

// HasPrograms reports whether the agent's own settings allow run_program.
func (a Agent) HasPrograms() bool { return a.Programs == nil || *a.Programs }

// Previews reports whether old values may be read.
func (a Approval) Previews() bool { return a.Preview == nil || *a.Preview }

// Personal picks fields for a person to fill. Text alone is one field, of any tool.
type Personal struct {
	Fields List[string]  `json:"fields" doc:"dotted names such as body.card.number, or their last parts"`
	Match  tool.Selector `json:"match" doc:"the tools (default: all)"`
}

// Protocol is one of OpenAI's protocols.
type Protocol string
