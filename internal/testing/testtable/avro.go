package testtable

import (
	"encoding/binary"
	"fmt"
	"math"
	"regexp"
	"strings"
)

func required(id int, name string, kind any) object {
	return object{"field-id": id, "name": name, "type": kind}
}

func optional(id int, name string, kind any) object {
	return object{"field-id": id, "name": name, "type": []any{"null", kind}, "default": nil}
}

func avroRecord(name string, fields ...object) object {
	return object{"type": "record", "name": name, "fields": append([]object{}, fields...)}
}

func avroList(id int, items any) object {
	return object{"type": "array", "element-id": id, "items": items}
}

// avroMap is a map from field ids. The spec numbers each value one above its key.
func avroMap(keyID int, values string) object {
	pair := avroRecord(fmt.Sprintf("k%d_v%d", keyID, keyID+1), required(keyID, "key", "int"), required(keyID+1, "value", values))
	return object{"type": "array", "logicalType": "map", "items": pair}
}

// since keeps fields that came with a later format version.
func since(first, version int, fields ...object) []object {
	if version < first {
		return nil
	}
	return fields
}

func listSchema(version int) object {
	fields := []object{required(500, "manifest_path", "string"), required(501, "manifest_length", "long"), required(502, "partition_spec_id", "int")}
	fields = append(fields, since(2, version,
		required(517, "content", "int"), required(515, "sequence_number", "long"), required(516, "min_sequence_number", "long"))...)
	count := required
	if version == 1 {
		count = optional
	}
	fields = append(fields, required(503, "added_snapshot_id", "long"),
		count(504, "added_files_count", "int"), count(505, "existing_files_count", "int"), count(506, "deleted_files_count", "int"),
		count(512, "added_rows_count", "long"), count(513, "existing_rows_count", "long"), count(514, "deleted_rows_count", "long"),
		optional(507, "partitions", avroList(508, avroRecord("r508",
			required(509, "contains_null", "boolean"), optional(518, "contains_nan", "boolean"),
			optional(510, "lower_bound", "bytes"), optional(511, "upper_bound", "bytes")))))
	return avroRecord("manifest_file", append(fields, since(3, version, optional(520, "first_row_id", "long"))...)...)
}

func entrySchema(version int, spec *spec) object {
	var partition []object
	for _, field := range spec.fields {
		partition = append(partition, optional(field.id, avroName(field), avroType(field)))
	}
	file := append(since(2, version, required(134, "content", "int")),
		required(100, "file_path", "string"), required(101, "file_format", "string"), required(102, "partition", avroRecord("r102", partition...)),
		required(103, "record_count", "long"), required(104, "file_size_in_bytes", "long"))
	snapshotID := optional(1, "snapshot_id", "long")
	if version == 1 {
		file, snapshotID = append(file, required(105, "block_size_in_bytes", "long")), required(1, "snapshot_id", "long")
	}
	file = append(file,
		optional(109, "value_counts", avroMap(119, "long")), optional(110, "null_value_counts", avroMap(121, "long")),
		optional(137, "nan_value_counts", avroMap(138, "long")),
		optional(125, "lower_bounds", avroMap(126, "bytes")), optional(128, "upper_bounds", avroMap(129, "bytes")),
		optional(131, "key_metadata", "bytes"), optional(132, "split_offsets", avroList(133, "long")), optional(140, "sort_order_id", "int"))
	file = append(file, since(2, version, optional(135, "equality_ids", avroList(136, "int")), optional(143, "referenced_data_file", "string"))...)
	file = append(file, since(3, version,
		optional(142, "first_row_id", "long"), optional(144, "content_offset", "long"), optional(145, "content_size_in_bytes", "long"))...)
	entry := append([]object{required(0, "status", "int"), snapshotID},
		since(2, version, optional(3, "sequence_number", "long"), optional(4, "file_sequence_number", "long"))...)
	return avroRecord("manifest_entry", append(entry, required(2, "data_file", avroRecord("r2", file...)))...)
}

var notInAvroNames = regexp.MustCompile(`^[0-9]|\W`)

func avroName(field Partition) string {
	return notInAvroNames.ReplaceAllStringFunc(field.Name, func(char string) string { return fmt.Sprintf("_x%X", []rune(char)[0]) })
}

func avroType(field Partition) any {
	c, name := field.result(), fmt.Sprint("fixed_", field.id)
	switch precision, scale := c.Decimal(); {
	case c.decimal():
		return object{"type": "fixed", "name": name, "size": decimalBytes(c), "logicalType": "decimal", "precision": precision, "scale": scale}
	case c.Type == "uuid":
		return object{"type": "fixed", "name": name, "size": 16, "logicalType": "uuid"}
	case c.Type == "binary":
		return "bytes"
	case c.Type == "date":
		return object{"type": "int", "logicalType": "date"}
	case c.Type == "time":
		return object{"type": "long", "logicalType": "time-micros"}
	case strings.HasPrefix(c.Type, "timestamp"):
		unit := map[bool]string{false: "timestamp-micros", true: "timestamp-nanos"}[c.nanos()]
		return object{"type": "long", "logicalType": unit, "adjust-to-utc": strings.Contains(c.Type, "tz")}
	}
	return c.Type
}

// decimalBytes is the fewest bytes that hold a decimal's digits and sign.
func decimalBytes(c Column) int {
	precision, _ := c.Decimal()
	return int(math.Ceil((float64(precision)*math.Log2(10) + 1) / 8))
}

func avroValue(c Column, value any) any {
	switch {
	case value == nil:
		return nil
	case c.decimal():
		return binary.BigEndian.AppendUint64(nil, uint64(value.(int64)))[8-decimalBytes(c):]
	case c.Type == "uuid" || c.Type == "binary":
		return []byte(value.(string))
	}
	return value
}
