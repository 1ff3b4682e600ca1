package resolver

import (
	"cmp"
	"context"
	"regexp"
	"slices"

	"bergfs/iceberg"
)

// NameDoubt is what a table's metadata suggests about the column names in its files.
type NameDoubt uint8

const (
	// NamesAgree means that nothing suggests any other names than the schema's.
	NamesAgree NameDoubt = iota
	// NamesMayDiffer means that files may have been imported, or written under another
	// schema, or that writers may have escaped a name.
	NamesMayDiffer
	// NamesChanged means that an earlier schema had other names.
	NamesChanged
)

// avroName matches the names that writers store without escaping them.
var avroName = regexp.MustCompile(`^[\pL_][\pL\pN_]*$`)

// DoubtAboutNames says whether the version's files may store a column under another
// name than its schema has. It reads nothing.
func (v *Version) DoubtAboutNames() NameDoubt {
	doubt := NamesAgree
	if v.NameMapping != "" {
		doubt = NamesMayDiffer
	}
	paths := map[string]bool{}
	for _, column := range v.Schema.Columns() {
		paths[column.Path] = true
		if !avroName.MatchString(column.Name) {
			doubt = NamesMayDiffer
		}
	}
	for _, other := range v.Definitions.Schemas {
		if other.ID == v.Schema.ID || !namesDiffer(other, v.Schema, paths) {
			continue
		}
		if other.ID < v.Schema.ID {
			return NamesChanged
		}
		doubt = NamesMayDiffer
	}
	return doubt
}

// namesDiffer reports whether a column of the other schema has another name in this
// one, or has left its name to a new column. Paths are those of this schema.
func namesDiffer(other, schema *iceberg.Schema, paths map[string]bool) bool {
	return slices.ContainsFunc(other.Columns(), func(column iceberg.Column) bool {
		same, isKept := schema.Column(column.ID)
		if isKept {
			return same.Name != column.Name
		}
		return paths[column.Path]
	})
}

// sampleSize bounds the manifests and the files that a sample reads.
const sampleSize = 16

// Sample is one data file from each of the oldest commits, since one commit's files
// have one writer and so the same column names.
type Sample struct {
	Files            []*iceberg.Entry
	CoversAllCommits bool
}

// SampleOf chooses from some data files.
func SampleOf(entries []*iceberg.Entry) Sample {
	var files []*iceberg.Entry
	seen := map[int64]bool{}
	for _, entry := range entries {
		if !seen[entry.SnapshotID] {
			seen[entry.SnapshotID] = true
			files = append(files, entry)
		}
	}
	slices.SortStableFunc(files, func(a, b *iceberg.Entry) int { return cmp.Compare(a.FileSequence, b.FileSequence) })
	return Sample{Files: files[:min(len(files), sampleSize)], CoversAllCommits: len(files) <= sampleSize}
}

// Sample chooses from the version's oldest data manifests.
func (v *Version) Sample(ctx context.Context) (Sample, error) {
	all, err := v.pick(ctx, func(m *iceberg.ManifestFile) bool { return !m.HoldsDeletes })
	if err != nil {
		return Sample{}, err
	}
	// Version 1 has no sequence numbers, but its writers list the newest manifest first.
	slices.Reverse(all)
	slices.SortStableFunc(all, func(a, b *iceberg.ManifestFile) int { return cmp.Compare(a.MinSequence, b.MinSequence) })
	manifests, err := eachManifest(ctx, v, all[:min(len(all), sampleSize)], v.Manifest)
	if err != nil {
		return Sample{}, err
	}
	entries, _ := entriesOf(manifests)
	sample := SampleOf(entries)
	sample.CoversAllCommits = sample.CoversAllCommits && len(all) <= sampleSize
	return sample, nil
}
