package search

import (
	"bytes"
	"context"
	"encoding/binary"
	"sync"

	"github.com/RoaringBitmap/roaring/v2"

	"bergfs/internal/sorted"
)

// The records of one row, in their order.
const (
	keyRecord byte = iota
	rowRecord
)

// matchList takes matching rows from all workers, and gives them back by file and position.
// It spills to disk.
type matchList struct {
	lists *sorted.Store

	mu     sync.Mutex
	sorter *sorted.Sorter
	files  map[int]*storedFile
}

// foundRow is a stored row that matches.
type foundRow struct {
	file     *storedFile
	position int64
	json     []byte
	// keys has the row's key in each key set.
	keys []string
	// hiddenIn has, for each of the file's placings, the snapshots in which a position
	// delete names the row.
	hiddenIn []*roaring.Bitmap
}

func newMatchList(lists *sorted.Store) *matchList {
	return &matchList{lists: lists, sorter: lists.NewSorter(), files: map[int]*storedFile{}}
}

// A record's key is the file's number, the position and the kind of record.
const (
	positionAt = 8
	recordAt   = 16
)

func (l *matchList) add(file *storedFile, position int64, record byte, value []byte) {
	var key [recordAt + 1]byte
	binary.BigEndian.PutUint64(key[:], uint64(file.number))
	binary.BigEndian.PutUint64(key[positionAt:], uint64(position))
	key[recordAt] = record
	l.mu.Lock()
	defer l.mu.Unlock()
	l.files[file.number] = file
	l.sorter.Add(key[:], value)
}

func (l *matchList) each(ctx context.Context, visit func(*foundRow) error) error {
	var row *foundRow
	return l.lists.Merge(ctx, l.sorter.Runs(), func(key, value []byte) error {
		file := l.files[int(binary.BigEndian.Uint64(key))]
		position := int64(binary.BigEndian.Uint64(key[positionAt:]))
		if row == nil || row.file != file || row.position != position {
			row = &foundRow{file: file, position: position}
		}
		if key[recordAt] == keyRecord {
			row.keys = append(row.keys, string(value))
			return nil
		}
		row.json = bytes.Clone(value)
		return visit(row)
	})
}
