package result

import (
	"slices"

	"github.com/errand/errand/internal/clip"
	"github.com/errand/errand/internal/tokens"
	"github.com/errand/errand/internal/words"
)

// role is what a field does for the object that holds it.
type role int

const (
	detail role = iota
	identifier
	reference // an id of more than one word, such as "order_id"
	label
	byname // a label of more than one word, such as "role_name"
	state
	measure // what items are compared by
	address // where a person finds the object
)

// nameOf returns as much of a key as can be a name.
func nameOf(key string) string { return clip.Head(key, longValue) }

func roleOf(key string) role {
	var name []string
	for word := range words.Split(key) {
		name = append(name, string(word))
	}
	if len(name) == 0 {
		return detail
	}
	last := name[len(name)-1]
	switch {
	case slices.Contains(name, "next"):
		return state
	case slices.Contains([]string{"id", "uuid", "guid", "uid", "sid", "key", "number", "sha", "slug", "code", "sku"}, last):
		if len(name) > 1 {
			return reference
		}
		return identifier
	case slices.Contains([]string{"name", "title", "login", "username", "label", "subject", "summary", "filename"}, last):
		if len(name) > 1 {
			return byname
		}
		return label
	case slices.Contains([]string{"status", "state", "error", "message", "cursor", "total", "more"}, last):
		return state
	case slices.Contains([]string{"url", "link", "href", "permalink", "html", "web", "download"}, name[0]):
		return address
	case slices.ContainsFunc(name, func(word string) bool {
		return slices.Contains([]string{"price", "amount", "cost", "balance", "quantity", "size"}, word)
	}):
		return measure
	}
	return detail
}

// weigh sets the cost of f and the weight of the fields below it. tables is how
// often a heading stands in for f's key, or zero if f is not a column.
func (f *field) weigh(about *topic, tables int) {
	key := tokens.Estimate(f.key) + 2
	switch {
	case tables == 0:
		f.cost = f.tokens + f.count*key
	case f.leaves == f.count && len(f.distinct) == 1:
		f.cost = tables * (f.tokens/f.leaves + key)
	default:
		f.cost = f.tokens + tables*key
	}
	if f.lists > 0 {
		tables = 0
		if f.items >= minRows*f.lists {
			tables = f.lists
		}
	}
	for _, kid := range f.kids {
		share := about.share(words.Terms(nameOf(kid.key)))
		if f.named && f.inParts() {
			share = 1
		}
		if len(kid.kids) > 0 {
			kid.weight = f.weight * min(kid.containerWeight()*(1+share/2), 0.95)
			kid.named = share >= 0.5
			continue
		}
		// A value that the request names tells items apart only if few have it.
		kid.marks = kid.mentioned > 0 && kid.mentioned <= max(kid.leaves/2, 1)
		kid.named = kid.links == 0 && (share >= 0.5 || f.named && f.count > 1 && kid.isLabel())
		kid.weight = f.weight * kid.leafWeight() * (1 + 3*share)
		if kid.marks {
			kid.weight *= 1.25
		}
		if tables > 0 && len(kid.distinct) == 1 {
			kid.weight /= 2 // it tells no item from another
		}
	}
	if f.isMainList() {
		f.markNeeded(about)
	} else if f.count >= minRows && f.key != anyKey {
		f.markSpare(about)
	}
	for _, kid := range f.kids {
		kid.weigh(about, tables)
	}
}

// isMainList reports whether f is a list, or the items of a map, that is not
// repeated within the items of another.
func (f *field) isMainList() bool {
	if f.key == anyKey {
		return f.parent.isMainList()
	}
	return f.items >= minRows && f.count < minRows
}

