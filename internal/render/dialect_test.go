package render_test

import (
	"bytes"
	"encoding/csv"
	"io"
	"math"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/ianaindex"

	"bergfs/internal/fault"
	"bergfs/internal/render"
	"bergfs/internal/storage"
	"bergfs/internal/testing/rowstest"
	"bergfs/internal/testing/testtable"
	"bergfs/internal/testing/testtree"
)

func wholeAs(t *testing.T, tree *testtree.Tree, name string) render.File {
	return tree.Renderer.Whole(rowstest.Plan(t, tree).Source, format(t, name))
}

// treeOf has one column, named c, with a row for each value.
func treeOf(t *testing.T, kind string, values ...any) *testtree.Tree {
	table := testtable.New(t, t.TempDir(), testtable.Options{Version: 3, Columns: testtable.Columns("c " + kind)})
	rows := make([]testtable.Row, len(values))
	for i, value := range values {
		rows[i] = testtable.Row{"c": value}
	}
	table.Append(rows...)
	return testtree.Open(t, table.Dir)
}

func TestExactBytesOfEachFormat(t *testing.T) {
	t.Parallel()
	table := rowstest.NewTable(t, "id int", "=name string", "ok boolean", "price decimal(9,2)", "at timestamptz", "raw binary")
	table.Append(
		testtable.Row{"id": -1, "=name": "a\t\"é\\", "ok": true, "price": 1420, "at": testtable.Epoch, "raw": []byte{0, '\n', 'A'}},
		testtable.Row{"=name": "", "ok": false})
	tree := testtree.Open(t, table.Dir)
	const at = "2026-03-01T09:00:00.000000+00:00"
	for name, want := range map[string]string{
		"tsv":                             "id→=name→ok→price→at→raw\n" + `-1→a\t"é\\→true→14.20→` + at + "→000a41\n" + `\N→→false→\N→\N→\N` + "\n",
		"postgres":                        `-1→a\t"é\\→true→14.20→` + at + `→\\x000a41` + "\n" + `\N→→false→\N→\N→\N` + "\n",
		"mysql":                           `-1→a\t"é\\→1→14.20→2026-03-01 09:00:00.000000→\0\nA` + "\n" + `\N→→0→\N→\N→\N` + "\n",
		"excel":                           "\ufeffid,'=name,ok,price,at,raw\r\n" + `-1,"a→""é\",TRUE,14.20,2026-03-01 09:00:00,000a41` + "\r\n" + `,"",FALSE,,,` + "\r\n",
		"excel-eu,header=false,bom=false": `-1;"a→""é\";TRUE;14,20;2026-03-01 09:00:00;000a41` + "\r\n" + `;"";FALSE;;;` + "\r\n",
		"csv,header=false,quote=all,escape=backslash,null=NULL,timestamp=%d.%m.%Y": `"-1","a→\"é\\","true","14.20","01.03.2026","000a41"` + "\n" +
			`NULL,"","false",NULL,NULL,NULL` + "\n",
		"csv,header=false,delimiter=|,quote=none,true=Y,false=N,eol=crlf":        `-1|a→"é\|Y|14.20|` + at + "|000a41\r\n||N|||\r\n",
		"csv,header=false,decimal=%2C,timestamp=%H:%M%z,timezone=Asia%2FKolkata": `-1,"a→""é\",true,"14,20",14:30+0530,000a41` + "\n" + `,"",false,,,` + "\n",
		"fixed,widths=3:7:5:6:5:6,timestamp=%Y":                                  ` -1a→"é\ true  14.202026 000a41` + "\n" + "          false                 \n",
		"fixed,widths=2:6:2:5:2:6,timestamp=%y,header=true,delimiter=|,null=?,true=1,false=0,eol=none": "id|=name |ok|price|at|raw   " +
			`-1|a→"é\|1 |14.20|26|000a41` + " ?|      |0 |    ?|? |?     ",
		`jsonl,eol=crlf,timestamp="%Y"`: `{"id":-1,"=name":"a\t\"é\\","ok":true,"price":"14.20","at":"\"2026\"","raw":"000a41"}` + "\r\n" +
			`{"id":null,"=name":"","ok":false,"price":null,"at":null,"raw":null}` + "\r\n",
	} {
		assert.Equal(t, strings.ReplaceAll(want, "→", "\t"), contentsOf(t, wholeAs(t, tree, name)), name)
	}
}

