package extsort

import "bytes"

// minSurplus is how many keys are gathered beyond those that are wanted, so that dropping
// them is rare.
const minSurplus = 4096

// Wants reports whether a key that starts with prefix may be among the least.
func (b *Buffer) Wants(prefix []byte) bool {
	return b.cutoff == nil || bytes.Compare(prefix, b.cutoff) < 0
}

// hasSurplus reports whether half of the keys can go, and there is room to copy the rest.
func (b *Buffer) hasSurplus() bool {
	keep := b.sorter.keep
	return keep > 0 && len(b.items)-keep >= max(keep, minSurplus) && b.used <= b.limit/2
}

func (b *Buffer) dropSurplus() {
	b.sort()
	var keys []byte
	for _, kept := range b.items {
		keys = append(keys, b.key(kept)...)
	}
	items := b.items
	b.reset()
	// Each item is stored again in the slot that it was just read from.
	for _, kept := range items {
		b.store(keys[:kept.length], kept.count)
		keys = keys[kept.length:]
	}
}
