package pages

import (
	"context"
	"encoding/json"
	"maps"
	"path"
	"slices"

	"bergfs/iceberg"
	"bergfs/internal/vfs"
	"bergfs/resolver"
)

const (
	columnsParameter = "columns"
	schemaPageSize   = 50
	// shownRefs and shownProperties keep a page small where a job makes thousands.
	shownRefs       = 24
	shownProperties = 200
	// quickSnapshots is the most snapshots whose storage is added up with the page.
	quickSnapshots = 100
)

// tablePage is a table's history and storage.
type tablePage struct {
	*frame
	FormatVersion int
	Snapshots     int64
	ColumnCount   int64
	Warnings      []string
	Refs          []ref
	// MoreRefs leads to those that are not shown, if there are any.
	MoreRefs    *link
	Columns     []iceberg.Field
	ColumnPager pager
	Properties  []field
	// MetadataFile is the one that was read, and Reasons say why.
	MetadataFile string
	Reasons      []string

	Totals, Chart, History, Storage *part
}

// ref is a branch or a tag.
type ref struct{ Name, Type, URL string }

func (v *visit) openTable(ctx context.Context) (page, error) {
	table, err := v.view.Table(ctx, v.dir)
	if err != nil {
		return nil, err
	}
	home := tableHome{dir: v.dir, table: table}
	p := &tablePage{
		frame:         v.tableFrame("table", home, home.currentTabs()),
		FormatVersion: table.FormatVersion,
		Snapshots:     int64(len(table.Snapshots)),
		ColumnCount:   int64(len(table.CurrentSchema.Fields)),
		Warnings:      warningsOf(table),
		Properties:    propertiesOf(table),
		MetadataFile:  path.Base(table.Location),
		Reasons:       append([]string{table.Pointer.Reason}, table.Pointer.Warnings...),
	}
	p.Same = v.same(path.Join(v.dir.Path(), "log.txt"))
	p.Columns, p.ColumnPager, err = pageOf(v, columnsParameter, table.CurrentSchema.Fields, schemaPageSize)
	if err != nil {
		return nil, err
	}
	for _, name := range home.refNames(shownRefs) {
		p.Refs = append(p.Refs, ref{Name: name, Type: table.Refs[name].Type, URL: home.rowsURL(resolver.RefName(name))})
	}
	if more := len(table.Refs) - len(p.Refs); more > 0 {
		p.MoreRefs = &link{Text: plural(int64(more), "other"), URL: browseURL(path.Join(v.dir.Path(), "rows"), nil)}
	}

	p.History = v.addPart(p.frame, "history", "Drawing the history…", func(ctx context.Context) (any, error) {
		return v.loadHistory(ctx, home)
	})
	p.History.isMain = true
	p.Chart = v.addPart(p.frame, "chart", "Drawing the chart…", func(context.Context) (any, error) { return newChart(home), nil })
	p.Totals = v.addPart(p.frame, "totals", "Counting…", func(ctx context.Context) (any, error) {
		return v.tableFacts(ctx, v.dir, table)
	})
	p.Storage = v.addPart(p.frame, "storage", "Adding up every manifest…", v.loadStorage)
	p.Storage.isLazy = len(table.Snapshots) > quickSnapshots
	return p, nil
}

func warningsOf(table *resolver.Table) []string {
	const shown = 10
	warnings := slices.Clone(table.Warnings)
	if table.Pointer.History != nil {
		warnings = slices.Insert(warnings, 0, "This is not the whole history. "+table.Pointer.History.Explanation)
	}
	return warnings[:min(len(warnings), shown)]
}

func propertiesOf(table *resolver.Table) []field {
	var stored struct {
		Properties map[string]json.RawMessage `json:"properties"`
	}
	_ = json.Unmarshal(table.Text, &stored) // Properties that are no object are not shown.
	names := slices.Sorted(maps.Keys(stored.Properties))
	var properties []field
	for _, name := range names[:min(len(names), shownProperties)] {
		var text string
		if json.Unmarshal(stored.Properties[name], &text) != nil {
			text = string(stored.Properties[name])
		}
		properties = append(properties, field{Name: name, Value: shorten(text, cellBytes)})
	}
	return properties
}

// tableHome is the table that a page is about.
type tableHome struct {
	dir *vfs.Item
	// table is nil if the user may read only a part of it, or it cannot be read just now.
	table *resolver.Table
}

// homeOf returns the table of a view under rows/ or diff/.
func (v *visit) homeOf(ctx context.Context, view *vfs.Item) tableHome {
	home := tableHome{dir: view.Version().Parent().Parent()}
	// A snapshot that is cached stays readable in an outage, and its page does without the rest.
	table, err := v.view.Table(ctx, home.dir)
	if err == nil {
		home.table = table
	}
	return home
}

// tableFrame returns the frame that a table's pages share.
func (v *visit) tableFrame(template string, home tableHome, tabs []link) *frame {
	f := v.newFrame(template, home.dir.Path())
	if home.dir.Path() == "." {
		f.Name = "Table"
	}
	f.Title = f.Name
	f.Tabs = tabs
	return f
}

// currentTabs lead to the current rows, and to the last commit that was no compaction.
func (h tableHome) currentTabs() []link {
	const searched = 20
	changed := h.table.Current
	for range searched {
		if changed == nil || changed.Summary().Operation() != "replace" || h.older(changed) == nil {
			break
		}
		changed = h.older(changed)
	}
	tabs := h.tabs(resolver.Current, changed)
	tabs[0].IsCurrent = true
	return tabs
}

// tabs lead to the table, to a revision's rows, and to what its snapshot changed.
func (h tableHome) tabs(revision string, snapshot *iceberg.Snapshot) []link {
	return []link{
		{Text: "History", URL: browseURL(h.dir.Path(), nil)},
		{Text: "Rows", URL: h.rowsURL(revision)},
		{Text: "Diff", URL: h.changesURL(snapshot)},
	}
}

func (h tableHome) rowsURL(revision string) string {
	return browseURL(path.Join(h.dir.Path(), "rows", revision), nil)
}

func (h tableHome) diffPath(from, to string) string {
	return path.Join(h.dir.Path(), "diff", from+".."+to)
}

// changesURL leads to what a snapshot changed, with all of the transaction that it ends.
// If what came before has expired, that is the whole table.
func (h tableHome) changesURL(snapshot *iceberg.Snapshot) string {
	from := snapshot
	if snapshot != nil {
		transaction := h.table.Transactions().Of(snapshot)
		if transaction.Last() == snapshot {
			from = transaction.First()
		}
		from = h.table.Parent(from)
	}
	return browseURL(h.diffPath(snapshotName(from), snapshotName(snapshot)), nil)
}

// refNames returns the first refs by name, with main before all.
func (h tableHome) refNames(limit int) []string {
	names := slices.Sorted(maps.Keys(h.table.Refs))
	if i := slices.Index(names, iceberg.MainBranch); i > 0 {
		names = slices.Insert(slices.Delete(names, i, i+1), 0, iceberg.MainBranch)
	}
	return names[:min(len(names), limit)]
}
