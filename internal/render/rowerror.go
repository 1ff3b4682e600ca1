package render

import (
	"context"
	"errors"
	"fmt"
	"io"

	"bergfs/internal/render/encode"
	"bergfs/internal/rows"
)

// No more than this is read again, only to tell where a file fails.
const (
	maxRereadBytes = 64 << 20
	maxRereadParts = 256
)

// rowError is a value that cannot be written, with its row in the file.
type rowError struct {
	// row counts from 1, and leaves out the header.
	row   int64
	value *encode.ValueError
	// stored names the data file and the position instead. It is nil if the row has none.
	stored error
}

func (e *rowError) Error() string { return fmt.Sprintf("row %d, %v", e.row, e.value) }

func (e *rowError) Unwrap() error { return e.value }

// RowOf returns the row, counted from 1 in its file, of a value that could not be written.
// It is not known if the error gives another kind of place.
func RowOf(err error) (row int64, isKnown bool) {
	refused, isKnown := errors.AsType[*rowError](err)
	if !isKnown {
		return 0, false
	}
	return refused.row, true
}

// newRowError numbers a value's row, given how many rows precede its batch.
func newRowError(batch *rows.Batch, before int64, value *encode.ValueError) *rowError {
	result := &rowError{row: before + 1, value: value}
	for _, row := range batch.Selected {
		if int(row) < value.Row {
			result.row++
		}
	}
	atPosition := fmt.Errorf("position %d, %w", batch.Position+int64(value.Row), value)
	if inFile := batch.Blame(atPosition); inFile.Error() != atPosition.Error() {
		result.stored = inFile
	}
	return result
}

// renumber turns an error about a row of one part into one about a row of the whole file.
func (f *wholeFile) renumber(ctx context.Context, part int, err error) error {
	inPart, isAboutRow := errors.AsType[*rowError](err)
	if !isAboutRow {
		return err
	}
	part, inPart = f.firstFailure(ctx, part, inPart)
	before, isKnown := f.rowsBefore(ctx, part)
	switch {
	case isKnown:
		return &rowError{row: before + inPart.row, value: inPart.value}
	case inPart.stored != nil:
		return inPart.stored
	}
	return fmt.Errorf("part %d of %d, row %d, %w", part+1, f.source.Len(), inPart.row, inPart.value)
}

// firstFailure looks for a value that fails in an earlier part. Parts are rendered side by
// side, and the row that is reported should not depend on which was quickest.
func (f *wholeFile) firstFailure(ctx context.Context, part int, found *rowError) (int, *rowError) {
	var bytesRead int64
	for i := range min(part, maxRereadParts) {
		earlier := f.renderer.encodePart(f.source, i, f.encoder)
		bytesRead += earlier.estimate().Bytes
		if bytesRead > maxRereadBytes {
			break
		}
		err := earlier.writeBody(ctx, io.Discard)
		if first, isAboutRow := errors.AsType[*rowError](err); isAboutRow {
			return i, first
		}
		if err != nil {
			break
		}
	}
	return part, found
}

func (f *wholeFile) rowsBefore(ctx context.Context, part int) (total int64, isKnown bool) {
	var bytesRead int64
	for i := range part {
		earlier := f.source.Part(i)
		count, isKnown, err := rows.KnownCount(ctx, earlier)
		if err == nil && !isKnown {
			bytesRead += earlier.Estimate().Bytes
			if bytesRead > maxRereadBytes {
				return 0, false
			}
			count, err = rows.CountPart(ctx, earlier)
		}
		if err != nil {
			return 0, false
		}
		total += count
	}
	return total, true
}
