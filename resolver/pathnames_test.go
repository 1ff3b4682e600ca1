package resolver

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"bergfs/iceberg"
)

// partitionedByText has one string column, and a partition field of some name on it.
func partitionedByText(t *testing.T, field string) *iceberg.Definitions {
	schema, spec := new(iceberg.Schema), new(iceberg.Spec)
	require.NoError(t, json.Unmarshal([]byte(`{"fields":[{"id":1,"name":"c","type":"string"}]}`), schema))
	require.NoError(t, json.Unmarshal(fmt.Appendf(nil, `{"fields":[{"name":%q,"source-id":1,"transform":"identity"}]}`, field), spec))
	return &iceberg.Definitions{Schemas: []*iceberg.Schema{schema}, Specs: []*iceberg.Spec{spec}}
}

func partitionDir(table *iceberg.Definitions, value iceberg.Value) string {
	return PartitionPath(&iceberg.Partition{Spec: table.Spec(0), Types: []iceberg.Type{{Kind: iceberg.String}}, Values: []iceberg.Value{value}})[0]
}

func manifestOfOnly(value iceberg.Value) *iceberg.ManifestFile {
	summary := iceberg.FieldSummary{ContainsNull: new(!value.Valid)}
	if value.Valid {
		summary.Lower, summary.Upper = []byte(value.Bytes), []byte(value.Bytes)
	}
	return &iceberg.ManifestFile{Partitions: []iceberg.FieldSummary{summary}}
}

func TestPartitionDirectories(t *testing.T) {
	for _, c := range []struct{ field, value, want string }{
		{"k", "New York", "k=New%20York"},
		{"k", "a/b=c+d%~*", "k=a%2Fb%3Dc%2Bd%25%7E%2A"},
		{"k", "12:00 é", "k=12%3A00%20%C3%A9"},
		{"k", "", "k="},
		{"k", "null", "k=null"},
		{"a.b", "..", "a.b=.."},
		{"a=b/c", "Z-9_", "a%3Db%2Fc=Z-9_"},
	} {
		assert.Equal(t, c.want, partitionDir(partitionedByText(t, c.field), iceberg.BytesValue(c.value)))
	}
	assert.Equal(t, "k=__HIVE_DEFAULT_PARTITION__", partitionDir(partitionedByText(t, "k"), iceberg.Value{}))
}

func TestEveryValueHasItsOwnDirectoryThatLeadsToItsManifest(t *testing.T) {
	long := strings.Repeat("é", 200)
	values := []iceberg.Value{{}, iceberg.BytesValue(nullValue), iceberg.BytesValue(long + "1"), iceberg.BytesValue(long + "2")}
	for r := rand.New(rand.NewPCG(7, 8)); len(values) < 1000; {
		values = append(values, iceberg.BytesValue(awkwardName(r)))
	}
	for _, field := range []string{"k", long} {
		table, owners := partitionedByText(t, field), map[string]iceberg.Value{}
		for _, value := range values {
			dir := partitionDir(table, value)
			requireFileName(t, dir)
			require.True(t, IsPartitionName(dir) && mayHoldPath(manifestOfOnly(value), table, []string{dir}), dir)
			if owner, taken := owners[dir]; taken {
				require.Equal(t, owner, value, dir)
			}
			owners[dir] = value
		}
	}
}

func TestManifestsThatCannotHoldAPathAreSkipped(t *testing.T) {
	table, manifest := partitionedByText(t, "k"), manifestOfOnly(iceberg.BytesValue("a"))
	for _, dirs := range [][]string{{"k=b"}, {"k=" + nullValue}, {"other=a"}, {"k=a", "k=a"}} {
		assert.False(t, mayHoldPath(manifest, table, dirs), dirs)
		assert.True(t, mayHoldPath(&iceberg.ManifestFile{SpecID: iceberg.Absent}, table, dirs), dirs)
	}
}

func TestNoFileIsHiddenByAnother(t *testing.T) {
	long := strings.Repeat("x", 300)
	recorded := []string{"s3://b/k=1/plain%3A.orc", "/a/same.parquet", "/b/same.parquet", "/a/k=v", "/a/k%3Dv", "/a/", "/a/.", "/a/..", "/a/line\n",
		"/a/" + long + ".parquet", "/b/" + long + ".parquet", "/a/." + long}
	names := FileNames(recorded, nil)
	for _, name := range names {
		requireFileName(t, name)
		assert.False(t, IsPartitionName(name), name)
	}
	assert.Len(t, slices.Compact(slices.Sorted(slices.Values(names))), len(recorded))
	assert.Equal(t, "plain%3A.orc", names[0])
	assert.Regexp(t, `^same~[0-9a-f]{16}\.parquet$`, names[1])
	assert.Regexp(t, `^x+~[0-9a-f]{16}\.parquet$`, names[9])

	slices.Reverse(recorded)
	slices.Reverse(names)
	assert.Equal(t, names, FileNames(recorded, nil), "names do not depend on the order")

	renamed := FileNames([]string{"/m.avro", "/m"}, func(name string) string { return strings.TrimSuffix(name, ".avro") + ".jsonl" })
	assert.NotEqual(t, renamed[0], renamed[1])
}