func TestSingleValues(t *testing.T) {
	t.Parallel()
	summer := time.Date(2026, 7, 1, 23, 30, 0, 120_000_000, time.UTC)
	const daysBeforeYearOne = -719163
	for _, c := range []struct {
		format, kind string
		value        any
		want         string
	}{
		{"csv,timezone=Europe%2FBerlin", "timestamptz", summer, "2026-07-02T01:30:00.120000+02:00"},
		{"csv,timezone=Europe%2FBerlin", "timestamp", summer, "2026-07-01T23:30:00.120000"},
		{"csv,timezone=-03:30", "timestamptz_ns", int64(-1), "1969-12-31T20:29:59.999999999-03:30"},
		{"csv,timezone=Africa%2FMonrovia", "timestamptz", int64(0), "1969-12-31T23:15:30.000000-00:44:30"},
		{"csv,date=%d%2F%m%2F%Y", "date", int64(-1), "31/12/1969"},
		{"csv,time=%I%M%p.%f", "time", int64(13*3600e6 + 5), "0100PM.000005"},
		{"csv,null=0", "int", 0, `"0"`},
		{"csv,null=NULL", "string", "NULL", `"NULL"`},
		{"csv,null=NULL", "string", "", `""`},
		{"csv,delimiter=-", "int", -5, `"-5"`},
		{"csv,delimiter=||", "string", "a|", `"a|"`},
		{"csv,delimiter=|~", "string", "a|", "a|"},
		{"tsv", "string", `\N`, `\\N`},
		{"tsv,delimiter=¦", "string", "¦§", `\¦§`},
		{"postgres", "date", int64(daysBeforeYearOne), "0001-12-31 BC"},
		{"postgres", "date", int64(2932897), "10000-01-01"},
		{"mysql,timezone=Europe%2FBerlin", "timestamptz_ns", summer.UnixNano(), "2026-07-02 01:30:00.120000"},
		{"mysql", "timestamp_ns", int64(1), "1970-01-01 00:00:00.000000001"},
		{"mysql", "binary", []byte{0xe2, '\\'}, "\\\xe2\\\\"},
		{"excel-eu", "timestamp", summer, "2026-07-01 23:30:00,12"},
		{"excel-eu", "double", -1.5, "-1,5"},
		{"excel", "double", math.Inf(-1), "'-Infinity"},
		{"excel", "long", int64(999_999_999_999_999), "999999999999999"},
		{"excel", "long", int64(9007199254740993), "'9007199254740993"},
		{"excel", "string", "007", "'007"},
		{"excel", "string", "1E5", "'1E5"},
		{"excel", "string", "700", "700"},
		{"excel", "string", " @SUM(A1)", "' @SUM(A1)"},
		{"excel", "string", "'=1", "''=1"},
		{"excel", "string", "'tis", "'tis"},
		{"excel", "string", "a;=1+1", `"a;=1+1"`},
	} {
		file := wholeAs(t, treeOf(t, c.kind, c.value), c.format+",header=false,bom=false,eol=lf")
		assert.Equal(t, c.want+"\n", contentsOf(t, file), "%s of %v", c.format, c.value)
	}
}

func TestEncodings(t *testing.T) {
	t.Parallel()
	tree := treeOf(t, "string", "Aé")
	for name, want := range map[string]string{
		"csv,encoding=Latin-1":                           "c\nA\xe9\n",
		"excel,encoding=windows-1252":                    "c\r\nA\xe9\r\n",
		"csv,encoding=UTF-16":                            "\xfe\xff\x00c\x00\n\x00A\x00\xe9\x00\n",
		"csv,encoding=utf-16le":                          "c\x00\n\x00A\x00\xe9\x00\n\x00",
		"fixed,widths=6,encoding=UTF-16LE,bom=true":      "\xff\xfeA\x00\xe9\x00 \x00\n\x00",
		"fixed,widths=3,encoding=IBM037,eol=none":        "\xc1\x51\x40",
		"fixed,widths=2,encoding=ISO-8859-15,header=yes": "c \nA\xe9\n",
	} {
		assert.Equal(t, want, contentsOf(t, wholeAs(t, tree, name)), name)
	}
}

