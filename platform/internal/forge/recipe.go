package forge

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand"
	"github.com/errand/errand/event"
	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/fill"
	"github.com/errand/errand/internal/jsonptr"
	"github.com/errand/errand/platform"
)

// runRecipe starts a route's recipe. The session is named after the delivery, so a
// repeat counts once, and a run that waits for approval holds up no other.
func (rc *receiver) runRecipe(ctx context.Context, route platform.Route, hook event.Webhook, about platform.Subject) error {
	if rc.goesOnTooLong(hook, about) {
		return nil
	}
	template := fill.Template{Find: func(path string) jsontext.Value {
		value, _ := jsonptr.Get(hook.Payload, strings.ReplaceAll(strings.TrimPrefix(path, fill.Payload), ".", "/"))
		return value
	}}
	input, err := json.Marshal(template.Object(route.Input), json.Deterministic(true), jsontext.AllowInvalidUTF8(true))
	if template.Gap != "" {
		err = fmt.Errorf("{{%s}} has no value (write {{%[1]s?}} if it may be left out)", template.Gap)
	}
	if err != nil {
		rc.config.Logger.Warn("a delivery did not start its recipe", "recipe", route.Recipe, "delivery", hook.Delivery, "error", err)
		return fault.Invalid("%s was not started: %w", route.Recipe, err)
	}
	delivery := cmp.Or(hook.Delivery, errand.NewID(""))
	session, err := rc.open(ctx, fmt.Sprintf("%.200s:run:%.10x", about.Session(), sha256.Sum256([]byte(delivery))), route.As)
	if err != nil {
		return err
	}
	return session.CallOnce(ctx, route.Recipe, input, hook.Name())
}
