package spelling

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestSpellingsOfOneFile(t *testing.T) {
	for _, c := range []struct {
		a, b string
		same bool
	}{
		{a: "/t/a", b: "file:///t/a", same: true},
		{a: "s3://lake/t/a", b: "s3a://lake/t//a", same: true},
		{a: "/t/a", b: "hdfs://nn:8020/t/a", same: true},
		{a: "hdfs://nn/t/a", b: "hdfs://nn:8020/t/a", same: true},
		{a: "abfss://c@x.dfs.core.windows.net/a", b: "wasbs://c@x.blob.core.windows.net/a", same: true},
		{a: "s3://lake/t/a", b: "s3://pond/t/a"},
		{a: "s3://lake/p=1/a", b: "s3://lake/p=2/a"},
		{a: "s3://lake/a", b: "s3://lake/A"},
	} {
		assert.Equal(t, c.same, SameFile(c.a, c.b), c)
		assert.Equal(t, c.same, SameFile(c.b, c.a), c)
	}
}
