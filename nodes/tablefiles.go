package nodes

import (
	"context"
	"io"
	"slices"
	"strings"

	"bergfs/internal/fault"
	"bergfs/internal/query"
	"bergfs/internal/report"
	"bergfs/resolver"
)

// tableFileNames are the files that describe a table as a whole.
var tableFileNames = []string{
	"history.jsonl", "log.txt", "metadata.json", "refs.jsonl", "schema.json", "snapshots.jsonl", "source.json",
}

// unlistedTableFileNames open by name only, as ls -l would read every manifest for their sizes.
var unlistedTableFileNames = []string{"storage.json", "storage.txt"}

func (d *tableDir) writeFile(ctx context.Context, w io.Writer, name string, table *resolver.Table) error {
	// These two can be shown even for a table that cannot be read.
	switch name {
	case "metadata.json":
		return report.Metadata(w, table)
	case "source.json":
		return report.Source(w, table, d.tree.Source, d.tree.Monitor.Mask)
	}
	if table.Err != nil {
		return table.Err
	}
	switch name {
	case "history.jsonl":
		return report.History(w, table.Metadata)
	case "log.txt":
		return report.Log(w, table)
	case "refs.jsonl":
		return report.Refs(w, table.Metadata)
	case "schema.json":
		return report.Indented(w, table.CurrentSchema.JSON)
	case "snapshots.jsonl":
		return report.Snapshots(w, table.Metadata)
	case "storage.json":
		return d.writeStorage(ctx, w, table, (*report.Storage).WriteJSON)
	case "storage.txt":
		return d.writeStorage(ctx, w, table, (*report.Storage).WriteText)
	}
	return fault.ErrNoEntry
}

func (d *tableDir) writeStorage(ctx context.Context, w io.Writer, table *resolver.Table, write func(*report.Storage, io.Writer) error) error {
	storage, err := report.StorageOf(ctx, table)
	if err != nil {
		return err
	}
	if !storage.DeletedRows.Exact && storage.Live.Data.Bytes+storage.Live.Deletes.Bytes <= d.tree.MaxRender {
		if err := d.countDeletedRows(ctx, table, &storage.DeletedRows); err != nil {
			return err
		}
	}
	return write(storage, w)
}

// countDeletedRows applies the deletes. If a file is lost or cannot be decoded, the estimate
// stays, because the table's sizes are right all the same.
func (d *tableDir) countDeletedRows(ctx context.Context, table *resolver.Table, rows *report.DeletedRows) error {
	live, err := d.tree.Planner.Rows(query.Scope(d.ID), table.Version(table.Current), query.Spec{}).Count(ctx)
	if err == nil {
		rows.SetLive(live)
		return nil
	}
	if ctx.Err() != nil || fault.Is(err, fault.Unavailable) {
		return err
	}
	d.tree.Monitor.Notice("a table's deleted rows could not be counted; its storage report gives an estimate", "table", table.Location, "error", err)
	return nil
}

// lookupFile finds one of the table's own files. A file that cannot be written is still found,
// and reports its error when it is opened.
func (d *tableDir) lookupFile(ctx context.Context, name string) (Node, error) {
	table, err := d.tree.Resolver.Table(ctx, d.name)
	if err != nil {
		if ctx.Err() != nil || fault.Is(err, fault.NotFound) {
			return nil, err
		}
		return &failedFile{Place: d.child(name), err: err}, nil
	}
	// The file is written now, because a commit may replace this table before the stat.
	file := d.file(name, table)
	_, err = file.measure(ctx, func(ctx context.Context, w io.Writer) error {
		return d.writeFile(ctx, w, name, table)
	})
	if err != nil {
		return &failedFile{Place: file.Place, err: err}, ctx.Err()
	}
	return file, nil
}

// file does not hold on to the table, or every inode would keep one in memory. If its
// contents leave the cache, it asks for the table again and checks that it is the same.
func (d *tableDir) file(name string, table *resolver.Table) *generatedFile {
	state := stateOf(table)
	place := d.child(name, state).at(updatedAt(table))
	return d.tree.newGeneratedFile(place, func(ctx context.Context, w io.Writer) error {
		latest, err := d.tree.Resolver.Table(ctx, d.name)
		if err != nil {
			return err
		}
		if stateOf(latest) != state {
			return errStale
		}
		return d.writeFile(ctx, w, name, latest)
	})
}

// stateOf returns a text that changes whenever any of a table's own files does.
func stateOf(table *resolver.Table) string {
	pointer := table.Pointer
	parts := slices.Concat([]string{pointer.Location, pointer.Version, pointer.Reason, table.Files.Identity}, pointer.Warnings)
	if table.Err != nil {
		parts = append(parts, table.Err.Error())
	}
	return strings.Join(parts, "\x00")
}
