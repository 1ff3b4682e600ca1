package parquet

import (
	"encoding/binary"
	"io"

	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"
)

// createdBy has this form because Java trusts statistics only if it can parse the name.
const createdBy = "bergfs version 1.0.0 (build 1)"

// bodyWriter is where parquet-go writes. Its Writer is replaced after the last row group.
type bodyWriter struct{ io.Writer }

// writtenGroup is what the footer must know of a row group, beyond what parquet-go records.
type writtenGroup struct {
	rows int64
	// unbounded tells for each column whether its chunk must go without bounds.
	unbounded []bool
}

// fileMetadata is format.FileMetaData with the schema's elements replaced.
type fileMetadata struct {
	Version      int32                `thrift:"1,required"`
	Schema       []element            `thrift:"2,required"`
	Rows         int64                `thrift:"3,required"`
	Groups       []format.RowGroup    `thrift:"4,required"`
	CreatedBy    string               `thrift:"6,optional"`
	ColumnOrders []format.ColumnOrder `thrift:"7,optional"`
}

// writeFooter writes parquet-go's footer with corrections for which it has no options.
// The library leaves out a field id of 0, and cannot withdraw a chunk's bounds. It also
// writes a page index for every column, which gives false bounds to pages that have none.
func (w *Writer) writeFooter() error {
	w.body.Writer = io.Discard
	if w.file.Size() == 0 {
		// The library starts the file along with its first row group.
		if _, err := w.output.WriteString(magic); err != nil {
			return err
		}
	}
	if err := w.file.Close(); err != nil {
		return err
	}
	recorded := w.file.File().Metadata()
	footer := fileMetadata{
		Version:      1,
		Schema:       w.schema.elements,
		Groups:       make([]format.RowGroup, len(w.groups)),
		CreatedBy:    createdBy,
		ColumnOrders: recorded.ColumnOrders,
	}
	// The library records no groups for a table that has no columns.
	copy(footer.Groups, recorded.RowGroups)
	for i, written := range w.groups {
		written.correct(&footer.Groups[i])
		footer.Rows += written.rows
	}
	encoded, err := thrift.Marshal(new(thrift.CompactProtocol), &footer)
	if err != nil {
		return err
	}
	encoded = binary.LittleEndian.AppendUint32(encoded, uint32(len(encoded)))
	_, err = w.output.Write(append(encoded, magic...))
	return err
}

func (g writtenGroup) correct(group *format.RowGroup) {
	group.NumRows = g.rows
	group.SortingColumns = nil
	for i, unbounded := range g.unbounded {
		metadata := group.Columns[i].MetaData
		// The library's sizes leave out the values that are in a dictionary.
		metadata.SizeStatistics = format.SizeStatistics{}
		if unbounded {
			metadata.Statistics = format.Statistics{NullCount: metadata.Statistics.NullCount}
		}
		group.Columns[i] = format.ColumnChunk{MetaData: metadata}
	}
}
