package query

import (
	"slices"
	"strings"

	"bergfs/iceberg"
	"bergfs/internal/fault"
	"bergfs/internal/rows"
	"bergfs/internal/typo"
)

// Names are the columns that a select or an order may speak of.
type Names struct {
	// Types are searched in order, and there is at least one. The first has the columns of "*".
	Types []*iceberg.Type
	// Extra can be named, but are not in "*".
	Extra []iceberg.Field
}

// NamesOf returns the columns of one or more schemas of a table.
func NamesOf(schemas ...*iceberg.Schema) Names {
	var names Names
	for _, schema := range schemas {
		names.Types = append(names.Types, &iceberg.Type{Kind: iceberg.Struct, Fields: schema.Fields})
	}
	return names
}

// ViewNames adds the metadata columns, and blame's.
func ViewNames(schemas ...*iceberg.Schema) Names {
	names := NamesOf(schemas...)
	table := names.Types[0]
	names.Extra = slices.Concat(rows.WithMetadata(table).Fields[len(table.Fields):], BlameFields(table.Fields))
	return names
}

// nameIndex has the columns of some Names, in the order in which they are searched.
type nameIndex []iceberg.Column

func (n Names) index() nameIndex {
	index := rows.ColumnsOf(n.Types[0]).All
	index = append(index, rows.ColumnsOf(&iceberg.Type{Kind: iceberg.Struct, Fields: n.Extra}).All...)
	for _, other := range n.Types[1:] {
		index = append(index, rows.ColumnsOf(other).All...)
	}
	return index
}

// IsNear reports whether a typed name is likely to be a misspelling of a column's.
func (n Names) IsNear(typed string) bool {
	return slices.ContainsFunc(n.index(), func(column iceberg.Column) bool {
		return typo.IsNear(typed, column.Path) || typo.IsNear(typed, column.Name)
	})
}

// HasStruct reports whether a name is that of a struct.
func (n Names) HasStruct(name string) bool {
	found := n.index().matches(name)
	return found != nil && found[0].Type.Kind == iceberg.Struct
}

// nearest also knows a field of a struct by its own name.
func (x nameIndex) nearest(typed string) string {
	var names []string
	for _, column := range x {
		names = append(names, column.Path)
	}
	for _, column := range x {
		names = append(names, column.Name)
	}
	place := slices.Index(names, typo.Nearest(typed, names))
	if place < 0 {
		return ""
	}
	return x[place%len(x)].Path
}

// matches returns all columns that have a path. Letter case matters only where it tells
// two columns apart.
func (x nameIndex) matches(path string) []iceberg.Column {
	var exact, similar []iceberg.Column
	for _, column := range x {
		if column.Path == path {
			exact = append(exact, column)
		} else if strings.EqualFold(column.Path, path) {
			similar = append(similar, column)
		}
	}
	isAmbiguous := slices.ContainsFunc(similar, func(column iceberg.Column) bool {
		return column.Path != similar[0].Path && column.ID != similar[0].ID
	})
	if exact != nil || isAmbiguous {
		return exact
	}
	return similar
}

// findAll returns every column that a name means in any of the types, and at least one.
func (x nameIndex) findAll(text string) ([]iceberg.Column, error) {
	path, err := unquote(text)
	if err != nil {
		return nil, err
	}
	if found := x.matches(path); found != nil {
		return found, nil
	}
	unknown := fault.Invalid.Errorf("unknown column %q", path)
	if nearest := x.nearest(path); nearest != "" {
		return nil, unknown.WithRemedy("did you mean %s?", nearest)
	}
	return nil, unknown.WithRemedy("the columns are %s", x.describe())
}

func (x nameIndex) find(text string) (iceberg.Column, error) {
	found, err := x.findAll(text)
	if err != nil {
		return iceberg.Column{}, err
	}
	return found[0], nil
}

func (x nameIndex) describe() string {
	const shown = 30
	var paths []string
	for _, column := range x {
		if len(paths) == shown {
			return strings.Join(paths, ", ") + ", and more"
		}
		if column.ID < firstBlameID && !slices.Contains(paths, column.Path) {
			paths = append(paths, column.Path)
		}
	}
	return strings.Join(paths, ", ")
}
