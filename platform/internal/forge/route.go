package forge

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/errand/errand/event"
	"github.com/errand/errand/internal/fill"
	"github.com/errand/errand/platform"
)

// checkRoute reports what is wrong with a route of the named platform.
func checkRoute(r platform.Route, site string) error {
	to := cmp.Or(r.To, platform.ToSession)
	name, named := strings.CutPrefix(strings.ToLower(r.Event), site+".")
	switch {
	case r.Event != "" && r.Event != "*" && (!named || name == "" || name != "*" && strings.ContainsAny(name, ".* ")):
		return fmt.Errorf("the event %q can never match: write %s. and the category with underscores, and put an action under actions", r.Event, site)
	case !slices.Contains([]platform.Destination{platform.ToSession, platform.ToBroadcast, platform.ToNowhere}, to):
		return fmt.Errorf("the destination %q is not one of session, broadcast and nowhere", r.To)
	case r.Session != "" && to != platform.ToSession:
		return fmt.Errorf("a route to %s takes no session", to)
	case r.Agent && to == platform.ToNowhere:
		return fmt.Errorf("a route to %s cannot start an agent", to)
	case r.Recipe != "" && (r.Agent || r.Session != "" || to != platform.ToSession):
		return errors.New("a recipe runs in a session of its own, so its route takes no agent, session or to")
	case r.As != "" && to != platform.ToSession:
		return fmt.Errorf("a route to %s starts no session, so it cannot act as anybody", to)
	case r.Recipe == "" && r.Input != nil:
		return errors.New("input is for a recipe: name one")
	}
	_, err := fill.CheckPayload(r.Input)
	return err
}

// fits reports whether a delivery meets a route's conditions.
func fits(r platform.Route, hook event.Webhook, about platform.Subject) bool {
	return event.Match(strings.ToLower(cmp.Or(r.Event, "*")), hook.Name()) &&
		among(r.Actions, hook.Action) && among(r.Repositories, about.Repository) && among(r.Senders, about.Sender) &&
		(r.Mention == "" || hasWord(about.Text, r.Mention))
}

func among(allowed []string, name string) bool {
	return len(allowed) == 0 || slices.ContainsFunc(allowed, func(a string) bool { return strings.EqualFold(a, name) })
}

// hasWord tells "@errand" from "@errand-two" and "me@errand".
func hasWord(text, word string) bool {
	const edge = `[^\pL\pN_-]`
	found, _ := regexp.MatchString(`(?i)(^|`+edge+`)`+regexp.QuoteMeta(word)+`($|`+edge+`)`, text)
	return found
}
