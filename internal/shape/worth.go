package shape

import (
	"slices"
	"strings"

	"github.com/errand/errand/internal/words"
)

// This file says which fields a program is likely to need.

// role is what a field is to a program. Its value is its worth.
type role int

const (
	address   role = 5
	other     role = 30
	flag      role = 40
	otherName role = 44
	otherDate role = 52
	figure    role = 58
	category  role = 60
	reference role = 66
	text      role = 68
	relation  role = 70
	mainDate  role = 78
	amount    role = 82
	state     role = 88
	title     role = 92
	identity  role = 100
)

var (
	identityNames = strings.Fields("id uuid uid sid gid guid key number sha slug index")
	titleNames    = strings.Fields("name title login username subject fullname displayname friendlyname label email path filename namespace")
	stateWords    = strings.Fields("state status phase")
	amountWords   = strings.Fields("amount total subtotal price quantity balance cost currency")
	textNames     = strings.Fields("body content text message description summary value encoding")
	dateWords     = strings.Fields("at date time timestamp ts created updated modified")
	addressWords  = strings.Fields("url uri href link links urls uris etag")
	// Programs group and filter by these relations more than by others.
	mainRelations = strings.Fields("user owner author creator customer assignee parent labels tags category metadata")
)

// split returns a name's words, as in created, at.
func split(name string) (list []string) {
	for word := range words.Split(name) {
		list = append(list, string(word))
	}
	return list
}

func roleOf(name string, t Type) role {
	parts := split(name)
	if len(parts) == 0 {
		return other
	}
	whole, last := strings.Join(parts, ""), parts[len(parts)-1]
	has := func(list ...string) bool {
		return slices.ContainsFunc(parts, func(word string) bool { return slices.Contains(list, word) })
	}
	dated := strings.HasPrefix(t.Format, "date") || slices.Contains(dateWords, last) || parts[0] == "date"
	switch {
	case slices.Contains(identityNames, whole):
		return identity
	case slices.Contains(titleNames, whole):
		return title
	case t.is("boolean"):
		return flag
	case slices.Contains(addressWords, last):
		return address
	case slices.Contains(stateWords, whole):
		return state
	case slices.Contains([]string{"id", "ids", "sid", "uuid"}, last):
		return reference
	case dated && has("created", "updated", "modified", "creation", "create", "update") || dated && len(parts) == 1:
		return mainDate
	case dated:
		return otherDate
	case has(amountWords...) && (t.numeric() || slices.Contains(amountWords, last)):
		return amount
	case slices.Contains(textNames, whole):
		return text
	case whole == "type" || whole == "kind" || slices.Contains(stateWords, last):
		return category
	case t.numeric() || len(t.Enum) > 1:
		return figure
	case last == "name":
		return otherName
	}
	return other
}

// surprise returns the type of a plain value, if a program would guess it wrong.
func surprise(name string, t Type) string {
	const mostChoices, longestChoice = 5, 16
	r := roleOf(name, t)
	switch {
	case t.is("string") && (t.Format == "byte" || t.Format == "base64" || r == text && strings.Contains(strings.ToLower(t.Description), "base64")):
		return "base64"
	case t.is("string") && !t.numeric() && (r == amount && !strings.Contains(strings.ToLower(name), "currency") || r != identity && r != reference && strings.Contains(t.Format, "int")):
		return "string"
	case t.numeric() && !t.is("string") && (r == mainDate || r == otherDate || r == state):
		return "number"
	case r == state && len(t.Enum) > 1 && len(t.Enum) <= mostChoices:
		if slices.ContainsFunc(t.Enum, func(choice string) bool { return len(choice) > longestChoice || !isPlainName(choice) }) {
			return ""
		}
		return `"` + strings.Join(t.Enum, `"|"`) + `"`
	}
	return ""
}
