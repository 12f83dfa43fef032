package errand

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/errand/errand/event"
	"github.com/errand/errand/internal/clip"
	"github.com/errand/errand/internal/fold"
	"github.com/errand/errand/internal/textfile"
	"github.com/errand/errand/tool"
	"github.com/errand/errand/tool/index"
)

// Skill is a set of instructions that costs only its name and description until
// the model or a person asks for it. Package skill reads them from folders.
type Skill struct {
	Name        string
	Description string
	// Instructions is the body. "$ARGUMENTS" in it becomes what a person typed after /name.
	Instructions string
	// AllowedTools narrows the catalogue to these names or patterns, from the skill's
	// loading until the request is done. Those that match no tool of the team, such as
	// another product's, narrow nothing. It never loosens policy.
	AllowedTools []string
	// Files holds what the instructions refer to. The model can read them, but
	// nothing in them is run.
	Files fs.FS
	// PersonOnly hides the skill from the model, and ModelOnly from /name.
	PersonOnly bool
	ModelOnly  bool
}

const (
	useSkillName = "use_skill"
	// Beyond listedSkills, the index suggests a few for each message.
	listedSkills    = 20
	suggestedSkills = 3
	skillFileLimit  = 256 << 10
)

func forModel(skills []Skill) []Skill {
	return slices.DeleteFunc(slices.Clone(skills), func(s Skill) bool { return s.PersonOnly })
}

func listSkills(skills []Skill) string {
	var list strings.Builder
	for _, s := range skills {
		fmt.Fprintf(&list, "\n- %s: %s", s.Name, strings.Join(strings.Fields(s.Description), " "))
	}
	return list.String()
}

// skillTool returns use_skill for an agent that has skills.
func (a *Agent) skillTool() *tool.Tool {
	description := "Load a skill's instructions before a task that it fits, or with file, read one of its files."
	if skills := forModel(a.Skills); len(skills) <= listedSkills {
		description += listSkills(skills)
	} else {
		description += " Skills that may fit are listed with the user's message. To search for others, give a few words as the name."
	}
	const schema = `{"type":"object","properties":{"name":{"type":"string"},"file":{"type":"string"}},"required":["name"]}`
	return ownTool(useSkillName, description, schema)
}

func (a *Agent) skill(name string) (Skill, bool) {
	i := slices.IndexFunc(a.Skills, func(s Skill) bool { return strings.EqualFold(s.Name, name) })
	if i < 0 {
		return Skill{}, false
	}
	return a.Skills[i], true
}

// matchSkills returns the few skills that fit a text best.
func (r *run) matchSkills(ctx context.Context, text string) ([]Skill, error) {
	matches, err := r.catalog.SearchSkills(ctx, index.Query{Text: text, Top: suggestedSkills})
	var skills []Skill
	for _, m := range matches {
		s, _ := r.agent.skill(m.Tool.Name)
		skills = append(skills, s)
	}
	return skills, err
}

type skillArguments struct {
	Name string `json:"name"`
	File string `json:"file"`
}

func (r *run) useSkill(ctx context.Context, _ tool.Call, in skillArguments) (res tool.Result, err error) {
	s, ok := r.agent.skill(in.Name)
	loaded := slices.ContainsFunc(r.state.Kept().Skills, func(e event.SkillActivated) bool { return e.Skill == s.Name })
	if !ok || s.PersonOnly && (!loaded || in.File == "") {
		closest, err := r.matchSkills(ctx, in.Name)
		return tool.Result{}, cmp.Or(err, fmt.Errorf("there is no skill named %q. The closest:%s", clip.Text(in.Name, 100), cmp.Or(listSkills(closest), " none")))
	}
	if in.File != "" {
		res, err = s.read(in.File)
	} else {
		activated := r.activate(ctx, s, "model", "")
		r.calls.Emit(activated)
		res = textResult(fold.SkillText(activated))
	}
	if !r.calls.FitsWhole(res.Value) {
		r.selector().Initialize() // which offers read_result
	}
	return res, err
}

func (r *run) activate(ctx context.Context, s Skill, by, arguments string) event.SkillActivated {
	text := strings.ReplaceAll(s.Instructions, "$ARGUMENTS", arguments)
	if files := s.fileNames(); len(files) > 0 {
		text += "\n\nIts files, which " + useSkillName + " reads: " + strings.Join(files, ", ")
	}
	foreign := func(pattern string) bool {
		return !slices.ContainsFunc(members(r.agent), func(a *Agent) bool {
			tools, err := a.loadCatalog(ctx, nil)
			return err != nil || tools.Knows(pattern)
		})
	}
	return event.SkillActivated{Skill: s.Name, By: by, AllowedTools: slices.DeleteFunc(slices.Clone(s.AllowedTools), foreign), Instructions: text}
}

func (s Skill) fileNames() []string {
	const most = 50
	var names []string
	if s.Files == nil {
		return nil
	}
	_ = fs.WalkDir(s.Files, ".", func(name string, d fs.DirEntry, err error) error { // an unreadable folder lists nothing
		switch {
		case err != nil || len(names) == most:
			return fs.SkipAll
		case d.IsDir() && name != "." && strings.HasPrefix(d.Name(), "."):
			return fs.SkipDir
		case d.Type().IsRegular() && !strings.EqualFold(name, "SKILL.md") && !strings.HasPrefix(d.Name(), "."):
			names = append(names, name)
		}
		return nil
	})
	return names
}

func (s Skill) read(name string) (tool.Result, error) {
	name = path.Clean(name)
	if s.Files == nil || !fs.ValidPath(name) || strings.Contains("/"+name, "/.") {
		return tool.Result{}, fmt.Errorf("the skill has no file %q; it has %q", clip.Text(name, 200), s.fileNames())
	}
	f, err := s.Files.Open(name)
	if err != nil {
		return tool.Result{}, fmt.Errorf("the skill has no file %q; it has %q", clip.Text(name, 200), s.fileNames())
	}
	defer f.Close()
	data, err := textfile.ReadAll(textfile.NewReader(f), skillFileLimit)
	if err != nil || slices.Contains(data, 0) {
		return tool.Result{}, errors.New("that file is not text, or is over 256 KiB")
	}
	return textResult(string(data)), nil
}

// loadNamedSkills loads each skill that a person has named with /name.
func (r *run) loadNamedSkills(ctx context.Context) {
	obeyed := r.state.SkillsThrough()
	for _, e := range slices.Clone(r.state.Inbox()) {
		typed, ok := e.(event.Text)
		if !ok || !typed.Human || !strings.HasPrefix(typed.Text, "/") || obeyed >= typed.Seq {
			continue
		}
		name := strings.Fields(typed.Text)[0]
		if s, ok := r.agent.skill(name[1:]); ok && !s.ModelOnly {
			r.calls.Emit(r.activate(ctx, s, "person", strings.TrimSpace(typed.Text[len(name):])))
		}
	}
}

// suggestSkills is the note that, among many skills, points the model to those that fit.
func (r *run) suggestSkills(ctx context.Context, next Upcoming) (string, error) {
	if len(forModel(r.agent.Skills)) <= listedSkills {
		return "", nil
	}
	skills, err := r.matchSkills(ctx, next.Text)
	if len(skills) == 0 {
		return "", err
	}
	return "Skills that may fit:" + listSkills(skills), err
}
