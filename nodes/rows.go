package nodes

import (
	"context"
	"fmt"
	"io"
	"slices"

	"bergfs/iceberg"
	"bergfs/internal/query"
	"bergfs/internal/render"
	"bergfs/internal/report"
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

const unlistedFormatText = `%s is here, and opens by name. It is left out of the listing, because
ls -l would have to render it to learn its size.

The first open or stat waits until it is rendered. Past --max-render it fails
with "File too large". Then read the files in parts/, narrow the rows with
where/<filter>/, or run bergfs cat, which streams a table of any size.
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

// withSpec returns the directory of another view of the same version.
func (v *rowsView) withSpec(place Place, spec query.Spec) Dir {
	return newRowsDir(place, v.tree, v.version, spec)
}

func (v *rowsView) members() []member {
	readme := textMember(v.Place, readmeName, unlistedRowsText)
	readme.listedIf = not(v.isShort)
	members := []member{
		v.schemaMember(),
		v.tree.generatedMember(v.Place, "preview.txt", v.writePreview),
		v.wholeMember(v.Place, render.CSV{}, "csv"),
		v.wholeMember(v.Place, render.JSONL{}, "csv"),
		v.wholeMember(v.Place, render.Workbook{}, "csv"),
		readme,
		v.partsMember(v.Place, "csv", render.CSV{}),
		v.partsMember(v.Place, "jsonl", render.JSONL{}),
		v.partsMember(v.Place, "parquet", render.Parquet{}),
	}
	return slices.Concat(members, v.summaryMembers(v.Place), v.stepMembers(), v.splitMembers(), v.historyMembers(), v.rawMembers())
}

// rawMembers are the stored files that a filter leaves. A view of some columns or of the
// first rows has none, as they would show what it hides.
func (v *rowsView) rawMembers() []member {
	isNarrowed := v.spec.Filter != nil || v.spec.Split != nil
	if !isNarrowed || v.spec.IsShaped() {
		return nil
	}
	warning := &rawDataWarning{
		tree:       v.tree,
		place:      v.child(warningName),
		version:    v.version,
		hasDeletes: v.mayHaveDeletes,
		sample:     v.sample,
	}
	data := v.tree.partitionMember(v.Place, "data", v.version, chosenFiles(v.query.DataFiles))
	return []member{data, warning.member()}
}

func (v *rowsView) schemaMember() member {
	if v.spec.Select == nil && v.spec.Blame == nil {
		return v.tree.schemaMember(v.Place, v.version)
	}
	return v.tree.generatedMember(v.Place, "schema.json", func(_ context.Context, w io.Writer) error {
		rowType, err := v.query.Schema()
		if err != nil {
			return err
		}
		return report.Schema(w, rowType)
	})
}

// formattedMembers implements formattable.
func (v *rowsView) formattedMembers(dir Place, encoder render.Encoder) []member {
	whole := v.wholeMember(dir, encoder, "parts")
	readme := textMember(dir, readmeName, fmt.Sprintf(unlistedFormatText, whole.name))
	readme.listedIf = not(whole.listedIf)
	members := []member{whole, readme, v.partsMember(dir, "parts", encoder)}
	// A script that has entered as/ still finds the figures to check its load by.
	for _, summary := range v.summaryMembers(dir) {
		summary.listedIf = neverListed
		members = append(members, summary)
	}
	return members
}

// checkFormat implements formatChecker.
func (v *rowsView) checkFormat(encoder render.Encoder) error {
	rowType, err := v.query.Schema()
	if err != nil {
		return err
	}
	_, err = encoder.Header(rowType)
	return err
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
