package telegramtest

import (
	"fmt"
	"strings"
)

// Parse checks MarkdownV2 by the Bot API's rules, and returns the text that it shows.
func Parse(markup string) (string, error) {
	var text strings.Builder
	var open []string
	for rest := markup; rest != ""; {
		top := ""
		if len(open) > 0 {
			top = open[len(open)-1]
		}
		verbatim := top == "`" || top == "```" || top == ")"
		mark := rest[:1]
		if strings.HasPrefix(rest, "```") && top != "`" && top != ")" {
			mark = "```"
		} else if strings.HasPrefix(rest, "__") && !verbatim {
			mark = "__" // an underline, which the bot never means
		}
		rest = rest[len(mark):]
		switch {
		case mark == `\` && rest != "":
			if top != ")" {
				text.WriteByte(rest[0])
			}
			rest = rest[1:]
		case mark == top:
			open = open[:len(open)-1]
			if mark == "]" && strings.HasPrefix(rest, "(") {
				open, rest = append(open, ")"), rest[1:]
			}
		case top == ")":
		case verbatim && mark[0] != '`' || !strings.ContainsAny(mark, "_*[]()~`>#+-=|{}.!\\"):
			text.WriteString(mark)
		case verbatim || !strings.ContainsAny(mark, "_*[~`") || mark == "__":
			return "", fmt.Errorf("%q is reserved and must be escaped, before %.20q", mark, rest)
		case mark == "[":
			open = append(open, "]")
		default:
			open = append(open, mark)
			if mark == "```" {
				_, rest, _ = strings.Cut(rest, "\n")
			}
		}
	}
	if len(open) > 0 {
		return "", fmt.Errorf("cannot find the end of %q", open)
	}
	return text.String(), nil
}
