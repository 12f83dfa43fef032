// Package reserved knows the session ids that errand gives out itself.
package reserved

import (
	"fmt"
	"strings"
)

// Check refuses an id that a sub-agent, a webhook, an A2A context or a chat in Telegram or Slack may need.
// Whoever created it first would own that session, and read and approve in it.
func Check(id string) error {
	platform, _, prefixed := strings.Cut(id, ":")
	if strings.Contains(id, "~") || prefixed && (platform == "a2a" || platform == "github" || platform == "gitlab" || platform == "telegram" || platform == "slack") {
		return fmt.Errorf(`the session id %.100q is reserved: choose one with no "~" that does not begin with "a2a:", "github:", "gitlab:", "telegram:" or "slack:"`, id)
	}
	return nil
}
