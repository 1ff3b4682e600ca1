package testhistory

import (
	"cmp"
	"maps"
	"slices"

	"bergfs/internal/testing/testtable"
)

// IDs bounds the values of id. They are few, so that deleted keys come back.
const IDs = 30

// Regions are the values of region, beside null.
var Regions = []any{"north", "south", "east"}

// write makes one random commit.
func (h *History) write(branch string) {
	switch h.Random.IntN(10) {
	case 0, 1, 2:
		h.insert(branch)
	case 3, 4, 5:
		rows := h.edited(branch)
		change := h.deletion(rows)
		change.Add = h.data(rows)
		h.commit(branch, change)
	case 6:
		h.upsertByEquality(branch)
	case 7:
		h.commit(branch, h.deletion(h.someRows(branch)))
	case 8:
		h.commit(branch, testtable.Change{Compact: func(*testtable.File) bool { return !h.oneIn(3) }})
	default:
		h.commit(branch, testtable.Change{RewriteManifests: true, Remove: func(*testtable.File) bool { return h.oneIn(8) }})
	}
}

func (h *History) commit(branch string, change testtable.Change) {
	change.Branch = branch
	change.Summary = Pick(h, nil,
		map[string]string{"engine-name": "spark", "iceberg-version": "1.9.0"},
		map[string]string{"engine-name": "trino", "trino_user": Pick(h, "etl", "analyst")})
	h.Commit(change)
}

func (h *History) insert(branch string) {
	h.commit(branch, testtable.Change{Add: h.data(h.newRows(branch))})
}

// upsertInTwoCommits deletes and then appends, as PyIceberg does.
func (h *History) upsertInTwoCommits(branch string) {
	rows := append(h.edited(branch), h.newRows(branch)...)
	h.commit(branch, h.deletion(rows))
	h.commit(branch, testtable.Change{Add: h.data(rows)})
}

// upsertByEquality only adds files, as Flink does. Format version 1 cannot.
func (h *History) upsertByEquality(branch string) {
	rows := append(h.edited(branch), h.newRows(branch)...)
	change := testtable.Change{DeleteKeys: keysOf(rows)}
	if h.Version == 1 {
		change = h.deletion(rows)
	}
	change.Add = h.data(rows)
	h.commit(branch, change)
}

func keysOf(rows []testtable.Row) testtable.Keys {
	return testtable.Keys{Columns: []string{"id"}, Rows: rows, Global: true}
}

// deletion removes the ids of some rows, in any way that the format version allows.
func (h *History) deletion(rows []testtable.Row) testtable.Change {
	if h.Version > 1 && h.oneIn(4) {
		return testtable.Change{DeleteKeys: keysOf(rows)}
	}
	methods := [][]testtable.Method{
		1: {testtable.CopyOnWrite},
		2: {testtable.CopyOnWrite, testtable.Positions, testtable.PartitionPositions},
		3: {testtable.CopyOnWrite, testtable.Vectors, testtable.Vectors},
	}
	isDoomed := func(row testtable.Row) bool { return hasID(rows, row["id"]) }
	return testtable.Change{Delete: isDoomed, Using: Pick(h, methods[h.Version]...)}
}

func hasID(rows []testtable.Row, id any) bool {
	return slices.ContainsFunc(rows, func(row testtable.Row) bool { return row["id"] == id })
}

func (h *History) data(rows []testtable.Row) []testtable.Data {
	return []testtable.Data{{Rows: rows, GroupRows: h.Random.IntN(3)}}
}

func (h *History) liveRows(branch string) []testtable.Row {
	return cmp.Or(h.Refs[branch].Snapshot, h.Current()).RowsAs(h.Schema())
}

func (h *History) someRows(branch string) []testtable.Row {
	return slices.DeleteFunc(h.liveRows(branch), func(testtable.Row) bool { return !h.oneIn(4) })
}

// edited returns some live rows with a few cells written again, at times to the same value.
func (h *History) edited(branch string) []testtable.Row {
	rows := h.someRows(branch)
	for _, row := range rows {
		for _, column := range h.Schema().Columns {
			if column.Name != "id" && h.oneIn(4) {
				row[column.Name] = h.value(column)
			}
		}
	}
	return rows
}

// newRows returns rows whose ids a branch lacks. Some are as another snapshot has them.
func (h *History) newRows(branch string) (rows []testtable.Row) {
	live := h.liveRows(branch)
	var others []testtable.Row
	if len(h.Snapshots) > 0 {
		others = Pick(h, h.Snapshots...).RowsAs(h.Schema())
	}
	for range 6 {
		row := h.row(h.Schema().Columns)
		row["id"] = h.Random.Int64N(IDs)
		if len(others) > 0 && h.oneIn(3) {
			row = maps.Clone(Pick(h, others...))
		}
		if !hasID(live, row["id"]) && !hasID(rows, row["id"]) {
			rows = append(rows, row)
		}
	}
	return rows
}

func (h *History) row(columns []testtable.Column) testtable.Row {
	row := testtable.Row{}
	for _, column := range columns {
		row[column.Name] = h.value(column)
	}
	return row
}

// value picks from few values, so that cells often change back.
func (h *History) value(column testtable.Column) any {
	switch {
	case h.oneIn(7):
		return nil
	case column.Name == "region":
		return Pick(h, Regions...)
	case column.Type == "struct":
		return h.row(column.Fields)
	case column.Type == "list":
		return []any{h.value(column.Fields[0]), h.value(column.Fields[0])}[:h.Random.IntN(3)]
	case column.Type == "string":
		return Pick(h, "", "a", "b,\"c\"\n")
	case column.Type == "float" || column.Type == "double":
		return Pick(h, -1.5, 0.0, 2.25)
	}
	return h.Random.Int64N(3)
}
