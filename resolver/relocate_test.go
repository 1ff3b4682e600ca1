package resolver

import (
	"cmp"
	"testing"

	"github.com/stretchr/testify/assert"

	"bergfs/iceberg"
)

const unmoved = ""

func TestRemapsMatchWholeNamesAndTheLongestWins(t *testing.T) {
	remaps := relocation(longestFirst([]Remap{{"s3://b/wh", "/copy"}, {"s3a://b/wh/hot/", "/fast/"}, {"file:/old", "gs://new"}, {"wh", "/relative"}}))
	for recorded, want := range map[string]string{
		"s3://b/wh":             "/copy",
		"s3n://b/wh/k=a%2Fb//f": "/copy/k=a%2Fb//f",
		"s3://b/wh/hot/f":       "/fast/f",
		"s3://b/wh/hotter/f":    "/copy/hotter/f",
		"/old/f":                "gs://new/f",
		"file:///old/f":         "gs://new/f",
		"./wh/f":                "/relative/f",
		"file://wh/f":           "/relative/f",
		"s3://b/wh2/f":          unmoved,
		"s3://other/wh/f":       unmoved,
		"gs://b/wh/f":           unmoved,
		"/x/old/f":              unmoved,
	} {
		assert.Equal(t, cmp.Or(want, recorded), remaps.apply(recorded))
	}
}

func TestACopiedTableIsReadWhereItWasFound(t *testing.T) {
	const found = "/copy/t/metadata/v1.metadata.json"
	for name, c := range map[string]struct {
		file, location, metadataPath string
		depth                        int
		snapshot                     iceberg.Snapshot
		want                         map[string]string
	}{
		"copied": {file: found, location: "hdfs://nn:9000/wh/t/", want: map[string]string{
			"hdfs://nn:9000/wh/t/data/f": "/copy/t/data/f", "hdfs://nn:9000/wh/t2/data/f": unmoved, "hdfs://nn:9000/imports/t/data/f": unmoved}},
		"moved before it was copied": {file: found, location: "s3://new/t", snapshot: iceberg.Snapshot{ManifestList: "s3://old/t/metadata/snap.avro"},
			want: map[string]string{"s3://new/t/f": "/copy/t/f", "s3://old/t/f": "/copy/t/f"}},
		"inline manifests": {file: found, snapshot: iceberg.Snapshot{Manifests: []string{"/old/t/metadata/m.avro"}},
			want: map[string]string{"/old/t/f": "/copy/t/f", "/other/f": unmoved}},
		"at home":            {file: found, location: "file:/copy/t", want: map[string]string{"file:/copy/t/f": unmoved}},
		"metadata set apart": {file: found, location: "/wh/t", metadataPath: "file:/copy/t/metadata/", want: map[string]string{"/wh/t/f": unmoved}},
		"metadata set apart without a property": {file: found, location: "/wh/db.db/t", snapshot: iceberg.Snapshot{ManifestList: "file:/copy/t/metadata/snap.avro"},
			want: map[string]string{"/wh/db.db/t/f": unmoved}},
		"copied with its metadata apart": {file: "/copy/iceberg/db/t/metadata/v1.metadata.json", depth: 3, location: "s3://b/db.db/t",
			snapshot: iceberg.Snapshot{ManifestList: "s3://b/iceberg/db/t/metadata/snap.avro"},
			want:     map[string]string{"s3://b/db.db/t/f": "/copy/db.db/t/f", "s3://b/iceberg/db/t/metadata/m": "/copy/iceberg/db/t/metadata/m"}},
		"a lone file": {file: "/downloads/v1.metadata.json", location: "/wh/t", want: map[string]string{"/wh/t/f": unmoved}},
	} {
		metadata := &iceberg.Metadata{Header: iceberg.Header{Location: c.location}, MetadataPath: c.metadataPath, Snapshots: []*iceberg.Snapshot{&c.snapshot}}
		moved, _ := movedFrom(metadata, c.file, c.depth)
		for recorded, want := range c.want {
			assert.Equal(t, cmp.Or(want, recorded), moved.apply(recorded), name)
		}
	}
}

func TestACopiedWarehouseEndsAtTheSource(t *testing.T) {
	for _, c := range []struct {
		recorded, found string
		depth           int
		want            *Remap
	}{
		{recorded: "s3://b/wh/db/t/", found: "/copy/db/t", depth: 2, want: &Remap{From: "s3://b/wh", To: "/copy"}},
		{recorded: "s3://b/wh/db/t", found: "/copy/db/t", depth: 1, want: &Remap{From: "s3://b/wh/db", To: "/copy/db"}},
		{recorded: "s3://b/wh/db/t", found: "/mnt/copy/db/t", depth: 3, want: &Remap{From: "s3://b/wh", To: "/mnt/copy"}},
		{recorded: "s3://b/db/t", found: "/mnt/b/db/t", depth: 3, want: &Remap{From: "s3://b", To: "/mnt/b"}},
		{recorded: "s3://b/wh/db/t", found: "/copy/db/t", depth: 0},
		{recorded: "s3://b/wh/db/t", found: "/copy/db/renamed", depth: 2},
	} {
		assert.Equal(t, c.want, movedWarehouse([]string{c.recorded}, c.found, c.depth), "%+v", c)
	}
}
