package query

import (
	"slices"

	"bergfs/iceberg"
	"bergfs/internal/fault"
	"bergfs/internal/rowdiff"
	"bergfs/internal/rows"
)

// newReader returns the reader of both sides, and where the key is in its rows.
func (q *Changes) newReader() (*rows.Reader, rowdiff.Layout, error) {
	dataset := DatasetOf(q.diff.Right)
	rowType := rowdiff.OptionalFields(*dataset.RowType())
	layout := rowdiff.Layout{By: q.spec.By, Labelled: q.labelled}
	selection := q.spec.Select
	if selection != nil {
		var err error
		selection, layout.By, err = withKey(selection, q.spec.By, &rowType)
		if err != nil {
			return nil, layout, err
		}
		layout.Hidden = len(selection.Picks) - len(q.spec.Select.Picks)
	}
	if q.patch != "" && layout.Hidden > 0 {
		missing := selection.Picks[len(q.spec.Select.Picks)]
		return nil, layout, fault.Invalid.Errorf("the key column %q is not selected, so %s could not be applied", missing.Path, q.patch).
			WithRemedy("add it to the selected columns")
	}
	options := rows.ReadOptions{RowType: &rowType, Filter: q.spec.Filter, Select: selection}
	reader, err := q.planner.options.Rows.NewReader(dataset, options)
	if err != nil {
		return nil, layout, err
	}
	layout.RowType = reader.Schema()
	return reader, layout, nil
}

// withKey adds to a selection the columns of a key that it lacks, and returns the key's
// columns in the rows that result.
func withKey(selection *rows.Selection, by []iceberg.Column, rowType *iceberg.Type) (*rows.Selection, []iceberg.Column, error) {
	selected, err := selection.TypeOf(rowType)
	if err != nil {
		return nil, nil, err
	}
	shown := rows.ColumnsOf(selected)
	extended := &rows.Selection{Picks: slices.Clone(selection.Picks), Removed: selection.Removed}
	keys := make([]iceberg.Column, len(by))
	for i, key := range by {
		found, err := shown.Find(rows.RefOf(key))
		// A struct that lacks some of its fields is not the key.
		if err == nil && countFields(found.Type) == countFields(key.Type) {
			keys[i] = found
			continue
		}
		keys[i] = key
		keys[i].Indexes = []int{len(extended.Picks)}
		extended.Picks = append(extended.Picks, rows.Pick{Ref: rows.RefOf(key), Name: key.Path})
	}
	return extended, keys, nil
}

// countFields counts at every depth.
func countFields(t iceberg.Type) int {
	count := len(t.Fields)
	for _, field := range t.Fields {
		count += countFields(field.Type)
	}
	return count
}
