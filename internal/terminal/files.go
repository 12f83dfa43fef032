package terminal

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand"
	"github.com/errand/errand/event"
	"github.com/errand/errand/internal/textfile"
)

// ReadFiles reads files that a person has named.
func ReadFiles(paths ...string) ([]event.Attachment, error) {
	var files []event.Attachment
	for _, path := range paths {
		f, err := os.Open(path)
		if err != nil {
			return nil, err
		}
		data, err := textfile.ReadAll(f, errand.MaxFile)
		_ = f.Close()
		if errors.Is(err, textfile.ErrTooLarge) {
			err = fmt.Errorf("%s: %w", path, err)
		}
		if err != nil {
			return nil, err
		}
		files = append(files, errand.File(path, data).File)
	}
	return files, nil
}

// typedPath reads a path as it is typed, or as a terminal quotes a dropped file.
func typedPath(text string) string {
	text = strings.TrimSpace(text)
	if _, err := os.Stat(text); err == nil {
		return text
	}
	text = unquotePath(text)
	if home, err := os.UserHomeDir(); err == nil && strings.HasPrefix(text, "~/") {
		return filepath.Join(home, text[2:])
	}
	return text
}

func takesFile(schema jsontext.Value) bool {
	return word(schema, "format") == "binary" || word(member(schema, "items"), "format") == "binary"
}

func fileFields(schema jsontext.Value) (names []string) {
	for _, property := range children(member(schema, "properties")) {
		if takesFile(property.value) {
			names = append(names, property.key)
		}
	}
	return names
}

// fillFiles reads values of --attach, each FILE or FIELD=FILE, into a request's file fields.
func fillFiles(schema jsontext.Value, values []string) (map[string][]event.Attachment, error) {
	fields := fileFields(schema)
	filled := map[string][]event.Attachment{}
	for _, value := range values {
		name, path, _ := strings.Cut(value, "=")
		i := slices.IndexFunc(fields, func(field string) bool { return field == name || strings.HasSuffix(field, "."+name) })
		switch {
		case i < 0 && len(fields) > 1:
			return nil, fmt.Errorf("--attach: write FIELD=FILE, where FIELD is one of %s", strings.Join(fields, ", "))
		case i < 0 || path == "":
			i, path = max(i, 0), value
		}
		files, err := ReadFiles(path)
		if err != nil {
			return nil, fmt.Errorf("--attach: %w", err)
		}
		filled[fields[i]] = append(filled[fields[i]], files...)
	}
	return filled, nil
}

func (c *Conversation) save(ctx context.Context, e event.Artifact) error {
	// A sub-agent's artifacts are saved when they are copied into this session.
	if c.Out == "" || e.SessionID != c.Session.ID() {
		return nil
	}
	return c.Console.SaveArtifact(ctx, c.Session, e, c.Out)
}

// SaveArtifact writes an artifact into dir. Its name comes from a model or an
// API, so it cannot lead out of dir, nor replace a file that holds anything but
// an earlier version.
func (c *Console) SaveArtifact(ctx context.Context, session *errand.Session, e event.Artifact, dir string) error {
	data, err := session.ReadFile(ctx, e.File)
	if err == nil {
		err = os.MkdirAll(dir, 0o777)
	}
	if err != nil {
		return fmt.Errorf("save %s: %w", e.File.Name, err)
	}
	name := legalName(filepath.Base(line(e.File.Name, 200)))
	if !filepath.IsLocal(name) || name == "." {
		name = "file"
	}
	extension := filepath.Ext(name)
	path := filepath.Join(dir, name)
	for n := 2; !replaceable(ctx, session, e, path); n++ {
		path = filepath.Join(dir, fmt.Sprintf("%s-%d%s", strings.TrimSuffix(name, extension), n, extension))
	}
	if err := os.WriteFile(path, data, 0o666); err != nil {
		return fmt.Errorf("save %s: %w", e.File.Name, err)
	}
	c.Notef("Saved %s", path)
	return nil
}

// replaceable reports whether path is free, or holds a version of the artifact.
func replaceable(ctx context.Context, session *errand.Session, e event.Artifact, path string) bool {
	info, err := os.Lstat(path)
	if err != nil {
		return true
	}
	if !info.Mode().IsRegular() || info.Size() > errand.MaxFile {
		return false
	}
	present, unreadable := os.ReadFile(path)
	for logged, err := range session.Log(ctx, 0) {
		if err != nil || unreadable != nil {
			break
		}
		if version, ok := logged.(event.Artifact); ok && version.File.Name == e.File.Name {
			if data, err := session.ReadFile(ctx, version.File); err == nil && slices.Equal(data, present) {
				return true
			}
		}
	}
	return false
}
