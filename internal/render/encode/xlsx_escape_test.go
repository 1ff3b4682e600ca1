package encode

import (
	"archive/zip"
	"bytes"
	"encoding/xml"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// shownCells decodes _xHHHH_ from left to right, as ECMA-376 says of ST_Xstring.
func shownCells(t *testing.T, workbook []byte) []string {
	archive, err := zip.NewReader(bytes.NewReader(workbook), int64(len(workbook)))
	require.NoError(t, err)
	file, err := archive.Open("xl/worksheets/sheet1.xml")
	require.NoError(t, err)
	var parsed struct {
		Cells []string `xml:"sheetData>row>c>is>t"`
	}
	require.NoError(t, xml.NewDecoder(file).Decode(&parsed))
	escape := regexp.MustCompile(`_x[0-9A-Fa-f]{4}_`)
	for i, cell := range parsed.Cells {
		parsed.Cells[i] = escape.ReplaceAllStringFunc(cell, func(found string) string {
			code, _ := strconv.ParseInt(found[2:6], 16, 32)
			return string(rune(code))
		})
	}
	return parsed.Cells
}

func TestTextThatLooksLikeEscapesStaysAsItIs(t *testing.T) {
	pieces := []string{"", "_", "x0041", "_x005F", "x005f_", "_xD83D_", "\x7f", "é"}
	texts := []string{""}
	for range 4 {
		var longer []string
		for _, text := range texts {
			for _, piece := range pieces {
				longer = append(longer, text+piece)
			}
		}
		texts = longer
	}
	const header = "_x0041_x0042_"
	want := append([]string{header, strings.Repeat("_x0041", 5000) + "_"}, texts[1:]...)
	var rows [][]string
	for _, text := range want[1:] {
		rows = append(rows, []string{text})
	}
	assert.Equal(t, want, shownCells(t, workbookBytes(t, batchOf(t, rowType(t, header+" string"), rows...))))
}

func TestAMarkMayEndAWrite(t *testing.T) {
	var output bytes.Buffer
	writer := &unmarkingWriter{output: &output}
	for _, c := range []byte(markUnderscores("\x7f_x0041_x0009_")) {
		_, err := writer.Write([]byte{c})
		require.NoError(t, err)
	}
	assert.Equal(t, "\x7f_x005F_x0041_x005F_x0009_", output.String())
}
