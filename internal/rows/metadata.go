package rows

import (
	"encoding/hex"
	"slices"

	"bergfs/iceberg"
	"bergfs/internal/format/column"
)

// The spec reserves these field ids.
const (
	fileID        = 2147483646
	positionID    = 2147483645
	rowIDID       = 2147483540
	lastUpdatedID = 2147483539
)

// MetadataFields are the columns that say where a row is stored, and its lineage.
var MetadataFields = []iceberg.Field{
	{ID: fileID, Name: "_file", Type: iceberg.Type{Kind: iceberg.String}},
	{ID: positionID, Name: "_pos", Type: iceberg.Type{Kind: iceberg.Long}},
	{ID: rowIDID, Name: "_row_id", Type: iceberg.Type{Kind: iceberg.Long}},
	{ID: lastUpdatedID, Name: "_last_updated_sequence_number", Type: iceberg.Type{Kind: iceberg.Long}},
}

func isMetadata(id int) bool {
	return id == fileID || id == positionID || id == rowIDID || id == lastUpdatedID
}

// WithMetadata returns a struct type's columns, and then the MetadataFields whose names and
// ids none of those has.
func WithMetadata(rowType *iceberg.Type) *iceberg.Type {
	fields := slices.Clone(rowType.Fields)
	for _, field := range MetadataFields {
		if !slices.ContainsFunc(fields, func(own iceberg.Field) bool { return own.Name == field.Name || own.ID == field.ID }) {
			fields = append(fields, field)
		}
	}
	return &iceberg.Type{Kind: iceberg.Struct, Fields: fields}
}

// WithoutMetadata returns a filter that goes by a row's values alone, and accepts every row that
// the given one does. Nil accepts all.
func WithoutMetadata(filter *iceberg.Filter) *iceberg.Filter {
	if filter == nil || !slices.ContainsFunc(filter.Columns(), isMetadata) {
		return filter
	}
	junction := &iceberg.Filter{Op: filter.Op}
	for _, child := range filter.Children {
		wider := WithoutMetadata(child)
		if wider != nil {
			junction.Children = append(junction.Children, wider)
		} else if filter.Op == iceberg.Or {
			return nil
		}
	}
	if len(junction.Children) == 0 {
		return nil
	}
	return junction
}

// dataDigest identifies the rows that the reader finds in a task's data file.
func (r *Reader) dataDigest(task *iceberg.Task) iceberg.Digest {
	digest := task.DataDigest()
	if len(r.metadata) == 0 {
		return digest
	}
	// Digest spells just as many bytes.
	_, _ = hex.Decode(digest[:], []byte(Digest(digest, task.Data.FirstRowID, task.Data.Sequence)))
	return digest
}

// metadataBatch is one worker's memory for the values of MetadataFields.
type metadataBatch struct {
	rows   column.Vector
	values []*column.Vector
}

// fill returns some rows of a file, from a position on, with their metadata.
func (b *metadataBatch) fill(file *dataFile, rows *column.Vector, position int64) *column.Vector {
	if len(file.metadata) == 0 {
		return rows
	}
	b.rows = *rows
	b.rows.Children = slices.Clone(rows.Children)
	for i, index := range file.metadata {
		field := &rows.Type.Fields[index]
		if i == len(b.values) {
			b.values = append(b.values, column.New(&field.Type))
		}
		values := b.values[i]
		values.Reset()
		for row := range rows.Len {
			stored := rows.Children[index].Value(row)
			values.Append(metadataValue(field.ID, file.entry, position+int64(row), stored))
		}
		b.rows.Children[index] = values
	}
	return &b.rows
}

// metadataValue lets a row inherit the lineage that its file does not store. There is none
// before version 3 of the format.
func metadataValue(id int, entry *iceberg.Entry, position int64, stored iceberg.Value) iceberg.Value {
	switch {
	case id == fileID:
		return iceberg.BytesValue(entry.Path)
	case id == positionID:
		return iceberg.IntValue(position)
	case entry.FirstRowID == iceberg.Absent:
		return iceberg.Value{}
	case stored.Valid:
		return stored
	case id == rowIDID:
		return iceberg.IntValue(entry.FirstRowID + position)
	}
	return iceberg.IntValue(entry.Sequence)
}