func TestAValueThatCannotBeWrittenFailsTheFile(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		format, kind string
		good, bad    any
		words        string
	}{
		{"fixed,widths=7", "string", "a", "secreté", "takes 8 bytes, and the column's width is 7"},
		{"fixed,widths=2", "int", 10, -10, "takes 3 bytes"},
		{"fixed,widths=9", "string", "a", "secret\n", "line break"},
		{"fixed,widths=9,encoding=IBM037", "string", "a", "secret€", "U+20AC, which IBM037 lacks"},
		{"csv,encoding=windows-1252", "string", "€", "secret\ufffd", "U+FFFD"},
		{"jsonl,encoding=Shift_JIS", "string", "東京", "secret🧊", "U+1F9CA"},
		{"csv,encoding=US-ASCII,compress=gzip", "string", "a", "secreté", "U+00E9"},
		{"csv,quote=none", "string", `"`, "secret,", "the delimiter"},
		{"csv,quote=none", "string", "", "secret\r", "line break"},
		{"tsv,null=secret", "string", "a", "secret", "stands for null"},
		{"postgres", "string", "a", "secret\x00", "NUL"},
		{"mysql", "double", 1.0, math.NaN(), "NaN"},
		{"mysql", "date", int64(0), int64(2932897), "years 0 to 9999"},
	} {
		file := wholeAs(t, treeOf(t, c.kind, c.good, nil, c.bad), c.format)
		for _, err := range []error{file.Stream(t.Context(), io.Discard), readError(t, file)} {
			require.ErrorContains(t, err, `row 3, column "c": the value `, c.format)
			assert.ErrorContains(t, err, c.words, c.format)
			assert.NotContains(t, err.Error(), "secret", c.format)
			assert.Equal(t, fault.Invalid, fault.KindOf(err), c.format)
			assert.NotEmpty(t, fault.Remedy(err), c.format)
		}
	}
}

func TestARowIsNumberedInTheFileThatFails(t *testing.T) {
	t.Parallel()
	table := rowstest.NewTable(t)
	table.Append(rowstest.Numbered(0, 10)...)
	table.Append(append(rowstest.Numbered(10, 20_000), testtable.Row{"id": 20_000, "name": "a|b"})...)
	table.Commit(testtable.Change{DeleteKeys: testtable.Keys{Columns: []string{"id"}, Rows: rowstest.Numbered(9, 12)}})
	tree := testtree.Open(t, table.Dir)
	const name = "csv,delimiter=|,quote=none"
	assert.ErrorContains(t, readError(t, wholeAs(t, tree, name)), `row 19998, column "name"`)
	assert.ErrorContains(t, wholeAs(t, tree, name).Stream(t.Context(), io.Discard), `row 19998, column "name"`)
	assert.ErrorContains(t, readError(t, tree.Renderer.Part(rowstest.Plan(t, tree).Source, 1, format(t, name))), `row 19989, column "name"`)
}

func TestOfSeveralBadValuesTheFirstIsReported(t *testing.T) {
	t.Parallel()
	table := rowstest.NewTable(t)
	table.Append(testtable.Row{"id": 1, "name": "a"}, testtable.Row{"id": 2, "name": "a|b"})
	table.Append(testtable.Row{"id": 3, "name": "c|d"})
	file, err := wholeAs(t, testtree.Open(t, table.Dir), "fixed,widths=1:2").Open(t.Context())
	require.NoError(t, err)
	defer file.Close()
	const thirdRecord = 2 * len("1a \n")
	_, err = storage.ReaderAt(t.Context(), file).ReadAt(make([]byte, 1), int64(thirdRecord))
	assert.ErrorContains(t, err, `row 2, column "name"`)
	row, isKnown := render.RowOf(err)
	assert.True(t, isKnown)
	assert.EqualValues(t, 2, row)
}

func TestARowPastMuchUncountedDataIsNamedByItsDataFile(t *testing.T) {
	t.Parallel()
	table := rowstest.NewTable(t)
	rowstest.AppendClaiming(table, map[string]any{"file_size_in_bytes": 100 << 20}, rowstest.Numbered(0, 3)...)
	last := table.Append(testtable.Row{"id": 3}, testtable.Row{"id": 4, "name": "a,b"}).Data[1]
	table.Commit(testtable.Change{DeleteKeys: testtable.Keys{Columns: []string{"id"}, Rows: rowstest.Numbered(1, 2)}})
	err := wholeAs(t, testtree.Open(t, table.Dir), "csv,quote=none").Stream(t.Context(), io.Discard)
	assert.ErrorContains(t, err, last.Path+`: position 1, column "name"`)
}

