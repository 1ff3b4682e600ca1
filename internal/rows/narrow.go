package rows

import (
	"slices"

	"bergfs/iceberg"
)

// narrow makes a new reader read only what its filter and a selection, which may be nil, need.
func (r *Reader) narrow(selection *Selection) error {
	var filtered []int
	if r.filter != nil {
		filtered = r.filter.Columns()
	}
	if selection == nil && !slices.ContainsFunc(filtered, isMetadata) {
		return nil
	}
	if selection == nil {
		selection = &Selection{Picks: PicksOf(r.rowType.Fields)}
	}
	available := WithMetadata(r.rowType)
	shown, err := selection.TypeOf(available)
	if err != nil {
		return err
	}
	// A selection of all columns is the plain view, and shares its files.
	if typeDigest(shown) == typeDigest(r.rowType) && !slices.ContainsFunc(filtered, isMetadata) {
		return nil
	}
	needed := map[int]bool{}
	noteIDs(needed, shown.Fields)
	for _, id := range filtered {
		needed[id] = true
	}
	r.rowType = &iceberg.Type{Kind: iceberg.Struct, Fields: neededFields(available.Fields, needed)}
	r.digest = Digest(r.digest, typeDigest(shown), pickedIDs(selection))
	for i, field := range r.rowType.Fields {
		if isMetadata(field.ID) {
			r.metadata = append(r.metadata, i)
		}
	}
	r.filter, err = rebind(r.filter, ColumnsOf(r.rowType))
	if err != nil {
		return err
	}
	r.shape, err = selection.bind(r.rowType)
	return err
}

// pickedIDs tells what the copies in a selected type, which have ids of their own, are of.
func pickedIDs(selection *Selection) []int {
	ids := make([]int, len(selection.Picks))
	for i, pick := range selection.Picks {
		ids[i] = pick.ID
	}
	return ids
}

func noteIDs(ids map[int]bool, fields []iceberg.Field) {
	for _, field := range fields {
		ids[field.ID] = true
		noteIDs(ids, field.Type.Fields)
	}
}

// neededFields keeps some columns, and the structs around them.
func neededFields(fields []iceberg.Field, needed map[int]bool) []iceberg.Field {
	var kept []iceberg.Field
	for _, field := range fields {
		var inner []iceberg.Field
		if field.Type.Kind == iceberg.Struct {
			inner = neededFields(field.Type.Fields, needed)
		}
		// A struct of which no field is needed is read whole, to tell where it is null.
		if len(inner) > 0 {
			field.Type.Fields = inner
		}
		if len(inner) > 0 || needed[field.ID] {
			kept = append(kept, field)
		}
	}
	return kept
}

// rebind returns a copy of a filter, which may be nil, whose indexes lead to other columns.
func rebind(filter *iceberg.Filter, columns *Columns) (*iceberg.Filter, error) {
	if filter == nil {
		return nil, nil
	}
	bound := *filter
	if filter.Op != iceberg.And && filter.Op != iceberg.Or {
		found, err := columns.Find(RefOf(filter.Column))
		bound.Column.Indexes = found.Indexes
		return &bound, err
	}
	bound.Children = make([]*iceberg.Filter, len(filter.Children))
	for i, child := range filter.Children {
		var err error
		bound.Children[i], err = rebind(child, columns)
		if err != nil {
			return nil, err
		}
	}
	return &bound, nil
}
