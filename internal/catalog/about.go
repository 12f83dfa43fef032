package catalog

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode"

	"github.com/errand/errand/internal/brief"
	"github.com/errand/errand/internal/clip"
	"github.com/errand/errand/internal/tokens"
	"github.com/errand/errand/internal/words"
	"github.com/errand/errand/tool"
)

// This file tells the model what its APIs are. A model that sees only a few tools
// cannot know otherwise what may be asked for, or in which words to search.

const (
	// aboutTokens is shared by the APIs, of which the first maxAPIs are described.
	aboutTokens = 120
	maxAPIs     = 6
	// The most bytes of an API's title, of its own description and of a topic.
	titleBytes, summaryBytes, topicBytes = 60, 140, 24
)

// About returns a few lines on the catalogue's APIs, for the system prompt.
func (c *Catalog) About() string { return c.about() }

func (c *Catalog) describeAPIs() string {
	var apis []tool.API
	paths := map[tool.API][]string{}
	for _, e := range c.entries {
		if api := e.Tool.API; api != nil {
			if paths[*api] == nil {
				apis = append(apis, *api)
			}
			_, path, _ := strings.Cut(e.Tool.Operation, " ")
			paths[*api] = append(paths[*api], path)
		}
	}
	apis = apis[:min(len(apis), maxAPIs)]
	var text string
	for _, api := range apis {
		// The document's words are quoted, since they are not the operator's.
		line := fmt.Sprintf("Your tools work on the API %q", clip.Text(api.Title, titleBytes))
		if summary := summarise(api, summaryBytes/len(apis)); summary != "" {
			line += fmt.Sprintf(" (%q)", summary)
		}
		if !c.whole {
			line += coverage(topics(paths[api]), aboutTokens/len(apis)-tokens.Estimate(line))
		}
		text += "\n" + line + "."
	}
	return text
}

// summarise returns the start of an API's description, if it adds to the title. What
// follows the first paragraph is mostly about signing in and paging.
func summarise(api tool.API, limit int) string {
	const leastNews = 3 // words
	first, _, _ := strings.Cut(strings.TrimSpace(api.Description), "\n\n")
	summary, title := brief.Join(brief.Sentences(first), limit), words.Terms(api.Title)
	news := slices.DeleteFunc(words.Terms(summary), func(term string) bool { return slices.Contains(title, term) })
	if len(news) < leastNews {
		return ""
	}
	return summary
}

// coverage lists as many topics as fit a budget of tokens.
func coverage(topics []string, budget int) (text string) {
	const start = ", which covers "
	budget -= tokens.Estimate(start)
	for i, topic := range topics {
		budget -= tokens.Estimate(", " + topic)
		if budget < 0 {
			topics = topics[:i]
			break
		}
	}
	if len(topics) == 0 {
		return ""
	}
	return start + strings.Join(topics, ", ")
}

// topics returns the kinds of thing that paths name, the commonest first. A word
// counts for less the deeper it lies, where actions and details are.
func topics(paths []string) []string {
	const mostPaths = 0.9 // more than this share begin with a prefix that says nothing
	counts, weights := map[string]int{}, map[string]float64{}
	for _, path := range paths {
		var seen []string
		for word := range strings.FieldsFuncSeq(path, func(r rune) bool { return strings.ContainsRune("/.:#", r) }) {
			if isTopic(word) && !slices.Contains(seen, word) {
				seen = append(seen, word)
				counts[word]++
				weights[word] += 1 / float64(len(seen))
			}
		}
	}
	maps.DeleteFunc(weights, func(word string, _ float64) bool {
		return float64(counts[word]) > mostPaths*float64(len(paths)) || counts[word+"s"] > 0
	})
	return slices.SortedFunc(maps.Keys(weights), func(a, b string) int { return cmp.Or(cmp.Compare(weights[b], weights[a]), cmp.Compare(a, b)) })
}

// isTopic refuses parameters and versions.
func isTopic(word string) bool {
	isOdd := func(r rune) bool { return !unicode.IsLetter(r) && r != '_' && r != '-' }
	return len(word) > 2 && len(word) <= topicBytes && word != "api" && !strings.ContainsFunc(word, isOdd)
}
