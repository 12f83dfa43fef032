package recipe

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand"
	"github.com/errand/errand/internal/catalog"
	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/names"
	"github.com/errand/errand/internal/recent"
	"github.com/errand/errand/internal/recipeinfo"
	"github.com/errand/errand/internal/same"
	"github.com/errand/errand/internal/schema"
	"github.com/errand/errand/internal/visit"
	"github.com/errand/errand/store"
	"github.com/errand/errand/tool"
)

// Config says which recipes a [Book] has.
type Config struct {
	// Dir, if set, is the operator's folder.
	Dir string
	// Bundled are recipes that come with the program. They count as the folder's,
	// so each needs a File by which to list it.
	Bundled []*Recipe
	// Personal adds save_recipe, with which people keep recipes of their own in the store.
	// A session that is not one person's has none: see [memory.OwnerOf].
	Personal bool
	// Unowned names the person whose recipes a session with no owner has.
	Unowned string
}

// Book is a [tool.Source] of an agent's other tools, the operator's recipes, and the
// recipes of whoever asks. No recipe ever hides another tool. It is safe for concurrent use.
type Book struct {
	config Config
	rt     *errand.Runtime
	others tool.Source
	// chat is offered to all, and list only to those who have a recipe.
	chat tool.Set
	list *tool.Tool

	writing sync.Mutex // held while the folder changes
	folder  atomic.Pointer[folder]
	// changes counts this process's writes to the store.
	changes atomic.Int64
	owners  recent.Cache[ownerKey, []*tool.Tool]
}

// folder is the operator's recipes, and the tools that every owner has.
type folder struct {
	recipes []*Recipe
	shared  tool.Source
}

// ownerKey is all that one owner's tools depend on.
type ownerKey struct {
	stored  store.Key
	version int64
	shared  []*tool.Tool
}

func (a ownerKey) equal(b ownerKey) bool {
	return a.stored == b.stored && a.version == b.version && same.Items(a.shared, b.shared)
}

// Open reads the folder, and refuses a recipe that has the name of one of the other
// tools, which may be nil. Give the book to an agent in their place, under any policy.
func Open(ctx context.Context, others tool.Source, config Config) (*Book, error) {
	b := &Book{config: config, others: tool.Join(others)}
	if config.Personal {
		b.chat, b.list = b.chatTools()
	}
	var recipes []*Recipe
	var unread error
	if config.Dir != "" {
		recipes, unread = Load(config.Dir)
	}
	tools, err := b.others.Tools(ctx)
	taken := namesOf(tools)
	for _, r := range config.Bundled {
		same := alike(r.Name)
		if !slices.ContainsFunc(recipes, func(file *Recipe) bool { return same(file.Name) }) { // such a file replaces it
			recipes = append(recipes, r)
		}
	}
	for _, r := range recipes {
		err = errors.Join(err, taken.checkFree(r))
	}
	b.setFolder(recipes)
	return b, errors.Join(unread, err)
}

func (b *Book) setFolder(recipes []*Recipe) {
	b.folder.Store(&folder{recipes, tool.Join(b.others, Tools(recipes), b.chat)})
}

// Attach gives the book the store and the agent of rt, which all its methods but
// Tools need. Call it before rt is used. It refuses a recipe that a built-in tool would hide.
func (b *Book) Attach(rt *errand.Runtime) (err error) {
	b.rt = rt
	taken := namesOf(b.agent().Builtins)
	for _, r := range b.folder.Load().recipes {
		err = errors.Join(err, taken.checkFree(r))
	}
	return err
}

// agent returns the one that carries out a call with no model.
func (b *Book) agent() *errand.Agent {
	if roster, ok := errand.HandlerAs[errand.Roster](b.rt.Handler()); ok && len(roster.Agents()) > 0 {
		return roster.Agents()[0]
	}
	return &errand.Agent{Tools: b}
}

// Tools returns the tools of the owner that ctx names: see [tool.WithCaller]. All
// who have no recipe get the same slice, and so share one catalogue.
func (b *Book) Tools(ctx context.Context) ([]*tool.Tool, error) {
	shared, err := b.folder.Load().shared.Tools(ctx)
	run := visit.From(ctx)
	if err != nil || run == nil || !b.config.Personal || b.rt == nil {
		return shared, err
	}
	value, err := b.readOnce(ctx, run)
	if err != nil || value.version == 0 {
		return shared, err
	}
	return b.owners.Get(ownerKey{value.key, value.version, shared}, ownerKey.equal, func() ([]*tool.Tool, error) {
		own, err := value.decode()
		taken, tools := namesOf(shared), slices.Clone(shared)
		for _, saved := range own {
			if r := saved.recipe(); taken.checkFree(r) == nil { // the operator may have taken the name since
				tools = append(tools, r.Tool())
			}
		}
		if taken[names.Loose(b.list.Name)] == "" {
			tools = append(tools, b.list)
		}
		return tools, err
	})
}

