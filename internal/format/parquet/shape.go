package parquet

import (
	"bytes"
	"fmt"
	"slices"

	"bergfs/iceberg"
	"bergfs/internal/format/column"
)

// picked is a field that is being read.
type picked struct {
	*node
	members []*picked
	// vector is the field's place in the batch that is being filled.
	vector *column.Vector
}

func (p *picked) bind(v *column.Vector) {
	p.vector = v
	for i, member := range p.members {
		member.bind(v.Children[i])
	}
}

func (p *picked) hasItems() bool {
	return p.field.Type.Kind == iceberg.List || p.field.Type.Kind == iceberg.Map
}

// appendRows extends the vector's Len, Nulls and list Offsets by a run of entries
// from a column under the field.
func (p *picked) appendRows(defs, reps []uint8) {
	v := p.vector
	at := p.levels
	if reps == nil && (at.def == 0 || bytes.Count(defs, []byte{at.def}) == len(defs)) {
		appendNonNulls(v, len(defs))
		return
	}
	hadNulls := len(v.Nulls) > 0
	if !hadNulls {
		clear(extend(&v.Nulls, v.Len))
	}
	anyNull := false
	if reps == nil {
		nulls := extend(&v.Nulls, len(defs))[:len(defs)]
		for i, def := range defs {
			nulls[i] = def < at.def
		}
		anyNull = slices.Contains(nulls, true)
	}
	for i, rep := range reps {
		if rep <= at.slotRep && defs[i] >= at.slotDef {
			v.Nulls = append(v.Nulls, defs[i] < at.def)
			anyNull = anyNull || defs[i] < at.def
		}
	}
	v.Len = len(v.Nulls)
	if !hadNulls && !anyNull {
		v.Nulls = v.Nulls[:0]
	}
	if p.hasItems() {
		p.appendOffsets(defs, reps)
	}
}

func (p *picked) appendOffsets(defs, reps []uint8) {
	offsets := p.vector.Offsets
	at := p.levels
	items := offsets[len(offsets)-1]
	for i, rep := range reps {
		if rep <= at.slotRep && defs[i] >= at.slotDef {
			offsets = append(offsets, items)
		}
		if rep <= at.slotRep+1 && defs[i] > at.def {
			items++
			offsets[len(offsets)-1] = items
		}
	}
	p.vector.Offsets = offsets
}

func appendNonNulls(v *column.Vector, n int) {
	v.Len += n
	if len(v.Nulls) > 0 {
		clear(extend(&v.Nulls, n))
	}
}

// check finds columns that disagree about the nested fields which they share.
func (p *picked) check() error {
	want := p.vector.Len
	if p.hasItems() {
		want = p.vector.Offsets[want]
	}
	for _, member := range p.members {
		if member.vector.Len != want {
			return fmt.Errorf("the columns of %q disagree about the lengths of its lists", p.field.Name)
		}
		if err := member.check(); err != nil {
			return err
		}
	}
	return nil
}
