package model

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"bergfs/internal/testing/avrotest"
	tt "bergfs/internal/testing/testtable"
)

func columns() []tt.Column {
	return append(tt.Columns("id long", "n int", "name string", "ok boolean", "f float", "x double", "price decimal(9,2)",
		"day date", "clock time", "ts timestamptz", "local timestamp", "u uuid", "blob binary", "spare string"),
		tt.Struct("s", append(tt.Columns("a long", "b string"), tt.Struct("in", tt.Columns("x double")...))...),
		tt.List("l", "double"), tt.Map("m", "int"))
}

// Values are few, so that rows collide, and lie on the edges of partitions.
var (
	integers = []any{-11, -10, -1, 0, 1, 2, 9, 10, 11, 127, 128, 256}
	floats   = []any{math.NaN(), math.Inf(-1), math.Inf(1), math.Copysign(0, -1), 0.0, -1.5, float64(float32(0.1)), 2.0}
	texts    = []any{
		"", "a", "ab", "abc", "b", "a\x00", "é", "éa", "😀", "a%", "a_c", "it's", "a/b", "1,\"2\"\n",
		"sixteen runes or more", "sixteen runes or so", "sixteen runes or",
	}
	instants = []any{
		time.Unix(0, 0), time.Unix(0, -1000), time.Unix(-3600, 0), time.Unix(-86400, 0), time.Unix(-86400, -1000), time.Unix(3600, -1000),
		time.Date(1969, 1, 1, 0, 0, 0, 0, time.UTC), time.Date(1900, 2, 28, 23, 30, 0, 0, time.UTC),
		time.Date(2024, 2, 29, 23, 59, 59, 999999000, time.UTC), time.Date(2024, 3, 1, 0, 0, 0, 0, time.UTC),
	}
	pools = map[string][]any{
		"boolean": {false, true}, "int": integers, "long": integers, "decimal": integers, "float": floats, "double": floats,
		"string": texts, "date": instants, "timestamp": instants, "timestamptz": instants, "timestamptz_ns": append([]any{time.Unix(0, -1), time.Unix(0, 1)}, instants...),
		"time": {0, 1, 43_200_000_000, 86_399_999_999}, "binary": {"", "\x00", "\x00\xff", "\x7f", "\x80\x01", "\xff\xff"},
		"uuid": {strings.Repeat("\x00", 16), strings.Repeat("\x7f", 16), strings.Repeat("\x80", 16), strings.Repeat("\xff", 16)},
	}
)

func (d dice) value(c tt.Column) any {
	if d.oneIn(7) {
		return nil
	}
	switch c.Type {
	case "struct":
		return d.row(c.Fields)
	case "list":
		items := make([]any, d.IntN(3))
		for i := range items {
			items[i] = d.value(c.Fields[0])
		}
		return items
	case "map":
		members := tt.Row{}
		for range d.IntN(3) {
			members[pick(d, "", "k", "é")] = d.value(c.Fields[1])
		}
		return members
	}
	kind, _, _ := strings.Cut(c.Type, "(")
	return pick(d, pools[kind]...)
}

func (d dice) row(columns []tt.Column) tt.Row {
	row := tt.Row{}
	for _, c := range columns {
		row[c.Name] = d.value(c)
	}
	return row
}

var transforms = map[string][]string{
	"id": {"identity", "bucket[3]", "truncate[10]"}, "n": {"identity", "bucket[2]", "truncate[10]"}, "s.a": {"identity", "truncate[2]"},
	"name": {"identity", "bucket[3]", "truncate[1]", "truncate[2]"}, "ok": {"identity"}, "f": {"identity"}, "x": {"identity"},
	"price": {"identity", "bucket[3]", "truncate[10]"}, "day": {"identity", "year", "month", "day", "bucket[3]"}, "clock": {"identity", "bucket[2]"},
	"ts": {"identity", "year", "month", "day", "hour", "bucket[3]"}, "local": {"identity", "year", "month", "day", "hour"},
	"u": {"identity", "bucket[2]"}, "blob": {"identity", "bucket[2]", "truncate[1]"},
}

// everyTransform is in a fixed order.
func everyTransform() (fields []tt.Partition) {
	for source, names := range transforms {
		for _, name := range names {
			fields = append(fields, tt.Partition{Source: source, Transform: name})
		}
	}
	slices.SortFunc(fields, func(a, b tt.Partition) int { return strings.Compare(a.Source+a.Transform, b.Source+b.Transform) })
	return fields
}

func (d dice) spec() (fields []tt.Partition) {
	for range d.IntN(3) {
		field := pick(d, everyTransform()...)
		if !slices.ContainsFunc(fields, func(other tt.Partition) bool { return other.Source == field.Source }) {
			fields = append(fields, field)
		}
	}
	return fields
}