// Entry is a recipe as it is listed, with what [Recipe.Check] finds.
type Entry = recipeinfo.Entry

// List returns the operator's recipes and then an owner's, checked against the agent's tools.
func (b *Book) List(ctx context.Context, owner string) (list []Entry, err error) {
	tools, err := b.catalogOf(ctx, owner)
	if err != nil {
		return nil, err
	}
	shared, err := b.folder.Load().shared.Tools(ctx)
	if err != nil {
		return nil, err
	}
	own, err := b.own(ctx, owner, "")
	recipes, taken := slices.Clone(b.folder.Load().recipes), namesOf(shared)
	for _, saved := range own {
		recipes = append(recipes, saved.recipe())
	}
	for _, r := range recipes {
		entry := Entry{Name: r.Name, Description: r.Description, Input: r.Input, File: r.File, Own: r.File == "", Text: r.Text}
		switch {
		case entry.Own && taken.checkFree(r) != nil:
			entry.Findings = []Finding{{Line: 1, Message: "another tool has this name now: save it under a new one", Fails: true}}
		case tools.Get(r.Name) == nil:
			entry.Findings = []Finding{{Line: 1, Message: "the policy does not allow this recipe: a selector for all is {tag: " + Tag + "}", Fails: true}}
		default:
			entry.Findings = r.check(tools)
		}
		list = append(list, entry)
	}
	return list, err
}

func (b *Book) catalogOf(ctx context.Context, owner string) (*catalog.Catalog, error) {
	agent := b.agent()
	caller, err := b.rt.Caller(ctx, owner)
	if err != nil {
		return nil, err
	}
	tools, err := tool.Join(agent.Tools).Tools(tool.WithCaller(ctx, caller))
	if err != nil {
		return nil, err
	}
	return catalog.New(tools, catalog.Settings{Builtins: agent.Builtins, Personal: agent.Personal})
}

// CheckInput refuses a recipe that an owner does not have, and an input that does not
// fit it. Run it with [errand.Session.Call]. The error matches [errand.ErrInvalid].
func (b *Book) CheckInput(ctx context.Context, owner, name string, input jsontext.Value) error {
	tools, err := b.catalogOf(ctx, owner)
	if err != nil {
		return err
	}
	entry := tools.Get(name)
	if entry == nil || entry.Tool.Script == nil || entry.Builtin {
		return b.missing(ctx, owner, name)
	}
	if entry.Err != nil {
		return entry.Err
	}
	if input == nil {
		input = jsontext.Value("{}")
	}
	if problems := entry.Form.Check(entry.Form.Repair(input)); problems != nil {
		return fault.Invalid("the input does not fit %s: %s", name, schema.List(problems))
	}
	return nil
}

func (b *Book) missing(ctx context.Context, owner, name string) error {
	list, err := b.List(ctx, owner)
	if err != nil {
		return err
	}
	var known []string
	for _, entry := range list {
		known = append(known, entry.Name)
	}
	if slices.Contains(known, name) {
		return fault.Invalid("the policy does not allow the recipe %s, or another tool has its name", name)
	}
	return fault.Invalid("there is no recipe %.64q%s", name, hint(name, known))
}

// CheckFree refuses a recipe that has the name of one of the agent's other tools.
func (b *Book) CheckFree(ctx context.Context, r *Recipe) error {
	others, err := b.others.Tools(ctx)
	if err != nil {
		return err
	}
	return namesOf(slices.Concat(others, b.agent().Builtins)).checkFree(r)
}

// CanWrite reports whether the book has a folder for [Book.Write].
func (b *Book) CanWrite() bool { return b.config.Dir != "" }

// Write puts a session's last program into the folder, as [FromSession] and
// [Recipe.Write] do, and makes it a tool at once. It is for operators alone.
func (b *Book) Write(ctx context.Context, session *errand.Session, name, description string, replace bool) (path string, err error) {
	if !b.CanWrite() {
		return "", fault.Invalid("there is no folder for recipes: name one with --recipes")
	}
	r, err := FromSession(ctx, session, name, description)
	if err != nil {
		return "", err
	}
	if err := b.CheckFree(ctx, r); err != nil {
		return "", err
	}
	b.writing.Lock()
	defer b.writing.Unlock()
	r.File, err = r.Write(b.config.Dir, replace)
	if err != nil {
		return "", err
	}
	kept := slices.DeleteFunc(slices.Clone(b.folder.Load().recipes), func(old *Recipe) bool { return names.Loose(old.Name) == names.Loose(name) })
	b.setFolder(append(kept, r))
	return r.File, nil
}
