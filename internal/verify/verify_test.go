package verify

import (
	"context"
	"io"
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"bergfs/cache"
	"bergfs/internal/catalog"
	"bergfs/internal/fault"
	"bergfs/internal/monitor"
	"bergfs/internal/storage"
	"bergfs/internal/storage/local"
	"bergfs/internal/testing/testtable"
	"bergfs/resolver"
)

// mixedCatalog lists a view beside its one table, as some hosted catalogs do.
type mixedCatalog struct {
	catalog.Catalog
	pointer *catalog.Pointer
}

func (mixedCatalog) List(context.Context, []string) ([]catalog.Entry, error) {
	return []catalog.Entry{{Name: "table", Kind: catalog.Table}, {Name: "view", Kind: catalog.Table}}, nil
}

func (mixedCatalog) FindNamespace(context.Context, []string) error { return fault.ErrNoEntry }

func (c mixedCatalog) FindTable(_ context.Context, _ []string, name string, _ *catalog.Pointer) (*catalog.Pointer, error) {
	if name != "table" {
		return nil, fault.ErrNoEntry
	}
	return c.pointer, nil
}

// verifyWith checks a catalog whose table has one file that nothing names.
func verifyWith(t *testing.T, history *catalog.HistoryLimit, names ...string) Reports {
	table := testtable.New(t, t.TempDir(), testtable.Options{})
	table.Append(testtable.Row{"id": 1})
	require.NoError(t, os.WriteFile(table.Dir+"/data/other.parquet", nil, 0o644))
	log := monitor.New(monitor.Options{Output: io.Discard})
	r := resolver.New(resolver.Options{
		Catalog: mixedCatalog{pointer: &catalog.Pointer{Location: table.MetadataPath, History: history}},
		Store:   func(string, *storage.Access) storage.Store { return local.New("", table.Dir) },
		Memory:  cache.NewMemory(1 << 20),
		Monitor: log,
		Timeout: time.Minute,
	})
	reports, err := Run(t.Context(), Options{Resolver: r, Mask: log.Mask}, names)
	require.NoError(t, err)
	return reports
}

func TestLimitedHistoryMakesNoOrphans(t *testing.T) {
	assert.Len(t, verifyWith(t, nil, "table")[0].Orphans, 1)

	report := verifyWith(t, &catalog.HistoryLimit{Explanation: "it serves one snapshot"}, "table")[0]
	assert.Equal(t, sound, report.Status)
	assert.Empty(t, report.Orphans)
	require.Len(t, report.OrphanDoubts, 1)
	assert.Contains(t, report.OrphanDoubts[0], "it serves one snapshot")
}

func TestOnlyAListedNameIsSkippedIfItIsNoTable(t *testing.T) {
	reports := verifyWith(t, nil)
	require.Len(t, reports, 1)
	assert.Equal(t, "table", reports[0].Table)
	assert.True(t, reports.OK())

	assert.False(t, verifyWith(t, nil, "view").OK())
}
