package server

import (
	"context"
	"net/http"
	"slices"
	"strings"
	"unicode"

	"github.com/errand/errand/store"
)

// searchedAtOnce bounds the sessions that one request looks through. Its cursor leads on to the rest.
const searchedAtOnce = 5 * maxPage

const longestSearch = 500

// search is [Server.list] for the sessions whose title or id holds each word of a text.
func (s *Server) search(ctx context.Context, caller Caller, q store.Query, text string) (found []store.Info, next string, err error) {
	if len(text) > longestSearch {
		return nil, "", refuse(http.StatusBadRequest, "q may have %d bytes", longestSearch)
	}
	words := strings.Fields(strings.ToLower(text))
	if len(words) == 0 {
		return s.list(ctx, caller, q)
	}
	wanted := q.Limit
	q.Limit = maxPage
	for range searchedAtOnce / maxPage {
		var infos []store.Info
		infos, next, err = s.list(ctx, caller, q)
		if err != nil {
			return nil, "", err
		}
		for _, info := range infos {
			info = s.titled(ctx, info)
			if holdsAll(info, words) {
				found = append(found, info)
			}
			if len(found) == wanted {
				return found, cursorAfter(info), nil
			}
		}
		if next == "" {
			break
		}
		if err := continueAt(&q, next); err != nil {
			return nil, "", err
		}
	}
	return found, next, nil
}

func holdsAll(info store.Info, words []string) bool {
	title, id := strings.ToLower(info.Title), strings.ToLower(info.ID)
	return !slices.ContainsFunc(words, func(word string) bool {
		return !strings.Contains(title, word) && !beginsPart(id, word)
	})
}

// beginsPart reports whether a word is at the start of an id, or after one of its
// separators. Elsewhere, the random letters of ids would spell short words by chance.
func beginsPart(id, word string) bool {
	previous := ' '
	for i, r := range id {
		if !unicode.IsLetter(previous) && !unicode.IsDigit(previous) && strings.HasPrefix(id[i:], word) {
			return true
		}
		previous = r
	}
	return false
}
