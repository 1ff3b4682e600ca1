package pages

import (
	"context"
	"errors"
	"path"
	"strings"

	"bergfs/internal/fault"
	"bergfs/internal/serve/access"
	"bergfs/internal/vfs"
	"bergfs/resolver"
)

// step is a step of the tree, and the name that it is given. With no name, it is not taken.
type step struct{ kind, name string }

// stepName spells a text that the tree decodes whole, such as a filter.
func stepName(text string) string {
	return resolver.Escape(strings.TrimSpace(text), func(int) bool { return false })
}

// typedName spells a text that is typed as the tree has it, such as a revision or a key.
func typedName(text string) string { return strings.ReplaceAll(strings.TrimSpace(text), "/", "%2F") }

// stepExamples are the remedy for a name that the tree does not take for an attempt.
var stepExamples = map[string]string{
	"where": "write a condition on a column, such as price > 10 and status = 'paid'",
	"as":    "choose a format from the list, and write options as header=false,delimiter=|",
}

// take returns the view that some steps lead to.
func (v *visit) take(ctx context.Context, dir *vfs.Item, steps ...step) (*vfs.Item, error) {
	for _, s := range steps {
		if s.name == "" {
			continue
		}
		if len(path.Join(dir.Path(), s.kind, s.name)) > access.MaxPathBytes {
			return nil, fault.Invalid.Errorf("with its %s/, the path is longer than %d bytes", s.kind, access.MaxPathBytes).
				WithRemedy("shorten the filter, or choose fewer columns")
		}
		stepDir, err := v.view.Find(ctx, dir, s.kind)
		if errors.Is(err, fault.ErrNoEntry) {
			return nil, fault.Invalid.Errorf("this view takes no %s/", s.kind).WithRemedy("leave it out, or start from a wider view")
		}
		if err != nil {
			return nil, err
		}
		dir, err = v.view.Find(ctx, stepDir, s.name)
		if errors.Is(err, fault.ErrNoEntry) {
			return nil, unreadableStep(s)
		}
		if err != nil {
			return nil, err
		}
	}
	return dir, nil
}

func unreadableStep(s step) error {
	remedy, isKnown := stepExamples[s.kind]
	if !isKnown {
		remedy = "name columns of this table, with commas between them"
	}
	return fault.Invalid.Errorf("%s/ cannot read %q", s.kind, resolver.Unescape(s.name)).WithRemedy("%s", remedy)
}
