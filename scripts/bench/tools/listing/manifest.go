package main

import (
	"bytes"
	"compress/flate"
	"encoding/json"
	"fmt"

	"github.com/twmb/avro"
	"github.com/twmb/avro/ocf"
)

// blockBytes is where Avro's Java library ends a block.
const blockBytes = 64000

// entry is laid out as Iceberg Java writes it. iceberg-go's writer is not used for
// entries, as it shuffles each one's statistics, differently on every run.
type entry struct {
	Status       int32    `avro:"status"`
	SnapshotID   *int64   `avro:"snapshot_id"`
	Sequence     *int64   `avro:"sequence_number"`
	FileSequence *int64   `avro:"file_sequence_number"`
	File         dataFile `avro:"data_file"`
}

type dataFile struct {
	Content     int32          `avro:"content"`
	Path        string         `avro:"file_path"`
	Format      string         `avro:"file_format"`
	Partition   partition      `avro:"partition"`
	Records     int64          `avro:"record_count"`
	Size        int64          `avro:"file_size_in_bytes"`
	Sizes       []stat[int64]  `avro:"column_sizes"`
	Values      []stat[int64]  `avro:"value_counts"`
	Nulls       []stat[int64]  `avro:"null_value_counts"`
	NaNs        []stat[int64]  `avro:"nan_value_counts"`
	Lower       []stat[[]byte] `avro:"lower_bounds"`
	Upper       []stat[[]byte] `avro:"upper_bounds"`
	Key         *[]byte        `avro:"key_metadata"`
	Splits      []int64        `avro:"split_offsets"`
	EqualityIDs *[]int32       `avro:"equality_ids"`
	SortOrderID int32          `avro:"sort_order_id"`
}

type partition struct {
	Day    int32  `avro:"event_day"`
	Region string `avro:"region"`
}

type stat[V any] struct {
	Column int `avro:"key"`
	Value  V   `avro:"value"`
}

type object = map[string]any

func entrySchema(isPartitioned bool) string {
	required := func(id int, name string, kind any) object { return object{"field-id": id, "name": name, "type": kind} }
	optional := func(id int, name string, kind any) object {
		return object{"field-id": id, "name": name, "type": []any{"null", kind}, "default": nil}
	}
	record := func(name string, fields ...object) object {
		return object{"type": "record", "name": name, "fields": append([]object{}, fields...)}
	}
	list := func(id int, kind string) object { return object{"type": "array", "element-id": id, "items": kind} }
	stats := func(id int, kind string) object {
		pair := record(fmt.Sprintf("k%d_v%d", id, id+1), required(id, "key", "int"), required(id+1, "value", kind))
		return object{"type": "array", "logicalType": "map", "items": pair}
	}

	var keys []object
	if isPartitioned {
		keys = []object{
			optional(dayPartitionID, "event_day", object{"type": "int", "logicalType": "date"}),
			optional(regionPartitionID, "region", "string"),
		}
	}
	return string(mustJSON(record("manifest_entry",
		required(0, "status", "int"),
		optional(1, "snapshot_id", "long"),
		optional(3, "sequence_number", "long"),
		optional(4, "file_sequence_number", "long"),
		required(2, "data_file", record("r2",
			required(134, "content", "int"),
			required(100, "file_path", "string"),
			required(101, "file_format", "string"),
			required(102, "partition", record("r102", keys...)),
			required(103, "record_count", "long"),
			required(104, "file_size_in_bytes", "long"),
			optional(108, "column_sizes", stats(117, "long")),
			optional(109, "value_counts", stats(119, "long")),
			optional(110, "null_value_counts", stats(121, "long")),
			optional(137, "nan_value_counts", stats(138, "long")),
			optional(125, "lower_bounds", stats(126, "bytes")),
			optional(128, "upper_bounds", stats(129, "bytes")),
			optional(131, "key_metadata", "bytes"),
			optional(132, "split_offsets", list(133, "long")),
			optional(135, "equality_ids", list(136, "int")),
			optional(140, "sort_order_id", "int"),
		)),
	)))
}

func (t table) encodeManifest(files []dataFile) ([]byte, error) {
	text := entrySchema(!t.spec.IsUnpartitioned())
	schema, err := avro.Parse(text)
	if err != nil {
		return nil, err
	}
	var spec struct{ Fields json.RawMessage }
	if err := json.Unmarshal(mustJSON(t.spec), &spec); err != nil {
		return nil, err
	}
	var content bytes.Buffer
	writer, err := ocf.NewWriter(&content, schema, ocf.WithSchema(text), ocf.WithBlockBytes(blockBytes),
		ocf.WithCodec(ocf.DeflateCodec(flate.DefaultCompression)), ocf.WithSyncMarker([16]byte([]byte("bergfs benchmark"))),
		ocf.WithMetadata(map[string][]byte{
			"schema": mustJSON(t.schema), "schema-id": []byte("0"), "partition-spec": spec.Fields, "partition-spec-id": []byte("0"),
			"format-version": mustJSON(formatVersion), "content": []byte("data"),
		}))
	if err != nil {
		return nil, err
	}
	const added = 1
	for _, file := range files {
		if err := writer.Encode(&entry{Status: added, SnapshotID: new(int64(snapshotID)), File: file}); err != nil {
			return nil, err
		}
	}
	err = writer.Close()
	return content.Bytes(), err
}

// mustJSON is for this program's own values, which all have a JSON form.
func mustJSON(value any) []byte {
	text, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return text
}
