package report

import (
	"context"
	"io"

	"bergfs/iceberg"
	"bergfs/resolver"
)

// ManifestList writes manifest-list.json.
func ManifestList(ctx context.Context, w io.Writer, version *resolver.Version) error {
	manifests, err := version.Manifests(ctx)
	if err != nil {
		return err
	}
	var l jsonLine
	l.raw("[")
	for i := range manifests {
		manifest := &manifests[i]
		l.comma().raw("{")
		l.key("manifest-path").string(manifest.Path)
		// A version 1 snapshot without a list records only its manifests' paths.
		if manifest.SpecID != iceberg.Absent {
			l.manifestCounts(manifest)
			l.partitionSummaries(manifest, version.Definitions)
		}
		l.raw("}")
	}
	l.raw("]")
	return Indented(w, l.text)
}

func (l *jsonLine) manifestCounts(manifest *iceberg.ManifestFile) {
	content := "data"
	if manifest.HoldsDeletes {
		content = "deletes"
	}
	l.key("manifest-length").number(manifest.Length)
	l.key("partition-spec-id").number(int64(manifest.SpecID))
	l.key("content").string(content)
	l.key("sequence-number").number(manifest.Sequence)
	l.key("min-sequence-number").number(manifest.MinSequence)
	l.key("added-snapshot-id").snapshotID(manifest.AddedSnapshotID)
	for _, status := range []iceberg.Status{iceberg.Added, iceberg.Existing, iceberg.Deleted} {
		l.optionalNumber(status.String()+"-files-count", manifest.Files[status])
		l.optionalNumber(status.String()+"-rows-count", manifest.Rows[status])
	}
	l.optionalNumber("first-row-id", manifest.FirstRowID)
}

func (l *jsonLine) partitionSummaries(manifest *iceberg.ManifestFile, definitions *iceberg.Definitions) {
	spec := definitions.Spec(manifest.SpecID)
	l.key("partitions").raw("[")
	for i, summary := range manifest.Partitions {
		var fieldType iceberg.Type
		l.comma().raw("{")
		if spec != nil && i < len(spec.Fields) {
			field := spec.Fields[i]
			fieldType = definitions.PartitionType(field)
			l.key("name").string(field.Name)
			l.key("transform").string(field.Transform.String())
		}
		l.optionalBool("contains-null", summary.ContainsNull)
		l.optionalBool("contains-nan", summary.ContainsNaN)
		l.key("lower-bound").bound(fieldType, summary.Lower)
		l.key("upper-bound").bound(fieldType, summary.Upper)
		l.raw("}")
	}
	l.raw("]")
}
