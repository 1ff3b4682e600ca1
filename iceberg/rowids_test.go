package iceberg

import (
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestFirstRowIDsAreInherited(t *testing.T) {
	for name, c := range map[string]struct {
		listed  int64
		entries []object
		want    []int64
	}{
		"a stored id uses up none": {
			listed:  1000,
			entries: []object{{"status": 0, "sequence_number": 1, "record_count": 25, "first_row_id": 800}, {"record_count": 50}, {"record_count": 50}},
			want:    []int64{800, 1000, 1050},
		},
		"existing files inherit after an upgrade": {listed: 0, entries: []object{{"status": 0, "sequence_number": 1}, {}}, want: []int64{0, 10}},
		"a deleted file uses up none":             {listed: 7, entries: []object{{"status": 2}, {}}, want: []int64{Absent, 7}},
		"before the upgrade":                      {listed: Absent, entries: []object{{}, {}}, want: []int64{Absent, Absent}},
		"an unknown count":                        {listed: 0, entries: []object{{}, {"record_count": -1}, {}}, want: []int64{0, Absent, Absent}},
		"an overflow":                             {listed: math.MaxInt64 - 15, entries: []object{{}, {}}, want: []int64{math.MaxInt64 - 15, Absent}},
	} {
		var entries []object
		for _, changes := range c.entries {
			entries = append(entries, entryWith(changes))
		}
		var got []int64
		file := &ManifestFile{Sequence: 5, FirstRowID: c.listed}
		err := SkimManifest(plainAvro(t, entrySchema(), entries...), file, tableOf(t, "int"), func(entry *Entry, _ *Details) error {
			got = append(got, entry.FirstRowID)
			return nil
		})
		require.NoError(t, err, name)
		assert.Equal(t, c.want, got, name)
	}
}
