// Package compare is bergfs diff: it finds the rows that differ between any two views, of
// one table or of two, with their columns paired by name.
package compare

import (
	"context"
	"fmt"
	"strings"

	"bergfs/iceberg"
	"bergfs/internal/fault"
	"bergfs/internal/query"
	"bergfs/internal/rowdiff"
	"bergfs/internal/rows"
	"bergfs/internal/vfs"
	"bergfs/nodes"
)

// View is one side of a diff.
type View struct {
	// Name is what the output calls it.
	Name string
	Rows *query.Rows
}

// FindView returns the view at a path, which may also be that of its all.csv or the like.
func FindView(ctx context.Context, files *vfs.FS, path string) (View, error) {
	item, err := files.Walk(ctx, path, true)
	if err != nil {
		return View{}, fmt.Errorf("%s: %w", path, err)
	}
	if item.Type() == nodes.TypeFile && strings.HasPrefix(item.Name(), "all.") {
		item = item.Parent()
	}
	view, isView := item.Rows()
	if !isView {
		return View{}, fault.Invalid.Errorf("%s is not a view of a table's rows", path).
			WithRemedy("name a directory under a table's rows/, such as shop/orders/rows/main, with any steps but as/")
	}
	return View{Name: item.Path(), Rows: view}, nil
}

// Diff is the difference of two views. Its rows are found when it is written.
type Diff struct {
	left, right View
	pairing     *pairing
	// by are the key's columns, in the paired type.
	by      []iceberg.Column
	changes rows.Source
}

// New pairs the columns of two views, and plans their diff. The key is column names with
// commas between them, or "" to find no updates. Writing the diff fails if a key that
// changed is not unique.
func New(ctx context.Context, planner *query.Planner, left, right View, key string) (*Diff, error) {
	leftType, err := left.Rows.Schema()
	if err != nil {
		return nil, err
	}
	rightType, err := right.Rows.Schema()
	if err != nil {
		return nil, err
	}
	paired, err := pairColumns(leftType, rightType)
	if err != nil {
		return nil, err
	}
	by, err := findKey(key, &paired.rowType)
	if err != nil {
		return nil, fault.Invalid.Errorf("--by must name columns that both views have: %w", err)
	}
	comparison, err := query.Between(ctx, left.Rows, right.Rows, paired.isByID)
	if err != nil {
		return nil, err
	}
	comparison.Left = &adapter{conversion: paired.left}
	comparison.Right = &adapter{conversion: paired.right}
	comparison.IsMostlyEqual = true
	if len(by) > 0 {
		comparison.Census = newCensus(right.Rows, rightType, paired.right, by)
	}
	changes := planner.Compare(comparison, rowdiff.Layout{RowType: &paired.rowType, By: by, ChecksKeys: len(by) > 0})
	return &Diff{left: left, right: right, pairing: paired, by: by, changes: changes}, nil
}

func findKey(key string, rowType *iceberg.Type) ([]iceberg.Column, error) {
	if key == "" {
		return nil, nil
	}
	selection, err := query.ParseSelection(key, query.Names{Types: []*iceberg.Type{rowType}})
	if err != nil {
		return nil, err
	}
	columns := rows.ColumnsOf(rowType)
	by := make([]iceberg.Column, len(selection.Picks))
	for i, pick := range selection.Picks {
		by[i], err = columns.Find(pick.Ref)
		if err != nil {
			return nil, err
		}
	}
	return by, nil
}

// Result is what a diff found.
type Result struct {
	Inserted, Deleted, Updated int64
	// Unpaired say which columns were not compared, and Notes what else a reader should
	// know. They are not escaped.
	Unpaired, Notes []string
	// changedCells counts the updates that changed each top-level column.
	changedCells []int64
}

// Differs reports whether the views differ in a row, or in the columns that they have.
func (r *Result) Differs() bool {
	return r.Inserted+r.Deleted+r.Updated > 0 || len(r.Unpaired) > 0
}
