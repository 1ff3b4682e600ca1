package rows

import (
	"cmp"
	"context"
	"slices"

	"github.com/RoaringBitmap/roaring/v2/roaring64"

	"bergfs/cache"
	"bergfs/iceberg"
)

// historyKeyBytes is about what a key takes in a historyIndex, beyond its text.
const historyKeyBytes = 96

// MaxHistoryRecords is how many records the delete files of a FileHistory may have, for
// their index and what they delete to fit in memory.
func (e *Engine) MaxHistoryRecords() int64 {
	const usualKeyText = 32
	return e.options.Budgets.Sorting.Total() / (historyKeyBytes + usualKeyText)
}

// FileHistory is what some commits that only add files do to the rows of one data file.
type FileHistory struct {
	reader *Reader
	change iceberg.Change
}

// History reads nothing. The change's After has only the deletes that the commits add. Its
// Before is the file as it was before them, or nil if one of them adds it.
func (r *Reader) History(change iceberg.Change) *FileHistory {
	return &FileHistory{reader: r, change: change}
}

// Estimate is that of the whole data file.
func (h *FileHistory) Estimate() Estimate { return h.reader.estimate(h.change.After) }

// Key covers all that decides the rows, but not which commits the files belong to.
func (h *FileHistory) Key(ctx context.Context) (string, error) {
	after, err := h.reader.Part(h.change.After).Key(ctx)
	if err != nil || h.change.Before == nil {
		return after, err
	}
	before, err := h.reader.Part(h.change.Before).Key(ctx)
	return Digest(before, after), err
}

// Deletion is a row, with the sequence number of the first delete file that removes it.
type Deletion struct{ Position, Sequence int64 }

// ComparePosition orders a deletion against a position.
func (d Deletion) ComparePosition(position int64) int { return cmp.Compare(d.Position, position) }

// Fates says when the rows of a data file came and went.
type Fates struct {
	// Part has the rows that the commits add or delete. It is nil if there are none.
	Part Part
	// AddedAt is the file's sequence number, and IsAdded says that one of the commits has it.
	AddedAt int64
	IsAdded bool
	// Deletions are in the order of their positions.
	Deletions []Deletion
}

// Trace reads the deletes. It reads the earlier ones only if the later ones hit a row.
func (h *FileHistory) Trace(ctx context.Context) (*Fates, error) {
	task := h.change.After
	deletions, err := firstDeletions(ctx, h.reader.files, task)
	if err != nil {
		return nil, err
	}
	fates := &Fates{AddedAt: task.Data.Sequence, IsAdded: h.change.Before == nil, Deletions: deletions}
	if fates.IsAdded {
		fates.Part = h.reader.Part(&iceberg.Task{Data: task.Data})
		return fates, nil
	}
	if len(deletions) == 0 {
		return fates, nil
	}
	deletedBefore, err := deletedRows(ctx, h.reader.files, h.change.Before)
	if err != nil {
		return nil, err
	}
	deleted := roaring64.New()
	for _, deletion := range deletions {
		deleted.Add(uint64(deletion.Position))
	}
	deleted.AndNot(deletedBefore)
	whole := &taskPart{reader: h.reader, task: task}
	fates.Part = whole.narrowedTo(deleted)
	return fates, nil
}

// firstDeletions returns a deletion for each row that a task's deletes remove.
func firstDeletions(ctx context.Context, files *fileOpener, task *iceberg.Task) ([]Deletion, error) {
	var deletions []Deletion
	byPosition := positionDeletes{files: files}
	err := byPosition.each(ctx, task, func(entry *iceberg.Entry, positions *roaring64.Bitmap) {
		// A small deletion vector can name any number of rows that the file does not have.
		for marks := positions.Iterator(); marks.HasNext() && isInFile(task.Data, marks.PeekNext()); {
			deletions = append(deletions, Deletion{Position: int64(marks.Next()), Sequence: entry.Sequence})
		}
	})
	if err != nil {
		return nil, err
	}
	for _, byEquality := range equalityDeletesOf(files, task) {
		err := byEquality.eachKeySet(ctx, func(set keySet, keys *keyColumns) error {
			found, err := byEquality.firstDeletions(ctx, task.Data, set, keys)
			deletions = append(deletions, found...)
			return err
		})
		if err != nil {
			return nil, err
		}
	}
	slices.SortFunc(deletions, func(a, b Deletion) int {
		return cmp.Or(cmp.Compare(a.Position, b.Position), cmp.Compare(a.Sequence, b.Sequence))
	})
	return slices.CompactFunc(deletions, func(a, b Deletion) bool { return a.Position == b.Position }), nil
}

// isInFile allows for a manifest that counts too few of a file's rows.
func isInFile(data *iceberg.Entry, position uint64) bool {
	const slack = 1 << 24
	return position < uint64(max(data.Records, 0))+slack
}

// historyIndex gives, for each key, all the files of a group that delete it, oldest first.
type historyIndex struct {
	files map[string][]int32
	size  int64
}

func (x *historyIndex) add(reader *keyReader, row int, file int32) error {
	const fileBytes = 8
	key := reader.bytes(row)
	files := x.files[string(key)]
	if len(files) == 0 {
		x.size += historyKeyBytes + int64(len(key))
	}
	x.size += fileBytes
	x.files[string(key)] = append(files, file)
	return nil
}

type historyIndexKey equalityIndexKey

func (d equalityDeletes) loadHistoryIndex(ctx context.Context, set keySet, keys *keyColumns) (*historyIndex, error) {
	key := historyIndexKey(d.indexKey(set, keys))
	return cache.Load(ctx, d.files.engine.options.Memory, key, func(ctx context.Context) (*historyIndex, int64, error) {
		index := &historyIndex{files: map[string][]int32{}}
		err := d.eachKey(ctx, set, keys, index.add)
		for _, files := range index.files {
			slices.Sort(files)
		}
		return index, index.size, err
	})
}

func (d equalityDeletes) firstDeletions(ctx context.Context, data *iceberg.Entry, set keySet, keys *keyColumns) ([]Deletion, error) {
	index, err := d.loadHistoryIndex(ctx, set, keys)
	if err != nil {
		return nil, err
	}
	var deletions []Deletion
	var reader keyReader
	probe := func(batch *fileBatch) error {
		reader.start(keys, batch.Rows)
		for row := range batch.Rows.Len {
			files := index.files[string(reader.bytes(row))]
			i, _ := slices.BinarySearch(files, int32(d.run.From))
			if i < len(files) {
				deletions = append(deletions, Deletion{Position: batch.Position + int64(row), Sequence: d.run.Group.Files[files[i]].Sequence})
			}
		}
		return reader.Err
	}
	err = d.files.withFile(ctx, data, &keys.rowType, 0, func(file *dataFile) error {
		return file.each(ctx, selector{}, probe)
	})
	return deletions, err
}
