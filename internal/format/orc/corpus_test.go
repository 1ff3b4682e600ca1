package orc

import (
	"testing"

	"bergfs/internal/format/column"
	"bergfs/internal/testing/projecttest"
)

var open = projecttest.Opener(Open)

func TestCorpus(t *testing.T) {
	for _, table := range []string{
		"types/primitives_orc", "types/nested_orc", "encodings/codecs_orc", "evolve/schema_orc", "deletes/position_orc",
		"encodings/orc_runs",
	} {
		t.Run(table, func(t *testing.T) { projecttest.CheckCorpus(t, open, table) })
	}
}

func FuzzOpen(f *testing.F) {
	var seeds [][]byte
	for _, pattern := range []string{
		projecttest.Corpus + "/warehouse/types/nested_orc/data/*",
		projecttest.Corpus + "/warehouse/types/primitives_orc/data/*",
		"testdata/hive.orc", "testdata/iceberg.orc",
	} {
		seeds = append(seeds, projecttest.ReadFile(f, pattern))
	}
	projecttest.Fuzz(f, open, func(f column.File) { lowerLimits(f, smallCost) }, seeds...)
}
