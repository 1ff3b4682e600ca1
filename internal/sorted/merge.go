package sorted

import (
	"bytes"
	"context"
	"slices"
)

const (
	// maxMerged bounds the lists that are read at once, each of which holds a block.
	maxMerged = 256
	// checkEvery is how many records pass between two looks at the context.
	checkEvery = 4096
)

// Range is some consecutive records of a list.
type Range struct {
	List       *List
	Start, End int
}

// Len returns the number of records.
func (r Range) Len() int { return r.End - r.Start }

// All returns the range of all records.
func (l *List) All() Range { return Range{List: l, End: l.length} }

// WithPrefix returns the records whose keys start with a prefix, which must not end in
// the byte 0xff.
func (l *List) WithPrefix(prefix string) (Range, error) {
	if prefix == "" {
		return l.All(), nil
	}
	cursor := l.Cursor()
	start, err := cursor.Search(prefix)
	if err != nil {
		return Range{}, err
	}
	beyond := []byte(prefix)
	beyond[len(beyond)-1]++
	end, err := cursor.Search(string(beyond))
	return Range{List: l, Start: start, End: end}, err
}

// Visitor is given a record, which is valid during the call.
type Visitor func(key, value []byte) error

// Each visits the records in order.
func (r Range) Each(ctx context.Context, visit Visitor) error {
	return merge(ctx, []Range{r}, visit)
}

// Merge visits the records of some ranges in the order of their keys. Records with equal
// keys come in the order of their ranges.
func (s *Store) Merge(ctx context.Context, ranges []Range, visit Visitor) error {
	ranges = slices.DeleteFunc(slices.Clone(ranges), func(r Range) bool { return r.Len() == 0 })
	for len(ranges) > maxMerged {
		var fewer []Range
		for group := range slices.Chunk(ranges, maxMerged) {
			list, err := s.Join(ctx, group)
			if err != nil {
				return err
			}
			fewer = append(fewer, list.All())
		}
		ranges = fewer
	}
	return merge(ctx, ranges, visit)
}

// Join returns the list of what Merge visits.
func (s *Store) Join(ctx context.Context, ranges []Range) (*List, error) {
	if len(ranges) == 1 && ranges[0].Len() == ranges[0].List.length {
		return ranges[0].List, nil
	}
	writer := s.NewWriter()
	err := s.Merge(ctx, ranges, func(key, value []byte) error {
		writer.Add(key, value)
		return nil
	})
	return writer.Finish(), err
}

// source is a range with its cursor on the first record that is left.
type source struct {
	Cursor
	left  Range
	order int
}

func (s *source) isBefore(other *source) bool {
	order := bytes.Compare(s.Key, other.Key)
	return order < 0 || (order == 0 && s.order < other.order)
}

// merge keeps its sources sorted, with the least last. Lists seldom interleave record by
// record, so one comparison usually shows that the same source comes next.
func merge(ctx context.Context, ranges []Range, visit Visitor) error {
	var queue []*source
	for order, r := range ranges {
		if r.Len() == 0 {
			continue
		}
		added := &source{Cursor: Cursor{list: r.List}, left: r, order: order}
		if err := added.Read(r.Start); err != nil {
			return err
		}
		queue = append(queue, added)
		placeLast(queue)
	}
	for count := 0; len(queue) > 0; count++ {
		if count%checkEvery == 0 && ctx.Err() != nil {
			return ctx.Err()
		}
		least := queue[len(queue)-1]
		if err := visit(least.Key, least.Value); err != nil {
			return err
		}
		least.left.Start++
		if least.left.Len() == 0 {
			queue = queue[:len(queue)-1]
			continue
		}
		if err := least.Read(least.left.Start); err != nil {
			return err
		}
		placeLast(queue)
	}
	return nil
}

// placeLast moves the last source to its place among the others.
func placeLast(queue []*source) {
	last := queue[len(queue)-1]
	others := queue[:len(queue)-1]
	if len(others) == 0 || last.isBefore(others[len(others)-1]) {
		return
	}
	place, _ := slices.BinarySearchFunc(others, last, func(other, last *source) int {
		if last.isBefore(other) {
			return -1
		}
		return 1
	})
	copy(queue[place+1:], others[place:])
	queue[place] = last
}
