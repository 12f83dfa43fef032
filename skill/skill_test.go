package skill_test

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/errand/errand/skill"
)

const clean = "---\nname: audit\ndescription: >\n  Audit the\n  café's books\nallowed-tools: read_* Bash(git add:*), GET /books\nlicense: MIT\n---\n\n# Audit\n\n---\nCount twice.\n"

func write(t testing.TB, files map[string]string) string {
	dir := t.TempDir()
	for name, text := range files {
		path := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

func TestASkillReadsTheSameHoweverItIsSaved(t *testing.T) {
	for name, text := range map[string]string{
		"old/SKILL.md": strings.ReplaceAll(clean, "\n", "\r"),
		"a/SKILL.md":   clean, "group/b/skill.md": "\uFEFF" + strings.ReplaceAll(clean, "\n", "\r\n"), "SKILL.md": "\n\n" + strings.Replace(clean, "name:", "Name:", 1),
	} {
		skills, problems := skill.Load(write(t, map[string]string{name: text}))
		if len(skills) != 1 || problems != nil {
			t.Fatalf("%s gave %v, %v", name, skills, problems)
		}
		s := skills[0]
		got := []any{s.Name, s.Description, s.Instructions, s.AllowedTools}
		if want := []any{"audit", "Audit the café's books", "# Audit\n\n---\nCount twice.", []string{"read_*", "Bash(git add:*)", "GET /books"}}; !reflect.DeepEqual(got, want) {
			t.Errorf("%s gave %q", name, got)
		}
	}
}

func TestFrontMatterLoadsAsPeopleWriteIt(t *testing.T) {
	for front, want := range map[string]string{
		"description: Refunds. Use when: lost":                          "Refunds. Use when: lost",
		"description: Refunds\nargument-hint: [a] [b]":                  "Refunds",
		"description: [beta] Refunds for ticket #12 # not this":         "[beta] Refunds for ticket #12",
		"description: Refunds,\n  when: lost\nmetadata:\n  name: other": "Refunds, when: lost",
		"description: \"Quick\" refunds\nuser-invocable: Yes":           `"Quick" refunds`,
		"description: 'It''s for refunds'\nallowed-tools: *":            "It's for refunds",
		"description: `refund` or @pay\nallowed-tools:\n- Read\n- Grep": "`refund` or @pay",
		"description:Refunds\n# a comment: here":                        "Refunds",
		"  description: Refunds\n  license: MIT":                        "Refunds",
	} {
		skills, problems := skill.Load(write(t, map[string]string{"refunds/SKILL.md": "---\n" + front + "\n---\nBody"}))
		if len(skills) != 1 || skills[0].Name != "refunds" || skills[0].Description != want {
			t.Errorf("%q gave %+v, %v", front, skills, problems)
		}
	}
}

func TestABrokenSkillIsPlacedAndTheOthersLoad(t *testing.T) {
	for text, want := range map[string]string{
		"# No front matter":                                        ":1: the file must begin",
		"---\ndescription: d\nname: two words\n---\n":              ":3: the name",
		"---\nname: b\n---\n":                                      "the description is missing",
		"---\nname: b\ndescription: d\nuser-invocable: [1]\n---":   ":4: user-invocable",
		"---\nname: b\ndescription: d\nallowed-tools: {a: 1}\n---": ":4: allowed-tools",
		clean: "is taken",
	} {
		skills, problems := skill.Load(write(t, map[string]string{"a/SKILL.md": clean, "b/SKILL.md": text}))
		if got := fmt.Sprint(problems); len(skills) != 1 || !strings.Contains(got, filepath.Join("b", "SKILL.md")) || !strings.Contains(got, want) {
			t.Errorf("%q gave %d skills and %s, want %s", text, len(skills), got, want)
		}
	}
}

func TestNoLinkLeadsOutOfASkill(t *testing.T) {
	dir := write(t, map[string]string{"a/SKILL.md": clean, "a/notes.md": "inside", "private.txt": "outside"})
	if err := os.Symlink("../private.txt", filepath.Join(dir, "a", "link.txt")); err != nil {
		t.Skip("this system makes no links:", err)
	}
	skills, _ := skill.Load(dir)
	for name, want := range map[string]string{"notes.md": "inside", "link.txt": "", "../private.txt": ""} {
		if got, _ := fs.ReadFile(skills[0].Files, name); string(got) != want {
			t.Errorf("%s gave %q", name, got)
		}
	}
}

func FuzzLoad(f *testing.F) {
	f.Add(clean)
	f.Fuzz(func(t *testing.T, text string) {
		if skills, problems := skill.Load(write(t, map[string]string{"SKILL.md": text})); len(skills)+len(problems) != 1 {
			t.Fatalf("got %v and %v", skills, problems)
		}
	})
}

func ExampleLoad() {
	skills, problems := skill.Load("../examples/research/skills")
	fmt.Println(skills[0].Name, problems)
	// Output: brief []
}
