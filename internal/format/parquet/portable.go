package parquet

import (
	"reflect"
	"slices"

	"github.com/parquet-go/parquet-go/format"

	"bergfs/iceberg"
	"bergfs/internal/format/column"
)

// maxDecimalWidth is that of the widest decimal that a Writer stores.
const maxDecimalWidth = 16

// meaningfulProperties change how some reader sees the columns.
var meaningfulProperties = []string{"pandas", "geo", "org.apache.spark.legacyDateTime"}

// Portable reports whether pyarrow, pandas, DuckDB, Polars and Spark see a file's
// columns as they would if a Writer had written its Fields. If those Fields are also
// the table's, the file can stand beside rewritten ones in one dataset.
func Portable(opened column.File) bool {
	f, ok := opened.(*file)
	if !ok || f.hasQuirks() {
		return false
	}
	for _, key := range meaningfulProperties {
		if _, ok := f.properties[key]; ok {
			return false
		}
	}
	if encoded, ok := f.properties["ARROW:schema"]; ok && !isPlainArrowSchema(encoded) {
		return false
	}
	for _, group := range f.groups {
		if slices.ContainsFunc(group.chunks, func(k chunk) bool { return !k.isPortable() }) {
			return false
		}
	}
	return f.root.hasPortableMembers()
}

// isPortable leaves out what a stock Spark cannot read, and Hadoop's LZ4.
func (k *chunk) isPortable() bool {
	return !k.streamSplit && slices.Contains([]format.CompressionCodec{format.Uncompressed, format.Snappy, format.Gzip, format.Zstd, format.Lz4Raw}, k.codec)
}

func (n *node) hasPortableMembers() bool {
	return !slices.ContainsFunc(n.children, func(member *node) bool { return !member.isPortable() })
}

func (n *node) isPortable() bool {
	s := n.stored
	kind := n.field.Type.Kind
	want, ok := elementOf(&n.field)
	switch {
	case !ok || n.field.ID == iceberg.NoID || s.isRepeated() || s.Name != n.field.Name:
		return false
	case annotated[*format.VariantType](s.element):
		return reflect.DeepEqual(n.field.Type.Fields, variantParts)
	case kind == iceberg.List || kind == iceberg.Map:
		return s.children[0].Name == repeatedName(kind) && n.children[0].stored != s.children[0] &&
			(kind == iceberg.List || n.children[0].field.Required) && n.hasPortableMembers()
	case kind == iceberg.Struct:
		return n.hasPortableMembers()
	case kind == iceberg.Decimal: // Readers go by precision and scale alone.
		return s.Type.V != format.ByteArray && s.Length.V <= maxDecimalWidth
	case kind == iceberg.Time || kind.IsTimestamp(): // Readers disagree about the zone of a converted type.
		return s.Type == want.Type && reflect.DeepEqual(s.Logical, want.Logical)
	}
	annotation := s.annotation()
	if integer, ok := annotation.(*format.IntType); ok && integer.IsSigned && int(integer.BitWidth) == 8*physicalTypes[s.Type.V].width {
		annotation = nil
	}
	return s.Type == want.Type && reflect.DeepEqual(annotation, want.Logical.Value)
}
