// Package encode writes column batches as CSV, JSON Lines, a workbook or an
// aligned table. Values are spelled the same in all of them.
package encode

import "bergfs/internal/format/column"

// Lines turns rows into lines of text. Each worker needs its own.
type Lines interface {
	// Append adds the selected rows of a struct vector.
	Append(dst []byte, batch *column.Vector, rows []int32) ([]byte, error)
}

// JSONLines returns an encoder that writes an object a row.
func JSONLines() Lines { return new(jsonLines) }

type jsonLines struct{ speller }

func (j *jsonLines) Append(dst []byte, batch *column.Vector, rows []int32) ([]byte, error) {
	keys := j.keysOf(batch.Type)
	for _, row := range rows {
		dst = append(j.object(dst, batch, keys, int(row)), '\n')
	}
	return dst, j.err
}
