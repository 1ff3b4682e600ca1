package encode

import "bergfs/internal/format/column"

// Speller spells single values as all.csv does, without its quotes. The zero value is ready.
type Speller struct{ speller speller }

// Append adds a value that is not null.
func (s *Speller) Append(dst []byte, v *column.Vector, row int) ([]byte, error) {
	dst = s.speller.text(dst, v, row)
	return dst, s.speller.err
}
