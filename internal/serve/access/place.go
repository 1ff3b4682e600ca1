package access

import (
	"cmp"
	"slices"
	"strings"

	"bergfs/internal/vfs"
)

// namesOf splits a path. The top of the tree has no names.
func namesOf(path string) []string {
	return slices.DeleteFunc(strings.Split(path, "/"), func(name string) bool { return name == "" || name == "." })
}

func pathOf(names []string) string { return cmp.Or(strings.Join(names, "/"), ".") }

func hasPrefix(names, prefix []string) bool {
	return len(names) >= len(prefix) && slices.Equal(names[:len(prefix)], prefix)
}

// The names that lead out of a path which is narrower than a table.
var (
	// storedSteps lead to stored files, with their deleted rows and dropped columns.
	storedSteps = []string{"data"}
	// historySteps also lead to what other versions hold.
	historySteps = slices.Concat(storedSteps, []string{"blame", "undo"})
	// groupingSteps also tell of rows that a filter leaves out.
	groupingSteps = slices.Concat(historySteps, []string{"split", "by"})
	// querySteps also tell of columns that a select/ leaves out, and pick other rows for a limit/.
	querySteps = slices.Concat(groupingSteps, []string{"where", "select", "order"})
)

// place is a path through no link.
type place struct {
	names []string
	// viewDepth is how many of the names lead to rows/<id> or diff/<id>..<id>, or 0.
	viewDepth int
}

func placeOf(item *vfs.Item) place {
	p := place{names: namesOf(item.Path())}
	version := item.Version()
	if version != nil && (version.Parent().Name() == "rows" || version.Parent().Name() == "diff") {
		p.viewDepth = len(namesOf(version.Path()))
	}
	return p
}

func (p place) child(name string) place {
	return place{names: append(slices.Clip(p.names), name), viewDepth: p.viewDepth}
}

// isCoveredBy reports whether a path of the user's lets them read this one.
func (p place) isCoveredBy(root []string) bool {
	if !hasPrefix(p.names, root) {
		return false
	}
	barred := p.stepsBarredBy(root)
	for i := p.viewDepth; barred != nil && i < len(p.names); i += stepLength(p.names[i]) {
		if i >= len(root) && slices.Contains(barred, p.names[i]) {
			return false
		}
	}
	return true
}

func (p place) stepsBarredBy(root []string) []string {
	switch {
	case p.viewDepth == 0 || len(root) < p.viewDepth-1:
		return nil
	case len(root) < p.viewDepth:
		return storedSteps
	case len(root) == p.viewDepth:
		return historySteps
	case onlyFilters(root[p.viewDepth:]):
		return groupingSteps
	}
	return querySteps
}

// onlyFilters reports whether some steps leave all of the columns of the rows that match.
func onlyFilters(steps []string) bool {
	for i := 0; i < len(steps); i += stepLength(steps[i]) {
		if steps[i] != "where" && steps[i] != "split" {
			return false
		}
	}
	return true
}

// holdsSteps reports whether the place is a view, in which steps can be taken.
func (p place) holdsSteps() bool {
	i := p.viewDepth
	for i < len(p.names) {
		i += stepLength(p.names[i])
	}
	return p.viewDepth > 0 && i == len(p.names)
}

// stepLength is how many names a step takes, its own included.
func stepLength(step string) int {
	if step == "split" {
		return 3
	}
	return 2
}
