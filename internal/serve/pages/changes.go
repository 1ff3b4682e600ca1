package pages

import (
	"cmp"
	"context"
	"slices"

	"bergfs/iceberg"
	"bergfs/internal/format/column"
	"bergfs/internal/rows"
)

const (
	// changesPageSize counts lines of changes.csv, of which an update has two.
	changesPageSize = 100
	// talliedLines is how far a diff is read to count its changes.
	talliedLines = 100_000
	// comparedBytes is the most stored bytes that are compared without asking first.
	comparedBytes = 1 << 30
	// anywayParameter is the answer to that.
	anywayParameter = "anyway"
)

// These are the values of _change_type.
const (
	inserted     = "INSERT"
	deleted      = "DELETE"
	updateBefore = "UPDATE_BEFORE"
	updateAfter  = "UPDATE_AFTER"
)

var changeKinds = map[string]string{inserted: "added", deleted: "removed", updateBefore: "changed"}

// changes is one page of a diff's rows.
type changes struct {
	// AnywayURL is set, and nothing else, for a diff that is too large to start on unasked.
	AnywayURL string
	Limit     int64

	Headings   []heading
	Rows       []changeRow
	HasCommits bool
	IsFiltered bool
	IsPaired   bool
	Tally      tally
	// ChangedColumns are the first few with a changed cell on this page.
	ChangedColumns []string
	Pager          pager
	ColumnPager    pager
}

// tally counts changes.
type tally struct {
	Added, Removed, Changed int64
	// IsPartial is set if there are more.
	IsPartial bool
	lines     int
}

type changeRow struct {
	// Kind is added, removed or changed.
	Kind       string
	HistoryURL string
	// Commit is set for the first row of each.
	Commit *commitNote
	Cells  []cell
}

func (t *tally) add(batch *column.Vector, row int) (wantsMore bool) {
	switch string(batch.Children[0].Bytes(row)) {
	case inserted:
		t.Added++
	case deleted:
		t.Removed++
	case updateBefore:
		t.Changed++
	}
	t.lines++
	return t.lines < talliedLines
}

func (v *visit) loadChanges(ctx context.Context, q *diffQuery) (*changes, error) {
	number, err := v.pageNumber(pageParameter)
	if err != nil {
		return nil, err
	}
	file, err := v.view.Find(ctx, q.dir, q.mode.file)
	if err != nil {
		return nil, err
	}
	c := &changes{HasCommits: q.mode == eachTransaction, IsFiltered: v.query.Get(filterParameter) != ""}
	// Commit by commit, the first page needs only the first commits.
	if !c.HasCommits && !v.query.Has(anywayParameter) {
		bytes, err := v.view.ComparedBytes(ctx, file, comparedBytes)
		if err != nil {
			return nil, err
		}
		if bytes > comparedBytes {
			return &changes{AnywayURL: v.link(anywayParameter, "1"), Limit: comparedBytes}, nil
		}
	}
	// One more line is read, as the page may end in the middle of an update.
	found := &window{skip: (number - 1) * changesPageSize, size: changesPageSize + 1}
	if !c.HasCommits {
		found.look = c.Tally.add
	}
	var fields []iceberg.Field
	err = v.view.ReadRows(ctx, file, func(source rows.Source) error {
		fields = source.Schema().Fields
		found.columns = indexes(len(fields))
		return found.read(ctx, source)
	})
	if err != nil {
		return nil, err
	}
	own := q.mode.countOwn(fields)
	c.IsPaired = own > q.mode.ownColumns
	c.Tally.IsPartial = !found.isWhole
	hasMore := found.hasMore || len(found.rows) > changesPageSize && found.rows[changesPageSize][0].Text != updateAfter
	c.Pager = v.newPager(pageParameter, number, changesPageSize, 0, hasMore)
	c.addRows(q, found.rows, own, fields[own:])
	return c, v.chooseColumns(c, q.key, fields[own:])
}

// addRows makes one row of the two lines of each update. A page that starts with the
// second leaves it to the page before.
func (c *changes) addRows(q *diffQuery, lines [][]value, own int, fields []iceberg.Field) {
	history := newRowHistory(q.home, q.to, q.key, fields)
	lastCommit := ""
	for i, line := range lines[:min(len(lines), changesPageSize)] {
		kind := line[0].Text
		if kind == updateAfter {
			continue
		}
		before := line[own:]
		after := before
		if kind == updateBefore {
			after = lines[i+1][own:]
		}
		row := changeRow{Kind: changeKinds[kind], HistoryURL: history.urlOf(after)}
		if c.HasCommits && line[1].Text != lastCommit {
			row.Commit = newCommitNote(q.home, line[1], line[2])
			lastCommit = line[1].Text
		}
		for j, field := range fields {
			shown := cell{value: after[j], IsNumber: headingOf(field).IsNumber}
			if before[j] != after[j] {
				shown.IsChanged = true
				shown.Before = &before[j]
			}
			row.Cells = append(row.Cells, shown)
		}
		c.Rows = append(c.Rows, row)
	}
}

// chooseColumns keeps one page of the columns. Where there are several, the key and the
// columns that have changed come first.
func (v *visit) chooseColumns(c *changes, key string, fields []iceberg.Field) error {
	const isKey, isChanged, named = 2, 1, 8
	order := indexes(len(fields))
	ranks := make([]int, len(fields))
	for i, field := range fields {
		if !slices.ContainsFunc(c.Rows, func(row changeRow) bool { return row.Cells[i].IsChanged }) {
			continue
		}
		ranks[i] = isChanged
		if len(c.ChangedColumns) < named {
			c.ChangedColumns = append(c.ChangedColumns, field.Name)
		} else if len(c.ChangedColumns) == named {
			c.ChangedColumns = append(c.ChangedColumns, ellipsis)
		}
	}
	for _, i := range keyIndexes(key, fields) {
		ranks[i] = isKey
	}
	if len(fields) > shownColumns {
		slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(ranks[b], ranks[a]) })
	}
	shown, pager, err := pageOf(v, columnsParameter, order, shownColumns)
	if err != nil {
		return err
	}
	c.ColumnPager = pager
	for _, i := range shown {
		c.Headings = append(c.Headings, headingOf(fields[i]))
	}
	for r, row := range c.Rows {
		c.Rows[r].Cells = nil
		for _, i := range shown {
			c.Rows[r].Cells = append(c.Rows[r].Cells, row.Cells[i])
		}
	}
	return nil
}
