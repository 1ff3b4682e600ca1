// Package avrotest writes Avro container files for tests.
package avrotest

import (
	"bytes"
	"cmp"
	"fmt"

	"github.com/hamba/avro/v2"
	"github.com/hamba/avro/v2/ocf"
)

// Record holds values by field name: nil, bool, int64, float64, string, []byte,
// Record or []Record, or []any for other arrays. A missing field is null.
type Record = map[string]any

// Layout is how a container file is cut and compressed.
type Layout struct {
	// Codec is "deflate" (the default), "null", "snappy" or "zstandard".
	Codec string
	// BlockRecords is the most records in a block. Zero means one block.
	BlockRecords int
}

// Write returns a container file. Unions must be of null, first, and one other type.
func Write(schemaJSON []byte, header map[string]string, records []Record, layout Layout) ([]byte, error) {
	schema, err := avro.ParseBytesWithCache(schemaJSON, "", &avro.SchemaCache{})
	if err != nil {
		return nil, err
	}
	options := []ocf.EncoderFunc{
		ocf.WithCodec(ocf.CodecName(cmp.Or(layout.Codec, "deflate"))),
		ocf.WithBlockLength(layout.BlockRecords),
		ocf.WithSchemaMarshaler(func(avro.Schema) ([]byte, error) { return schemaJSON, nil }), // keeps field ids
	}
	for key, value := range header {
		options = append(options, ocf.WithMetadataKeyVal(key, []byte(value)))
	}
	var file bytes.Buffer
	encoder, err := ocf.NewEncoderWithSchema(schema, &file, options...)
	if err != nil {
		return nil, err
	}
	for _, record := range records {
		w := avro.NewWriter(nil, 0)
		encode(w, schema, record)
		if _, err := encoder.Write(w.Buffer()); err != nil {
			return nil, err
		}
	}
	err = encoder.Close()
	return file.Bytes(), err
}

// encode panics on a value of the wrong type, which is a mistake in the test.
func encode(w *avro.Writer, schema avro.Schema, value any) {
	if small, ok := value.(int); ok {
		value = int64(small)
	}
	switch schema.Type() {
	case avro.Union:
		if value == nil {
			w.WriteLong(0)
			return
		}
		w.WriteLong(1)
		encode(w, schema.(*avro.UnionSchema).Types()[1], value)
	case avro.Record:
		for _, field := range schema.(*avro.RecordSchema).Fields() {
			encode(w, field.Type(), value.(Record)[field.Name()])
		}
	case avro.Array:
		if records, ok := value.([]Record); ok {
			encodeArray(w, schema, records)
		} else {
			encodeArray(w, schema, value.([]any))
		}
	case avro.Boolean:
		w.WriteBool(value.(bool))
	case avro.Int, avro.Long:
		w.WriteLong(value.(int64))
	case avro.Float:
		w.WriteFloat(float32(value.(float64)))
	case avro.Double:
		w.WriteDouble(value.(float64))
	case avro.String:
		w.WriteString(value.(string))
	case avro.Bytes:
		w.WriteBytes(value.([]byte))
	case avro.Fixed:
		_, _ = w.Write(value.([]byte)) // it only appends
	default:
		panic(fmt.Sprintf("cannot write Avro type %s", schema.Type()))
	}
}

func encodeArray[Item any](w *avro.Writer, schema avro.Schema, items []Item) {
	if len(items) > 0 {
		w.WriteLong(int64(len(items)))
	}
	for _, item := range items {
		encode(w, schema.(*avro.ArraySchema).Items(), item)
	}
	w.WriteLong(0)
}
