package names_test

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/errand/errand/internal/names"
)

func TestAnyNameBecomesLegalAndStaysDistinct(t *testing.T) {
	equal(t, names.Legal("get-Book_2"), "get-Book_2")
	equal(t, names.Legal("books/list.v2"), "books_list_v2_ae9704cf")
	legal := regexp.MustCompile(`^[a-zA-Z_][a-zA-Z0-9_-]{0,63}$`)
	rapid.Check(t, func(t *rapid.T) {
		prefix := strings.Repeat("x", rapid.IntRange(0, 80).Draw(t, "length"))
		a, b := prefix+rapid.String().Draw(t, "a"), prefix+rapid.String().Draw(t, "b")
		if x, y := names.Legal(a), names.Legal(b); !legal.MatchString(x) || (x == y) != (a == b) {
			t.Fatalf("%q and %q", x, y)
		}
	})
}

func TestNearestFindsMisspeltNames(t *testing.T) {
	known := []string{"listBooks", "getBook", "getNovel", "deleteAuthor"}
	equal(t, fmt.Sprint(names.Nearest("Get_Book", known, 1)), "[getBook]")
	equal(t, fmt.Sprint(names.Nearest("fetchNovel", known, 3)), "[getNovel]")
	equal(t, fmt.Sprint(names.Nearest("books_list", known, 1)), "[listBooks]")
	equal(t, len(names.Nearest("zzz", known, 3)), 0)
}

func equal[T comparable](t *testing.T, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("got %v, want %v", got, want)
	}
}
