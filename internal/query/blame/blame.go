// Package blame finds the transaction that last changed each row of a scan.
//
// That is the last one whose changes add the very row. The scan's rows are sorted by key, and
// joined to the changes of ever older transactions until none is left. What comes out is an
// index by file and position, from which the scan's batches are labelled.
package blame

import (
	"bergfs/iceberg"
	"bergfs/internal/query/keyed"
	"bergfs/internal/rows"
	"bergfs/internal/sorted"
)

// Question says which rows to account for, and by what.
type Question struct {
	Shape keyed.Shape
	// Scan's first columns are the shape's.
	Scan *rows.Scan
	// Shown is nil, or the only rows of the scan that need labels. The key must still be
	// unique in the whole scan.
	Shown rows.Source
	// Filter is nil, or accepts every row of the scan.
	Filter *iceberg.Filter
	// History ends with the scan's version.
	History *keyed.History
	// IsWhole says that the first transaction began with an empty table.
	IsWhole bool
	Lists   *sorted.Store
}

// Index is the answer to a Question. It is safe for concurrent use.
type Index struct {
	// Refusal is why there is no answer, however often the question is asked.
	Refusal error
	// Unpaired describes a key that was not unique when its row was last changed, if any was.
	// Which row it took the place of is then unknown.
	Unpaired string

	// verdicts are by place. A row has none if it is not shown, or its last change has expired.
	verdicts *sorted.List
	// hasRows tells the parts that are worth reading again. Under a narrow filter few are.
	hasRows []bool
}

// Weight is what a cache should count for the index.
func (x *Index) Weight() int64 {
	const indexBytes = 512
	if x.verdicts == nil {
		return indexBytes
	}
	return indexBytes + int64(len(x.hasRows)) + x.verdicts.Weight()
}
