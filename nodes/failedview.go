package nodes

import (
	"context"
	"path"
	"slices"

	"bergfs/internal/fault"
)

// failedPartName is the one part of a view that cannot be read, without its extension.
const failedPartName = "table-cannot-be-read"

// partDirectories list parts whose extension is the directory's own name.
var partDirectories = []string{"csv", "jsonl", "parquet"}

// viewExtensions are those of a view's files. Any other name may be a step.
var viewExtensions = []string{".csv", ".jsonl", ".parquet", ".xlsx", ".tsv", ".txt", ".json", ".gz", ".zst"}

// unreadableTable returns what stands for a table whose rows cannot be found.
func unreadableTable(ctx context.Context, dir Place, name string, err error) (Node, error) {
	if ctx.Err() != nil || fault.Is(err, fault.NotFound) {
		return nil, err
	}
	return &failedView{Place: failedPlace(dir, name), err: err}, nil
}

// failedPlace is looked up each time, so that the failure ends with its cause.
func failedPlace(dir Place, name string) Place {
	place := dir.child(name, "failed")
	place.Life = Momentary
	return place
}

// failedView is a view that cannot be read, or a directory in one. A glob passes over a
// link that leads nowhere, so here every path stats, and fails when it is opened.
type failedView struct {
	Place
	// part is the name that the directory lists, or "" if listing it fails.
	part string
	err  error
}

func (d *failedView) List(context.Context) (Listing, error) {
	if d.part == "" {
		return Listing{}, d.err
	}
	return sortedListing([]Entry{{Name: d.part, Type: TypeFile, ID: failedPlace(d.Place, d.part).ID}}), nil
}

func (d *failedView) Lookup(_ context.Context, name string) (Node, error) {
	place := failedPlace(d.Place, name)
	switch {
	case isHidden(name):
		return nil, fault.ErrNoEntry
	case slices.Contains(viewExtensions, path.Ext(name)):
		return &failedFile{Place: place, err: d.err}, nil
	case slices.Contains(partDirectories, name):
		return &failedView{Place: place, part: failedPartName + "." + name, err: d.err}, nil
	}
	return &failedView{Place: place, err: d.err}, nil
}
