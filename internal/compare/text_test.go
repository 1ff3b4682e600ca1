package compare_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"bergfs/internal/compare"
	"bergfs/internal/testing/testcorpus"
	"bergfs/internal/testing/testtable"
)

func (w *warehouse) text(key string, colour bool) string {
	diff, err := newDiff(w.t, w.Tree, "left/rows/main", "right/rows/main", key)
	require.NoError(w.t, err)
	var text strings.Builder
	_, err = diff.WriteText(w.t.Context(), &text, compare.TextOptions{Colour: colour, Disk: w.Disk})
	require.NoError(w.t, err)
	return text.String()
}

func TestTextHasASummaryAndMarksTheChangedCells(t *testing.T) {
	t.Parallel()
	w := newWarehouse(t, testtable.Columns("id long", "name string", "n int", "old int"), testtable.Columns("id long", "name string", "n int"))
	left := w.left.Append(row{"id": 1, "name": "ash", "n": 5}, row{"id": 2, "name": "楡", "n": 6}, row{"id": 3, "name": "fir"})
	right := w.right.Append(row{"id": 1, "name": "oak", "n": 5}, row{"id": 3, "name": "fir"}, row{"id": 100, "name": "yew"})
	assert.Equal(t, []string{
		"--- left/rows/" + left.Name(),
		"+++ right/rows/" + right.Name(),
		`column "old" is only on the left`,
		"1 inserted, 1 deleted, 1 updated (name in 1)",
		"",
		"   id  name        n",
		"-   1  [-ash-]     5",
		"+   1  {+oak+}     5",
		"-   2  楡          6",
		"+ 100  yew      NULL",
		"",
	}, strings.Split(w.text("id", false), "\n"))

	coloured := testcorpus.Lines(w.text("id", true))
	assert.Contains(t, coloured, "\x1b[31m-   1  \x1b[7mash\x1b[27m      5\x1b[m")
	assert.Contains(t, coloured, "\x1b[32m+   1  \x1b[7moak\x1b[27m      5\x1b[m")
	assert.Contains(t, w.text("", false), "\n2 inserted, 2 deleted\n")
}

func TestEqualViewsHaveNoText(t *testing.T) {
	t.Parallel()
	w := newWarehouse(t, nil, nil)
	w.left.Append(row{"id": 1}, row{"id": 2})
	w.right.Append(row{"id": 2})
	w.right.Append(row{"id": 1})
	assert.Empty(t, w.text("id", true))
}

func TestCellsCannotDriveATerminalOrPassForOthers(t *testing.T) {
	t.Parallel()
	for value, want := range map[string]string{
		"\x1b]0;title\a": `"\x1b]0;title\a"`,
		"a\n+ b\tc":      `"a\n+ b\tc"`,
		"\u009b2J":       `"\u009b2J"`,
		"\u202eevil":     `"\u202eevil"`,
		"NULL":           `"NULL"`,
		"":               `""`,
		"pad ":           `"pad "`,
		"[-old-]":        `"[-old-]"`,
	} {
		columns := []testtable.Column{{Name: "v\x1b", Type: "string"}, testtable.List("l", "string")}
		w := newWarehouse(t, columns, columns)
		w.left.Append()
		w.right.Append(row{"v\x1b": value, "l": []any{value}})
		text := w.text("", false)
		assert.Contains(t, text, "\n+ "+want+"  ")
		assert.Equal(t, 6, strings.Count(text, "\n"), text)
		assert.False(t, strings.ContainsAny(text, "\x1b\a\t\u009b\u202e"), "%q", text)
	}
}
