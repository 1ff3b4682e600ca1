package nodes

import (
	"bergfs/iceberg"
	"bergfs/internal/fault"
	"bergfs/internal/query"
	"bergfs/internal/render"
	"bergfs/internal/rows"
	"bergfs/resolver"
)

// stepMembers are the directories of the steps that the view has not taken yet.
func (v *rowsView) stepMembers() []member {
	members := []member{asMember(v.Place, v)}
	if v.spec.Filter == nil {
		members = append(members, v.whereMember())
	}
	if v.spec.Select == nil {
		members = append(members, selectMember(v.Place, query.ViewNames(v.version.Schema), v))
	}
	if v.spec.Order == nil {
		members = append(members, parsingMember(v.Place, "order", orderParser{view: v}))
	}
	if v.spec.Limit == nil {
		members = append(members, parsingMember(v.Place, "limit", limitParser{view: v}))
	}
	return members
}

func (v *rowsView) filtered(place Place, filter *iceberg.Filter) Dir {
	spec := v.spec
	spec.Filter = filter
	return v.withSpec(place, spec)
}

func (v *rowsView) selected(place Place, selection *rows.Selection) Dir {
	spec := v.spec
	spec.Select = selection
	return v.withSpec(place, spec)
}

// refusal is why a name failed to parse, or a plain miss if it was no attempt.
func refusal(err error, isAttempt bool) error {
	if isAttempt {
		return err
	}
	return fault.ErrNoEntry
}

// selectable is a view whose columns select/ can choose.
type selectable interface {
	selected(place Place, selection *rows.Selection) Dir
}

func selectMember(dir Place, names query.Names, view selectable) member {
	return parsingMember(dir, "select", selectionParser{names: names, view: view})
}

// selectionParser reads the names in select/.
type selectionParser struct {
	names query.Names
	view  selectable
}

func (p selectionParser) parse(dir Place, name string) (Node, error) {
	text := resolver.Unescape(name)
	selection, err := query.ParseSelection(text, p.names)
	if err != nil {
		return nil, refusal(err, attemptsColumns(text, p.names))
	}
	return p.view.selected(dir.child(name), selection), nil
}

// orderParser reads the names in order/.
type orderParser struct{ view *rowsView }

func (p orderParser) parse(dir Place, name string) (Node, error) {
	text := resolver.Unescape(name)
	names := query.ViewNames(p.view.version.Schema)
	order, err := query.ParseOrder(text, names)
	if err != nil {
		return nil, refusal(err, attemptsColumns(text, names))
	}
	spec := p.view.spec
	spec.Order = order
	return p.view.withSpec(dir.child(name), spec), nil
}

// limitParser reads the names in limit/.
type limitParser struct{ view *rowsView }

func (p limitParser) parse(dir Place, name string) (Node, error) {
	text := resolver.Unescape(name)
	limit, err := query.ParseLimit(text)
	if err != nil {
		return nil, refusal(err, attemptsLimit(text))
	}
	spec := p.view.spec
	spec.Limit = &limit
	return p.view.withSpec(dir.child(name), spec), nil
}

// formattable is a view whose files as/ can give in any format.
type formattable interface {
	formattedMembers(dir Place, encoder render.Encoder) []member
}

// formatChecker is a formattable that can tell at once if a format does not suit its columns.
type formatChecker interface {
	checkFormat(encoder render.Encoder) error
}

func asMember(dir Place, view formattable) member {
	return parsingMember(dir, "as", formatParser{view: view})
}

// formatParser reads the names in as/.
type formatParser struct{ view formattable }

func (p formatParser) parse(dir Place, name string) (Node, error) {
	encoder, err := render.ParseFormat(name)
	if err != nil {
		return nil, refusal(err, render.AttemptsFormat(name) || !isProbe(name))
	}
	if checker, ok := p.view.(formatChecker); ok {
		if err := checker.checkFormat(encoder); err != nil {
			return nil, err
		}
	}
	place := dir.child(name)
	return newSmallDir(place, &formattedView{Place: place, view: p.view, encoder: encoder}), nil
}

// formattedView is a directory in as/.
type formattedView struct {
	Place
	view    formattable
	encoder render.Encoder
}

func (v *formattedView) members() []member { return v.view.formattedMembers(v.Place, v.encoder) }
