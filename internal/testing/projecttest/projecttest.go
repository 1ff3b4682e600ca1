// Package projecttest reads data files through a projection and spells their
// rows as JSON, for the tests of each data format.
package projecttest

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"bergfs/iceberg"
	"bergfs/internal/format/column"
	"bergfs/internal/memory"
	"bergfs/internal/rows/project"
	"bergfs/internal/testing/testalloc"
)

// Opener is a format's Open function.
type Opener func(r io.ReaderAt, size int64, lease *memory.Lease) (column.File, error)

// OpenBytes opens a file that is held in memory.
func (open Opener) OpenBytes(data []byte) (column.File, error) {
	return open(bytes.NewReader(data), int64(len(data)), nil)
}

// Scan calls visit for each batch of a file's picked fields.
func Scan(file column.File, picks []column.Pick, batch *column.Vector, visit func(group int) error) error {
	for group, rows := range file.Groups() {
		reader, err := file.Read(group, picks)
		if err != nil {
			return err
		}
		for err == nil {
			if err = reader.Next(batch); err == nil {
				rows -= int64(batch.Len)
				checkShape(batch, batch.Len)
				err = visit(group)
			}
		}
		reader.Close()
		if !errors.Is(err, io.EOF) {
			return err
		}
		if rows != 0 {
			panic(fmt.Sprintf("group %d is %d rows short", group, rows))
		}
	}
	return nil
}

// checkShape panics, so that a broken vector cannot pass for a damaged file.
func checkShape(v *column.Vector, rows int) {
	slots := map[iceberg.Layout]int{
		iceberg.IntLayout: len(v.Ints), iceberg.FloatLayout: len(v.Floats), iceberg.DecimalLayout: len(v.Decimals),
		iceberg.BytesLayout: len(v.Offsets) - 1, iceberg.NoLayout: rows,
	}[v.Type.Kind.Layout()]
	if v.Len != rows || slots != rows || len(v.Nulls) != 0 && len(v.Nulls) != rows {
		panic(fmt.Sprintf("a %s vector of %d rows has Len %d, %d slots and %d flags", v.Type, rows, v.Len, slots, len(v.Nulls)))
	}
	for _, child := range v.Children {
		if v.Type.Kind != iceberg.Struct {
			checkShape(child, v.Offsets[rows])
			continue
		}
		checkShape(child, rows)
		for row, null := range v.Nulls {
			if null && !child.IsNull(row) {
				panic("a null struct has a field that is not null")
			}
		}
	}
}

// Stored returns a file's rows in its own schema.
func Stored(file column.File) (rows []string, err error) {
	batch := column.New(&iceberg.Type{Kind: iceberg.Struct, Fields: file.Fields()})
	err = Scan(file, column.PickAll(file.Fields()), batch, func(int) error {
		rows = append(rows, Spell(batch)...)
		return nil
	})
	return rows, err
}

// Projected returns a file's rows in the wanted schema. It also checks that each
// group's ranges hold for its values.
func Projected(t *testing.T, file column.File, want []iceberg.Field, source project.Origin) (rows []string, err error) {
	projection, err := project.New(file.Fields(), &iceberg.Type{Kind: iceberg.Struct, Fields: want}, source)
	if err != nil {
		return nil, err
	}
	batch := projection.NewBatch()
	err = Scan(file, projection.Picks(), batch.Stored, func(group int) error {
		wanted, err := batch.Apply()
		if err == nil {
			checkRanges(t, wanted, func(id int) iceberg.Range { return projection.Range(file, group, id) })
			rows = append(rows, Spell(wanted)...)
		}
		return err
	})
	return rows, err
}

func checkRanges(t *testing.T, parent *column.Vector, rangeOf func(id int) iceberg.Range) {
	for i, v := range parent.Children {
		field := parent.Type.Fields[i]
		r := rangeOf(field.ID)
		for row := range v.Len {
			holds := !r.NoNulls
			if value := v.Value(row); math.IsNaN(value.Float) {
				holds = !r.OnlyNulls && !r.NoNaNs
			} else if !v.IsNull(row) {
				holds = !r.OnlyNulls && (!r.Lower.Valid || r.Lower.Compare(value) <= 0) && (!r.Upper.Valid || r.Upper.Compare(value) >= 0)
			}
			if !holds {
				t.Fatalf("%s: %s is outside %+v", field.Name, appendValue(nil, v, row), r)
			}
		}
		checkRanges(t, v, rangeOf)
	}
}

// Spell returns each row of a vector as JSON, in the corpus's spelling.
func Spell(v *column.Vector) []string {
	checkShape(v, v.Len)
	rows := make([]string, v.Len)
	for row := range rows {
		rows[row] = string(appendValue(nil, v, row))
	}
	return rows
}

