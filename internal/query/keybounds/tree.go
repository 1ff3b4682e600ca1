package keybounds

import (
	"cmp"
	"encoding/binary"
	"math"
	"slices"

	"bergfs/iceberg"
)

// leafFiles is how many files are quicker to try one by one than to divide further.
const leafFiles = 4

// box is a range for each of the key columns. A nil box tells nothing.
type box []iceberg.Range

// meets reports whether one key can be in both boxes.
func (b box) meets(other box) bool {
	if b == nil || other == nil {
		return true
	}
	for i := range b {
		if !rangesMeet(&b[i], &other[i]) {
			return false
		}
	}
	return true
}

// rangesMeet goes by the rule of equality deletes that null equals null.
func rangesMeet(a, b *iceberg.Range) bool {
	if !a.NoNulls && !b.NoNulls {
		return true
	}
	return !a.OnlyNulls && !b.OnlyNulls && !isBelow(a.Upper, b.Lower) && !isBelow(b.Upper, a.Lower)
}

// isBelow is false if either bound is unknown.
func isBelow(a, b iceberg.Value) bool { return a.Valid && b.Valid && a.Compare(b) < 0 }

// widen makes a range meet all that another one meets.
func widen(r *iceberg.Range, other iceberg.Range) {
	switch {
	case other.OnlyNulls:
	case r.OnlyNulls:
		r.Lower = other.Lower
		r.Upper = other.Upper
	default:
		if !other.Lower.Valid || isBelow(other.Lower, r.Lower) {
			r.Lower = other.Lower
		}
		if !other.Upper.Valid || isBelow(r.Upper, other.Upper) {
			r.Upper = other.Upper
		}
	}
	r.NoNulls = r.NoNulls && other.NoNulls
	r.OnlyNulls = r.OnlyNulls && other.OnlyNulls
}

// tighten makes a range meet only what another one meets too. Its bounds may then cross.
func tighten(r *iceberg.Range, other iceberg.Range) {
	if !r.Lower.Valid || isBelow(r.Lower, other.Lower) {
		r.Lower = other.Lower
	}
	if !r.Upper.Valid || isBelow(other.Upper, r.Upper) {
		r.Upper = other.Upper
	}
	r.NoNulls = r.NoNulls || other.NoNulls
	r.OnlyNulls = r.OnlyNulls || other.OnlyNulls
}

// fileSet sums up some files of a group.
type fileSet struct {
	// first and last are the least and the greatest of the files' numbers in the group.
	first, last int
	// sum adds up the files' digests, so it does not depend on how they were found.
	sum [2]uint64
}

func noFiles() fileSet { return fileSet{first: math.MaxInt, last: -1} }

func (s *fileSet) isEmpty() bool { return s.last < 0 }

func (s *fileSet) add(other fileSet) {
	s.first = min(s.first, other.first)
	s.last = max(s.last, other.last)
	s.sum[0] += other.sum[0]
	s.sum[1] += other.sum[1]
}

func (s *fileSet) digest() (digest iceberg.Digest) {
	binary.LittleEndian.PutUint64(digest[:8], s.sum[0])
	binary.LittleEndian.PutUint64(digest[8:], s.sum[1])
	return digest
}

// node is some delete files, in a tree that divides them by age and by key in turn. A
// search stops where all files meet a box or none does, so it seldom tries them all.
type node struct {
	files fileSet
	// What misses hull misses every file, and what meets core meets every file.
	hull, core box
	children   []*node
}

// newFileNode returns the node of the file that has a number in its group.
func newFileNode(number int, digest iceberg.Digest, keys box) *node {
	sum := [2]uint64{binary.LittleEndian.Uint64(digest[:8]), binary.LittleEndian.Uint64(digest[8:])}
	return &node{files: fileSet{first: number, last: number, sum: sum}, hull: keys, core: keys}
}

// newTree reorders the nodes of some files, whose boxes must not be nil.
func newTree(files []*node, depth int) *node {
	children := files
	if len(files) > leafFiles {
		sortForSplit(files, depth)
		half := len(files) / 2
		children = []*node{newTree(files[:half], depth+1), newTree(files[half:], depth+1)}
	}
	parent := &node{files: noFiles(), hull: slices.Clone(children[0].hull), core: slices.Clone(children[0].core), children: children}
	for _, child := range children {
		parent.files.add(child.files)
		for i := range parent.hull {
			widen(&parent.hull[i], child.hull[i])
			tighten(&parent.core[i], child.core[i])
		}
	}
	return parent
}

func sortForSplit(files []*node, depth int) {
	column := depth%(len(files[0].hull)+1) - 1
	slices.SortFunc(files, func(a, b *node) int {
		if column < 0 {
			return cmp.Compare(a.files.first, b.files.first)
		}
		return a.hull[column].Lower.Compare(b.hull[column].Lower)
	})
}

// search is the question which files, from some number on, meet a box.
type search struct {
	from  int
	keys  box
	found fileSet
	// visits counts the nodes that were tried.
	visits int
}

func (s *search) visit(n *node) {
	s.visits++
	switch {
	case n.files.last < s.from || !n.hull.meets(s.keys):
	case n.files.first >= s.from && n.core.meets(s.keys):
		s.found.add(n.files)
	default:
		for _, child := range n.children {
			s.visit(child)
		}
	}
}
