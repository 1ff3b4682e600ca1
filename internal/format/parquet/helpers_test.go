package parquet

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"bergfs/iceberg"
	"bergfs/internal/format/column"
	"bergfs/internal/format/variant"
	"bergfs/internal/testing/projecttest"
)

func fixture(t testing.TB, name string) []byte {
	data, err := os.ReadFile(filepath.Join("testdata", name))
	require.NoError(t, err)
	return data
}

func open(t testing.TB, data []byte) *file {
	opened, err := Open(bytes.NewReader(data), int64(len(data)), nil)
	require.NoError(t, err)
	return opened.(*file)
}

func structOf(fields ...iceberg.Field) *iceberg.Type {
	return &iceberg.Type{Kind: iceberg.Struct, Fields: fields}
}

func pickedFields(fields []iceberg.Field, picks []column.Pick) (picked []iceberg.Field) {
	for _, pick := range picks {
		field := fields[pick.Index]
		if field.Type.Fields = pickedFields(field.Type.Fields, pick.Children); field.Type.Kind.IsTimestamp() {
			field.Type.Kind = column.TimestampKind(field.Type.Kind.HasZone(), pick.Nanos)
		}
		picked = append(picked, field)
	}
	return picked
}

// scan calls visit with each batch of the file.
func scan(f column.File, picks []column.Pick, visit func(*column.Vector) error) error {
	batch := column.New(structOf(pickedFields(f.Fields(), picks)...))
	for group := range f.Groups() {
		r, err := f.Read(group, picks)
		if err != nil {
			return err
		}
		for err == nil {
			if err = r.Next(batch); err == nil {
				err = visit(batch)
			}
		}
		if r.Close(); !errors.Is(err, io.EOF) {
			return err
		}
	}
	return nil
}

func readRows(f column.File, picks []column.Pick) (rows []string, err error) {
	err = scan(f, picks, func(batch *column.Vector) error {
		rows = append(rows, spellRows(batch)...)
		return nil
	})
	return rows, err
}

func readAll(t testing.TB, data []byte) []string {
	f := open(t, data)
	rows, err := readRows(f, column.PickAll(f.Fields()))
	require.NoError(t, err)
	return rows
}

func spellRows(batch *column.Vector) []string {
	rows := make([]string, batch.Len)
	for row := range rows {
		rows[row] = string(appendJSON(nil, batch, row))
	}
	return rows
}

// appendJSON spells a row as the corpus does.
func appendJSON(dst []byte, v *column.Vector, row int) []byte {
	var parts [][]byte
	switch kind := v.Type.Kind; {
	case v.IsNull(row):
		return append(dst, "null"...)
	case kind == iceberg.Variant:
		dst, _ = variant.AppendJSON(dst, v.Bytes(row))
		return dst
	case kind == iceberg.Struct && slices.ContainsFunc(v.Type.Fields, func(f iceberg.Field) bool { return f.Name == "metadata" }):
		whole, one := column.New(&iceberg.Type{Kind: iceberg.Variant}), column.New(v.Type)
		if one.AppendRow(v, row); variant.Assemble(whole, one) != nil {
			return append(dst, `"not a variant"`...)
		}
		return appendJSON(dst, whole, 0)
	case kind == iceberg.Struct:
		for i, child := range v.Children {
			parts = append(parts, appendJSON(append(iceberg.AppendJSONString(nil, v.Type.Fields[i].Name), ':'), child, row))
		}
	case kind == iceberg.Map:
		for item := v.Offsets[row]; item < v.Offsets[row+1]; item++ {
			key := appendJSON(nil, v.Children[0], item)
			if key[0] != '"' {
				key = iceberg.AppendJSONString(nil, key)
			}
			parts = append(parts, appendJSON(append(key, ':'), v.Children[1], item))
		}
	case kind == iceberg.List:
		for item := v.Offsets[row]; item < v.Offsets[row+1]; item++ {
			parts = append(parts, appendJSON(nil, v.Children[0], item))
		}
		return append(append(append(dst, '['), bytes.Join(parts, []byte(","))...), ']')
	default:
		return v.Value(row).AppendJSON(dst, *v.Type)
	}
	return append(append(append(dst, '{'), bytes.Join(parts, []byte(","))...), '}')
}

// answer returns the rows that an engine read from a fixture.
func answer(t testing.TB, name string) []string {
	stem, _, _ := strings.Cut(strings.TrimSuffix(name, ".parquet"), "-")
	reader, err := gzip.NewReader(bytes.NewReader(fixture(t, stem+".jsonl.gz")))
	require.NoError(t, err)
	text, err := io.ReadAll(reader)
	require.NoError(t, err)
	return projecttest.Canonical(t, slices.Collect(bytes.Lines(text)))
}

func requireSameRows(t testing.TB, want, got []string) {
	t.Helper()
	require.Equal(t, len(want), len(got))
	for i := range want {
		require.Equal(t, want[i], got[i], "row %d", i)
	}
}

func write(t testing.TB, schema *iceberg.Type, batches ...*column.Vector) []byte {
	var output bytes.Buffer
	w, err := NewWriter(&output, schema)
	require.NoError(t, err)
	for _, batch := range batches {
		require.NoError(t, w.Write(batch))
	}
	require.NoError(t, w.Close())
	return output.Bytes()
}

func parseSchemaJSON(t testing.TB, fields string) *iceberg.Type {
	var schema iceberg.Schema
	require.NoError(t, json.Unmarshal([]byte(`{"fields":[`+fields+`]}`), &schema))
	return structOf(schema.Fields...)
}
