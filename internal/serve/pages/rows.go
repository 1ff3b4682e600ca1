package pages

import (
	"context"
	"path"
	"slices"
	"strings"

	"bergfs/iceberg"
	"bergfs/internal/fault"
	"bergfs/internal/vfs"
)

const (
	// rowsFile stands for a view's rows: a user who can find it may read them.
	rowsFile   = "all.csv"
	schemaFile = "schema.json"
	countFile  = "count.txt"

	filterParameter = "where"
	orderParameter  = "order"
	blameParameter  = "blame"
	// columnParameter comes once for each chosen column. With none, all are shown.
	columnParameter = "column"
	// countParameter has rows counted however long that takes.
	countParameter = "count"
)

// rowsPage is a version's rows.
type rowsPage struct {
	*frame
	Version version
	// Steps are those that the page's own path has taken.
	Steps string
	// Picker is nil if the user has no other version to go to.
	Picker *versionPicker

	Action string
	// These say which controls the view has.
	CanFilter, CanChoose, CanBlame bool
	Filter, Order, Key             string
	IsBlaming                      bool
	Choices                        []choice
	Chosen                         int64
	Keys                           []string
	// ResetURL is "" if there is nothing to reset.
	ResetURL string

	Downloads    *downloads
	Count, Sheet *part
}

type versionPicker struct {
	Suggestions []field
	Fields      []field
	// Older and Newer are URLs, or "".
	Older, Newer string
}

type choice struct {
	Name, Type string
	IsChosen   bool
}

// rowsQuery is what a rowsPage shows.
type rowsQuery struct {
	home tableHome
	// all are the columns of the page's own path, and chosen those to show.
	all, chosen []iceberg.Field
	key         string
	// filtered has taken the filter, and shaped also blame and the order.
	filtered, shaped *vfs.Item
}

// hasRows is false for a view of which the user may read only single files, or one step.
func (v *visit) hasRows(ctx context.Context, view *vfs.Item) bool {
	return v.has(ctx, view, rowsFile) && v.has(ctx, view, schemaFile) && v.has(ctx, view, countFile)
}

func (v *visit) openRows(ctx context.Context) (page, error) {
	home := v.homeOf(ctx, v.dir)
	var schema iceberg.Schema
	if err := v.readJSON(ctx, v.dir, schemaFile, &schema); err != nil {
		return nil, err
	}
	q := &rowsQuery{home: home, all: schema.Fields, key: v.key(home, schema.Fields)}
	p := v.newRowsPage(ctx, q)
	if revision := v.askedRevision(); revision != "" {
		v.moveTo(ctx, p.frame, v.dir.Version().Parent(), revision, v.state(pageParameter, "", countParameter, ""))
	}
	whole, err := v.takeRowSteps(ctx, q)
	if err != nil {
		p.Problem = v.explain(err)
		return p, nil
	}
	p.Same = v.same(path.Join(whole.Path(), rowsFile))
	p.Downloads = v.offerDownloads(ctx, p.frame, whole, "all")
	p.Sheet = v.addPart(p.frame, "sheet", v.rowsWaiting(), func(ctx context.Context) (any, error) { return v.loadSheet(ctx, q) })
	p.Sheet.isMain = true
	p.Count = v.addPart(p.frame, "count", "Counting…", func(ctx context.Context) (any, error) { return v.loadCount(ctx, q) })
	return p, nil
}

func (v *visit) rowsWaiting() string {
	switch {
	case v.query.Get(blameParameter) != "":
		return "Going through the history. A filter makes this quicker."
	case v.query.Get(orderParameter) != "":
		return "Sorting. A filter makes this quicker."
	}
	return "Reading rows…"
}

