package query

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"

	"bergfs/iceberg"
	"bergfs/internal/fault"
	"bergfs/internal/memory"
	"bergfs/internal/parallel"
	"bergfs/internal/rows"
)

// maxSplitBytes bounds the text of a split's values, which are all held in memory.
const maxSplitBytes = 32 << 20

// SplitValues is the values that a query's rows have.
type SplitValues struct {
	// Values are sorted by name.
	Values []SplitValue
}

// SplitValue is one view of a split.
type SplitValue struct {
	// Name is safe as a directory's name.
	Name  string
	Value iceberg.Value
}

// Find returns the value that has a name.
func (v *SplitValues) Find(name string) (iceberg.Value, bool) {
	i, found := slices.BinarySearchFunc(v.Values, name, func(value SplitValue, name string) int {
		return strings.Compare(value.Name, name)
	})
	if !found {
		return iceberg.Value{}, false
	}
	return v.Values[i].Value, true
}

type splitValuesKey struct {
	splitIndexKey
	scope Scope
	name  string
}

// SplitValues returns the values of the rows that match the query's filter. A value whose
// rows are all deleted or filtered out is not among them, so a name gives nothing away.
func (q *Rows) SplitValues(ctx context.Context, splitter *Splitter) (*SplitValues, error) {
	key := splitValuesKey{splitIndexKey: q.splitIndexKey(splitter.dimension, q.spec.Filter), scope: q.scope, name: splitter.Name()}
	return memory.Load(ctx, q.planner.options.Memory, key, func(ctx context.Context) (*SplitValues, error) {
		search, err := q.newValueSearch(ctx, splitter.dimension)
		if err != nil {
			return nil, err
		}
		if err := search.run(memory.Untracked(ctx)); err != nil {
			return nil, err
		}
		values := make([]SplitValue, 0, len(search.found))
		for key := range search.found {
			value := SplitValue{Name: splitter.NameOf(key.value()), Value: key.value()}
			memory.Charge(ctx, int64(splitValueBytes+len(value.Name)+len(value.Value.Bytes)))
			values = append(values, value)
		}
		slices.SortFunc(values, func(a, b SplitValue) int { return strings.Compare(a.Name, b.Name) })
		return &SplitValues{Values: values}, nil
	})
}

// valueSearch finds the values that some tasks' rows have.
type valueSearch struct {
	dimension *iceberg.Dimension
	index     *splitIndex
	// reader yields the dimension's column alone.
	reader *rows.Reader

	mu    sync.Mutex
	found map[valueKey]bool
	bytes int
}

func (q *Rows) newValueSearch(ctx context.Context, dimension *iceberg.Dimension) (*valueSearch, error) {
	index, err := q.splitIndex(ctx, dimension)
	if err != nil {
		return nil, err
	}
	pick := rows.Pick{Ref: rows.RefOf(dimension.Column), Name: dimension.Column.Name}
	options := rows.ReadOptions{Filter: q.spec.Filter, Select: &rows.Selection{Picks: []rows.Pick{pick}}}
	reader, err := q.planner.options.Rows.NewReader(DatasetOf(q.version), options)
	return &valueSearch{dimension: dimension, index: index, reader: reader, found: map[valueKey]bool{}}, err
}

func (s *valueSearch) run(ctx context.Context) error {
	if s.index.tasks.Len() == 0 {
		return nil
	}
	first, err := s.index.tasks.At(0)
	if err != nil {
		return err
	}
	workers := s.reader.Workers(first.Data)
	err = parallel.Each(ctx, len(s.index.mixed), workers, func(ctx context.Context, i int) error {
		return s.scan(ctx, s.index.mixed[i])
	})
	if err != nil {
		return err
	}
	var doubtful []valueKey
	for key := range s.index.settled {
		if !s.found[key] {
			doubtful = append(doubtful, key)
		}
	}
	return parallel.Each(ctx, len(doubtful), workers, func(ctx context.Context, i int) error {
		return s.confirm(ctx, doubtful[i])
	})
}

func (s *valueSearch) add(key valueKey) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.found[key] {
		return nil
	}
	s.found[key] = true
	s.bytes += len(key.plain.Bytes)
	switch {
	case len(s.found) > MaxSplitValues:
		return tooManyValues(s.dimension)
	case s.bytes > maxSplitBytes:
		return fault.TooLarge.Errorf("the values of %s take over %d MiB, which is the most that a split lists", s.dimension.Name, maxSplitBytes>>20).
			WithRemedy("narrow the rows with where/ first, or split by a column with shorter values")
	}
	return nil
}

// scan adds the values of one task's rows.
func (s *valueSearch) scan(ctx context.Context, i int) error {
	task, err := s.index.tasks.At(i)
	if err != nil {
		return err
	}
	return s.reader.Part(task).Read(ctx, s)
}

// Needs implements rows.Consumer. Filters go by the stored bytes, so names must too.
func (s *valueSearch) Needs() rows.Needs { return rows.Needs{Parallel: true, StoredText: true} }

// Finish implements rows.Consumer.
func (s *valueSearch) Finish() error { return nil }

// NewVisitor implements rows.Consumer.
func (s *valueSearch) NewVisitor() rows.Visitor {
	// Each worker remembers some values itself, so that few rows need the lock.
	const remembered = 4096
	seen := map[valueKey]bool{}
	return func(_ context.Context, batch *rows.Batch) error {
		values := batch.Rows.Children[0]
		for _, row := range batch.Selected {
			key := keyOf(s.dimension.Of(values.Value(int(row))))
			if seen[key] {
				continue
			}
			if len(seen) < remembered {
				seen[key] = true
			}
			if err := s.add(key); err != nil {
				return err
			}
		}
		return nil
	}
}

// confirm adds a value that manifests record, if one of its files has a row left.
func (s *valueSearch) confirm(ctx context.Context, key valueKey) error {
	var doubtful []rows.Part
	for _, i := range s.index.settled[key] {
		task, err := s.index.tasks.At(i)
		if err != nil {
			return err
		}
		part := s.reader.Part(task)
		estimate := part.Estimate()
		if estimate.Accuracy == rows.Exact && estimate.Rows > 0 {
			return s.add(key)
		}
		doubtful = append(doubtful, part)
	}
	// The newest files are the least likely to have lost their rows.
	for _, part := range slices.Backward(doubtful) {
		hasRow, err := hasAnyRow(ctx, part)
		if err != nil {
			return err
		}
		if hasRow {
			return s.add(key)
		}
	}
	return nil
}

// errRowFound ends a read that only asks whether there is a row.
var errRowFound = errors.New("a row was found")

func hasAnyRow(ctx context.Context, part rows.Part) (bool, error) {
	if countable, ok := part.(rows.Countable); ok {
		count, isKnown, err := countable.Count(ctx)
		if isKnown || err != nil {
			return count > 0, err
		}
	}
	err := part.Read(ctx, rows.InOrder(func(_ context.Context, batch *rows.Batch) error {
		if len(batch.Selected) > 0 {
			return errRowFound
		}
		return nil
	}))
	if errors.Is(err, errRowFound) {
		return true, nil
	}
	return false, err
}
