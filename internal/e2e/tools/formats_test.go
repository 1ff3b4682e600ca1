//go:build servers

package tools

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"bergfs/internal/e2e"
	"bergfs/internal/testing/rowstest"
	"bergfs/internal/testing/testserver"
	"bergfs/internal/testing/testtable"
)

func TestIconvReadsEachEncoding(t *testing.T) {
	t.Parallel()
	table := newOrders(t)
	table.Append(testtable.Row{"order_id": 1, "coupon": "Größe [é]|¬!^"}, testtable.Row{"order_id": -20})
	dir := e2e.Mount(t, table.Dir).Path("rows/current/as")
	for name, iconvName := range map[string]string{
		"latin1": "ISO-8859-1", "windows-1252": "CP1252", "IBM037": "IBM037", "IBM1047": "IBM1047", "IBM01140": "IBM1140", "UTF-16": "UTF-16",
	} {
		read := func(file string) string {
			return e2e.Shell(t, dir, fmt.Sprintf("iconv -f %s -t UTF-8 %q", iconvName, fmt.Sprintf(file, name)))
		}
		assert.Equal(t, "order_id,coupon\n1,Größe [é]|¬!^\n-20,\n", read("csv,encoding=%s/all.csv"), name)
		if name != "UTF-16" {
			assert.Equal(t, "   1Größe [é]|¬!^  -20"+strings.Repeat(" ", 14), read("fixed,widths=4:14,eol=none,encoding=%s/all.txt"), name)
		}
	}
}

const gunzipInJava = `
import java.io.FileInputStream;
import java.util.zip.GZIPInputStream;

class Gunzip {
    public static void main(String[] args) throws Exception {
        new GZIPInputStream(new FileInputStream(args[0])).transferTo(System.out);
        System.out.flush();
    }
}`

// sumIDs prints the count and the sum of the ids that each library finds.
const sumIDs = `
import csv, duckdb, gzip, pandas, polars, pyarrow.csv, sys
for path in sys.argv[1:]:
    found = [
        [row[0] for row in duckdb.read_csv(path).select("id").fetchall()],
        polars.read_csv(path)["id"].to_list(),
        pyarrow.csv.read_csv(path)["id"].to_pylist(),
    ]
    if path.endswith(".gz"):
        found += [pandas.read_csv(path)["id"].to_list(), [int(row["id"]) for row in csv.DictReader(gzip.open(path, "rt"))]]
    for ids in found:
        print(len(ids), sum(ids))
`

func TestCompressedFilesOfManyMembersAreReadToTheirEnd(t *testing.T) {
	t.Parallel()
	const count = 20_000
	table := rowstest.NewTable(t)
	table.Append(rowstest.Numbered(0, count-3)...)
	table.Append(rowstest.Numbered(count-3, count)...)
	lake := e2e.Mount(t, table.Dir, "--cache-size", "0")
	gzipped := lake.Path("rows/current/as/csv,compress=gzip/all.csv.gz")
	zstded := lake.Path("rows/current/as/csv,compress=zstd/all.csv.zst")
	zstd := installed("services/bin/zstd")

	want := rowstest.CSVOf(table.Current().Rows())
	rowstest.Same(t, want, e2e.Shell(t, "", "gzip -dc "+gzipped), "gzip")
	rowstest.Same(t, want, e2e.Shell(t, "", zstd+" -dc "+zstded), "zstd")
	rowstest.Same(t, strings.TrimSpace(want), strings.TrimSpace(testserver.Java(t, gunzipInJava, gzipped)), "Java")
	sums := slices.Repeat([]string{fmt.Sprint(count, count*(count-1)/2)}, 8)
	assert.Equal(t, sums, e2e.Lines(testserver.Python(t, sumIDs, gzipped, zstded)))
	assert.Empty(t, e2e.Shell(t, lake.Path("rows/empty/as"), "gzip -dc jsonl,compress=gzip/all.jsonl.gz; "+zstd+" -dc jsonl,compress=zstd/all.jsonl.zst"))
}

func TestLibreOfficeInGermanOpensExcelEU(t *testing.T) {
	t.Parallel()
	table := rowstest.NewTable(t, "=id long", "text string", "price decimal(9,2)", "share double", "day date", "at timestamptz")
	texts := []string{"=1+1", "+1+1", "-1+1", "@SUM(A1)", "a,=1+1", "a;=1+1", "007", "1,50", "Größe 冰山", "two\nlines"}
	var rows []testtable.Row
	for id, text := range texts {
		rows = append(rows, testtable.Row{"=id": id, "text": text, "price": -123456, "share": 0.25, "day": 20513, "at": testtable.Epoch})
	}
	table.Append(append(rows, testtable.Row{"=id": 9007199254740993})...)

	dir := t.TempDir()
	example := view{dir: e2e.Mount(t, table.Dir).Path("rows/current")}.example(t, "excel-eu/all.csv")
	result := e2e.Exec(t, dir, "env", "HOME="+dir, "XDG_CONFIG_HOME="+dir, "LC_ALL=C.UTF-8", "bash", "-c", example)
	require.Zero(t, result.Status, result)
	var sheet [][]cell
	require.NoError(t, json.Unmarshal([]byte(testserver.Python(t, readSheet, dir+"/all.fods")), &sheet))

	require.Len(t, sheet, 1+len(texts)+1)
	assert.Equal(t, cell{Type: "string", Shown: "'=id"}, sheet[0][0])
	for i, text := range texts {
		row := sheet[1+i]
		assert.Equal(t, cell{Type: "string", Shown: text}, cell{Type: row[1].Type, Shown: strings.TrimPrefix(row[1].Shown, "'"), Formula: row[1].Formula})
		assert.Equal(t, []string{"float", "float", "float", "date", "date"}, []string{row[0].Type, row[2].Type, row[3].Type, row[4].Type, row[5].Type})
		assert.Equal(t, []string{"-1234.56", "0.25"}, []string{row[2].Shown, row[3].Shown})
	}
	last := sheet[len(sheet)-1][0]
	assert.Equal(t, "9007199254740993", strings.TrimPrefix(last.Shown, "'"))
}

func TestTheExamplesOfFormatsRun(t *testing.T) {
	t.Parallel()
	const table = "shop/orders"
	example := codeBlock.FindSubmatch(e2e.Read(t, e2e.Root("docs/formats.md")))[1]
	lines := e2e.Lines(strings.ReplaceAll(string(example), printedView, e2e.Mount(t, e2e.Warehouse).Path(table, "rows/current")))
	require.Len(t, lines, 4)
	run := func(line int) string { return e2e.Shell(t, "", lines[0]+"\n"+lines[line]) }
	count := len(e2e.AnswerFor(t, table).CurrentRows)
	assert.Len(t, e2e.Lines(run(1)), count)
	assert.Len(t, run(2), count*(10+8+12))
	assert.Len(t, e2e.Lines(run(3)), 1+count)
}
