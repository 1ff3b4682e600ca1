package undo

import (
	"context"
	"slices"

	"bergfs/iceberg"
	"bergfs/internal/format/column"
	"bergfs/internal/query/keyed"
	"bergfs/internal/rowdiff"
	"bergfs/internal/rows"
	"bergfs/internal/rows/rowkey"
)

// File is one of the three sets of rows in a repair.
type File int

const (
	// Upserts are the rows to write.
	Upserts File = iota
	// Deletes are the keys to remove.
	Deletes
	// Conflicts are the keys whose changes cannot all be taken back.
	Conflicts
	fileCount
)

// Files lists them all.
var Files = []File{Upserts, Deletes, Conflicts}

func (f File) String() string { return [fileCount]string{"upserts", "deletes", "conflicts"}[f] }

// Schema returns a file's columns.
func (f File) Schema(shape keyed.Shape) *iceberg.Type {
	row := rowkey.Decoded(rowdiff.OptionalFields(iceberg.Type{Kind: iceberg.Struct, Fields: shape.Fields}))
	if f == Upserts {
		return &row
	}
	var key []iceberg.Field
	for _, by := range shape.By {
		key = append(key, iceberg.Field{ID: by.ID, Name: by.Path, Type: rowkey.Decoded(rowdiff.OptionalFields(by.Type))})
	}
	if f == Deletes {
		return &iceberg.Type{Kind: iceberg.Struct, Fields: key}
	}
	text := iceberg.Type{Kind: iceberg.String}
	own := []iceberg.Field{
		{Name: "_conflict", Type: text},
		{Name: "_columns", Type: iceberg.Type{Kind: iceberg.List, Fields: []iceberg.Field{{Name: "element", Type: text}}}},
		{Name: "_snapshot_id", Type: text},
		{Name: "_before", Type: row},
		{Name: "_bad", Type: row},
		{Name: "_now", Type: row},
	}
	for i := range own {
		for slices.ContainsFunc(key, func(field iceberg.Field) bool { return field.Name == own[i].Name }) {
			own[i].Name = "_" + own[i].Name
		}
	}
	return &iceberg.Type{Kind: iceberg.Struct, Fields: append(key, own...)}
}

// Write gives a writer the rows of one file, in the order of their keys.
func (r *Repair) Write(ctx context.Context, file File, shape keyed.Shape, writer *rows.BatchWriter) error {
	return r.lists[file].All().Each(ctx, func(key, record []byte) error {
		switch file {
		case Upserts:
			appendCells(writer.Columns, record)
		case Deletes:
			appendKey(writer.Columns, key)
		default:
			appendKey(writer.Columns[:len(shape.By)], key)
			appendConflict(writer.Columns[len(shape.By):], shape, record)
		}
		return writer.EndRow(ctx, len(key)+len(record))
	})
}

func appendKey(vectors []*column.Vector, key []byte) {
	for _, vector := range vectors {
		key = rowkey.Decode(vector, key)
	}
}

func appendCells(vectors []*column.Vector, row keyed.Row) {
	for _, vector := range vectors {
		cell, rest := row.Cut()
		rowkey.Decode(vector, cell)
		row = rest
	}
}

func appendConflict(vectors []*column.Vector, shape keyed.Shape, record keyed.Row) {
	for i, cell := range record.Cells(nil) {
		vector := vectors[i]
		switch {
		case len(cell) == 0:
			vector.Append(iceberg.Value{})
		case vector.Type.Kind == iceberg.List:
			shape.AppendNames(vector, cell)
		case vector.Type.Kind == iceberg.Struct:
			appendCells(vector.Children, cell)
			vector.EndRow(false)
		default:
			vector.Append(iceberg.BytesValue(string(cell)))
		}
	}
}
