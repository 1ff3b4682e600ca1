package encode

import (
	"bytes"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/xuri/excelize/v2"

	"bergfs/iceberg"
	"bergfs/internal/fault"
	"bergfs/internal/format/column"
)

func newWorkbook(t testing.TB, rowType *iceberg.Type) *Workbook {
	workbook, err := NewWorkbook(rowType.Fields)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, workbook.Close()) })
	return workbook
}

func workbookBytes(t testing.TB, batch *column.Vector) []byte {
	workbook := newWorkbook(t, batch.Type)
	require.NoError(t, workbook.Add(batch, everyRow(batch)))
	var file bytes.Buffer
	require.NoError(t, workbook.Write(&file))
	return file.Bytes()
}

func TestCellsAreTypedWhereASpreadsheetKeepsTheValue(t *testing.T) {
	const number, text, boolean = excelize.CellTypeUnset, excelize.CellTypeInlineString, excelize.CellTypeBool
	for _, c := range []struct {
		kind, value string
		cell        excelize.CellType
		// stored is the value itself if it is empty.
		stored string
	}{
		{"boolean", "true", boolean, "1"},
		{"long", "-999999999999999", number, ""},
		{"long", "1000000000000001", text, ""},
		{"decimal(38, 10)", "14.2", number, ""},
		{"decimal(18, 6)", "1234567890.123456", text, ""},
		{"float", "0.1", number, ""},
		{"double", "0.7999999999999999", text, ""},
		{"double", "0.666666666666667", number, ""},
		{"double", "NaN", text, ""},
		{"double", "-Infinity", text, ""},
		{"double", "5e-324", text, ""},
		{"date", "1900-03-01", number, "61"},
		{"date", "1900-02-28", text, ""},
		{"date", "9999-12-31", number, "2958465"},
		{"time", "18:00", number, "0.75"},
		{"timestamp", "1970-01-01T12:00", number, "25569.5"},
		{"timestamptz_ns", "1970-01-01T12:00+06:00", number, "25569.25"},
		{"timestamp", "9999-12-31T00:00:00.006", number, "2958465.00000007"},
		{"timestamp", "1582-10-10T00:00:00.000000", text, ""},
		{"timestamp", "9999-12-31T23:59:59.999999", text, ""},
		{"binary", "0012", text, ""},
		{"string", "007", text, ""},
		{"string", "=1+1", text, ""},
		{"string", "  <a> & b\t\r\n", text, ""},
		{"string", "_x0041_", text, ""},
		{"string", "a\x00b\x1b", text, "a␀b␛"},
		{"string", strings.Repeat("x", excelize.TotalCellChars), text, ""},
		{"string", strings.Repeat("東", excelize.TotalCellChars), text, ""},
		{"string", strings.Repeat("x", excelize.TotalCellChars-7) + "_x0041_", text, ""},
	} {
		file, err := excelize.OpenReader(bytes.NewReader(workbookBytes(t, single(t, c.kind, c.value))), excelize.Options{RawCellValue: true})
		require.NoError(t, err)
		if c.stored == "" {
			c.stored = c.value
		}
		name := c.kind + " " + c.value[max(0, len(c.value)-40):]
		stored, err := file.GetCellValue(sheet, "A2")
		require.NoError(t, err)
		assert.True(t, c.stored == stored, "%s is stored as %.80q", name, stored)
		cell, err := file.GetCellType(sheet, "A2")
		require.NoError(t, err)
		assert.Equal(t, c.cell, cell, name)
		formula, err := file.GetCellFormula(sheet, "A2")
		require.NoError(t, err)
		assert.Empty(t, formula, name)
		require.NoError(t, file.Close())
	}
}

func TestAWorkbookIsTheSameEachTime(t *testing.T) {
	batch := mixedBatch(t)
	first := workbookBytes(t, batch)
	for range 3 {
		assert.True(t, bytes.Equal(first, workbookBytes(t, batch)))
	}
}

func TestWhatExcelCannotHoldIsRefused(t *testing.T) {
	// Excel counts UTF-16 units, of which the second character takes two.
	for _, text := range []string{strings.Repeat("x", excelize.TotalCellChars+1), strings.Repeat("🧊", excelize.TotalCellChars/2+1)} {
		batch := batchOf(t, rowType(t, "essay string"), []string{"short"}, []string{text})
		err := newWorkbook(t, batch.Type).Add(batch, everyRow(batch))
		assert.True(t, fault.Is(err, fault.TooLarge))
		assert.ErrorContains(t, err, `row 2 of column "essay"`)
	}

	_, err := NewWorkbook(make([]iceberg.Field, excelize.MaxColumns+1))
	assert.True(t, fault.Is(err, fault.TooLarge))

	batch := single(t, "int", null)
	workbook := newWorkbook(t, batch.Type)
	require.NoError(t, workbook.Add(batch, make([]int32, MaxWorkbookRows)))
	assert.ErrorIs(t, workbook.Add(batch, []int32{0}), ErrWorkbookFull)
}
