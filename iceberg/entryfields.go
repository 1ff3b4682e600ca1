package iceberg

import "unsafe"

// The fields of a manifest entry, by the ids that the spec gives them.

var sequenceField = optional(3, number(func(e *storedEntry, n int64) { e.Sequence = n }), "sequence_number", "data_sequence_number")

func entryRecord(partition binder[storedEntry], columns func(id int) bool) binder[storedEntry] {
	file := []binding[storedEntry]{
		optional(134, number(func(e *storedEntry, n int64) { e.content = n }), "content"),
		required(100, blob(borrowPath), "file_path"),
		required(101, blob(func(e *storedEntry, name []byte) { e.Format = parseFormat(name) }), "file_format"),
		optional(102, partition, "partition"),
		required(103, number(func(e *storedEntry, n int64) { e.Records = n }), "record_count"),
		required(104, number(func(e *storedEntry, n int64) { e.Size = n }), "file_size_in_bytes"),
		optional(131, blob(func(e *storedEntry, key []byte) { e.Encrypted = len(key) > 0 }), "key_metadata"),
		optional(135, array(maxFields, number(func(e *storedEntry, id int64) {
			e.deletes.EqualityIDs = append(e.deletes.EqualityIDs, int(id))
		}), nil), "equality_ids"),
		optional(142, number(func(e *storedEntry, n int64) { e.FirstRowID = n }), "first_row_id"),
		optional(143, blob(func(e *storedEntry, path []byte) { e.deletes.DataFile = string(path) }), "referenced_data_file"),
		optional(144, number(func(e *storedEntry, n int64) { e.deletes.Offset = n }), "content_offset"),
		optional(145, number(func(e *storedEntry, n int64) { e.deletes.Length = n }), "content_size_in_bytes"),
	}
	if columns != nil {
		file = append(file, detailFields(columns)...)
	}
	return record(
		required(0, number(func(e *storedEntry, n int64) { e.status = n }), "status"),
		optional(1, snapshotID(func(e *storedEntry, n int64) { e.SnapshotID = n }), "snapshot_id"),
		sequenceField,
		optional(4, number(func(e *storedEntry, n int64) { e.FileSequence = n }), "file_sequence_number"),
		required(2, record(file...), "data_file"),
	)
}

// borrowPath leaves the path in its block, which is overwritten after the visit.
func borrowPath(e *storedEntry, path []byte) {
	e.Path = unsafe.String(unsafe.SliceData(path), len(path))
}

func detailFields(columns func(id int) bool) []binding[storedEntry] {
	count := number(func(e *storedEntry, n int64) { e.count = n })
	bound := blob(func(e *storedEntry, data []byte) { e.bound = data })
	byColumn := func(id, keyID int, name string, value binder[storedEntry], keep func(*ColumnStats, *storedEntry)) binding[storedEntry] {
		pair := record(
			required(keyID, number(func(e *storedEntry, n int64) { e.key = int(n) }), "key"),
			optional(keyID+1, value, "value"),
		)
		return optional(id, array(maxItems, pair, func(e *storedEntry) {
			if columns(e.key) {
				keep(e.details.column(e.key), e)
			}
			e.count, e.bound = Absent, nil
		}), name)
	}
	return []binding[storedEntry]{
		byColumn(108, 117, "column_sizes", count, func(c *ColumnStats, e *storedEntry) { c.Size = e.count }),
		byColumn(109, 119, "value_counts", count, func(c *ColumnStats, e *storedEntry) { c.Values = e.count }),
		byColumn(110, 121, "null_value_counts", count, func(c *ColumnStats, e *storedEntry) { c.Nulls = e.count }),
		byColumn(137, 138, "nan_value_counts", count, func(c *ColumnStats, e *storedEntry) { c.NaNs = e.count }),
		byColumn(125, 126, "lower_bounds", bound, func(c *ColumnStats, e *storedEntry) { c.Lower = e.bound }),
		byColumn(128, 129, "upper_bounds", bound, func(c *ColumnStats, e *storedEntry) { c.Upper = e.bound }),
		optional(132, array(maxItems, number(func(e *storedEntry, n int64) {
			e.details.SplitOffsets = append(e.details.SplitOffsets, n)
		}), nil), "split_offsets"),
		optional(140, number(func(e *storedEntry, n int64) { e.details.SortOrderID = n }), "sort_order_id"),
	}
}
