package wiring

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
	"github.com/errand/errand/internal/config"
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

func platformSecret(name string) string { return strings.TrimSpace(os.Getenv("ERRAND_" + name)) }

func hasForgeTools() bool {
	return platformSecret("GITHUB_TOKEN")+platformSecret("GITHUB_APP_ID")+platformSecret("GITHUB_APP_KEY")+platformSecret("GITLAB_TOKEN") != ""
}

// forgeTools returns the tools of each platform that has a token.
func (s *Setup) forgeTools() (tools tool.Set, err error) {
	hub := github.API{Token: platformSecret("GITHUB_TOKEN"), BaseURL: s.GitHub.URL}
	if id, key := platformSecret("GITHUB_APP_ID"), platformSecret("GITHUB_APP_KEY"); id+key != "" {
		if hub.Token != "" {
			return nil, errors.New("github: the tools act as one account, so set either $ERRAND_GITHUB_TOKEN or the app's id and key")
		}
		if hub.App, err = github.NewApp(id, []byte(key)); err != nil {
			return nil, fmt.Errorf("$ERRAND_GITHUB_APP_ID and $ERRAND_GITHUB_APP_KEY: %w", err)
		}
	}
	if hub.Token != "" || hub.App != nil {
		tools = github.Tools(hub)
	}
	if token := platformSecret("GITLAB_TOKEN"); token != "" {
		tools = append(tools, gitlab.Tools(gitlab.API{Token: token, BaseURL: s.GitLab.URL})...)
	}
	return tools, nil
}

// Connect mounts the platforms' routes on a server. Start begins what they do by
// themselves, and its stop waits for that to end.
func (s *Setup) Connect(rt *errand.Runtime, on *server.Server) (start func(context.Context) (stop func()), err error) {
	transcriber, speaker, err := openSpeech(s.Speech, s.MainModel())
	if err != nil {
		return nil, fmt.Errorf("speech: %w", err)
	}
	if err := cmp.Or(s.mountForge(rt, on, "github", s.GitHub, github.Webhooks), s.mountForge(rt, on, "gitlab", s.GitLab, gitlab.Webhooks)); err != nil {
		return nil, err
	}
	talk, err := chat.New(rt, chat.Config{
		Identify: callerOrGuest(on), Anonymous: s.Chat.Anonymous, Origins: s.Chat.Origins, Rate: s.Chat.Rate,
		Transcriber: transcriber, Speaker: speaker, Logger: s.Logger,
	})
	if err != nil {
		return nil, fmt.Errorf("chat: %w", err)
	}
	on.Mount("GET /hooks/chat", talk)
	s.mountA2A(on)
	bot, err := s.mountBot(rt, on, telegram.Config{Transcriber: transcriber, Speaker: speaker, Logger: s.Logger})
	if err != nil {
		return nil, err
	}
	app, err := s.mountSlack(rt, on)
	return func(ctx context.Context) func() {
		ctx, cancel := context.WithCancel(ctx)
		var running sync.WaitGroup
		start := func(name string, run func(context.Context) error) {
			running.Go(func() {
				if err := run(ctx); err != nil {
					s.Logger.Error("the "+name+" has stopped", "error", err)
				}
			})
		}
		if bot != nil {
			start("Telegram bot", bot.Run)
		}
		if app != nil {
			start("Slack app", app.Run)
		}
		return func() { cancel(); running.Wait() }
	}, err
}

func (s *Setup) mountForge(rt *errand.Runtime, on *server.Server, name string, f config.Forge, receiver func(*errand.Runtime, platform.WebhookConfig) (http.Handler, error)) error {
	variable := strings.ToUpper(name) + "_SECRET"
	options := platform.WebhookConfig{Secret: platformSecret(variable), Self: f.Self, Logger: s.Logger}
	if options.Secret == "" && len(f.Routes) > 0 {
		return fmt.Errorf("%s.routes: set $ERRAND_%s to the webhook's secret", name, variable)
	} else if options.Secret == "" {
		return nil
	}
	for _, r := range f.Routes {
		options.Routes = append(options.Routes, platform.Route{
			Event: r.Event, Actions: r.Actions, Repositories: r.Repositories, Senders: r.Senders, Mention: r.Mention,
			To: r.To, Session: r.Session, Agent: r.Agent, Recipe: r.Recipe, Input: r.Input, As: r.OwnerID(name),
		})
	}
	handler, err := receiver(rt, options)
	if err == nil {
		on.Mount("POST /hooks/"+name, handler)
	}
	return err
}

// mountBot returns nil if there is to be none.
func (s *Setup) mountBot(rt *errand.Runtime, on *server.Server, options telegram.Config) (*telegram.Bot, error) {
	options.Token = platformSecret("TELEGRAM_TOKEN")
	if options.Token == "" && s.Telegram != nil {
		return nil, errors.New("telegram: set $ERRAND_TELEGRAM_TOKEN to the token from @BotFather")
	} else if options.Token == "" {
		return nil, nil
	}
	t := cmp.Or(s.Telegram, &config.Telegram{})
	options.Allow, options.Everyone, options.Approvers, options.Webhook, options.BaseURL = t.Allow, t.Everyone, t.Approvers, t.Webhook, t.URL
	options.Callers, options.Roles = t.Callers, plainLists(t.Roles)
	if len(t.Allow)+len(t.Approvers)+len(t.Roles) == 0 && !t.Everyone {
		s.Logger.Warn("the Telegram bot answers nobody yet: write to it, and put the user id that is then logged under telegram.allow")
	}
	bot, err := telegram.New(rt, options)
	if err == nil && t.Webhook != "" {
		on.Mount("POST /hooks/telegram", bot)
	}
	return bot, err
}

// callerOrGuest names a caller as the server does, and nobody for a request without a token.
func callerOrGuest(on *server.Server) func(*http.Request) (errand.Caller, error) {
	return func(r *http.Request) (errand.Caller, error) {
		caller, err := on.Identify(r)
		if _, given := bearer.Token(r); err != nil && !given {
			return errand.Caller{}, nil
		}
		return caller, err
	}
}

func openSpeech(s config.Speech, main config.Model) (transcriber model.Transcriber, speaker model.Speaker, err error) {
	open := func(m config.Model, build func(name string, options model.Config) error) error {
		name, ok := strings.CutPrefix(m.Name, "openai:")
		if m.Name == "" {
			return nil
		} else if !ok {
			return fmt.Errorf("%q is not openai:NAME; give a url for any server that copies OpenAI's API", m.Name)
		}
		options, err := modelConfig(m.Beside(main))
		if err != nil {
			return err
		}
		return build(name, options)
	}
	err = cmp.Or(open(s.Transcriber, func(name string, options model.Config) error {
		opened := openai.NewTranscriber(name, options)
		transcriber = opened
		return opened.Check()
	}), open(s.Speaker, func(name string, options model.Config) error {
		opened := openai.NewSpeaker(name, cmp.Or(s.Voice, "alloy"), options)
		speaker = opened
		return opened.Check()
	}))
	return transcriber, speaker, err
}
