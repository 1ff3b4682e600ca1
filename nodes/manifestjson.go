package nodes

import (
	"context"
	"encoding/hex"
	"io"
	"strconv"

	"bergfs/iceberg"
	"bergfs/resolver"
)

func writeManifestList(ctx context.Context, w io.Writer, version *resolver.Version) error {
	manifests, err := version.Manifests(ctx)
	if err != nil {
		return err
	}
	l := line("[")
	for i := range manifests {
		m := &manifests[i]
		l.comma().raw("{")
		l.key("manifest-path").string(m.Path)
		if m.SpecID != iceberg.Absent {
			l.listedManifest(m, version.Definitions)
		}
		l.raw("}")
	}
	return writeIndented(w, append(l, ']'))
}

func (l *line) listedManifest(m *iceberg.ManifestFile, table *iceberg.Definitions) {
	l.key("manifest-length").number(m.Length)
	l.key("partition-spec-id").number(int64(m.SpecID))
	l.key("content").string(map[bool]string{false: "data", true: "deletes"}[m.HoldsDeletes])
	l.key("sequence-number").number(m.Sequence)
	l.key("min-sequence-number").number(m.MinSequence)
	l.key("added-snapshot-id").id(m.AddedSnapshotID)
	for _, status := range []iceberg.Status{iceberg.Added, iceberg.Existing, iceberg.Deleted} {
		l.optional(status.String()+"-files-count", m.Files[status])
		l.optional(status.String()+"-rows-count", m.Rows[status])
	}
	l.optional("first-row-id", m.FirstRowID)

	spec := table.Spec(m.SpecID)
	l.key("partitions").raw("[")
	for i, summary := range m.Partitions {
		var t iceberg.Type
		l.comma().raw("{")
		if spec != nil && i < len(spec.Fields) {
			t = table.PartitionType(spec.Fields[i])
			l.key("name").string(spec.Fields[i].Name)
			l.key("transform").string(spec.Fields[i].Transform.String())
		}
		l.flag("contains-null", summary.ContainsNull)
		l.flag("contains-nan", summary.ContainsNaN)
		l.key("lower-bound").bound(t, summary.Lower)
		l.key("upper-bound").bound(t, summary.Upper)
		l.raw("}")
	}
	l.raw("]")
}

func (l *line) flag(key string, value *bool) {
	if value != nil {
		l.key(key).raw(strconv.FormatBool(*value))
	}
}

// bound shows in hex what it cannot decode.
func (l *line) bound(t iceberg.Type, data []byte) {
	switch value, ok := iceberg.DecodeBound(t, data); {
	case data == nil:
		l.raw("null")
	case ok:
		*l = value.AppendJSON(*l, t)
	default:
		l.string(hex.EncodeToString(data))
	}
}

// file adds what manifests/ and files.jsonl both say about a file.
func (l *line) file(e *iceberg.Entry) {
	l.key("content").string(e.Content.String())
	l.key("file-path").string(e.Path)
	l.key("file-format").string(e.Format.String())
	l.partition(e.Partition)
	l.key("record-count").number(e.Records)
	l.key("file-size-in-bytes").number(e.Size)
	if d := e.Deletes; d != nil {
		numbers(l, "equality-ids", d.EqualityIDs)
		if d.DataFile != "" {
			l.key("referenced-data-file").string(d.DataFile)
		}
		l.optional("content-offset", d.Offset)
		l.optional("content-size-in-bytes", d.Length)
	}
}

func (l *line) partition(p *iceberg.Partition) {
	l.key("spec-id").number(int64(p.Spec.ID))
	l.key("partition").raw("{")
	for i, value := range p.Values {
		if p.IsKnown(i) {
			*l = value.AppendJSON(*l.name(p.Spec.Fields[i].Name), p.Types[i])
		}
	}
	l.raw("}")
}

func (l *line) origin(e *iceberg.Entry) {
	l.key("snapshot-id").id(e.SnapshotID)
	l.optional("sequence-number", e.Sequence)
	l.optional("file-sequence-number", e.FileSequence)
}

func writeManifest(ctx context.Context, w io.Writer, version *resolver.Version, manifest *iceberg.ManifestFile) error {
	var l line
	columns := columnNames{version, map[int]namedColumn{}}
	return version.Scan(ctx, manifest, func(int) bool { return true }, func(e *iceberg.Entry, details *iceberg.Details) error {
		l.start()
		l.key("status").string(e.Status.String())
		l.origin(e)
		l.key("data-file").raw("{")
		l.file(e)
		l.statistics(details.Columns, columns)
		numbers(&l, "split-offsets", details.SplitOffsets)
		l.optional("sort-order-id", details.SortOrderID)
		l.optional("first-row-id", details.FirstRowID)
		l.raw("}")
		return l.end(w)
	})
}

var statisticCounts = []struct {
	key string
	of  func(*iceberg.ColumnStats) int64
}{
	{"column-sizes", func(c *iceberg.ColumnStats) int64 { return c.Size }},
	{"value-counts", func(c *iceberg.ColumnStats) int64 { return c.Values }},
	{"null-value-counts", func(c *iceberg.ColumnStats) int64 { return c.Nulls }},
	{"nan-value-counts", func(c *iceberg.ColumnStats) int64 { return c.NaNs }},
}

var statisticBounds = []struct {
	key string
	of  func(*iceberg.ColumnStats) []byte
}{
	{"lower-bounds", func(c *iceberg.ColumnStats) []byte { return c.Lower }},
	{"upper-bounds", func(c *iceberg.ColumnStats) []byte { return c.Upper }},
}

func (l *line) statistics(stats []iceberg.ColumnStats, columns columnNames) {
	for _, count := range statisticCounts {
		l.key(count.key).raw("{")
		for i := range stats {
			if n := count.of(&stats[i]); n != iceberg.Absent {
				l.name(columns.find(stats[i].ID).name).number(n)
			}
		}
		l.raw("}")
	}
	for _, bound := range statisticBounds {
		l.key(bound.key).raw("{")
		for i := range stats {
			if data := bound.of(&stats[i]); data != nil {
				column := columns.find(stats[i].ID)
				l.name(column.name).bound(column.Type, data)
			}
		}
		l.raw("}")
	}
}

// columnNames names the columns that statistics are about.
type columnNames struct {
	version *resolver.Version
	known   map[int]namedColumn
}

type namedColumn struct {
	name string
	iceberg.Type
}

// find adds the id to a column that the snapshot's schema lacks, as another
// column may have its name by now.
func (c columnNames) find(id int) namedColumn {
	named, ok := c.known[id]
	if ok {
		return named
	}
	named.name = "#" + strconv.Itoa(id)
	if column, ok := c.version.Schema.Column(id); ok {
		named = namedColumn{column.Path, column.Type}
	} else if column, _, ok := c.version.Definitions.Column(id); ok {
		named = namedColumn{column.Path + named.name, column.Type}
	}
	for _, field := range iceberg.PositionDeleteType.Fields {
		if field.ID == id {
			named = namedColumn{field.Name, field.Type}
		}
	}
	c.known[id] = named
	return named
}
