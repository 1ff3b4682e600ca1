package nodes_test

import (
	"fmt"
	"math/rand/v2"
	"net/url"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"bergfs/internal/fault"
	"bergfs/internal/testing/testtable"
	"bergfs/internal/testing/testtree"
)

const nullName = "__HIVE_DEFAULT_PARTITION__"

// idsIn returns the first column of a file of CSV, which must be "id".
func idsIn(t *testing.T, tree *testtree.Tree, path ...string) []int64 {
	t.Helper()
	var ids []int64
	for _, line := range strings.Split(strings.TrimSuffix(tree.Read(path...), "\n"), "\n")[1:] {
		first, _, _ := strings.Cut(line, ",")
		id, err := strconv.ParseInt(first, 10, 64)
		require.NoError(t, err)
		ids = append(ids, id)
	}
	return ids
}

// modelField is a partition field, and how the spec spells its values.
type modelField struct {
	testtable.Partition
	spell func(source any) string
}

func periodField(transform, layout string) modelField {
	return modelField{
		Partition: testtable.Partition{Source: "ts", Transform: transform, Name: "f"},
		spell:     func(source any) string { return time.UnixMicro(source.(int64)).UTC().Format(layout) },
	}
}

// modelFields have spellings that sort as their values do.
var modelFields = []modelField{
	periodField("year", "2006"),
	periodField("month", "2006-01"),
	periodField("day", "2006-01-02"),
	periodField("hour", "2006-01-02-15"),
	{
		Partition: testtable.Partition{Source: "word", Transform: "truncate[2]", Name: "f"},
		spell:     func(source any) string { return string([]rune(source.(string))[:2]) },
	},
	{
		Partition: testtable.Partition{Source: "n", Transform: "truncate[10]", Name: "f"},
		spell:     func(source any) string { return fmt.Sprint(source.(int64) / 10 * 10) },
	},
	{
		// The spec's appendix hashes 34 to 2017239379, and only that is used.
		Partition: testtable.Partition{Source: "fixed", Transform: "bucket[8]", Name: "f"},
		spell:     func(any) string { return fmt.Sprint(2017239379 % 8) },
	},
	{
		Partition: testtable.Partition{Source: "word", Name: "f"},
		spell:     func(source any) string { return source.(string) },
	},
}

// evolvingTable has files without the field, with it, and with another of the same column.
func evolvingTable(t *testing.T, field modelField, random *rand.Rand) *testtable.Table {
	columns := testtable.Columns("id long", "ts timestamptz", "word string", "n int", "fixed long")
	table := testtable.New(t, t.TempDir(), testtable.Options{Columns: columns})
	starts := []time.Time{time.Unix(0, 0), time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC), time.Date(2026, 3, 1, 0, 0, 0, 0, time.UTC)}
	offsets := []time.Duration{-time.Microsecond, 0, time.Hour, 24 * time.Hour}
	words := []string{"aa", "aab", "a/b", "é ü", "zz%41"}
	other := testtable.Partition{Source: field.Source, Transform: "bucket[2]", Name: "g"}
	if field.Source == "ts" {
		other.Transform = "month"
	}
	id := 0
	for _, spec := range [][]testtable.Partition{nil, {other}, {{Source: field.Source}}, {field.Partition}} {
		table.Repartition(spec...)
		var rows []testtable.Row
		for range 8 {
			id++
			moment := starts[random.IntN(len(starts))].Add(offsets[random.IntN(len(offsets))])
			row := testtable.Row{"id": id, "ts": moment, "word": words[random.IntN(len(words))], "n": 10 + random.IntN(40), "fixed": 34}
			if random.IntN(6) == 0 {
				delete(row, field.Source)
			}
			rows = append(rows, row)
		}
		table.Append(rows...)
	}
	table.Commit(testtable.Change{Delete: func(row testtable.Row) bool { return row["id"].(int64)%5 == 0 }})
	return table
}

func (f modelField) directoryOf(row testtable.Row) string {
	if row[f.Source] == nil {
		return "f=" + nullName
	}
	return "f=" + strings.ReplaceAll(url.QueryEscape(f.spell(row[f.Source])), "+", "%20")
}

