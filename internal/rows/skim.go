package rows

import (
	"iter"
	"slices"

	"bergfs/iceberg"
)

// Positioned is a Part whose batches have ascending positions, and whose text is all
// UTF-8. It honours Needs.From, and lets a Skimmer do without columns.
type Positioned interface {
	Part
	HasPositions()
}

// Skimmer is a Consumer for which the statistics of some columns may be enough.
type Skimmer interface {
	Consumer
	// Omits is asked about top-level columns before any visitor is made. Ranges has what
	// is known of each group of rows. An omitted column's vector is empty in every batch.
	Omits(column int, ranges iter.Seq[iceberg.Range]) bool
}

var _ Positioned = (*taskPart)(nil)

func (p *taskPart) HasPositions() {}

// skim stops the reading of the columns that neither a consumer nor a filter needs.
func (f *dataFile) skim(consumer Consumer, reader *Reader) {
	skimmer, isSkimmer := consumer.(Skimmer)
	if !isSkimmer {
		return
	}
	var filtered []int
	if reader.filter != nil {
		filtered = reader.filter.Columns()
	}
	groups := f.Groups()
	var omitted []int
	for i, field := range reader.rowType.Fields {
		shown, isShownOnce := reader.shape.placeOf(i)
		if !isShownOnce || field.Type.Kind.IsNested() || slices.Contains(filtered, field.ID) || isMetadata(field.ID) {
			continue
		}
		ranges := func(yield func(iceberg.Range) bool) {
			for group, rows := range groups {
				if rows > 0 && !yield(f.Projection.Range(f.File, group, field.ID)) {
					return
				}
			}
		}
		if skimmer.Omits(shown, ranges) {
			omitted = append(omitted, i)
		}
	}
	if len(omitted) > 0 {
		f.Projection = f.Without(omitted)
	}
}
