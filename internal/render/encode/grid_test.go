package encode

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"bergfs/internal/format/column"
)

func drawn(t *testing.T, batch *column.Vector) string {
	table := NewGrid(batch.Type.Fields)
	require.NoError(t, table.Add(batch, everyRow(batch)))
	require.Equal(t, batch.Len, table.Len())
	var text strings.Builder
	require.NoError(t, table.Write(&text))
	return text.String()
}

func TestTableAlignsByWidthOnScreen(t *testing.T) {
	assert.Equal(t, `
 id  city   price  day
---  -----  -----  ----------
  1  東京   14.20  2017-11-16
100  Köln    NULL  NULL
 -1  Paris   0.50  0001-01-01
`[1:], drawn(t, batchOf(t, rowType(t, "id long", "city string", "price decimal(9, 2)", "day date"),
		[]string{"1", "東京", "14.2", "2017-11-16"}, []string{"100", "Köln", null, null}, []string{"-1", "Paris", ".5", "0001-01-01"})))
}

func TestTableEscapesControlCharacters(t *testing.T) {
	assert.Equal(t, `
a\tb
-------------------
x\ny\x1b[0m\u202e\a
`[1:], drawn(t, batchOf(t, rowType(t, "a\tb string"), []string{"x\ny\x1b[0m\u202e\a"})))
}

func TestTableMarksWhatItCuts(t *testing.T) {
	for text, want := range map[string]string{
		strings.Repeat("x", 40):   strings.Repeat("x", 40),
		strings.Repeat("x", 41):   strings.Repeat("x", 39) + "…",
		strings.Repeat("東", 5000): strings.Repeat("東", 19) + "…",
	} {
		assert.Equal(t, want, strings.Split(drawn(t, single(t, "string", text)), "\n")[2])
	}
}
