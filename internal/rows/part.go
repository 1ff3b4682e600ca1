package rows

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"

	"github.com/RoaringBitmap/roaring/v2/roaring64"

	"bergfs/iceberg"
	"bergfs/internal/progress"
)

// Refinable is a Part that can, at some cost, find a key that more parts share.
type Refinable interface {
	Part
	// Refine returns the same rows under another key, or nil if there is no better one.
	// The result may hold much memory, so it should not be kept.
	Refine(ctx context.Context) (Part, error)
}

// taskPart is the rows of one data file.
type taskPart struct {
	reader *Reader
	task   *iceberg.Task
	// positions is nil until the deletes have been read. It holds the rows to leave out,
	// or, if only is set, the rows to read.
	positions *roaring64.Bitmap
	only      bool
}

var (
	_ Refinable = (*taskPart)(nil)
	_ Stored    = (*taskPart)(nil)
	_ Countable = (*taskPart)(nil)
)

func (p *taskPart) Estimate() Estimate { return p.reader.estimate(p.task) }

// Key goes by the delete files until they have been read, and then by the rows that they
// delete. So a delete that misses the file, or is rewritten, renders nothing again.
func (p *taskPart) Key(ctx context.Context) (string, error) {
	files := p.reader.files
	data, err := files.fingerprint(ctx, p.task.Data)
	if err != nil {
		return "", err
	}
	if !p.hasUnreadDeletes() {
		return Digest(p.reader.digest, p.reader.dataDigest(p.task), data, p.only, positionsDigest(p.positions)), nil
	}
	// Delete files that a partition shares are left out of the fingerprint, because
	// asking about them for each data file would cost too much.
	own, err := files.fingerprint(ctx, p.task.Own...)
	if err != nil {
		return "", err
	}
	return Digest(p.reader.digest, p.reader.dataDigest(p.task), data, p.task.DeletesDigest(), own), nil
}

// filter is nil if the file's partition shows that all of its rows match.
func (p *taskPart) filter() *iceberg.Filter {
	return p.reader.filter.InPartition(p.task.Data.Partition)
}

func (p *taskPart) hasUnreadDeletes() bool { return p.positions == nil && p.task.MayHaveDeletes() }

func (p *taskPart) Refine(ctx context.Context) (Part, error) {
	if !p.hasUnreadDeletes() {
		return nil, nil
	}
	deleted, err := p.readPositions(ctx)
	if err != nil {
		return nil, err
	}
	return &taskPart{reader: p.reader, task: p.task, positions: deleted}, nil
}

// readPositions returns p.positions, or what it would hold once the deletes are read.
func (p *taskPart) readPositions(ctx context.Context) (*roaring64.Bitmap, error) {
	if p.positions != nil {
		return p.positions, nil
	}
	return deletedRows(ctx, p.reader.files, p.task)
}

func (p *taskPart) Read(ctx context.Context, consumer Consumer) error {
	positions, err := p.readPositions(ctx)
	if err != nil {
		return err
	}
	needs := consumer.Needs()
	chosen := selector{positions: positions, only: p.only, filter: p.filter(), validText: !needs.StoredText, from: needs.From}
	return p.reader.files.withFile(ctx, p.task.Data, p.reader.rowType, needs.Bytes, func(file *dataFile) error {
		file.metadata = p.reader.metadata
		file.skim(consumer, p.reader)
		workers := 1
		if needs.Parallel {
			workers = file.workers()
		}
		err := file.eachInParallel(ctx, chosen, workers, func() fileVisitor {
			visit := p.reader.shape.before(consumer.NewVisitor())
			return func(ctx context.Context, batch *fileBatch) error {
				progress.From(ctx).Add(int64(batch.Rows.Len))
				return visit(ctx, &batch.Batch)
			}
		})
		if err != nil {
			return err
		}
		return consumer.Finish()
	})
}

// WithoutSharedRows narrows two parts of one data file to the rows that only one of
// them has, by reading their deletes. A side that has none comes back nil. Any other
// parts, and nil ones, come back as they are.
func WithoutSharedRows(ctx context.Context, left, right Part) (onlyLeft, onlyRight Part, err error) {
	leftTask, isLeftTask := left.(*taskPart)
	rightTask, isRightTask := right.(*taskPart)
	if !isLeftTask || !isRightTask || !leftTask.differsOnlyInDeletes(rightTask) {
		return left, right, nil
	}
	leftDeleted, err := leftTask.readPositions(ctx)
	if err != nil {
		return nil, nil, err
	}
	rightDeleted, err := rightTask.readPositions(ctx)
	if err != nil {
		return nil, nil, err
	}
	onlyLeft = leftTask.narrowedTo(roaring64.AndNot(rightDeleted, leftDeleted))
	onlyRight = rightTask.narrowedTo(roaring64.AndNot(leftDeleted, rightDeleted))
	return onlyLeft, onlyRight, nil
}

func (p *taskPart) differsOnlyInDeletes(other *taskPart) bool {
	return !p.only && !other.only &&
		p.reader.digest == other.reader.digest &&
		p.reader.files.dataset.Identity == other.reader.files.dataset.Identity &&
		p.reader.dataDigest(p.task) == other.reader.dataDigest(other.task)
}

func (p *taskPart) narrowedTo(positions *roaring64.Bitmap) Part {
	if positions.IsEmpty() {
		return nil
	}
	return &taskPart{reader: p.reader, task: p.task, positions: positions, only: true}
}

// positionsDigest identifies a set of positions, however it was built. Nil is empty.
func positionsDigest(positions *roaring64.Bitmap) string {
	if positions == nil || positions.IsEmpty() {
		return ""
	}
	hash := sha256.New()
	iterator := positions.ManyIterator()
	chunk := make([]uint64, 1024)
	var data []byte
	for {
		count := iterator.NextMany(chunk)
		if count == 0 {
			return hex.EncodeToString(hash.Sum(nil))
		}
		data, _ = binary.Append(data[:0], binary.LittleEndian, chunk[:count]) // Numbers always encode.
		hash.Write(data)
	}
}
