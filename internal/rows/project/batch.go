package project

import (
	"fmt"
	"slices"

	"bergfs/iceberg"
	"bergfs/internal/format/column"
)

// Batch is one worker's memory for reading through a projection.
type Batch struct {
	// Stored is the vector for column.Reader.Next to fill.
	Stored *column.Vector
	// Contradicted names the columns in which the latest Apply replaced stored values
	// with a partition value that differs from them.
	Contradicted []string

	root   *node
	wanted *column.Vector
}

// NewBatch returns an empty batch.
func (p *Projection) NewBatch() *Batch {
	return &Batch{Stored: column.New(&p.picked), root: p.root, wanted: column.New(p.root.want)}
}

// Apply returns the rows of Stored in the wanted type. The result shares memory
// with Stored and with later results: it must not be modified, and it is valid
// until Stored is filled again.
func (b *Batch) Apply() (*column.Vector, error) {
	b.Contradicted = b.Contradicted[:0]
	if err := b.apply(b.root, b.wanted, b.Stored); err != nil {
		return nil, err
	}
	return b.wanted, nil
}

func (b *Batch) apply(n *node, dst, stored *column.Vector) error {
	if !n.want.Kind.IsNested() {
		if err := n.convert.apply(dst, stored); err != nil {
			return fmt.Errorf("column %q: %w", n.path, err)
		}
		return nil
	}
	dst.Len, dst.Nulls, dst.Offsets = stored.Len, stored.Nulls, stored.Offsets
	for i, child := range n.children {
		switch {
		case child.omitted:
		case child.filler == nil:
			if err := b.apply(child, dst.Children[i], stored.Children[child.slot]); err != nil {
				return err
			}
		case n.want.Kind == iceberg.Struct:
			repeat(dst.Children[i], child.filler, stored.Len, stored.Nulls)
			if child.compared && !child.agrees(stored.Children[child.slot], stored) {
				b.Contradicted = append(b.Contradicted, child.path)
			}
		default:
			repeat(dst.Children[i], child.filler, stored.Children[child.slot].Len, nil)
		}
	}
	return nil
}

// repeat fills dst with a one-row vector's value, and with null under a null
// parent. Most batches are alike, so it keeps what the last one left if it can.
func repeat(dst, filler *column.Vector, rows int, parentNulls []bool) {
	if dst.Len == rows && (filler.IsNull(0) || slices.Equal(dst.Nulls, parentNulls)) {
		return
	}
	dst.Reset()
	for row := range rows {
		if len(parentNulls) > 0 && parentNulls[row] {
			dst.Append(iceberg.Value{})
		} else {
			dst.AppendRow(filler, 0)
		}
	}
}
