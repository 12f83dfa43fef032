// Package person tells whose a session is, where one bot owns many people's.
package person

import (
	"fmt"
	"strings"
)

// Operator is the owner of what the server's token makes.
const Operator = "operator"

// Of names the one person behind a root session, or returns "" if there is none.
func Of(owner, session string) string {
	switch platform, _, prefixed := strings.Cut(owner, ":"); {
	case !prefixed:
	case platform == "telegram" && strings.HasPrefix(session, "telegram:") && !strings.HasPrefix(session, owner+":"):
		// The owner is a user, and not the bot.
	case platform == "telegram":
		// The id goes on with the chat's. A private chat has its user's id, and a group a negative one.
		var chat int64
		rest, ours := strings.CutPrefix(session, owner+":")
		if _, err := fmt.Sscanf(rest, "%d:", &chat); !ours || err != nil || chat <= 0 {
			return ""
		}
		return fmt.Sprintf("telegram:%d", chat)
	case platform == "github" || platform == "gitlab" || platform == "guest":
		return ""
	}
	return owner
}

// Overheard reports whether others read a session and can put words into it, although it
// may be one person's: it is in a Telegram group or a Slack channel.
func Overheard(session string) bool {
	// Such an id has the platform, the bot and the chat.
	parts := strings.SplitN(session, ":", 3)
	return len(parts) == 3 && (parts[0] == "telegram" && strings.HasPrefix(parts[2], "-") || parts[0] == "slack" && !strings.HasPrefix(parts[2], "D"))
}