func TestPartitionFieldsFilterAndSplitUnderEverySpec(t *testing.T) {
	for seed, field := range modelFields {
		t.Run(field.Source+" "+field.Transform, func(t *testing.T) {
			random := rand.New(rand.NewPCG(uint64(seed), 1))
			table := evolvingTable(t, field, random)
			tree := testtree.Open(t, table.Dir)
			byDirectory := map[string][]int64{}
			var spellings []string
			for _, row := range table.Current().Rows() {
				name := field.directoryOf(row)
				byDirectory[name] = append(byDirectory[name], row["id"].(int64))
				if row[field.Source] != nil {
					spellings = append(spellings, field.spell(row[field.Source]))
				}
			}
			assert.Len(t, tree.List("rows/main/split/f"), len(byDirectory))
			unlisted := testtree.Open(t, table.Dir)
			for name, want := range byDirectory {
				assert.Contains(t, tree.List("rows/main/split/f"), name)
				assert.ElementsMatch(t, want, idsIn(t, tree, "rows/main/where", name, "all.csv"), name)
				assert.ElementsMatch(t, want, idsIn(t, tree, "rows/main/split/f", name, "all.csv"), name)
				assert.Equal(t, unlisted.List("rows/main/split/f", name, "csv"), tree.List("rows/main/split/f", name, "csv"), "a listing changes no view")
				assert.Equal(t, len(want)+1, strings.Count(tree.Read("diff/empty..main/where", name, "changes.csv"), "\n"), name)
			}
			checkComparisons(t, tree, table, field, spellings[random.IntN(len(spellings))])
			tree.IsQuiet()
		})
	}
}

func checkComparisons(t *testing.T, tree *testtree.Tree, table *testtable.Table, field modelField, operand string) {
	for filter, holds := range map[string]func(value string, id int64) bool{
		"f<?":                    func(v string, _ int64) bool { return v < operand },
		"f<=?":                   func(v string, _ int64) bool { return v <= operand },
		"F>?":                    func(v string, _ int64) bool { return v > operand },
		"f>=? and id>9":          func(v string, id int64) bool { return v >= operand && id > 9 },
		"not f in (?)":           func(v string, _ int64) bool { return v != operand },
		"f between ? and ?":      func(v string, _ int64) bool { return v == operand },
		"f is not null and id<9": func(_ string, id int64) bool { return id < 9 },
		"f=? or f>?":             func(v string, _ int64) bool { return v >= operand },
	} {
		var want []int64
		for _, row := range table.Current().Rows() {
			if row[field.Source] != nil && holds(field.spell(row[field.Source]), row["id"].(int64)) {
				want = append(want, row["id"].(int64))
			}
		}
		name := url.PathEscape(strings.ReplaceAll(filter, "?", "'"+operand+"'"))
		assert.ElementsMatch(t, want, idsIn(t, tree, "rows/main/where", name, "all.csv"), name)
		assert.Equal(t, fmt.Sprintln(len(want)), tree.Read("rows/main/where", name, "count.txt"), name)
	}
}

func TestEveryDirectoryOfDataIsAFilter(t *testing.T) {
	long := strings.Repeat("x", 300)
	for columnType, values := range map[string][]any{
		"string":       {"", "a b", "007", "it's", "'s-Hertogenbosch", "x or id>0", "50%", nullName, long + "a", long + "b", "\xff"},
		"binary":       {"\xfb\xff", "", "\xd7\x6d\xf8"},
		"date":         {-800000, 0, 20513},
		"time":         {0, 3_600_000_001},
		"timestamptz":  {0, 1510871468123456},
		"double":       {1.5, 1e-9, -1e300},
		"decimal(9,8)": {1, -150000000},
		"boolean":      {true, false},
		"uuid":         {"0123456789abcdef"},
	} {
		options := testtable.Options{Columns: testtable.Columns("id long", "p "+columnType), Partition: []testtable.Partition{{Source: "p"}}}
		table := testtable.New(t, t.TempDir(), options)
		rows := []testtable.Row{{"id": -1}}
		for id, value := range values {
			rows = append(rows, testtable.Row{"id": id, "p": value})
		}
		table.Append(rows...)
		tree := testtree.Open(t, table.Dir)
		names := tree.List("current/data")
		require.Len(t, names, len(rows))
		assert.Equal(t, names, tree.List("rows/main/split/p"))
		for _, name := range names {
			assert.Equal(t, []string{name}, tree.List("rows/main/where", name, "data"), columnType)
			assert.Equal(t, "1\n", tree.Read("rows/main/where", name, "count.txt"), name)
			assert.Len(t, idsIn(t, tree, "rows/main/split/p", name, "all.csv"), 1, name)
		}
	}
}

