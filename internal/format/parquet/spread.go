package parquet

import (
	"bergfs/iceberg"
	"bergfs/internal/format/column"
)

// spread moves the last present slots of v apart, to where nulls are false.
func spread(v *column.Vector, layout iceberg.Layout, nulls []bool, present int) {
	switch layout {
	case iceberg.IntLayout:
		spreadSlots(&v.Ints, nulls, present)
	case iceberg.FloatLayout:
		spreadSlots(&v.Floats, nulls, present)
	case iceberg.DecimalLayout:
		spreadSlots(&v.Decimals, nulls, present)
	default:
		first := len(v.Offsets) - present - 1
		extend(&v.Offsets, len(nulls)-present)
		offsets := v.Offsets[first:]
		for i := len(nulls) - 1; i >= 0; i-- {
			offsets[i+1] = offsets[present]
			present -= oneUnless(nulls[i])
		}
	}
}

// spreadSlots works backwards, in place, and with no branch for nulls to mispredict.
func spreadSlots[T any](all *[]T, nulls []bool, present int) {
	extend(all, len(nulls)-present)
	slots := (*all)[len(*all)-len(nulls):]
	for i := len(nulls) - 1; i >= 0; i-- {
		present -= oneUnless(nulls[i])
		slots[i] = slots[present]
	}
}

func oneUnless(flag bool) (n int) {
	if !flag {
		n = 1
	}
	return n
}
