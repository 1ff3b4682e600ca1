package pages

import (
	"context"
	"encoding/json"
	"slices"
	"strconv"
	"strings"
	"time"

	"bergfs/iceberg"
	"bergfs/internal/fault"
	"bergfs/internal/query"
	"bergfs/internal/rows"
	"bergfs/internal/serve/access"
	"bergfs/internal/vfs"
)

const sheetRows = 50

// sheet is one page of a view's rows, and of its columns.
type sheet struct {
	Headings           []heading
	Rows               []sheetRow
	HasBlame           bool
	IsFiltered         bool
	Pager, ColumnPager pager
}

type sheetRow struct {
	Number     int64
	HistoryURL string
	// Blame is nil where it has expired.
	Blame *commitNote
	Cells []cell
}

// commitNote names the commit that changed a row.
type commitNote struct {
	ID, Who, URL string
	Time         time.Time
}

func spellNumber(number int64) string { return strconv.FormatInt(number, 10) }

func (v *visit) loadSheet(ctx context.Context, q *rowsQuery) (*sheet, error) {
	number, err := v.pageNumber(pageParameter)
	if err != nil {
		return nil, err
	}
	shown, columnPager, err := pageOf(v, columnsParameter, q.chosen, shownColumns)
	if err != nil {
		return nil, err
	}
	// A link to a row's history needs its key, whether that is shown or not.
	needed := slices.Clone(shown)
	for _, i := range keyIndexes(q.key, q.all) {
		needed = append(needed, q.all[i])
	}
	isBlaming := v.query.Get(blameParameter) != ""
	file, err := v.narrowestFile(ctx, q, needed, number*sheetRows+1)
	if err != nil {
		return nil, err
	}
	if isBlaming {
		needed = append(needed, query.BlameFields(q.all)...)
	}
	found := &window{skip: (number - 1) * sheetRows, size: sheetRows}
	err = v.view.ReadRows(ctx, file, func(source rows.Source) error {
		found.columns, err = placesOf(needed, source.Schema().Fields)
		if err != nil {
			return err
		}
		return found.read(ctx, source)
	})
	if err != nil {
		return nil, err
	}

	s := &sheet{
		Headings:    v.sortableHeadings(ctx, shown),
		HasBlame:    isBlaming,
		IsFiltered:  q.filtered != v.dir,
		Pager:       v.newPager(pageParameter, number, sheetRows, int64(len(found.rows)), found.hasMore),
		ColumnPager: columnPager,
	}
	history := newRowHistory(q.home, v.dir.Version().Name(), q.key, needed)
	for i, values := range found.rows {
		row := sheetRow{Number: s.Pager.From + int64(i), HistoryURL: history.urlOf(values)}
		var changed []string
		if isBlaming {
			row.Blame, changed = blameOf(q.home, values[len(values)-blameColumns:])
		}
		for j, heading := range s.Headings {
			row.Cells = append(row.Cells, cell{value: values[j], IsNumber: heading.IsNumber, IsChanged: slices.Contains(changed, heading.Name)})
		}
		s.Rows = append(s.Rows, row)
	}
	return s, nil
}

// narrowestFile returns a file that has some columns and the first rows, and as little else
// as the user's steps allow.
func (v *visit) narrowestFile(ctx context.Context, q *rowsQuery, needed []iceberg.Field, first int64) (*vfs.Item, error) {
	var steps []step
	distinct := slices.DeleteFunc(slices.Clone(q.all), func(field iceberg.Field) bool {
		return !slices.ContainsFunc(needed, func(other iceberg.Field) bool { return other.Name == field.Name })
	})
	selection := selectStep(distinct)
	const room = 64
	fits := len(q.shaped.Path())+len(selection.name)+room < access.MaxPathBytes
	if len(distinct) < len(q.all) && fits && v.has(ctx, q.shaped, "select") {
		steps = append(steps, selection)
	}
	// A sort then keeps only so many rows. Without one, the window can pass over whole files.
	if v.query.Get(orderParameter) != "" && v.has(ctx, q.shaped, "limit") {
		steps = append(steps, step{kind: "limit", name: spellNumber(first)})
	}
	dir, err := v.take(ctx, q.shaped, steps...)
	if err != nil {
		return nil, err
	}
	return v.view.Find(ctx, dir, rowsFile)
}

// placesOf returns the index of each of some fields among others.
func placesOf(wanted, fields []iceberg.Field) ([]int, error) {
	places := make([]int, len(wanted))
	for i, field := range wanted {
		places[i] = slices.IndexFunc(fields, func(other iceberg.Field) bool { return other.Name == field.Name })
		if places[i] < 0 {
			return nil, fault.Invalid.Errorf("the steps in this path leave out %s", field.Name).WithRemedy("start from a wider view")
		}
	}
	return places, nil
}

// sortableHeadings lead from no order to an ascending one, to a descending one, and back.
func (v *visit) sortableHeadings(ctx context.Context, fields []iceberg.Field) []heading {
	// An order names the table's columns, which a selection in the path may have renamed.
	canSort := v.has(ctx, v.dir, "order") && v.has(ctx, v.dir, "select")
	order := strings.TrimSpace(v.query.Get(orderParameter))
	headings := make([]heading, len(fields))
	for i, field := range fields {
		headings[i] = headingOf(field)
		if !canSort || field.Type.Kind.IsNested() {
			continue
		}
		name := quoteName(field.Name)
		next := name
		switch order {
		case name:
			headings[i].Sort = "ascending"
			next = name + " desc"
		case name + " desc":
			headings[i].Sort = "descending"
			next = ""
		}
		headings[i].SortURL = v.link(orderParameter, next, pageParameter, "")
	}
	return headings
}

// These are the places of query.BlameFields.
const (
	blameSnapshot = iota
	blameTime
	blameEngine
	blameUser
	blameChanged
	blameColumns
)

// blameOf returns a row's last commit, and the columns that it changed.
func blameOf(home tableHome, values []value) (*commitNote, []string) {
	if values[blameSnapshot].IsNull {
		return nil, nil
	}
	note := newCommitNote(home, values[blameSnapshot], values[blameTime])
	note.Who = shorten(strings.TrimSpace(values[blameUser].Text+" "+values[blameEngine].Text), labelBytes)
	var changed []string
	_ = json.Unmarshal([]byte(values[blameChanged].Text), &changed) // An insert has no list.
	return note, changed
}

func newCommitNote(home tableHome, id, committedAt value) *commitNote {
	note := &commitNote{ID: id.Text}
	note.Time, _ = time.Parse(time.RFC3339Nano, committedAt.Text) // It is spelled so.
	if home.table == nil {
		return note
	}
	if snapshot := home.table.SnapshotNamed(id.Text); snapshot != nil {
		author := home.table.Transactions().Of(snapshot).Author()
		note.Who = shorten(strings.TrimSpace(author.User+" "+author.Engine), labelBytes)
		note.URL = home.changesURL(snapshot)
	}
	return note
}
