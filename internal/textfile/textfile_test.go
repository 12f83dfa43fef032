package textfile_test

import (
	"crypto/rand"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/errand/errand/internal/textfile"
)

func TestEveryEncodingReadsTheSame(t *testing.T) {
	for _, data := range []string{"é\n", "\ufeffé\n", "\xff\xfe\xe9\x00\n\x00", "\xfe\xff\x00\xe9\x00\n"} {
		if got, err := textfile.Decode([]byte(data)); err != nil || string(got) != "é\n" {
			t.Errorf("Decode(%q) = %q, %v", data, got, err)
		}
		if got, err := io.ReadAll(textfile.NewReader(strings.NewReader(data))); err != nil || string(got) != "é\n" {
			t.Errorf("NewReader(%q) gave %q, %v", data, got, err)
		}
	}
}

func TestReadRefusesWhatItWouldGarble(t *testing.T) {
	path := filepath.Join(t.TempDir(), "a.txt")
	for name, data := range map[string]string{
		"bad bytes after a mark": "\ufeffa\ncaf\xe9", "half a pair": "\xff\xfe\n\x00\x3d\xd8a\x00", "UTF-16 without a mark": "\n\x00a\x00",
		"cut UTF-16": "\xff\xfe\n\x00a", "UTF-32": "\xff\xfe\n\x00\x00\x00", "Windows-1252": "\n\x80 5",
	} {
		if err := os.WriteFile(path, []byte(data), 0o600); err != nil {
			t.Fatal(err)
		}
		if got, err := textfile.Read(path, 99); err == nil || !strings.HasPrefix(err.Error(), path+": line 2 ") {
			t.Errorf("%s: got %q, %v", name, got, err)
		}
	}
	if got, err := io.ReadAll(textfile.NewReader(strings.NewReader("\ufeffcaf\xe9 "))); err == nil {
		t.Errorf("a reader passed %q", got)
	}
}

func TestCleanTextIsNotCopied(t *testing.T) {
	data := []byte("café")
	if got, _ := textfile.Decode(data); &got[0] != &data[0] {
		t.Error("the text was copied")
	}
}

func TestReadNamesTheFileAndTheCause(t *testing.T) {
	path := filepath.Join(t.TempDir(), "a.txt")
	if _, err := textfile.Read(path, 9); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("missing file: %v", err)
	}
	if err := os.WriteFile(path, []byte("a\ncaf\xe9\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	if _, err := textfile.Read(path, 7); err == nil || !strings.HasPrefix(err.Error(), path+": line 2 ") {
		t.Errorf("Latin-1: %v", err)
	}
	if _, err := textfile.Read(path, 6); !errors.Is(err, textfile.ErrTooLarge) {
		t.Errorf("large file: %v", err)
	}
	if _, err := textfile.ReadAll(rand.Reader, 1000); !errors.Is(err, textfile.ErrTooLarge) {
		t.Errorf("endless input: %v", err)
	}
}

func TestPositionCountsCharacters(t *testing.T) {
	if line, column := textfile.Position([]byte("a\r\néb"), 5); line != 2 || column != 2 {
		t.Errorf("got %d:%d, want 2:2", line, column)
	}
}
