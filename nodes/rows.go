package nodes

import (
	"context"
	"io"
	"unicode/utf8"

	"bergfs/cache"
	"bergfs/iceberg"
	"bergfs/internal/fault"
	"bergfs/internal/rows"
	"bergfs/resolver"
)

// listedWorkbookRows is the most rows for which all.xlsx, the slowest file, is listed.
const listedWorkbookRows = 50_000

const unlistedRowsNote = `all.csv, all.jsonl and all.xlsx are here, and open by name. Those that are slow to
make are left out of the listing, because ls -l would have to render them to
learn their sizes.

The first open or stat of one waits until it is rendered. Past --max-render, or
Excel's limit on rows, it fails with "File too large". Then read the parts in
csv/, jsonl/ or parquet/, narrow the rows with where/<filter>/, or run
bergfs cat, which streams a table of any size.
`

// rowsNaming is rows/. It lists only links, so that find, du and grep -r render nothing.
type rowsNaming struct{ tree *Tree }

func (rowsNaming) listed(table *resolver.Table) ([]string, Type) {
	return append(refNames(table), resolver.Current), TypeLink
}

func (n rowsNaming) find(dir Place, table *resolver.Table, name string) (Node, error) {
	version, err := table.Resolve(name)
	if err != nil {
		return nil, err
	}
	if version.Name() != name {
		return newLink(dir.at(commitTime(version)), name, version.Name()), nil
	}
	place := dir.child(name, version.Key()).fixedAt(commitTime(version))
	view := &rowsView{Place: place, tree: n.tree, version: version}
	return view.dir(), nil
}

func (rowsNaming) isPinned(name string) bool { return resolver.IsPinned(name) }

func (rowsNaming) isAttempt(table *resolver.Table, name string) bool {
	return attemptsRevision(table, name)
}

// rowsView is what a query would return from one version.
type rowsView struct {
	Place
	tree    *Tree
	version *resolver.Version
	// filter may be nil.
	filter *iceberg.Filter
}

func rowsTable(v *resolver.Version) rows.Table {
	return rows.Table{Identity: v.Files.Identity, Schema: v.Schema, Definitions: v.Definitions, NameMapping: v.NameMapping, Files: v.Files}
}

func (v *rowsView) dir() Dir { return newSmallDir(v.Place, v) }

func (v *rowsView) members() []member {
	isSmall := v.test(func(s *rows.Scan) bool { return s.StoredBytes <= v.tree.listedBytes() })
	isShort := v.test(func(s *rows.Scan) bool {
		return s.StoredBytes <= v.tree.listedBytes() && s.StoredRows <= listedWorkbookRows
	})
	note := textMember(v.Place, readmeName, unlistedRowsNote)
	note.listedIf = not(isShort)
	members := []member{
		v.tree.schemaMember(v.Place, v.version),
		v.tree.generatedMember(v.Place, "preview.txt", v.writePreview),
		v.wholeMember("all.csv", isSmall, func(s *rows.Scan) rows.Output { return s.Whole(rows.CSV) }),
		v.wholeMember("all.jsonl", isSmall, func(s *rows.Scan) rows.Output { return s.Whole(rows.JSONL) }),
		v.wholeMember("all.xlsx", isShort, (*rows.Scan).Workbook),
		note,
	}
	for _, format := range []rows.Format{rows.CSV, rows.JSONL, rows.Parquet} {
		members = append(members, member{name: string(format), node: &partsDir{v.child(string(format)), v, format}})
	}
	if v.filter != nil {
		warning := &rawDataWarning{
			tree:       v.tree,
			place:      v.child(warningName),
			version:    v.version,
			hasDeletes: v.test((*rows.Scan).MayHaveDeletes),
			sample:     v.sample,
		}
		return append(members, v.tree.partitionMember(v.Place, "data", v.version, chosenFiles(v.dataFiles)), warning.member())
	}
	return append(members, parsingMember(v.Place, "where", filterParser{schema: v.version.Schema, view: v}))
}

