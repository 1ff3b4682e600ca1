package query

import (
	"slices"

	"bergfs/iceberg"
	"bergfs/internal/fault"
	"bergfs/internal/rows"
)

// firstBlameID starts the field ids of blame's columns, just below those that the spec reserves.
const firstBlameID, blameIDs = 2147483400, 6

// BlameFields returns the columns that blame puts before a table's.
func BlameFields(table []iceberg.Field) []iceberg.Field {
	text := iceberg.Type{Kind: iceberg.String}
	names := iceberg.Type{Kind: iceberg.List, Fields: []iceberg.Field{{ID: firstBlameID + blameIDs - 1, Name: "element", Type: text}}}
	fields := []iceberg.Field{
		{Name: "_snapshot_id", Type: text},
		{Name: "_committed_at", Type: iceberg.Type{Kind: iceberg.TimestampTz}},
		{Name: "_engine", Type: text},
		{Name: "_user", Type: text},
		{Name: "_changed_columns", Type: names},
	}
	for i := range fields {
		fields[i].ID = firstBlameID + i
		// A table of captured changes can have such a column itself.
		for slices.ContainsFunc(table, func(own iceberg.Field) bool { return own.Name == fields[i].Name }) {
			fields[i].Name = "_" + fields[i].Name
		}
	}
	return fields
}

func isBlameColumn(ref rows.Ref) bool {
	return ref.ID >= firstBlameID && ref.ID < firstBlameID+blameIDs
}

// Schema returns the view's columns, and reads nothing.
func (q *Rows) Schema() (*iceberg.Type, error) {
	shown, err := q.selection()
	if err != nil {
		return nil, err
	}
	table := DatasetOf(q.version).RowType()
	if shown == nil {
		return table, nil
	}
	available := rows.WithMetadata(table)
	available.Fields = append(available.Fields, BlameFields(table.Fields)...)
	return shown.TypeOf(available)
}

// named returns the columns that select and order speak of.
func (s Spec) named() []rows.Ref {
	var refs []rows.Ref
	if s.Select != nil {
		for _, pick := range s.Select.Picks {
			refs = append(refs, pick.Ref)
		}
	}
	for _, key := range s.Order {
		refs = append(refs, key.Ref)
	}
	return refs
}

// selection returns the view's columns, or nil if they are just the table's and no step
// needs another.
func (q *Rows) selection() (*rows.Selection, error) {
	named := q.spec.named()
	if i := slices.IndexFunc(named, isBlameColumn); i >= 0 && q.spec.Blame == nil {
		return nil, fault.Invalid.Errorf("%s is a column of blame", named[i].Path).WithRemedy("add blame/<key>/ to the path")
	}
	shown := q.spec.Select
	if shown == nil && !q.scansAsShown() {
		shown = &rows.Selection{Picks: rows.PicksOf(q.version.Schema.Fields)}
	}
	if q.spec.Blame == nil || slices.ContainsFunc(shown.Picks, func(pick rows.Pick) bool { return isBlameColumn(pick.Ref) }) {
		return shown, nil
	}
	leading := slices.DeleteFunc(rows.PicksOf(BlameFields(q.version.Schema.Fields)), func(pick rows.Pick) bool {
		return slices.Contains(shown.Removed, pick.ID)
	})
	shown = &rows.Selection{Picks: append(leading, shown.Picks...)}
	return shown, checkDistinct(shown.Picks)
}

// scansAsShown reports whether the scan can yield the view's very columns.
func (q *Rows) scansAsShown() bool { return q.spec.Blame == nil && q.spec.Order == nil }

// scanned returns what the scan must read for a view to show some columns.
func (q *Rows) scanned(shown *rows.Selection) *rows.Selection {
	if q.scansAsShown() {
		return shown
	}
	var picks []rows.Pick
	if q.spec.Blame != nil || q.spec.Select == nil {
		picks = rows.PicksOf(q.version.Schema.Fields)
	}
	// The steps that follow find columns by id, so each is scanned once, in its top-level column.
	available := rows.WithMetadata(DatasetOf(q.version).RowType())
	columns := rows.ColumnsOf(available)
	for _, ref := range q.spec.named() {
		found, err := columns.Find(ref)
		if err != nil {
			// The column is blame's, or else its step will refuse it.
			continue
		}
		top := available.Fields[found.Indexes[0]:][:1]
		if !slices.ContainsFunc(picks, func(pick rows.Pick) bool { return pick.ID == top[0].ID }) {
			picks = append(picks, rows.PicksOf(top)...)
		}
	}
	return &rows.Selection{Picks: picks}
}
