package config

import (
	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand/platform"
)

// Platforms is the settings of the ways in. Their secrets are in the environment.
type Platforms struct {
	GitHub   Forge     `json:"github" doc:"webhooks, with $ERRAND_GITHUB_SECRET, and tools, with $ERRAND_GITHUB_TOKEN"`
	GitLab   Forge     `json:"gitlab" doc:"webhooks, with $ERRAND_GITLAB_SECRET, and tools, with $ERRAND_GITLAB_TOKEN"`
	Telegram *Telegram `json:"telegram" doc:"a bot, with $ERRAND_TELEGRAM_TOKEN"`
	Slack    *Slack    `json:"slack" doc:"an app, with $ERRAND_SLACK_TOKEN and either $ERRAND_SLACK_APP_TOKEN or $ERRAND_SLACK_SECRET"`
	A2A      A2A       `json:"a2a" doc:"the card with which errand serve shows itself to other agents"`
	Chat     Chat      `json:"chat" doc:"WebSocket chat at /hooks/chat"`
	Speech   Speech    `json:"speech" doc:"voice in Telegram and chat"`
}

// Forge is the settings of GitHub or GitLab.
type Forge struct {
	URL    string      `json:"url" doc:"the API of your own installation"`
	Self   string      `json:"self" doc:"the login of an account that only errand uses; what it causes is ignored"`
	Routes List[Route] `json:"routes" doc:"where deliveries go; the first that fits is taken"`
}

// Route is [platform.Route].
type Route struct {
	Event        string               `json:"event" doc:"only this event, such as github.issues or gitlab.issue_hook"`
	Actions      List[string]         `json:"actions" doc:"only these actions, such as opened"`
	Repositories List[string]         `json:"repositories" doc:"only these repositories, each as OWNER/NAME"`
	Senders      List[string]         `json:"senders" doc:"only what these logins caused"`
	Mention      string               `json:"mention" doc:"only if the comment, or else the issue's text, has this word"`
	To           platform.Destination `json:"to" doc:"where the delivery goes (default: session)"`
	Session      string               `json:"session" doc:"one session for all (default: one for each issue or merge request)"`
	Agent        bool                 `json:"agent" doc:"let the delivery start an agent; a flow gets it either way"`
	As           Claims               `json:"as" doc:"the claims with which its sessions run, such as sub, name and roles"`

	Recipe string                    `json:"recipe" doc:"a recipe that each delivery runs, with no model"`
	Input  map[string]jsontext.Value `json:"input" doc:"the recipe's input, where {{event.payload.issue.number}} is that part of the payload"`
}

// Telegram is [telegram.Config].
type Telegram struct {
	Allow     List[int64]            `json:"allow" doc:"the ids of the users who may write; those of others are logged"`
	Everyone  bool                   `json:"everyone" doc:"let anybody write"`
	Approvers List[int64]            `json:"approvers" doc:"the ids of the users who may approve (default: those under allow)"`
	Callers   bool                   `json:"callers" doc:"make each user a caller, with sessions of their own; roles turns it on too"`
	Roles     map[string]List[int64] `json:"roles" doc:"the ids of the users who hold each role"`
	Webhook   string                 `json:"webhook" doc:"the public URL of /hooks/telegram, in place of polling"`
	URL       string                 `json:"url" doc:"another Bot API server"`
}

// Slack is [slack.Config].
type Slack struct {
	Allow     List[string]            `json:"allow" doc:"the ids of the users and user groups who may write, besides those with a role"`
	Everyone  bool                    `json:"everyone" doc:"let all full members of the workspace write"`
	Roles     map[string]List[string] `json:"roles" doc:"the ids of the users and user groups who hold each role"`
	Approvals map[string]string       `json:"approvals" doc:"for each role, the id of the channel in which its holders are asked"`
	URL       string                  `json:"url" doc:"another address of the Web API (default https://slack.com/api)"`
}

// Chat is [chat.Config].
type Chat struct {
	Anonymous bool         `json:"anonymous" doc:"let the pages of origins chat without the token, and with no power to approve"`
	Origins   List[string] `json:"origins" doc:"the sites whose pages may connect, each like https://example.com"`
	Rate      float64      `json:"rate" doc:"the messages a second for guests at one address (default 1)"`
}

// Speech names the models that hear and speak.
type Speech struct {
	Transcriber Model  `json:"transcriber" doc:"an openai: model that turns voice messages into text"`
	Speaker     Model  `json:"speaker" doc:"an openai: model that speaks the replies to them"`
	Voice       string `json:"voice" doc:"the speaker's voice (default alloy)"`
}
