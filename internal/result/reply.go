package result

import (
	"bytes"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand/internal/jsonptr"
	"github.com/errand/errand/internal/jsontree"
	"github.com/errand/errand/internal/lazy"
	"github.com/errand/errand/internal/words"
)

// maxReply is the largest reply to a write, in bytes, that is compared with what was sent.
const maxReply = 1 << 20

// reply is a write's reply, cut down to what the model cannot know already: the
// ids, the status, what differs from what was sent, and any link or token.
type reply struct {
	news *node
	// target is the field of news that holds an id which the call itself gave. It
	// is empty if the write made something new.
	target string
}

// readReply reports false for a value that does not echo the write, such as the
// answer to a search that is sent by POST.
func readReply(value, arguments jsontext.Value) (reply, bool) {
	if len(value) > maxReply {
		return reply{}, false
	}
	tree, args := jsontree.Parse(asJSON(value)), jsontree.Parse(arguments)
	sent := args
	if args.Get("body").Is('{') {
		sent = args.Get("body")
	}
	if !isRecord(tree) {
		return reply{}, false
	}
	var r reply
	for _, m := range tree.Members() {
		isGiven := func(arg *node) bool { return sameScalar(arg, m) }
		if roleOf(m.Key) == identifier && slices.ContainsFunc(args.Members(), isGiven) {
			r.target = m.Key
		}
	}
	s := sifter{arguments: arguments, created: r.target == ""}
	r.news = s.record(tree, sent)
	return r, s.echoes && s.hasID && !s.answers
}

// sifter picks the news out of one reply.
type sifter struct {
	arguments jsontext.Value
	created   bool

	echoes  bool // a field that was sent, other than an id, came back
	hasID   bool
	answers bool // the bulk of the reply is a list or a text that was not sent
}

// record sifts the thing that was written, or an envelope around it.
func (s *sifter) record(n, sent *node) *node {
	own := hasID(n)
	s.hasID = s.hasID || own
	return n.Map(func(m *node) *node {
		role, given := roleOf(m.Key), sent.Get(m.Key)
		s.echoes = s.echoes || given != nil && role != identifier && role != reference
		switch {
		case given.Is('{') && isRecord(m):
			return unlessEmpty(s.record(m, given))
		case given != nil && !asSent(given, m):
			return inBrief(m)
		case role == identifier:
			return m
		case isBlank(m.Raw), given != nil && !isRecord(m):
			return nil
		case role == state, role == measure, isOutcome(m.Key):
			return m
		case isRecord(m) && !own:
			return unlessEmpty(s.record(m, sent))
		case !isRecord(m) && len(m.Raw)*2 > len(n.Raw) && s.created && !isSecret(m.Key):
			s.answers = true
		}
		return s.handles(m, 0)
	})
}

// handles keeps the ids, links and tokens in a part that was not sent. Things
// counts the related things, such as the author, that the part is inside. In
// those, only what grants access is sure to be new.
func (s *sifter) handles(n *node, things int) *node {
	if hasID(n) {
		things++
	}
	if len(n.Children) > 0 {
		return unlessEmpty(n.Map(func(m *node) *node { return s.handles(m, things) }))
	}
	text, role := n.Text(), roleOf(n.Key)
	isLink := linkPattern().MatchString(text)
	switch {
	case isBlank(n.Raw), len(text) > 8 && bytes.Contains(s.arguments, n.Raw):
	case text != "" && isSecret(n.Key), isLink && signedPattern().MatchString(text):
		return n
	case role == identifier || role == reference:
		if s.created && (things == 0 || things == 1 && role == identifier) {
			return n
		}
	case things > 0:
	case isLink && !strings.Contains(text, "{"), tokenPattern().MatchString(text) && strings.ContainsAny(text, "0123456789"):
		return n
	}
	return nil
}

var (
	linkPattern = lazy.Regexp(`^[a-z][a-z0-9+]*://\S+$`)
	// signedPattern matches a link whose query holds a token.
	signedPattern = lazy.Regexp(`[?&][\w-]+=[\w%.~-]{20}`)
	tokenPattern  = lazy.Regexp(`^[\w+/=.-]{20,500}$`)
)

