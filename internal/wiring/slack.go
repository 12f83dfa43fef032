package wiring

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/errand/errand"
	"github.com/errand/errand/internal/config"
	"github.com/errand/errand/platform/slack"
	"github.com/errand/errand/server"
)

// mountSlack returns nil if there is to be no app.
func (s *Setup) mountSlack(rt *errand.Runtime, on *server.Server) (*slack.Bot, error) {
	given := cmp.Or(s.Slack, &config.Slack{})
	options := slack.Config{
		Token: platformSecret("SLACK_TOKEN"), AppToken: platformSecret("SLACK_APP_TOKEN"), SigningSecret: platformSecret("SLACK_SECRET"),
		Allow: given.Allow, Everyone: given.Everyone, Roles: plainLists(given.Roles), Approvals: given.Approvals, BaseURL: given.URL, Logger: s.Logger,
	}
	switch receives := options.AppToken != "" || options.SigningSecret != ""; {
	case options.Token == "" && !receives && s.Slack == nil:
		return nil, nil
	case options.Token == "":
		return nil, errors.New("slack: set $ERRAND_SLACK_TOKEN to the app's Bot User OAuth Token")
	case !receives:
		return nil, errors.New("slack: set $ERRAND_SLACK_APP_TOKEN for Socket Mode, or $ERRAND_SLACK_SECRET to the app's signing secret")
	}
	bot, err := slack.New(rt, options)
	if err != nil {
		return nil, fmt.Errorf("slack: %w", err)
	}
	if len(given.Allow)+len(given.Roles) == 0 && !given.Everyone {
		s.Logger.Warn("the Slack app answers nobody yet: set slack.everyone, or list ids under slack.allow")
	}
	if options.SigningSecret != "" {
		on.Mount("POST /hooks/slack", bot)
	}
	return bot, nil
}

func plainLists[T any](lists map[string]config.List[T]) map[string][]T {
	plain := map[string][]T{}
	for name, list := range lists {
		plain[name] = list
	}
	return plain
}