func (v *visit) newRowsPage(ctx context.Context, q *rowsQuery) *rowsPage {
	top := v.dir.Version()
	described := q.home.describe(top.Name())
	var tabs []link
	if q.home.table != nil {
		tabs = q.home.tabs(top.Name(), described.snapshot)
		tabs[1].IsCurrent = true
	}
	p := &rowsPage{
		frame:     v.tableFrame("rows", q.home, tabs),
		Version:   described,
		Steps:     strings.TrimPrefix(v.dir.Path(), top.Path()),
		Action:    browseURL(v.dir.Path(), nil),
		CanFilter: v.has(ctx, v.dir, "where"),
		CanChoose: v.has(ctx, v.dir, "select"),
		CanBlame:  v.has(ctx, v.dir, "blame"),
		Filter:    v.query.Get(filterParameter),
		Order:     v.query.Get(orderParameter),
		Key:       q.key,
		IsBlaming: v.query.Get(blameParameter) != "",
		Keys:      keyChoices(q.all),
	}
	p.Title += " · rows"
	for _, field := range q.all {
		isChosen := slices.Contains(v.query[columnParameter], field.Name)
		p.Choices = append(p.Choices, choice{Name: field.Name, Type: headingOf(field).Type, IsChosen: isChosen})
		if isChosen {
			p.Chosen++
		}
	}
	if p.Filter != "" || p.Order != "" || p.IsBlaming || v.query.Has(columnParameter) {
		p.ResetURL = p.Action
	}
	if p.Steps == "" && v.hasVersions(ctx, q.home) {
		p.Picker = v.newVersionPicker(q.home, described.snapshot)
	}
	return p
}

func (v *visit) newVersionPicker(home tableHome, snapshot *iceberg.Snapshot) *versionPicker {
	state := v.state(pageParameter, "", countParameter, "")
	picker := &versionPicker{Suggestions: home.suggestions(), Fields: fieldsOf(state)}
	urlOf := func(other *iceberg.Snapshot) string {
		if other == nil {
			return ""
		}
		return browseURL(path.Join(home.dir.Path(), "rows", snapshotName(other)), state)
	}
	if snapshot != nil {
		picker.Older = urlOf(home.older(snapshot))
		picker.Newer = urlOf(home.newer(snapshot))
	}
	return picker
}

// takeRowSteps fills in the query, and returns the view of all that it shows.
func (v *visit) takeRowSteps(ctx context.Context, q *rowsQuery) (whole *vfs.Item, err error) {
	q.filtered, err = v.take(ctx, v.dir, step{kind: "where", name: stepName(v.query.Get(filterParameter))})
	if err != nil {
		return nil, err
	}
	blame := step{kind: "blame"}
	if v.query.Get(blameParameter) != "" {
		if q.key == "" {
			return nil, fault.Invalid.Errorf("blame needs a key").WithRemedy("name the columns that tell the rows apart")
		}
		blame.name = q.key
	}
	q.shaped, err = v.take(ctx, q.filtered, blame, step{kind: "order", name: stepName(v.query.Get(orderParameter))})
	if err != nil {
		return nil, err
	}
	names := v.query[columnParameter]
	if len(names) == 0 {
		q.chosen = q.all
		return q.shaped, nil
	}
	for _, name := range names {
		i := slices.IndexFunc(q.all, func(field iceberg.Field) bool { return field.Name == name })
		if i < 0 {
			return nil, fault.Invalid.Errorf("this version has no column %q", name).WithRemedy("choose the columns again")
		}
		q.chosen = append(q.chosen, q.all[i])
	}
	return v.take(ctx, q.shaped, selectStep(q.chosen))
}

func selectStep(fields []iceberg.Field) step {
	names := make([]string, len(fields))
	for i, field := range fields {
		names[i] = quoteName(field.Name)
	}
	return step{kind: "select", name: stepName(strings.Join(names, ","))}
}

// rowCount is how many rows match.
type rowCount struct {
	*size
	// CountURL has them counted, and LastURL leads to the last page. Either may be "".
	CountURL, LastURL string
}

func (v *visit) loadCount(ctx context.Context, q *rowsQuery) (any, error) {
	measured, err := v.measure(ctx, q.filtered, v.query.Has(countParameter))
	if err != nil {
		return nil, err
	}
	count := rowCount{size: measured}
	if measured.Doubt != "" {
		count.CountURL = v.link(countParameter, "1")
	} else if measured.Rows > sheetRows {
		count.LastURL = v.link(pageParameter, spellNumber((measured.Rows+sheetRows-1)/sheetRows))
	}
	return count, nil
}
