package nodes

import (
	"context"
	"io"

	"bergfs/iceberg"
	"bergfs/internal/query"
	"bergfs/internal/render"
	"bergfs/resolver"
)

// listedWorkbookRows is the most rows for which all.xlsx, the slowest file, is listed.
const listedWorkbookRows = 50_000

const unlistedRowsText = `all.csv, all.jsonl and all.xlsx are here, and open by name. Those that are slow to
make are left out of the listing, because ls -l would have to render them to
learn their sizes.

The first open or stat of one waits until it is rendered. Past --max-render, or
Excel's limit on rows, it fails with "File too large". Then read the parts in
csv/, jsonl/ or parquet/, narrow the rows with where/<filter>/, or run
bergfs cat, which streams a table of any size.
`

// rowsNaming is rows/. It lists only links, so that find, du and grep -r read no rows.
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
	return newRowsDir(place, n.tree, version, query.Spec{}), nil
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
	spec    query.Spec
	query   *query.Rows
}

func newRowsDir(place Place, tree *Tree, version *resolver.Version, spec query.Spec) Dir {
	view := &rowsView{
		Place:   place,
		tree:    tree,
		version: version,
		spec:    spec,
		query:   tree.Planner.Rows(query.Scope(place.ID), version, spec),
	}
	return newSmallDir(place, view)
}

func (v *rowsView) members() []member {
	readme := textMember(v.Place, readmeName, unlistedRowsText)
	readme.listedIf = not(v.isShort)
	members := []member{
		v.tree.schemaMember(v.Place, v.version),
		v.tree.generatedMember(v.Place, "preview.txt", v.writePreview),
		v.wholeMember(render.CSV{}, v.isSmall),
		v.wholeMember(render.JSONL{}, v.isSmall),
		v.wholeMember(render.Workbook{}, v.isShort),
		readme,
		v.partsMember(render.CSV{}),
		v.partsMember(render.JSONL{}),
		v.partsMember(render.Parquet{}),
	}
	members = append(members, v.splitMembers()...)
	members = append(members, v.historyMembers()...)
	if v.spec.Filter == nil {
		return append(members, parsingMember(v.Place, "where", filterParser{schema: v.version.Schema, view: v}))
	}
	warning := &rawDataWarning{
		tree:       v.tree,
		place:      v.child(warningName),
		version:    v.version,
		hasDeletes: v.mayHaveDeletes,
		sample:     v.sample,
	}
	data := v.tree.partitionMember(v.Place, "data", v.version, chosenFiles(v.query.DataFiles))
	return append(members, data, warning.member())
}

func (v *rowsView) filtered(place Place, filter *iceberg.Filter) Dir {
	spec := v.spec
	spec.Filter = filter
	return newRowsDir(place, v.tree, v.version, spec)
}

// isSmall reports whether the view's whole text files are listed.
func (v *rowsView) isSmall(ctx context.Context) (bool, error) {
	plan, err := v.query.Plan(ctx)
	if err != nil {
		return false, err
	}
	return plan.Source.Estimate().Bytes <= v.tree.listedBytes(), nil
}

// isShort reports whether its workbook is listed too.
func (v *rowsView) isShort(ctx context.Context) (bool, error) {
	plan, err := v.query.Plan(ctx)
	if err != nil {
		return false, err
	}
	estimate := plan.Source.Estimate()
	return estimate.Bytes <= v.tree.listedBytes() && estimate.Rows <= listedWorkbookRows, nil
}

func (v *rowsView) mayHaveDeletes(ctx context.Context) (bool, error) {
	plan, err := v.query.Plan(ctx)
	if err != nil {
		return false, err
	}
	return plan.Scan.MayHaveDeletes(), nil
}

func (v *rowsView) sample(ctx context.Context) (resolver.Sample, error) {
	plan, err := v.query.Plan(ctx)
	if err != nil {
		return resolver.Sample{}, err
	}
	// A sample takes only the first file of each commit.
	var firsts []*iceberg.Entry
	seen := map[int64]bool{}
	err = plan.Scan.EachDataFile(func(entry *iceberg.Entry) {
		if !seen[entry.SnapshotID] {
			seen[entry.SnapshotID] = true
			firsts = append(firsts, entry)
		}
	})
	return resolver.SampleOf(firsts), err
}

func (v *rowsView) writePreview(ctx context.Context, w io.Writer) error {
	plan, err := v.query.Plan(ctx)
	if err != nil {
		return err
	}
	return render.Preview{}.Encode(ctx, w, plan.Source)
}

func (v *rowsView) wholeMember(encoder render.Encoder, listedIf func(context.Context) (bool, error)) member {
	name := "all." + encoder.Extension()
	file := &renderedFile{Place: v.child(name), recipe: allRows{view: v, name: name, encoder: encoder}}
	return member{name: name, node: file, listedIf: listedIf, opensUnlisted: true}
}

// allRows is the recipe for all.csv and its like.
type allRows struct {
	view    *rowsView
	name    string
	encoder render.Encoder
}

func (a allRows) file(ctx context.Context) (render.File, error) {
	plan, err := a.view.query.Plan(ctx)
	if err != nil {
		return render.File{}, err
	}
	return a.view.tree.Renderer.Whole(plan.Source, a.encoder), nil
}

func (a allRows) checkLimit(ctx context.Context) error {
	plan, err := a.view.query.Plan(ctx)
	if err != nil {
		return err
	}
	return a.view.tree.checkRenderLimit(a.name, plan.Source.Estimate().Bytes, "read the parts in csv/")
}
