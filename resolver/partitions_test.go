package resolver_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"bergfs/internal/testing/testcorpus"
	"bergfs/internal/testing/testtree"
)

func TestPartitionDirectories(t *testing.T) {
	t.Parallel()
	for table, want := range map[string]string{
		"partitions/awkward": "p= p=%E5%86%B0%E5%B1%B1 p=. p=.. p=50%25 p=Case p=__HIVE_DEFAULT_PARTITION__ p=a%20b p=a%252Fb p=a%2Bb p=a%2Fb p=case p=k%3Dv p=null p=q%3Fx%23y",
		"evolve/partitions": "id_bucket_2=1 kind=alpha kind=beta ts_day=1969-12-31 ts_day=2024-03-05 ts_hour=1969-12-31-22 ts_hour=2024-03-05-10 " +
			"ts_month=1969-12 ts_month=2024-03 ts_year=1969 ts_year=2024",
		"py/imported": "region=apac region=eu region=us",
	} {
		tree := testtree.Open(t, testcorpus.Warehouse+"/"+table)
		for name := range strings.FieldsSeq(want) { // before any listing, so that pruning decides
			assert.NotEmpty(t, tree.FilesUnder("current/data/"+name))
		}
		assert.Equal(t, strings.Fields(want), slices.DeleteFunc(tree.List("current/data"), func(name string) bool { return !strings.Contains(name, "=") }))
	}
}

func TestNoFileIsHiddenByItsName(t *testing.T) {
	t.Parallel()
	c := testcorpus.CopyOf(t, "partitions/awkward", "py/imported")
	long := strings.Repeat("é", 200)
	values := []string{long + "1", long + "2", "__HIVE_DEFAULT_PARTITION__", "line\nbreak", "a~b"}
	testcorpus.EditAvro(t, c.Manifest(*c.Answer.Current), func(entry testcorpus.Object) {
		if partition := entry["data_file"].(testcorpus.Object)["partition"].(testcorpus.Object); len(values) > 0 && partition["p"] != nil {
			partition["p"], values = values[0], values[1:]
		}
	})
	testcorpus.EditAvro(t, c.ManifestList(*c.Answer.Current), func(manifest testcorpus.Object) { manifest["partitions"] = nil })
	tree := testtree.Open(t, c.Warehouse)
	names := tree.List("partitions/awkward/current/data")
	assert.Len(t, names, len(c.Answer.Snapshots[*c.Answer.Current].Data))
	assert.Subset(t, names, []string{"p=line%0Abreak", "p=a%7Eb"})
	cold := testtree.Open(t, c.Dir)
	for _, name := range names {
		assert.LessOrEqual(t, len(name), 255)
		assert.Len(t, cold.List("current/data", name), 1)
	}
	assert.Regexp(t, `^part-0~\w+\.parquet part-0~\w+\.parquet$`, strings.Join(tree.List("py/imported/current/data/region=eu"), " "))
}