func appendValue(dst []byte, v *column.Vector, row int) []byte {
	if v.IsNull(row) || !v.Type.Kind.IsNested() {
		return v.Value(row).AppendJSON(dst, *v.Type)
	}
	var items []string
	if v.Type.Kind == iceberg.Struct {
		for i, child := range v.Children {
			name := iceberg.AppendJSONString(nil, v.Type.Fields[i].Name)
			items = append(items, string(appendValue(append(name, ':'), child, row)))
		}
		return fmt.Appendf(dst, "{%s}", strings.Join(items, ","))
	}
	for item := v.Offsets[row]; item < v.Offsets[row+1]; item++ {
		text := appendValue(nil, v.Children[0], item)
		if v.Type.Kind == iceberg.Map {
			if text[0] != '"' {
				text = iceberg.AppendJSONString(nil, text)
			}
			text = appendValue(append(text, ':'), v.Children[1], item)
		}
		items = append(items, string(text))
	}
	if v.Type.Kind == iceberg.Map {
		return fmt.Appendf(dst, "{%s}", strings.Join(items, ","))
	}
	return fmt.Appendf(dst, "[%s]", strings.Join(items, ","))
}

// Canonical respells JSON rows with sorted keys and one form of each float.
func Canonical[Row ~string | ~[]byte](t testing.TB, rows []Row) []string {
	respelled, known := make([]string, len(rows)), map[string]string{}
	for i, row := range rows {
		if respelled[i] = known[string(row)]; respelled[i] != "" { // fixtures repeat their rows
			continue
		}
		decoder := json.NewDecoder(strings.NewReader(string(row)))
		decoder.UseNumber()
		var value any
		require.NoError(t, decoder.Decode(&value), string(row))
		text, err := json.Marshal(respell(value))
		require.NoError(t, err)
		respelled[i], known[string(row)] = string(text), string(text)
	}
	return respelled
}

func respell(value any) any {
	switch value := value.(type) {
	case json.Number:
		if f, err := value.Float64(); err == nil && strings.ContainsAny(string(value), ".eE") {
			return json.Number(strconv.FormatFloat(f, 'e', -1, 64))
		}
	case []any:
		for i := range value {
			value[i] = respell(value[i])
		}
	case map[string]any:
		for key := range value {
			value[key] = respell(value[key])
		}
	}
	return value
}

// Fuzz reads whatever opens, and bounds what that allocates. It lowers the format's
// limits, which a small file may otherwise reach honestly.
func Fuzz(f *testing.F, open Opener, lowerLimits func(column.File), seeds ...[]byte) {
	for _, seed := range seeds {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		require.Less(t, testalloc.Bytes(func() { readSome(open, lowerLimits, data) }), testalloc.Allowance(data))
	})
}

// readSome stops at an error, or after a few thousand rows.
func readSome(open Opener, lowerLimits func(column.File), data []byte) {
	const maxBatches = 4
	file, err := open.OpenBytes(data)
	if err != nil {
		return
	}
	lowerLimits(file)
	batch, batches := column.New(&iceberg.Type{Kind: iceberg.Struct, Fields: file.Fields()}), 0
	_ = Scan(file, column.PickAll(file.Fields()), batch, func(group int) error {
		for i := range file.Fields() {
			file.Range(group, []int{i})
		}
		if batches++; batches == maxBatches {
			return errors.New("enough")
		}
		return nil
	})
}

// Benchmark reads all of a file's columns, and reports the time for a row.
func Benchmark(b *testing.B, file column.File) {
	batch, rows := column.New(&iceberg.Type{Kind: iceberg.Struct, Fields: file.Fields()}), 0
	b.ReportAllocs()
	for b.Loop() {
		require.NoError(b, Scan(file, column.PickAll(file.Fields()), batch, func(int) error {
			rows += batch.Len
			return nil
		}))
	}
	b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(rows), "ns/row")
}

// ReadWithin reads all of a file, whose reader and batch may hold limit bytes. It returns
// the most that they were charged.
func ReadWithin(t *testing.T, open Opener, source io.ReaderAt, size, limit int64) (peak int64, err error) {
	pool := memory.NewPool(limit, limit)
	lease := pool.Open(t.Context(), memory.Work{})
	defer lease.Close()
	file, err := open(source, size, lease)
	if err != nil {
		return pool.Peak(), err
	}
	batch := column.New(&iceberg.Type{Kind: iceberg.Struct, Fields: file.Fields()})
	batch.Room = meteredRoom{meter: lease.Meter("a batch")}
	err = Scan(file, column.PickAll(file.Fields()), batch, func(int) error { return nil })
	return pool.Peak(), err
}

type meteredRoom struct{ meter *memory.Meter }

func (r meteredRoom) Reserve(bytes int) error { return r.meter.Reach(int64(bytes)) }
