package avro

import (
	"testing"

	"bergfs/internal/testing/projecttest"
)

var open = projecttest.Opener(Open)

func TestCorpus(t *testing.T) {
	for _, table := range []string{
		"types/primitives_avro", "types/nested_avro", "encodings/codecs_avro", "evolve/schema_avro", "deletes/position_avro",
		"types/java_avro", "deletes/equality_avro",
	} {
		t.Run(table, func(t *testing.T) { projecttest.CheckCorpus(t, open, table) })
	}
}

func FuzzOpen(f *testing.F) {
	var seeds [][]byte
	for _, pattern := range []string{
		projecttest.Corpus + "/warehouse/types/nested_avro/data/*",
		projecttest.Corpus + "/warehouse/types/primitives_avro/data/*",
		"testdata/imported.avro",
	} {
		seeds = append(seeds, projecttest.ReadFile(f, pattern))
	}
	projecttest.Fuzz(f, open, lowerLimits, seeds...)
}
