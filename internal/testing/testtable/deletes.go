package testtable

import (
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"slices"
	"strconv"
	"strings"

	"github.com/RoaringBitmap/roaring/v2/roaring64"
	"github.com/stretchr/testify/require"
)

// Method is a way to delete chosen rows.
type Method int

const (
	// Positions writes a position delete file for each data file.
	Positions Method = iota
	// PartitionPositions writes a position delete file for each partition.
	PartitionPositions
	// Vectors writes one Puffin file, with a deletion vector for each data file.
	Vectors
	// CopyOnWrite rewrites the data files.
	CopyOnWrite
)

// Keys are equality deletes: they delete the rows that equal one of Rows in Columns.
type Keys struct {
	// Columns are dotted inside structs.
	Columns []string
	// Rows also hold the partition's source columns, unless the deletes are global.
	Rows []Row
	// Global deletes reach every partition. Others reach one partition of the current spec.
	Global bool
}

// The spec's values of data_file.content, and its reserved field ids.
const (
	dataContent, positionContent, equalityContent = 0, 1, 2
	pathID, positionID, rowPositionID             = 2147483546, 2147483545, 2147483645
)

func (t *Table) deleteKeys(s *Snapshot, keys Keys) {
	if len(keys.Rows) == 0 {
		return
	}
	spec := t.spec
	if keys.Global {
		spec = t.specOf(nil)
	}
	var ids []any
	for _, name := range keys.Columns {
		ids = append(ids, t.leaf(name).id)
	}
	keyOf := func(row record) string {
		values := make([]any, len(ids))
		for i, id := range ids {
			values[i] = row.get(id.(int))
		}
		return identity(values)
	}
	for _, rows := range spec.split(t.records(keys.Rows)) {
		doomed, partition := map[string]bool{}, spec.tuple(rows[0])
		for _, row := range rows {
			doomed[keyOf(row)] = true
		}
		for _, file := range s.Data {
			if len(spec.fields) == 0 || file.spec == spec && identity(file.Partition) == identity(partition) {
				s.strike(file, func(row record) bool { return doomed[keyOf(row)] })
			}
		}
		columns := only(s.Schema.Columns, ids)
		file := t.writeRows(s, t.fresh("%05d-equality.parquet"), columns, rows, 0)
		for _, row := range rows {
			file.rows = append(file.rows, store(columns, load(columns, row)))
		}
		file.fields["content"], file.fields["equality_ids"] = equalityContent, ids
		s.Deletes = append(s.Deletes, file.in(spec, partition))
	}
}

// only keeps some fields, and the structs around them.
func only(columns []Column, ids []any) (kept []Column) {
	for _, c := range columns {
		if c.Fields = only(c.Fields, ids); c.Fields != nil || slices.Contains(ids, any(c.id)) {
			kept = append(kept, c)
		}
	}
	return kept
}

func (t *Table) deleteRows(s *Snapshot, pick func(Row) bool, method Method) {
	var files []*File
	struck := map[*File][]int{}
	for _, file := range s.Data {
		if struck[file] = s.strike(file, func(row record) bool { return pick(load(s.Schema.Columns, row)) }); len(struck[file]) > 0 {
			files = append(files, file)
		}
	}
	switch {
	case len(files) == 0:
	case method == CopyOnWrite:
		t.rewrite(s, func(file *File) bool { return len(struck[file]) > 0 })
	case method == Vectors:
		t.writeVectors(s, files)
	case method == PartitionPositions:
		for _, files := range groupBy(files, func(f *File) string { return fmt.Sprint(f.spec.id, identity(f.Partition)) }) {
			t.writePositions(s, files, struck)
		}
	default:
		for _, file := range files {
			deletes := t.writePositions(s, []*File{file}, struck)
			deletes.target, deletes.fields["referenced_data_file"] = file, file.Location
		}
	}
}

func (t *Table) writePositions(s *Snapshot, files []*File, struck map[*File][]int) *File {
	slices.SortFunc(files, func(a, b *File) int { return strings.Compare(a.Location, b.Location) })
	var rows []record
	for _, file := range files {
		for _, position := range struck[file] {
			rows = append(rows, record{pathID: file.Location, positionID: int64(position)})
		}
	}
	columns := []Column{{Name: "file_path", Type: "string", Required: true, id: pathID}, {Name: "pos", Type: "long", Required: true, id: positionID}}
	deletes := t.writeRows(s, t.fresh("%05d-positions.parquet"), columns, rows, 0)
	deletes.fields["content"] = positionContent
	s.Deletes = append(s.Deletes, deletes.in(files[0].spec, files[0].Partition))
	return deletes
}

// writeVectors replaces the deletes of some data files by vectors of all their deleted rows.
func (t *Table) writeVectors(s *Snapshot, files []*File) {
	const magic, vectorMagic = "PFA1", "\xd1\xd3\x39\x64"
	s.Deletes = slices.DeleteFunc(s.Deletes, func(deletes *File) bool { return slices.Contains(files, deletes.target) })
	puffin, blobs, first := []byte(magic), []object{}, len(s.Deletes)
	for _, file := range files {
		bitmap := roaring64.New()
		for position, deleted := range s.deleted[file] {
			if deleted {
				bitmap.AddInt(position)
			}
		}
		bitmap.RunOptimize()
		body, err := bitmap.ToBytes()
		require.NoError(t.t, err)
		body, offset := append([]byte(vectorMagic), body...), len(puffin)
		puffin = append(binary.BigEndian.AppendUint32(puffin, uint32(len(body))), body...)
		puffin = binary.BigEndian.AppendUint32(puffin, crc32.ChecksumIEEE(body))
		blobs = append(blobs, object{
			"type": "deletion-vector-v1", "fields": []int{rowPositionID}, "snapshot-id": -1, "sequence-number": -1,
			"offset": offset, "length": len(puffin) - offset,
			"properties": object{"referenced-data-file": file.Location, "cardinality": strconv.FormatUint(bitmap.GetCardinality(), 10)},
		})
		vector := &File{Records: int64(bitmap.GetCardinality()), AddedBy: s, target: file, fields: object{
			"content": positionContent, "file_format": "PUFFIN", "referenced_data_file": file.Location,
			"content_offset": offset, "content_size_in_bytes": len(puffin) - offset,
		}}
		s.Deletes = append(s.Deletes, vector.in(file.spec, file.Partition))
	}
	footer := mustJSON(object{"blobs": blobs})
	const noFlags = "\x00\x00\x00\x00"
	puffin = slices.Concat(puffin, []byte(magic), footer, binary.LittleEndian.AppendUint32(nil, uint32(len(footer))), []byte(noFlags+magic))
	path, location := t.write(t.fresh("data/%05d-vectors.puffin"), puffin)
	for _, vector := range s.Deletes[first:] {
		vector.Path, vector.Location, vector.Size = path, location, int64(len(puffin))
	}
}
