package iceberg

import (
	"maps"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"bergfs/internal/testing/avrotest"
)

var avroCodecs = []string{"null", "deflate", "snappy", "zstandard"}

func avroField(id int, name string, typ any) object {
	return object{"field-id": id, "name": name, "type": typ}
}

func nullable(typ any) any { return []any{"null", typ} }

func avroArray(items any) any { return nullable(object{"type": "array", "items": items}) }

func avroRecord(name string, fields ...object) object {
	return object{"type": "record", "name": name, "fields": append([]object{}, fields...)}
}

func statisticsField(id, keyID int, name string, value any) object {
	return avroField(id, name, avroArray(avroRecord(name, avroField(keyID, "key", "int"), avroField(keyID+1, "value", value))))
}

// entrySchema is the spec's manifest_entry, of version 3.
func entrySchema(partition ...object) object {
	return avroRecord("manifest_entry",
		avroField(0, "status", "int"),
		avroField(1, "snapshot_id", nullable("long")),
		avroField(3, "sequence_number", nullable("long")),
		avroField(4, "file_sequence_number", nullable("long")),
		avroField(2, "data_file", avroRecord("r2",
			avroField(134, "content", "int"),
			avroField(100, "file_path", "string"),
			avroField(101, "file_format", "string"),
			avroField(102, "partition", avroRecord("r102", partition...)),
			avroField(103, "record_count", "long"),
			avroField(104, "file_size_in_bytes", "long"),
			statisticsField(108, 117, "column_sizes", "long"),
			statisticsField(109, 119, "value_counts", "long"),
			statisticsField(110, 121, "null_value_counts", "long"),
			statisticsField(137, 138, "nan_value_counts", "long"),
			statisticsField(125, 126, "lower_bounds", "bytes"),
			statisticsField(128, 129, "upper_bounds", "bytes"),
			avroField(131, "key_metadata", nullable("bytes")),
			avroField(132, "split_offsets", avroArray("long")),
			avroField(135, "equality_ids", avroArray("int")),
			avroField(140, "sort_order_id", nullable("int")),
			avroField(142, "first_row_id", nullable("long")),
			avroField(143, "referenced_data_file", nullable("string")),
			avroField(144, "content_offset", nullable("long")),
			avroField(145, "content_size_in_bytes", nullable("long")))))
}

// listSchema is the spec's manifest_file, of version 3.
func listSchema() object {
	return avroRecord("manifest_file",
		avroField(500, "manifest_path", "string"),
		avroField(501, "manifest_length", "long"),
		avroField(502, "partition_spec_id", "int"),
		avroField(517, "content", "int"),
		avroField(515, "sequence_number", "long"),
		avroField(516, "min_sequence_number", "long"),
		avroField(503, "added_snapshot_id", "long"),
		avroField(504, "added_files_count", nullable("int")),
		avroField(505, "existing_files_count", nullable("int")),
		avroField(506, "deleted_files_count", nullable("int")),
		avroField(512, "added_rows_count", nullable("long")),
		avroField(513, "existing_rows_count", nullable("long")),
		avroField(514, "deleted_rows_count", nullable("long")),
		avroField(507, "partitions", avroArray(avroRecord("r508",
			avroField(509, "contains_null", "boolean"),
			avroField(518, "contains_nan", nullable("boolean")),
			avroField(510, "lower_bound", nullable("bytes")),
			avroField(511, "upper_bound", nullable("bytes"))))),
		avroField(519, "key_metadata", nullable("bytes")),
		avroField(520, "first_row_id", nullable("long")))
}

// A quirk changes the fields of one record, as some writer does.
type quirk func(fields []object) []object

// withQuirks applies quirks to every record of a schema, in place.
func withQuirks(schema any, quirks ...quirk) any {
	switch schema := schema.(type) {
	case []any:
		withQuirks(schema[1], quirks...)
	case object:
		withQuirks(schema["items"], quirks...)
		if fields, ok := schema["fields"].([]object); ok {
			for _, field := range fields {
				withQuirks(field["type"], quirks...)
			}
			for _, change := range quirks {
				fields = change(fields)
			}
			schema["fields"] = fields
		}
	}
	return schema
}

func eachField(change func(field object)) quirk {
	return func(fields []object) []object {
		for _, field := range fields {
			change(field)
		}
		return fields
	}
}

func without(names ...string) quirk {
	return func(fields []object) []object {
		return slices.DeleteFunc(fields, func(field object) bool { return slices.Contains(names, field["name"].(string)) })
	}
}

func retyped(name string, typ any) quirk {
	return eachField(func(field object) {
		if field["name"] == name {
			field["type"] = typ
		}
	})
}

var (
	withoutIDs  = eachField(func(field object) { delete(field, "field-id") })
	allNullable = eachField(func(field object) {
		if _, isUnion := field["type"].([]any); !isUnion {
			field["type"] = nullable(field["type"])
		}
	})
	// harmlessQuirks change nothing that a reader should see.
	harmlessQuirks = map[string]quirk{
		"as in the spec":  eachField(func(object) {}),
		"no ids":          withoutIDs,
		"all nullable":    allNullable,
		"longs for ints":  eachField(func(field object) { swapType(field, "int", "long") }),
		"ints for longs":  eachField(func(field object) { swapType(field, "long", "int") }),
		"fields reversed": func(fields []object) []object { slices.Reverse(fields); return fields },
		"unknown fields": func(fields []object) []object {
			return append(fields, avroField(9000, "from_the_future", avroArray("double")))
		},
	}
)

func swapType(field object, from, to string) {
	if name, _ := field["type"].(string); name == from {
		field["type"] = to
	}
}

func merged(base, changes object) object {
	maps.Copy(base, changes)
	return base
}

// entryWith is an added data file. The changes may be to the entry or to its file.
func entryWith(changes object) object {
	entry := merged(object{"status": 1, "content": 0, "file_path": "a.parquet", "file_format": "PARQUET",
		"partition": object{}, "record_count": 10, "file_size_in_bytes": 100}, changes)
	entry["data_file"] = maps.Clone(entry)
	return entry
}

func listEntryWith(changes object) object {
	return merged(object{"manifest_path": "m.avro", "manifest_length": 500, "partition_spec_id": 0, "content": 0,
		"sequence_number": 5, "min_sequence_number": 4, "added_snapshot_id": 77}, changes)
}

func avroFile(tb testing.TB, schema any, layout avrotest.Layout, records ...object) []byte {
	data, err := avrotest.Write(toJSON(tb, schema), nil, records, layout)
	require.NoError(tb, err)
	return data
}

func plainAvro(tb testing.TB, schema any, records ...object) []byte {
	return avroFile(tb, schema, avrotest.Layout{Codec: "null"}, records...)
}

// listed is what a manifest list says about a manifest of spec 0.
func listed() *ManifestFile { return &ManifestFile{Sequence: 5, AddedSnapshotID: 77} }

func pair(key int, value any) []object { return []object{{"key": key, "value": value}} }
