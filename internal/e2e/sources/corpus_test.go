//go:build servers

package sources

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"bergfs/internal/e2e"
	"bergfs/internal/testing/testserver"
)

const registerTables = `
for name, metadata in zip(sys.argv[1::2], sys.argv[2::2]):
    catalog.create_namespace_if_not_exists(name.rpartition(".")[0])
    catalog.register_table(name, metadata)
`

func TestCorpusInMinIO(t *testing.T) {
	t.Parallel()
	minio := testserver.Start(t, testserver.MinIO)
	minio.MakeBucket(t, "lake")
	minio.Upload(t, e2e.Warehouse, "s3://lake/")
	var tables []string
	for _, table := range e2e.Tables(t) {
		tables = append(tables, strings.ReplaceAll(table, "/", "."), "s3://lake/"+table+"/"+e2e.AnswerFor(t, table).Metadata)
	}
	minio.Python(t, registerTables, tables...)

	for name, source := range map[string]string{"directory": "s3://lake/", "SQL catalog": "sqlite:" + minio.CatalogFile()} {
		t.Run(name, func(t *testing.T) {
			m := mount(t, source, minio.Properties)
			t.Run("files", func(t *testing.T) { e2e.CheckCorpus(t, m, e2e.CheckFiles) })
			t.Run("rows", func(t *testing.T) { e2e.CheckCorpus(t, m, e2e.CheckRows) })
			assert.NotContains(t, m.Log(), "level=ERROR")
		})
	}
}
