package testtable

import (
	"bytes"
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/parquet-go/parquet-go"
	"github.com/stretchr/testify/require"
)

// parquetFile encodes rows, with at most groupRows in a row group unless that is zero.
func (t *Table) parquetFile(columns []Column, rows []record, groupRows int) []byte {
	root := sortedByName(Column{Type: "struct", Required: true, Fields: columns})
	var file bytes.Buffer
	writer := parquet.NewWriter(&file, parquet.NewSchema("table", groupOf(root.Fields)),
		parquet.Compression(&parquet.Snappy), parquet.PageBufferSize(32<<10), parquet.WriteBufferSize(0))
	for group := range slices.Chunk(rows, cmp.Or(groupRows, len(rows), 1)) {
		shredded := make([]parquet.Row, len(group))
		for i, row := range group {
			shredded[i] = shred(nil, root, row, levels{})
			slices.SortStableFunc(shredded[i], func(a, b parquet.Value) int { return a.Column() - b.Column() })
		}
		_, err := writer.WriteRows(shredded)
		require.NoError(t.t, err)
		require.NoError(t.t, writer.Flush())
	}
	require.NoError(t.t, writer.Close())
	return file.Bytes()
}

// sortedByName puts fields in the order that parquet-go gives a group's.
func sortedByName(c Column) Column {
	c.Fields = slices.Clone(c.Fields)
	for i, field := range c.Fields {
		c.Fields[i] = sortedByName(field)
	}
	slices.SortFunc(c.Fields, func(a, b Column) int { return strings.Compare(a.Name, b.Name) })
	return c
}

func groupOf(columns []Column) parquet.Group {
	group := parquet.Group{}
	for _, c := range columns {
		group[c.Name] = nodeOf(c)
	}
	return group
}

func nodeOf(c Column) parquet.Node {
	node := parquet.FieldID(bareNodeOf(c), c.id)
	if !c.Required {
		return parquet.Optional(node)
	}
	return node
}

func bareNodeOf(c Column) parquet.Node {
	switch c.Type {
	case "struct":
		return groupOf(c.Fields)
	case "list":
		return parquet.List(nodeOf(c.Fields[0]))
	case "map":
		return parquet.Map(nodeOf(c.Fields[0]), nodeOf(c.Fields[1]))
	case "boolean":
		return parquet.Leaf(parquet.BooleanType)
	case "int":
		return parquet.Leaf(parquet.Int32Type)
	case "long":
		return parquet.Leaf(parquet.Int64Type)
	case "float":
		return parquet.Leaf(parquet.FloatType)
	case "double":
		return parquet.Leaf(parquet.DoubleType)
	case "date":
		return parquet.Date()
	case "time":
		return parquet.TimeAdjusted(parquet.Microsecond, false)
	case "timestamp", "timestamptz":
		return parquet.TimestampAdjusted(parquet.Microsecond, c.Type == "timestamptz")
	case "timestamp_ns", "timestamptz_ns":
		return parquet.TimestampAdjusted(parquet.Nanosecond, c.Type == "timestamptz_ns")
	case "string":
		return parquet.Encoded(parquet.String(), &parquet.Plain) // as engines expect of position deletes
	case "uuid":
		return parquet.UUID()
	case "binary":
		return parquet.Leaf(parquet.ByteArrayType)
	}
	precision, scale := c.Decimal()
	if c.narrow() {
		return parquet.Decimal(scale, precision, parquet.Int32Type)
	}
	return parquet.Decimal(scale, precision, parquet.Int64Type)
}

// narrow tells whether Parquet stores the column as 32-bit integers.
func (c Column) narrow() bool {
	precision, _ := c.Decimal()
	return c.Type == "int" || c.Type == "date" || 0 < precision && precision <= 9
}

// levels is a place in Parquet's record shredding.
type levels struct{ repetition, definition, depth, column int }

func (c Column) leafCount() (count int) {
	for _, field := range c.Fields {
		count += field.leafCount()
	}
	return max(count, 1)
}

func shred(row parquet.Row, c Column, value any, at levels) parquet.Row {
	if value != nil && !c.Required {
		at.definition++
	}
	var items [][]any
	switch value := value.(type) {
	case nil:
	case record:
		for _, field := range c.Fields {
			row = shred(row, field, value[field.id], at)
			at.column += field.leafCount()
		}
		return row
	case []any:
		for _, item := range value {
			items = append(items, []any{item})
		}
	case Row:
		for _, key := range slices.Sorted(maps.Keys(value)) {
			items = append(items, []any{key, value[key]})
		}
	default:
		return append(row, leafValue(c, value).Level(at.repetition, at.definition, at.column))
	}
	if len(items) == 0 {
		for i := range c.leafCount() {
			row = append(row, parquet.NullValue().Level(at.repetition, at.definition, at.column+i))
		}
	}
	for _, item := range items {
		inner := levels{at.repetition, at.definition + 1, at.depth + 1, at.column}
		for i, field := range c.Fields {
			row = shred(row, field, item[i], inner)
			inner.column += field.leafCount()
		}
		at.repetition = inner.depth
	}
	return row
}

func leafValue(c Column, value any) parquet.Value {
	switch {
	case c.narrow():
		return parquet.Int32Value(int32(value.(int64)))
	case c.Type == "float":
		return parquet.FloatValue(float32(value.(float64)))
	case c.Type == "uuid":
		return parquet.FixedLenByteArrayValue([]byte(value.(string)))
	}
	return parquet.ValueOf(value)
}
