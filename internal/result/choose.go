package result

import (
	"cmp"
	"fmt"
	"iter"
	"math"
	"slices"
	"strings"
)

// all yields f and the fields below it, parents first.
func (f *field) all() iter.Seq[*field] {
	return func(yield func(*field) bool) { f.walk(yield) }
}

func (f *field) walk(yield func(*field) bool) bool {
	return yield(f) && !slices.ContainsFunc(f.kids, func(kid *field) bool { return !kid.walk(yield) })
}

// priority favours a cheap field over a dear one of the same weight, allowing
// for the fact that a field with many values says more.
func (f *field) priority() float64 {
	return f.weight / math.Pow(float64(f.cost)/math.Sqrt(float64(f.count))+10, 0.35)
}

func byPriority(a, b *field) int { return cmp.Compare(b.priority(), a.priority()) }
func byWeight(a, b *field) int   { return cmp.Compare(b.weight, a.weight) }

// purse pays for the fields of a view.
type purse struct{ spent int }

// show shows f, and the fields above it, unless the total would pass limit.
func (p *purse) show(f *field, limit int) bool {
	cost := 0
	for up := f; up != nil && !up.shown; up = up.parent {
		cost += up.cost
	}
	if cost > 0 && p.spent+cost > limit {
		return false
	}
	p.spent += cost
	for ; f != nil; f = f.parent {
		f.shown = true
	}
	return true
}

// choose decides which fields are shown. It spends about usual tokens, and up to
// budget on what identifies the items of a long list and what the request asks
// for. It reports false if not even the former fits.
func (f *field) choose(usual, budget int) bool {
	var leaves []*field
	for each := range f.all() {
		each.shown, each.textLimit = false, preview
		if each.isLeaf() && !each.spare {
			leaves = append(leaves, each)
		}
	}
	slices.SortStableFunc(leaves, byPriority)

	var p purse
	usual -= usual / 8 // for the notice
	stretched := budget - budget/4
	for _, essential := range f.essentials(f.size) {
		if !p.show(essential, stretched) {
			return false
		}
	}
	asked := slices.DeleteFunc(slices.Clone(leaves), func(leaf *field) bool {
		return !leaf.named && !leaf.marks || leaf.weight < 0.9 || leaf.texts > 0
	})
	slices.SortStableFunc(asked, byWeight)
	limit := min(stretched, usual+3*p.spent)
	for _, leaf := range asked {
		p.show(leaf, limit)
	}
	limit = max(usual, min(p.spent+min(p.spent/2, usual), budget-budget/8))
	before := p.spent
	for _, leaf := range leaves {
		if leaf.needed {
			p.show(leaf, stretched)
		}
	}
	limit = min(limit+p.spent-before, max(limit, stretched)) // they take no other field's place
	// A request may speak of time in words that are not known here, so items get a date where there is room.
	dates := slices.DeleteFunc(slices.Collect(f.all()), func(each *field) bool {
		return each.times < minRows || each.parent == nil || !each.parent.isMainList()
	})
	if len(dates) > 0 && !slices.ContainsFunc(dates, func(date *field) bool { return date.shown }) {
		p.show(dates[0], min(usual, stretched))
	}
	for _, leaf := range leaves {
		if leaf.weight < 0.3 && leaf.cost > usual/8 {
			continue // such as a link on every item: dear, and seldom needed
		}
		if !p.show(leaf, limit) || leaf.moreText == 0 || leaf.count >= minRows && !leaf.named {
			continue
		}
		// A text near the top, such as the body of an article, is worth more
		// than the lesser fields that follow.
		p.lengthen(leaf, int(float64(limit-p.spent)*min(leaf.weight, 1)/2))
	}
	for _, leaf := range leaves {
		if leaf.shown && leaf.moreText > 0 {
			p.lengthen(leaf, limit-p.spent)
		}
	}
	return f.shown
}

// lengthen spends up to most tokens on showing more of f's long texts.
func (p *purse) lengthen(f *field, most int) {
	wanted := f.moreText - (f.textLimit-preview)*f.texts
	switch {
	case wanted <= 0 || most <= 0:
	case wanted <= most:
		f.textLimit = preview + f.moreText
		p.spent += wanted
	default:
		f.textLimit += most / f.texts
		p.spent += most
	}
}

// essentials returns the fields without which the main lists of a value are of
// no use: the id and the name of their items, or else their best field.
func (f *field) essentials(whole int) []*field {
	if f.size*4 < whole {
		return nil
	}
	if f.items < minRows*max(f.lists, 1) {
		var found []*field
		for _, kid := range f.kids {
			found = append(found, kid.essentials(whole)...)
		}
		return found
	}
	found := slices.DeleteFunc([]*field{f.byKey[rowColumn], f.byKey[noteColumn]}, func(added *field) bool { return added == nil })
	leaves := slices.DeleteFunc(slices.Collect(f.all()), func(each *field) bool { return !each.isLeaf() || each.spare })
	slices.SortStableFunc(leaves, byWeight)
	// An item may have both an id and a number, and either may be the one in use.
	anyID := func(leaf *field) bool { return leaf.role == identifier || leaf.isID() && leaf.parent == f }
	ownID := func(leaf *field) bool { return leaf.role == identifier && leaf.parent == f }
	for _, wanted := range []func(*field) bool{anyID, (*field).isLabel, ownID} {
		i := slices.IndexFunc(leaves, func(leaf *field) bool {
			return wanted(leaf) && len(leaf.distinct) > 1 && leaf.count <= f.items && !slices.Contains(found, leaf) &&
				leaf.weight >= f.weight/3
		})
		if i >= 0 {
			found = append(found, leaves[i])
		}
	}
	if len(found) == 0 && len(leaves) > 0 {
		return []*field{slices.MinFunc(leaves, byPriority)}
	}
	return found
}

// hidden names the fields that are not shown, such as "owner{url,email},tags[12]".
// The most likely to be needed are named, up to most of them, and the others counted.
func (f *field) hidden(most int) string {
	var hidden []*field
	for each := range f.all() {
		if !each.shown && each.parent.shown {
			hidden = append(hidden, each)
		}
	}
	slices.SortStableFunc(hidden, byWeight)
	named := map[*field]bool{}
	for _, each := range hidden[:min(len(hidden), most)] {
		for ; each != nil; each = each.parent {
			named[each] = true
		}
	}
	if len(hidden) > most {
		return fmt.Sprintf("%s and %d more", f.names(named), len(hidden)-most)
	}
	return f.names(named)
}

func (f *field) names(named map[*field]bool) string {
	var names []string
	for _, kid := range f.kids {
		if !named[kid] {
			continue
		}
		name := columnName(kid.key)
		switch {
		case kid.shown:
			name += "{" + kid.names(named) + "}"
		case kid.items > 0:
			name += fmt.Sprintf("[%d]", kid.items)
		case len(kid.kids) > 0:
			name += "{…}"
		}
		names = append(names, name)
	}
	return strings.Join(names, ",")
}