func hasID(n *node) bool {
	return slices.ContainsFunc(n.Members(), func(m *node) bool { return roleOf(m.Key) == identifier })
}

func isSecret(key string) bool {
	return hasWord(key, "token", "secret", "password", "key", "pin", "codes", "credential", "credentials")
}

func isOutcome(key string) bool {
	return hasWord(key, "ok", "success", "errors", "warning", "warnings", "failure", "failed", "reason")
}

// hasWord reports whether a key such as "clientSecret" has one of these words.
func hasWord(key string, list ...string) bool {
	for word := range words.Split(nameOf(key)) {
		if slices.Contains(list, string(word)) {
			return true
		}
	}
	return false
}

func unlessEmpty(n *node) *node {
	if len(n.Children) == 0 {
		return nil
	}
	return n
}

// sameScalar takes 7 and "7" for one value.
func sameScalar(a, b *node) bool {
	return !isContainer(a.Raw) && (jsonptr.Text(a.Raw) == jsonptr.Text(b.Raw) || jsonptr.Equal(a.Raw, b.Raw))
}

// asSent reports whether got is what was sent. An API may take a thing by its id
// or name and give it back whole, and give a list back in another order.
func asSent(sent, got *node) bool {
	const longestCompared = 100 // every item is compared with every other
	switch {
	case jsonptr.Equal(sent.Raw, got.Raw), isBlank(sent.Raw) && isBlank(got.Raw):
		return true
	case sent.Is('['):
		lost := func(item *node) bool {
			return !slices.ContainsFunc(got.Items(), func(other *node) bool { return asSent(item, other) })
		}
		return got.Is('[') && got.Len() == sent.Len() && got.Len() <= longestCompared && !slices.ContainsFunc(sent.Items(), lost)
	case sent.Is('{'):
		differs := func(m *node) bool { return got.Get(m.Key) == nil || !asSent(m, got.Get(m.Key)) }
		return got.Is('{') && !slices.ContainsFunc(sent.Members(), differs)
	}
	return sameScalar(sent, got) || slices.ContainsFunc(got.Members(), func(m *node) bool { return identifies(m) && sameScalar(sent, m) })
}

func identifies(member *node) bool {
	role := roleOf(member.Key)
	return role == identifier || role == label
}

// inBrief cuts the large things in a value down to their ids and names.
func inBrief(n *node) *node {
	if !hasID(n) || len(n.Raw) <= longValue {
		return n.Map(inBrief)
	}
	return n.Map(func(m *node) *node {
		if !identifies(m) {
			return nil
		}
		return m
	})
}

// briefKnown cuts the things below n whose ids were sent down to their ids and names.
// The model has got those ids from the things themselves.
func briefKnown(n *node, sent map[string]bool) *node {
	wasSent := func(m *node) bool { return roleOf(m.Key) == identifier && sent[jsonptr.Text(m.Raw)] }
	return n.Map(func(part *node) *node {
		if slices.ContainsFunc(part.Members(), wasSent) && hasID(n) {
			return inBrief(part)
		}
		return briefKnown(part, sent)
	})
}

// scalarsOf adds the texts and numbers in n to a set.
func scalarsOf(n *node, set map[string]bool) map[string]bool {
	if !isContainer(n.Raw) {
		set[jsonptr.Text(n.Raw)] = true
	}
	for _, child := range n.Children {
		scalarsOf(child, set)
	}
	return set
}

// shareLinks writes "{number}" where a link in n holds the reply's id of that
// name, so that the links of like replies become one.
func (r reply) shareLinks(n *node) {
	for _, child := range n.Children {
		r.shareLinks(child)
	}
	link := n.Text()
	if !linkPattern().MatchString(link) {
		return
	}
	for _, m := range r.news.Members() {
		if roleOf(m.Key) != identifier {
			continue
		}
		segment := "/" + jsonptr.Text(m.Raw)
		at := max(strings.LastIndex(link+"/", segment+"/"), strings.LastIndex(link, segment+"."))
		if at > len("https://") {
			n.Raw = jsonptr.Quote(link[:at] + "/{" + m.Key + "}" + link[at+len(segment):])
			return
		}
	}
}
