package rows

import (
	"bytes"
	"context"
	"io"
	"slices"
	"strings"
	"sync"

	"bergfs/iceberg"
	"bergfs/internal/parallel"
	"bergfs/internal/progress"
)

// Scan is the rows of one snapshot, in a fixed order. Making one reads nothing.
type Scan struct {
	*query
	tasks []*iceberg.Task
	// Footprint is the memory that the scan pins.
	Footprint int64
	// StoredBytes and StoredRows add up the data files, as their manifests say.
	StoredBytes, StoredRows int64

	key   func() string
	parts func() []Part
}

// Part is the rows of one data file.
type Part struct {
	// Name lacks an extension.
	Name string
	// Task is nil for the one part of a scan that has no data files.
	Task *iceberg.Task
}

// taskBytes is about what a task and its Part take.
const taskBytes = 240

// Scan returns the rows of some tasks that match a filter, which may be nil.
// Pinned is the memory that the tasks' entries take.
func (e *Engine) Scan(table Table, filter *iceberg.Filter, tasks []*iceberg.Task, pinned int64) (*Scan, error) {
	q, err := e.newQuery(table, filter)
	s := &Scan{query: q, tasks: tasks, Footprint: pinned + int64(taskBytes*len(tasks))}
	for _, task := range tasks {
		s.StoredBytes, s.StoredRows = s.StoredBytes+max(task.Data.Size, 0), s.StoredRows+max(task.Data.Records, 0)
	}
	s.parts = sync.OnceValue(s.nameParts)
	s.key = sync.OnceValue(func() string {
		var digests []byte
		for _, task := range tasks {
			data, deletes := task.DataDigest(), task.DeletesDigest()
			digests = append(append(digests, data[:]...), deletes[:]...)
		}
		return digest(q.Identity, q.digest, string(digests))
	})
	return s, err
}

func (s *Scan) nameParts() []Part {
	if len(s.tasks) == 0 {
		return []Part{{Name: s.partName(nil, 0)}}
	}
	parts, repeats := make([]Part, len(s.tasks)), make(map[string]int, len(s.tasks))
	for i, task := range s.tasks {
		name := s.partName(task, 0)
		if parts[i] = (Part{name, task}); repeats[name] > 0 {
			parts[i].Name = s.partName(task, repeats[name])
		}
		repeats[name]++
	}
	slices.SortFunc(parts, func(a, b Part) int { return strings.Compare(a.Name, b.Name) })
	return parts
}

// Parts returns a part for each data file, and at least one, sorted by name.
func (s *Scan) Parts() []Part { return s.parts() }

// FindPart finds a part by name.
func (s *Scan) FindPart(name string) (Part, bool) {
	i, ok := slices.BinarySearchFunc(s.Parts(), name, func(part Part, name string) int { return strings.Compare(part.Name, name) })
	if !ok {
		return Part{}, false
	}
	return s.Parts()[i], true
}

// Part returns a part as a complete file.
func (s *Scan) Part(part Part, format Format) Output { return s.part(part.Task, format) }

// MayHaveDeletes reports whether delete files apply to any of the data files.
func (s *Scan) MayHaveDeletes() bool {
	return slices.ContainsFunc(s.tasks, (*iceberg.Task).MayHaveDeletes)
}

// DataFiles returns the entries that the scan reads.
func (s *Scan) DataFiles() []*iceberg.Entry {
	entries := make([]*iceberg.Entry, len(s.tasks))
	for i, task := range s.tasks {
		entries[i] = task.Data
	}
	return entries
}

func (s *Scan) ahead() int {
	if len(s.tasks) == 0 {
		return 0
	}
	return s.workers(s.tasks[0].Data)
}

// Whole returns a header and the rows of all parts, as CSV or JSONL.
func (s *Scan) Whole(format Format) Output {
	header := format.header(s.rowType)
	return Output{
		measure: s.keepJoined(digest(format, s.key()), s.Footprint, func(ctx context.Context) (*joined, error) {
			pieces := make([]piece, 1+len(s.tasks))
			pieces[0] = pieceOf(header)
			err := parallel.Each(ctx, len(s.tasks), s.ahead(), func(ctx context.Context, i int) (err error) {
				pieces[1+i], err = s.body(ctx, s.tasks[i], format)
				return err
			})
			return join(pieces...), err
		}),
		Stream: func(ctx context.Context, w io.Writer) error {
			if _, err := w.Write(header); err != nil {
				return err
			}
			return s.stream(ctx, w, format)
		},
	}
}

// A file within these limits is rendered ahead of its turn, into memory.
const smallFileBytes, smallFileRows = 256 << 10, 16 << 10

func (s *Scan) stream(ctx context.Context, w io.Writer, format Format) error {
	progress.From(ctx).Expect(s.StoredRows)
	renderAhead := func(ctx context.Context, i int) (*bytes.Buffer, error) {
		if data := s.tasks[i].Data; data.Size > smallFileBytes || data.Records > smallFileRows {
			return nil, nil
		}
		text := new(bytes.Buffer)
		return text, s.writeBody(ctx, text, s.tasks[i], format)
	}
	return parallel.InOrder(ctx, len(s.tasks), s.ahead(), renderAhead, func(ctx context.Context, i int, text *bytes.Buffer) error {
		if text == nil {
			return s.writeBody(ctx, w, s.tasks[i], format)
		}
		_, err := text.WriteTo(w)
		return err
	})
}

// each visits the batches of some tasks in order, until visit fails.
func (q *query) each(ctx context.Context, tasks []*iceberg.Task, visit func(*batch) error) error {
	for _, task := range tasks {
		deleted, err := q.deleted(ctx, task)
		if err != nil {
			return err
		}
		err = q.withFile(ctx, task.Data, q.rowType, 0, func(f *dataFile) error {
			return f.each(ctx, selector{positions: deleted, filter: q.filter, validText: true}, visit)
		})
		if err != nil {
			return err
		}
	}
	return nil
}