func TestColumnsThatCannotBeWrittenAreRefusedByTheHeader(t *testing.T) {
	t.Parallel()
	table := rowstest.NewTable(t, "größe int", "a|b binary")
	table.Append(testtable.Row{})
	schema := rowstest.Plan(t, testtree.Open(t, table.Dir)).Source.Schema()
	for name, words := range map[string]string{
		"fixed,widths=9":               "1 width for 2 columns",
		"fixed,widths=5:5,header=true": `the name of column "größe" takes 7 bytes`,
		"csv,delimiter=|,quote=none":   `the name of column "a|b" holds the delimiter`,
		"jsonl,encoding=US-ASCII":      `the name of column "größe" holds the character U+00F6`,
		"mysql,encoding=latin1":        `column "a|b" is binary`,
	} {
		_, err := format(t, name).Header(schema)
		assert.ErrorContains(t, err, words, name)
		assert.Equal(t, fault.Invalid, fault.KindOf(err), name)
	}
}

// awkwardTable returns its rows too, with a null as "null", which no text is.
func awkwardTable(t *testing.T, random *rand.Rand) (*testtree.Tree, [][]string) {
	pieces := []string{"a", "é", "|", ";", ",", `"`, `\`, "\n", "\t", " ", "N", "§", "."}
	table := rowstest.NewTable(t, "a string", "b string", "c string")
	want := [][]string{{"a", "b", "c"}}
	// The files have ever more kinds of special characters, which decide how a batch is written.
	for kinds := 1; kinds <= len(pieces); kinds++ {
		rows := make([]testtable.Row, 40)
		for i := range rows {
			rows[i] = testtable.Row{}
			record := []string{"null", "null", "null"}
			for j, name := range want[0][:1+random.IntN(3)] {
				record[j] = ""
				for range random.IntN(4) {
					record[j] += pieces[random.IntN(kinds)]
				}
				rows[i][name] = record[j]
			}
			want = append(want, record)
		}
		table.Append(rows...)
	}
	return testtree.Open(t, table.Dir), want
}

func TestAnotherReaderGetsTheSameTextBack(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(14, 1))
	tree, want := awkwardTable(t, random)
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	for range 30 {
		delimiter := pick(",", "|", ";", "\t", "§", " ")
		charset := pick("UTF-8", "ISO-8859-1", "IBM1047", "UTF-16", "UTF-16LE", "GB18030")
		quote := pick("needed", "all", "none")
		name := map[bool]string{true: "tsv", false: "csv"}[quote == "none"]
		options := []render.Option{
			{Name: "delimiter", Value: delimiter},
			{Name: "encoding", Value: charset},
			{Name: "quote", Value: quote},
			{Name: "eol", Value: pick("lf", "crlf")},
			{Name: "null", Value: "null"},
		}
		encoder, err := render.NewFormat(name, options)
		require.NoError(t, err)
		decoding, err := ianaindex.IANA.Encoding(charset)
		require.NoError(t, err)
		text, err := decoding.NewDecoder().String(contentsOf(t, tree.Renderer.Whole(rowstest.Plan(t, tree).Source, encoder)))
		require.NoError(t, err)

		read := readQuoted
		if quote == "none" {
			read = readEscaped
		}
		require.Equal(t, want, read(t, text, []rune(delimiter)[0]), options)
	}
}

func readQuoted(t *testing.T, text string, delimiter rune) [][]string {
	reader := csv.NewReader(strings.NewReader(text))
	reader.Comma = delimiter
	records, err := reader.ReadAll()
	require.NoError(t, err)
	return records
}

// readEscaped follows the rules of PostgreSQL's text format.
func readEscaped(_ *testing.T, text string, delimiter rune) (records [][]string) {
	var record []string
	var field bytes.Buffer
	isEscaped := false
	for _, character := range strings.ReplaceAll(text, "\r\n", "\n") {
		switch {
		case isEscaped:
			field.WriteString(strings.NewReplacer("n", "\n", "t", "\t", "r", "\r").Replace(string(character)))
			isEscaped = false
		case character == '\\':
			isEscaped = true
		case character == delimiter:
			record = append(record, field.String())
			field.Reset()
		case character == '\n':
			records = append(records, append(record, field.String()))
			record = nil
			field.Reset()
		default:
			field.WriteRune(character)
		}
	}
	return records
}