func TestAFilterOnAFieldPrunesManifestsOfOlderSpecsToo(t *testing.T) {
	columns := testtable.Columns("id long", "ts timestamp")
	table := testtable.New(t, t.TempDir(), testtable.Options{Columns: columns})
	for _, transform := range []string{"month", "day"} {
		table.Repartition(testtable.Partition{Source: "ts", Transform: transform})
		for month := range 4 {
			table.Append(testtable.Row{"id": month, "ts": testtable.Epoch.AddDate(0, month, 0)})
		}
	}
	tree := testtree.Open(t, table.Dir)
	assert.Equal(t, []int64{1, 1}, idsIn(t, tree, "rows/main/where/ts_day=2026-04-01/all.csv"))
	assert.EqualValues(t, 4, tree.Counter("manifests-read"), "one of each spec is judged, and then decoded")

	tree.Fails("rows/main/where/ts_month='2026-04-01'/all.csv", fault.Invalid, "'1970-01'")
	tree.Fails("rows/main/where/ts_day=2026-02-30/all.csv", fault.Invalid)
	tree.Fails("rows/main/where/ts_dya=2026-04-01/all.csv", fault.Invalid, "the partition fields are ts_month, ts_day")
	table.Repartition()
	table.Alter(func(columns []testtable.Column) []testtable.Column { return columns[:1] })
	tree.Fails("rows/main/where/ts_day=2026-04-01/all.csv", fault.Invalid, "+schema")
}

func TestWhatANameInAFilterMeans(t *testing.T) {
	tens := testtable.Partition{Source: "id", Transform: "truncate[10]", Name: "band"}
	table := testtable.New(t, t.TempDir(), testtable.Options{Partition: []testtable.Partition{tens}})
	first := table.Append(testtable.Row{"id": 5}, testtable.Row{"id": 15})
	table.Repartition(testtable.Partition{Source: "id", Transform: "truncate[100]", Name: "band"})
	table.Append(testtable.Row{"id": 25})
	tree := testtree.Open(t, table.Dir)
	assert.Equal(t, []int64{5}, idsIn(t, tree, "rows", first.Name(), "where/band=0/all.csv"), "a later spec changes no snapshot")
	assert.Equal(t, []int64{5, 15, 25}, idsIn(t, tree, "rows/main/where/band=0/all.csv"))

	table.AddColumn(testtable.Column{Name: "band", Type: "long"})
	table.Append(testtable.Row{"id": 500, "band": 0})
	assert.Equal(t, []int64{500}, idsIn(t, tree, "rows/main/where/band=0/all.csv"), "a column wins")
	tree.Fails("rows/main/where/name=plain/all.csv", fault.Invalid, "single quotes")
}

func TestAFilterWinsOverADirectorysName(t *testing.T) {
	fields := []testtable.Partition{{Source: "name"}, {Source: "name", Transform: "truncate[4]", Name: "start"}}
	table := testtable.New(t, t.TempDir(), testtable.Options{Partition: fields})
	table.Append(testtable.Row{"id": 1, "name": "a"}, testtable.Row{"id": 2, "name": "'a'"}, testtable.Row{"id": 3, "name": "null"})
	tree := testtree.Open(t, table.Dir)
	for name, want := range map[string][]int64{"name=%27a%27": {1}, "start=%27a%27": {1}, "name=null": {3}, "name = null": nil, "start=null": {3}} {
		assert.Equal(t, want, idsIn(t, tree, "rows/main/where", name, "all.csv"), name)
	}
	tree.Fails("rows/main/where/name=%27a%27%20and%20typo%3D1/all.csv", fault.Invalid, "typo")
}

func TestARowHasTheValueThatItsPartitionRecords(t *testing.T) {
	options := testtable.Options{Partition: []testtable.Partition{{Source: "id", Transform: "bucket[8]"}}}
	options.EditEntry = func(_, dataFile map[string]any) { dataFile["partition"] = map[string]any{"id_bucket": 5} }
	options.EditManifest = func(manifest map[string]any) { delete(manifest, "partitions") }
	table := testtable.New(t, t.TempDir(), options)
	table.Append(testtable.Row{"id": 34})
	tree := testtree.Open(t, table.Dir)
	assert.Equal(t, []string{"id_bucket=5"}, tree.List("rows/main/split/id_bucket"))
	assert.Equal(t, []int64{34}, idsIn(t, tree, "rows/main/split/id_bucket/id_bucket=5/all.csv"))
	assert.Empty(t, idsIn(t, tree, "rows/main/where/id_bucket=3/all.csv"))
}
