package orc

import (
	"errors"
	"fmt"

	"bergfs/iceberg"
	"bergfs/internal/fault"
	"bergfs/internal/format/column"
)

// These are the bits of a column's encoding.
const dictionaryEncoded, version2Encoded = 1, 2

// columnReader reads one column of a stripe, with its children.
type columnReader struct {
	path   string
	nulls  *runs[bool]
	values valueReader
	budget *budget
	flags  []bool
}

// columnError names the innermost column that failed.
type columnError struct {
	path  string
	cause error
}

func (e *columnError) Error() string { return fmt.Sprintf("column %q: %v", e.path, e.cause) }
func (e *columnError) Unwrap() error { return e.cause }

func inColumn(path string, err error) error {
	if _, named := errors.AsType[*columnError](err); err == nil || named || path == "" {
		return err
	}
	return &columnError{path: path, cause: err}
}

func (r *reader) newColumn(n *node, pick column.Pick, parent string) (c *columnReader, err error) {
	c = &columnReader{path: column.JoinPath(parent, n.field.Name), budget: &r.batchMemory}
	if n.index >= len(r.encodings) || r.encodings[n.index].number(encodingKind) > dictionaryEncoded|version2Encoded {
		return nil, inColumn(c.path, errors.New("its encoding is missing or unknown"))
	}
	present := r.open(n, presentStream)
	if present.unread.length > 0 {
		c.nulls = newBits(present, true, false)
	}
	children := make([]*columnReader, len(pick.Children))
	for i, child := range pick.Children {
		children[i], err = r.newColumn(n.children[child.Index], child, c.path)
		if err != nil {
			return nil, err
		}
	}
	c.values, err = r.newValues(n, pick.Nanos, children, c.path)
	return c, inColumn(c.path, err)
}

func (r *reader) integers(n *node, kind streamKind, signed bool) *runs[int64] {
	return newIntegers(r.open(n, kind), signed, r.encodings[n.index].number(encodingKind)&version2Encoded != 0)
}

func (r *reader) newValues(n *node, nanos bool, children []*columnReader, path string) (valueReader, error) {
	switch t := n.field.Type; {
	case t.Kind == iceberg.Unrecognized:
		return nil, fault.Unsupported.Errorf("%s has no Iceberg type", t).WithRemedy(rewriteRemedy)
	case t.Kind.Layout() == iceberg.BytesLayout:
		return r.newText(n, path), nil
	case r.encodings[n.index].number(encodingKind)&dictionaryEncoded != 0:
		return nil, fmt.Errorf("it has a dictionary, which %s cannot", t.Kind)
	}
	switch n.kind {
	case kindStruct:
		return structValues(children), nil
	case kindList, kindMap:
		return listValues(r.integers(n, lengthStream, false), children, &r.batchMemory), nil
	case kindBoolean:
		return intValues(newBits[int64](r.open(n, dataStream), 0, 1).read), nil
	case kindByte:
		return intValues(newTinyInts(r.open(n, dataStream)).read), nil
	case kindFloat, kindDouble:
		return floatValues(r.open(n, dataStream), n.kind), nil
	case kindDecimal:
		d := &decimals{data: r.open(n, dataStream), scales: r.integers(n, secondaryStream, true), scale: int64(n.field.Type.Scale)}
		return d.values, nil
	case kindTimestamp, kindInstant:
		t, err := r.newTimestamps(n, nanos)
		return intValues(t.read), err
	}
	data := r.integers(n, dataStream, true)
	if n.kind == kindDate && r.file.julian {
		return intValues(julianDates(data)), nil
	}
	return intValues(data.read), nil
}

// read appends rows to v. A column stores nothing for the rows where its parent
// is null, not even a null.
func (c *columnReader) read(v *column.Vector, rows int, parentNulls []bool) error {
	s, err := c.readNulls(rows, parentNulls)
	if err == nil {
		err = c.budget.spend(int64(rows) * slotBytes)
	}
	if err == nil {
		err = c.values(v, s)
	}
	if s.nulls != nil || len(v.Nulls) > 0 {
		v.Nulls = append(v.Nulls, make([]bool, v.Len+rows-len(v.Nulls))...)
		copy(v.Nulls[v.Len:], s.nulls)
	}
	v.Len += rows
	return inColumn(c.path, err)
}
