// Package skill reads skills from folders in the open Agent Skills format.
package skill

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json"

	"github.com/errand/errand"
	"github.com/errand/errand/internal/lazy"
	"github.com/errand/errand/internal/textfile"
)

const (
	fileName  = "SKILL.md"
	sizeLimit = 1 << 20
	// maxDepth allows for skills that are sorted into folders.
	maxDepth       = 4
	maxDescription = 4096
)

// Load reads each folder that is a skill or has skills below it. A broken skill
// gives an error with its file and line, and the others still load.
func Load(dirs ...string) (skills []errand.Skill, problems []error) {
	origin := map[string]string{}
	for _, dir := range dirs {
		files, err := find(dir, maxDepth)
		if err == nil && len(files) == 0 {
			err = fmt.Errorf("%s holds no %s: name a skill's folder, or a folder of them", dir, fileName)
		}
		if err != nil {
			problems = append(problems, err)
		}
		for _, file := range files {
			s, err := read(file)
			if other := origin[strings.ToLower(s.Name)]; err == nil && other != "" {
				err = fmt.Errorf("%s:1: the name %q is taken by %s", file, s.Name, other)
			}
			if err != nil {
				problems = append(problems, err)
				continue
			}
			skills, origin[strings.ToLower(s.Name)] = append(skills, s), file
		}
	}
	return skills, problems
}

func find(dir string, depth int) (files []string, err error) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, fmt.Errorf("read skills: %w", err)
	}
	if i := slices.IndexFunc(entries, func(e fs.DirEntry) bool { return strings.EqualFold(e.Name(), fileName) }); i >= 0 {
		return []string{filepath.Join(dir, entries[i].Name())}, nil
	}
	for _, entry := range entries {
		sub := filepath.Join(dir, entry.Name())
		if info, failure := os.Stat(sub); failure == nil && info.IsDir() && depth > 0 && !strings.HasPrefix(entry.Name(), ".") {
			found, failure := find(sub, depth-1)
			files, err = append(files, found...), errors.Join(err, failure)
		}
	}
	return files, err
}

func read(file string) (errand.Skill, error) {
	text, err := textfile.Read(file, sizeLimit)
	if err != nil {
		return errand.Skill{}, err
	}
	dir, err := filepath.Abs(filepath.Dir(file))
	if err != nil {
		return errand.Skill{}, err
	}
	s, line, err := parse(string(text), filepath.Base(dir))
	if err != nil {
		return s, fmt.Errorf("%s:%d: %w", file, line, err)
	}
	s.Files = folder(dir)
	return s, nil
}

// folder is a file system that no path or link leads out of.
type folder string

func (f folder) Open(name string) (fs.File, error) { return os.OpenInRoot(string(f), name) }

var (
	frontMatter = lazy.Regexp(`(?s)\A(\s*---[ \t]*\n(?:.*?\n)??)---[ \t]*(?:\n|\z)`)
	validName   = lazy.Regexp(`^[\p{L}\p{N}][\p{L}\p{M}\p{N}_-]*$`)
	// A tool is a word, perhaps with a scope in brackets, or "METHOD /path".
	toolName = lazy.Regexp(`[A-Z]+ /[^\s,]*|[^\s,(]+(?:\([^)]*\))?`)
)

// parse returns the skill in a file's text, or the line of what is wrong.
func parse(text, folderName string) (s errand.Skill, line int, err error) {
	text = strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text)
	match := frontMatter().FindStringSubmatch(text)
	if match == nil {
		return s, 1, errors.New(`the file must begin with a name and a description in YAML, between two lines of "---"`)
	}
	fields := readFields(match[1]) // with its opening line, so that lines count as in the file
	s.Name, s.Description = cmp.Or(fields["name"].text(), folderName), fields["description"].text()
	s.Instructions = strings.TrimSpace(text[len(match[0]):])
	when := fields["when-to-use"].text()
	invocable, ok := fields["user-invocable"].flag(true)
	if s.ModelOnly = !invocable; !ok {
		return s, fields["user-invocable"].at(), errors.New("user-invocable must be true or false")
	}
	if s.PersonOnly, ok = fields["disable-model-invocation"].flag(false); !ok {
		return s, fields["disable-model-invocation"].at(), errors.New("disable-model-invocation must be true or false")
	}
	if s.AllowedTools, err = readTools(fields["allowed-tools"]); err != nil {
		return s, fields["allowed-tools"].at(), err
	}
	switch {
	case !validName().MatchString(s.Name) || utf8.RuneCountInString(s.Name) > 64:
		return s, fields["name"].at(), fmt.Errorf("the name is %q: give up to 64 letters, digits and hyphens", s.Name)
	case s.Description == "":
		return s, fields["description"].at(), errors.New("the description is missing: say what the skill does and when to use it")
	case utf8.RuneCountInString(s.Description+when) > maxDescription:
		return s, fields["description"].at(), fmt.Errorf("the description is over %d characters: move the details into the body", maxDescription)
	}
	s.Description = strings.TrimSpace(s.Description + " " + when)
	return s, 0, nil
}

func readTools(f *field) (tools []string, err error) {
	if f == nil {
		return nil, nil
	}
	value := f.yaml()
	if value.Kind() != '[' && value.Kind() != '{' {
		return toolName().FindAllString(strings.Trim(f.text(), "[]"), -1), nil
	}
	if json.Unmarshal(value, &tools) != nil {
		return nil, errors.New("allowed-tools must be names, in a list or with spaces between them")
	}
	return tools, nil
}
