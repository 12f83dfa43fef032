package config

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"strings"
	"sync"

	"github.com/errand/errand"
	"github.com/errand/errand/internal/bearer"
	"github.com/errand/errand/model"
	"github.com/errand/errand/model/openai"
	"github.com/errand/errand/platform"
	"github.com/errand/errand/platform/chat"
	"github.com/errand/errand/platform/github"
	"github.com/errand/errand/platform/gitlab"
	"github.com/errand/errand/platform/telegram"
	"github.com/errand/errand/server"
	"github.com/errand/errand/tool"
)

// Platforms is the settings of the ways in. Their secrets are in the environment.
type Platforms struct {
	GitHub   Forge     `json:"github" doc:"webhooks, with $ERRAND_GITHUB_SECRET, and tools, with $ERRAND_GITHUB_TOKEN"`
	GitLab   Forge     `json:"gitlab" doc:"webhooks, with $ERRAND_GITLAB_SECRET, and tools, with $ERRAND_GITLAB_TOKEN"`
	Telegram *Telegram `json:"telegram" doc:"a bot, with $ERRAND_TELEGRAM_TOKEN"`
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
}

// Telegram is [telegram.Config].
type Telegram struct {
	Allow     List[int64] `json:"allow" doc:"the ids of the users who may write; those of others are logged"`
	Everyone  bool        `json:"everyone" doc:"let anybody write"`
	Approvers List[int64] `json:"approvers" doc:"the ids of the users who may approve (default: those under allow)"`
	Webhook   string      `json:"webhook" doc:"the public URL of /hooks/telegram, in place of polling"`
	URL       string      `json:"url" doc:"another Bot API server"`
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

func platformSecret(name string) string { return strings.TrimSpace(os.Getenv("ERRAND_" + name)) }

// forgeTools returns the tools of each platform that has a token.
func (p Platforms) forgeTools() (tools tool.Set) {
	if token := platformSecret("GITHUB_TOKEN"); token != "" {
		tools = append(tools, github.Tools(github.API{Token: token, BaseURL: p.GitHub.URL})...)
	}
	if token := platformSecret("GITLAB_TOKEN"); token != "" {
		tools = append(tools, gitlab.Tools(gitlab.API{Token: token, BaseURL: p.GitLab.URL})...)
	}
	return tools
}

// Connect mounts the platforms' routes on a server. Start begins what they do by
// themselves, and its stop waits for that to end.
func (s *Setup) Connect(rt *errand.Runtime, on *server.Server) (start func(context.Context) (stop func()), err error) {
	transcriber, speaker, err := s.Speech.open(s.mainModel())
	if err != nil {
		return nil, fmt.Errorf("speech: %w", err)
	}
	if err := cmp.Or(s.mountForge(rt, on, "github", s.GitHub, github.Webhooks), s.mountForge(rt, on, "gitlab", s.GitLab, gitlab.Webhooks)); err != nil {
		return nil, err
	}
	talk, err := chat.New(rt, chat.Config{
		Authenticate: operatorBy(on.Token()), Anonymous: s.Chat.Anonymous, Origins: s.Chat.Origins, Rate: s.Chat.Rate,
		Transcriber: transcriber, Speaker: speaker, Logger: s.Logger,
	})
	if err != nil {
		return nil, fmt.Errorf("chat: %w", err)
	}
	on.Mount("GET /hooks/chat", talk)
	bot, err := s.mountBot(rt, on, telegram.Config{Transcriber: transcriber, Speaker: speaker, Logger: s.Logger})
	return func(ctx context.Context) func() {
		ctx, cancel := context.WithCancel(ctx)
		var running sync.WaitGroup
		if bot != nil {
			running.Go(func() {
				if err := bot.Run(ctx); err != nil {
					s.Logger.Error("the Telegram bot has stopped", "error", err)
				}
			})
		}
		return func() { cancel(); running.Wait() }
	}, err
}

func (s *Setup) mountForge(rt *errand.Runtime, on *server.Server, name string, f Forge, receiver func(*errand.Runtime, platform.WebhookConfig) (http.Handler, error)) error {
	variable := strings.ToUpper(name) + "_SECRET"
	config := platform.WebhookConfig{Secret: platformSecret(variable), Self: f.Self, Logger: s.Logger}
	if config.Secret == "" && len(f.Routes) > 0 {
		return fmt.Errorf("%s.routes: set $ERRAND_%s to the webhook's secret", name, variable)
	} else if config.Secret == "" {
		return nil
	}
	for _, r := range f.Routes {
		config.Routes = append(config.Routes, platform.Route{
			Event: r.Event, Actions: r.Actions, Repositories: r.Repositories, Senders: r.Senders, Mention: r.Mention,
			To: r.To, Session: r.Session, Agent: r.Agent,
		})
	}
	handler, err := receiver(rt, config)
	if err == nil {
		on.Mount("POST /hooks/"+name, handler)
	}
	return err
}

// mountBot returns nil if there is to be none.
func (s *Setup) mountBot(rt *errand.Runtime, on *server.Server, config telegram.Config) (*telegram.Bot, error) {
	if config.Token = platformSecret("TELEGRAM_TOKEN"); config.Token == "" && s.Telegram != nil {
		return nil, errors.New("telegram: set $ERRAND_TELEGRAM_TOKEN to the token from @BotFather")
	} else if config.Token == "" {
		return nil, nil
	}
	t := cmp.Or(s.Telegram, &Telegram{})
	config.Allow, config.Everyone, config.Approvers, config.Webhook, config.BaseURL = t.Allow, t.Everyone, t.Approvers, t.Webhook, t.URL
	if len(t.Allow)+len(t.Approvers) == 0 && !t.Everyone {
		s.Logger.Warn("the Telegram bot answers nobody yet: write to it, and put the user id that is then logged under telegram.allow")
	}
	bot, err := telegram.New(rt, config)
	if err == nil && t.Webhook != "" {
		on.Mount("POST /hooks/telegram", bot)
	}
	return bot, err
}

// operatorBy knows the operator by the server's token.
func operatorBy(token string) func(*http.Request) (string, error) {
	return func(r *http.Request) (string, error) {
		switch _, given := bearer.Token(r); {
		case !given:
			return "", nil
		case !bearer.Matches(r, token):
			return "", errors.New("wrong token")
		}
		return "operator", nil
	}
}

func (s Speech) open(main Model) (transcriber model.Transcriber, speaker model.Speaker, err error) {
	open := func(m Model, build func(name string, config model.Config) error) error {
		name, ok := strings.CutPrefix(m.Name, "openai:")
		if m.Name == "" {
			return nil
		} else if !ok {
			return fmt.Errorf("%q is not openai:NAME; give a url for any server that copies OpenAI's API", m.Name)
		}
		config, err := m.beside(main).config()
		if err != nil {
			return err
		}
		return build(name, config)
	}
	err = cmp.Or(open(s.Transcriber, func(name string, config model.Config) error {
		opened := openai.NewTranscriber(name, config)
		transcriber = opened
		return opened.Check()
	}), open(s.Speaker, func(name string, config model.Config) error {
		opened := openai.NewSpeaker(name, cmp.Or(s.Voice, "alloy"), config)
		speaker = opened
		return opened.Check()
	}))
	return transcriber, speaker, err
}