// markNeeded marks the fields of a list's items that a task turns on without
// naming them: their dates, if it speaks of time, and their only link to another thing.
func (f *field) markNeeded(about *topic) {
	const mostDates, mostLinks = 2, 2
	dates, links := 0, map[string]bool{}
	for _, kid := range f.kids {
		switch {
		case about.time && kid.isDate() && (dates < mostDates || kid.named):
			kid.needed = true
			dates++
		case kid.leads > 0 && len(links) < mostLinks:
			// "issue_url" adds nothing to "issue_id", or to the issue itself.
			thing := firstWord(kid.key)
			isBetter := func(other *field) bool {
				return firstWord(other.key) == thing && (len(other.kids) > 0 || other.links < kid.links && other.leads > 0)
			}
			if !links[thing] && !slices.ContainsFunc(f.kids, isBetter) {
				kid.needed, links[thing] = true, true
			}
		}
	}
}

// markSpare leaves a related thing, such as each item's author, one of its names,
// and puts its details after the item's own.
func (f *field) markSpare(about *topic) {
	var best *field
	for _, kid := range f.kids {
		if kid.role == label && kid.blanks < kid.leaves && (best == nil || kid.blanks < best.blanks) {
			best = kid
		}
	}
	if best == nil {
		return
	}
	for _, kid := range f.kids {
		isName := kid.role == label || hasWord(kid.key, "email") || kid.role == byname && hasWord(kid.key, "full", "display", "login", "user", "nick")
		isAsked := kid.mentioned > best.mentioned || kid.sum != best.sum && about.share(words.Terms(nameOf(kid.key))) == 1
		kid.spare = kid != best && isName && !isAsked
		if kid.role == detail && !kid.named && !kid.marks {
			kid.weight /= 2
		}
	}
}

func firstWord(key string) string {
	for word := range words.Split(nameOf(key)) {
		return string(word)
	}
	return ""
}

// isDate reports whether f holds dates, as text or as numbers such as "created_at".
func (f *field) isDate() bool {
	return f.times*2 > f.leaves-f.blanks ||
		f.leaves > f.blanks && hasWord(f.key, "at", "date", "time", "timestamp", "ts", "created", "updated", "modified") && !hasWord(f.key, "by")
}

// inParts reports whether f is one value written as a small object, such as an
// amount and its currency.
func (f *field) inParts() bool { return f.lists == 0 && f.size < 100*f.count }

// containerWeight tells an envelope such as "data", which holds the substance of
// its parent, from a related object such as "owner".
func (f *field) containerWeight() float64 {
	const envelopeFields = 12
	switch {
	case f.key == anyKey:
		return 0.9
	case f.size*3 > f.parent.size && f.count < minRows && (f.lists > 0 || len(f.parent.kids) <= envelopeFields):
		return 0.9
	case f.inParts():
		return 0.8
	}
	return 0.45
}

func (f *field) leafWeight() float64 {
	switch {
	case f.blanks == f.leaves:
		return 0.3
	case f.role == state, f.role == reference && f.parent.lists > 0 && f.parent.byKey["id"] == nil && f.parent.firstID() == f:
		return 2
	case f.role == measure, f.parent.role == measure && f.parent.inParts():
		return 2
	case f.role == address && f.count < minRows:
		return 1
	case f.links*2 > f.leaves-f.blanks:
		return 0.2
	case f.role == identifier && f.parent.weight < 0.6 && f.parent.items < minRows*max(f.parent.lists, 1):
		return 1 // of a related object, which its name tells better
	case f.role == identifier, f.role == label:
		return 3
	case f.role == byname:
		return 1.5
	case f.texts > 0 && f.count < minRows:
		return 2
	case f.times*2 > f.leaves-f.blanks:
		return 0.7
	case len(f.distinct) <= fewValues && f.leaves > 3*fewValues && f.distinct[0][0] == '"':
		return 2
	}
	return 1
}

// isLeaf reports whether f has anything to show apart from its children.
func (f *field) isLeaf() bool { return len(f.kids) == 0 || f.leaves > f.blanks }

func (f *field) isLabel() bool { return f.role == label || f.role == byname }

func (f *field) isID() bool { return f.role == identifier || f.role == reference }

// firstID returns the first of f's fields that is an id. In items that have no
// plain "id", that is nearly always their own.
func (f *field) firstID() *field {
	if i := slices.IndexFunc(f.kids, (*field).isID); i >= 0 {
		return f.kids[i]
	}
	return nil
}