func (v *rowsView) filtered(place Place, filter *iceberg.Filter) Dir {
	view := &rowsView{Place: place, tree: v.tree, version: v.version, filter: filter}
	return view.dir()
}

// filterable is a view that where/ can narrow.
type filterable interface {
	filtered(place Place, filter *iceberg.Filter) Dir
}

// filterParser reads the names in where/.
type filterParser struct {
	schema *iceberg.Schema
	view   filterable
}

func (p filterParser) parse(dir Place, name string) (Node, error) {
	text := resolver.Unescape(name)
	if !utf8.ValidString(text) { // LIKE '%bad%' has no escape in it
		text = name
	}
	filter, err := iceberg.ParseFilter(text, p.schema)
	if err != nil && !attemptsFilter(text, p.schema) {
		return nil, fault.ErrNoEntry
	}
	if err != nil {
		return nil, err
	}
	return p.view.filtered(dir.child(name), filter), nil
}

type (
	scanKey      uint64
	dataFilesKey uint64
)

// plannedScan holds its manifests, so that the cache can find them again.
type plannedScan struct {
	*rows.Scan
	manifests []*iceberg.Manifest
}

func (v *rowsView) scan(ctx context.Context) (*rows.Scan, error) {
	planned, err := cache.Load(ctx, v.tree.Memory, scanKey(v.ID), func(ctx context.Context) (*plannedScan, int64, error) {
		selected, err := v.version.Select(ctx, v.filter)
		if err != nil {
			return nil, 0, err
		}
		tasks, err := v.version.Tasks(selected.Data, selected.Deletes)
		if err != nil {
			return nil, 0, err
		}
		scan, err := v.tree.Rows.Scan(rowsTable(v.version), v.filter, tasks, selected.Footprint)
		return &plannedScan{scan, selected.Manifests}, scan.Footprint, err
	})
	if err != nil {
		return nil, err
	}
	return planned.Scan, nil
}

func (v *rowsView) test(holds func(*rows.Scan) bool) func(context.Context) (bool, error) {
	return func(ctx context.Context) (bool, error) {
		scan, err := v.scan(ctx)
		return err == nil && holds(scan), err
	}
}

func (v *rowsView) output(of func(*rows.Scan) rows.Output) func(context.Context) (rows.Output, error) {
	return func(ctx context.Context) (rows.Output, error) {
		scan, err := v.scan(ctx)
		if err != nil {
			return rows.Output{}, err
		}
		return of(scan), nil
	}
}

func (v *rowsView) writePreview(ctx context.Context, w io.Writer) error {
	scan, err := v.scan(ctx)
	if err != nil {
		return err
	}
	return scan.Preview(ctx, w)
}

func (v *rowsView) wholeMember(name string, listed func(context.Context) (bool, error), of func(*rows.Scan) rows.Output) member {
	allowed := func(ctx context.Context) error {
		scan, err := v.scan(ctx)
		if err != nil {
			return err
		}
		return v.tree.checkRenderLimit(name, scan.StoredBytes, "read the parts in csv/")
	}
	return member{name: name, node: &rendered{Place: v.child(name), output: v.output(of), allowed: allowed}, listedIf: listed, opensUnlisted: true}
}

func (v *rowsView) dataFiles(ctx context.Context) (*resolver.Folder, error) {
	return cache.Load(ctx, v.tree.Memory, dataFilesKey(v.ID), func(ctx context.Context) (*resolver.Folder, int64, error) {
		scan, err := v.scan(ctx)
		if err != nil {
			return nil, 0, err
		}
		return resolver.Arrange(scan.DataFiles()), scan.Footprint, nil
	})
}

func (v *rowsView) sample(ctx context.Context) (resolver.Sample, error) {
	scan, err := v.scan(ctx)
	if err != nil {
		return resolver.Sample{}, err
	}
	return resolver.SampleOf(scan.DataFiles()), nil
}
