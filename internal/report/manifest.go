package report

import (
	"context"
	"io"
	"strconv"

	"bergfs/iceberg"
	"bergfs/resolver"
)

// Manifest writes a line for each of a manifest's entries, including the deleted ones.
func Manifest(ctx context.Context, w io.Writer, version *resolver.Version, manifest *iceberg.ManifestFile) error {
	var l jsonLine
	columns := &columnIndex{version: version, known: map[int]namedColumn{}}
	everyColumn := func(int) bool { return true }
	return version.Scan(ctx, manifest, everyColumn, func(entry *iceberg.Entry, details *iceberg.Details) error {
		l.start()
		l.key("status").string(entry.Status.String())
		l.origin(entry)
		l.key("data-file").raw("{")
		l.file(entry)
		l.statistics(details.Columns, columns)
		optionalNumbers(&l, "split-offsets", details.SplitOffsets)
		l.optionalNumber("sort-order-id", details.SortOrderID)
		l.optionalNumber("first-row-id", entry.FirstRowID)
		l.raw("}")
		return l.end(w)
	})
}

// file adds what manifests/ and files.jsonl both say about a file.
func (l *jsonLine) file(entry *iceberg.Entry) {
	l.key("content").string(entry.Content.String())
	l.key("file-path").string(entry.Path)
	l.key("file-format").string(entry.Format.String())
	l.partition(entry.Partition)
	l.key("record-count").number(entry.Records)
	l.key("file-size-in-bytes").number(entry.Size)
	deletes := entry.Deletes
	if deletes == nil {
		return
	}
	optionalNumbers(l, "equality-ids", deletes.EqualityIDs)
	if deletes.DataFile != "" {
		l.key("referenced-data-file").string(deletes.DataFile)
	}
	l.optionalNumber("content-offset", deletes.Offset)
	l.optionalNumber("content-size-in-bytes", deletes.Length)
}

func (l *jsonLine) partition(partition *iceberg.Partition) {
	l.key("spec-id").number(int64(partition.Spec.ID))
	l.key("partition").raw("{")
	for i, value := range partition.Values {
		if partition.IsKnown(i) {
			l.escapedKey(partition.Spec.Fields[i].Name).value(value, partition.Types[i])
		}
	}
	l.raw("}")
}

// origin adds the commit that an entry comes from.
func (l *jsonLine) origin(entry *iceberg.Entry) {
	l.key("snapshot-id").snapshotID(entry.SnapshotID)
	l.optionalNumber("sequence-number", entry.Sequence)
	l.optionalNumber("file-sequence-number", entry.FileSequence)
}

// statistics adds an object for each kind of statistic, with a member for each column.
func (l *jsonLine) statistics(stats []iceberg.ColumnStats, columns *columnIndex) {
	l.counts("column-sizes", stats, columns, func(c *iceberg.ColumnStats) int64 { return c.Size })
	l.counts("value-counts", stats, columns, func(c *iceberg.ColumnStats) int64 { return c.Values })
	l.counts("null-value-counts", stats, columns, func(c *iceberg.ColumnStats) int64 { return c.Nulls })
	l.counts("nan-value-counts", stats, columns, func(c *iceberg.ColumnStats) int64 { return c.NaNs })
	l.bounds("lower-bounds", stats, columns, func(c *iceberg.ColumnStats) []byte { return c.Lower })
	l.bounds("upper-bounds", stats, columns, func(c *iceberg.ColumnStats) []byte { return c.Upper })
}

func (l *jsonLine) counts(key string, stats []iceberg.ColumnStats, columns *columnIndex, countOf func(*iceberg.ColumnStats) int64) {
	l.key(key).raw("{")
	for i := range stats {
		count := countOf(&stats[i])
		if count != iceberg.Absent {
			l.escapedKey(columns.find(stats[i].ID).name).number(count)
		}
	}
	l.raw("}")
}

func (l *jsonLine) bounds(key string, stats []iceberg.ColumnStats, columns *columnIndex, boundOf func(*iceberg.ColumnStats) []byte) {
	l.key(key).raw("{")
	for i := range stats {
		data := boundOf(&stats[i])
		if data != nil {
			column := columns.find(stats[i].ID)
			l.escapedKey(column.name).bound(column.Type, data)
		}
	}
	l.raw("}")
}

// columnIndex finds the columns that statistics are about, by field id.
type columnIndex struct {
	version *resolver.Version
	known   map[int]namedColumn
}

type namedColumn struct {
	name string
	iceberg.Type
}

func (c *columnIndex) find(id int) namedColumn {
	column, isKnown := c.known[id]
	if !isKnown {
		column = c.search(id)
		c.known[id] = column
	}
	return column
}

func (c *columnIndex) search(id int) namedColumn {
	for _, field := range iceberg.PositionDeleteType.Fields {
		if field.ID == id {
			return namedColumn{name: field.Name, Type: field.Type}
		}
	}
	column, isInSchema := c.version.Schema.Column(id)
	if isInSchema {
		return namedColumn{name: column.Path, Type: column.Type}
	}
	// A column that the snapshot's schema lacks gets its id too, because another
	// column may have its name by now.
	suffix := "#" + strconv.Itoa(id)
	column, _, isInAnySchema := c.version.Definitions.Column(id)
	if isInAnySchema {
		return namedColumn{name: column.Path + suffix, Type: column.Type}
	}
	return namedColumn{name: suffix}
}