// history is a table that random operations have been made on.
type history struct {
	*tt.Table
	dice
	// seen are rows to bring back, as they are or changed.
	seen []tt.Row
}

func newHistory(t *testing.T, d dice, operations int) *history {
	options := tt.Options{
		Version: []int{2, 3, 2, 3, 1}[d.seed%5], Hadoop: d.oneIn(2), Location: pick(d, "", "s3://lake/t"), Seed: uint64(d.seed),
		Columns: columns(), Partition: d.spec(),
		Hooks: tt.Hooks{ManifestEntries: pick(d, 0, 0, 2), Avro: avrotest.Layout{Codec: pick(d, "null", "deflate", "snappy"), BlockRecords: d.IntN(2)}},
	}
	if options.Version == 3 {
		options.Columns[slices.IndexFunc(options.Columns, func(c tt.Column) bool { return c.Name == "ts" })].Type = "timestamptz_ns"
	}
	h := &history{Table: tt.New(t, t.TempDir(), options), dice: d}
	h.Transaction(func() {
		h.Append(h.rows(8)...)
		for range operations {
			h.operate()
		}
	})
	return h
}

func (h *history) rows(most int) []tt.Row {
	rows, columns := make([]tt.Row, 1+h.IntN(most)), h.Schema().Columns
	for i := range rows {
		rows[i] = h.row(columns)
		if len(h.seen) > 0 && h.oneIn(2) {
			old := pick(h.dice, h.seen...)
			for _, c := range columns {
				if c.Name == "id" || !h.oneIn(20) {
					rows[i][c.Name] = old[c.Name]
				}
			}
		}
		h.seen = append(h.seen, rows[i])
	}
	return rows
}

func (h *history) operate() {
	some := pick(h.dice, h.Snapshots...)
	switch h.IntN(16) {
	case 0:
		h.Rollback(some)
	case 1:
		h.Branch("side", some)
	case 2:
		if some != h.Current() {
			h.Expire(some)
		}
	case 3:
		h.Repartition(h.spec()...)
	case 4, 5:
		h.Alter(h.alter)
	default:
		change := h.change()
		change.Branch, change.Staged = pick(h.dice, "main", "main", "main", "side"), h.oneIn(12)
		h.Commit(change)
	}
}

func (h *history) change() tt.Change {
	add := []tt.Data{{Rows: h.rows(6), GroupRows: h.IntN(3)}}
	someFiles := func(*tt.File) bool { return h.oneIn(2) }
	methods := [][]tt.Method{1: {tt.CopyOnWrite}, 2: {tt.CopyOnWrite, tt.Positions, tt.PartitionPositions}, 3: {tt.CopyOnWrite, tt.Vectors, tt.Vectors}}
	switch roll := h.IntN(12); {
	case roll < 4:
		return tt.Change{
			Delete: func(tt.Row) bool { return h.oneIn(3) }, Using: pick(h.dice, methods[h.Version]...),
			Add: add[:h.IntN(2)], DeleteAdded: h.oneIn(3),
		}
	case roll < 7 && h.Version > 1:
		keys := pick(h.dice, []string{"id"}, []string{"id"}, []string{"name", "n"}, []string{"s.a"}, []string{"ok", "price"}, []string{h.spare()})
		return tt.Change{DeleteKeys: tt.Keys{Columns: keys, Rows: append(h.rows(3), add[0].Rows[0]), Global: h.oneIn(2)}, Add: add[:h.IntN(2)]}
	case roll == 7:
		return tt.Change{Remove: someFiles, Add: add[:h.IntN(2)]}
	case roll == 8:
		return tt.Change{Compact: someFiles}
	case roll == 9:
		return tt.Change{RewriteManifests: true}
	}
	return tt.Change{Add: add}
}

// spare is the name of the column that is renamed, dropped and added again.
func (h *history) spare() string {
	names := h.Schema().Names()
	return names[slices.IndexFunc(names, func(name string) bool { return strings.HasPrefix(name, "spare") })]
}

var promotions = map[string]string{"int": "long", "float": "double", "decimal(9,2)": "decimal(18,2)"}

func (h *history) alter(columns []tt.Column) []tt.Column {
	spare := &columns[slices.Index(h.Schema().Names(), h.spare())]
	switch h.IntN(5) {
	case 0:
		spare.Name = fmt.Sprint("spare ", h.Schema().ID)
	case 1:
		*spare = tt.Column{Name: spare.Name, Type: spare.Type}
	case 2:
		slices.Reverse(columns)
	case 3:
		return append(columns, tt.Column{Name: fmt.Sprint("new", h.Schema().ID), Type: "long"})
	default:
		for i, c := range columns {
			if wider, ok := promotions[c.Type]; ok && !h.oneIn(3) {
				columns[i].Type = wider
			}
		}
	}
	return columns
}
