// Package encode writes column batches as lines of text in some Dialect, a workbook or an
// aligned table. Values are spelled the same in all of them, unless a dialect says otherwise.
package encode

import "bergfs/internal/format/column"

// Lines turns rows into lines of text. Each worker needs its own.
type Lines interface {
	// Append adds the selected rows of a struct vector.
	Append(dst []byte, batch *column.Vector, rows []int32) ([]byte, error)
}

// JSONLines returns an encoder that writes an object a row.
func JSONLines() Lines { return &jsonLines{eol: "\n"} }

type jsonLines struct {
	speller
	eol string
}

func (j *jsonLines) Append(dst []byte, batch *column.Vector, rows []int32) ([]byte, error) {
	keys := j.keysOf(batch.Type)
	for _, row := range rows {
		dst = appendMark(j.object(dst, batch, keys, int(row)), j.eol)
	}
	return dst, j.err
}
