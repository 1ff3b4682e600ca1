package orc

import "slices"

// slots are the rows of one read. Streams hold values only for those present.
type slots struct {
	rows, present int
	// nulls has a flag for each row, or none when all are present.
	nulls []bool
}

func (c *columnReader) readNulls(rows int, parentNulls []bool) (slots, error) {
	s := slots{rows: rows, present: rows - countNulls(parentNulls), nulls: parentNulls}
	if c.nulls != nil {
		c.flags = resize(c.flags, rows)
		if err := c.nulls.read(c.flags[:s.present]); err != nil {
			return s, err
		}
		spread(c.flags, s, true)
		s.present = rows - countNulls(c.flags)
		s.nulls = c.flags
	}
	if s.present == rows {
		s.nulls = nil
	}
	return s, nil
}

func countNulls(flags []bool) (n int) {
	for _, flag := range flags {
		if flag {
			n++
		}
	}
	return n
}

// spread moves the present values from the front of a slice out to their rows.
func spread[T any](values []T, s slots, null T) {
	from := s.present - 1
	for row := s.rows - 1; row > from; row-- {
		if s.nulls[row] {
			values[row] = null
		} else {
			values[row] = values[from]
			from--
		}
	}
}

// appendSlots appends a value for each slot, with zero for a null.
func appendSlots[T any](dst []T, s slots, read func([]T) error) ([]T, error) {
	start := len(dst)
	dst = slices.Grow(dst, s.rows)[:start+s.rows]
	err := read(dst[start : start+s.present])
	var zero T
	spread(dst[start:], s, zero)
	return dst, err
}
