package rows

import (
	"context"
	"fmt"

	"bergfs/iceberg"
	"bergfs/internal/fault"
	"bergfs/internal/format/column"
	"bergfs/internal/memory"
	"bergfs/internal/rows/project"
	"bergfs/internal/storage"
)

// dataFile is an open data or delete file, to be read as one struct type.
type dataFile struct {
	column.File
	*project.Projection
	entry  *iceberg.Entry
	stored storage.File
	rows   int64
	opener *fileOpener
	lease  *memory.Lease
	// metadata has the indexes of the columns that are MetadataFields.
	metadata []int
}

func (f *dataFile) readFooter(ctx context.Context, want *iceberg.Type) (err error) {
	defer fault.Recover(&err)
	entry := f.entry
	f.File, err = openFormat(ctx, entry, f.stored, f.lease)
	if err != nil {
		return err
	}
	for _, rows := range f.Groups() {
		f.rows += rows
	}
	// A manifest can be wrong about either. Wrong about both, it means another file,
	// or an Avro file that was cut between two blocks.
	if f.rows != entry.Records && entry.Records >= 0 {
		if f.stored.Size() != entry.Size {
			return fmt.Errorf("it has %d rows in %d bytes, but the manifest says %d in %d", f.rows, f.stored.Size(), entry.Records, entry.Size)
		}
		f.opener.engine.options.Monitor.Notice("a file's row count differs from the recorded one; using the file's",
			"file", entry.Path, "recorded", entry.Records, "real", f.rows)
	}
	return f.project(want)
}

// project plans the reading of the file as want.
func (f *dataFile) project(want *iceberg.Type) (err error) {
	defer fault.Recover(&err)
	origin := f.opener.originOf(f.entry, want)
	origin.Statistics = f.File
	f.Projection, err = project.New(f.storedFields(), want, origin)
	if err != nil || f.entry.Content != iceberg.Data {
		return err
	}
	for _, field := range f.Misplaced() {
		f.warnOfColumn(misplacedWarning, field.Name)
	}
	return f.entry.Partition.CheckStored(want, f.Stores)
}

// blame returns an error that names the file.
func (f *dataFile) blame(err error) error { return f.opener.blame(f.entry, err) }

// ranges returns the statistics of one group, by the table's columns.
func (f *dataFile) ranges(group int) func(iceberg.Column) iceberg.Range {
	return func(c iceberg.Column) iceberg.Range {
		if c.ID == fileID {
			path := iceberg.BytesValue(f.entry.Path)
			return iceberg.Range{Lower: path, Upper: path, NoNulls: true, NoNaNs: true}
		}
		if isMetadata(c.ID) {
			return iceberg.Range{}
		}
		return f.Projection.Range(f.File, group, c.ID)
	}
}
