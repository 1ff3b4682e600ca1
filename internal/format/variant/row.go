package variant

import (
	"fmt"

	"bergfs/internal/format/column"
)

// Spelled is the Detail of a variant type whose vectors hold JSON text.
const Spelled = "json"

// AppendRow appends the JSON of a vector's variant that is not null.
func AppendRow(dst []byte, v *column.Vector, row int) ([]byte, error) {
	if v.Type.Detail == Spelled {
		return append(dst, v.Bytes(row)...), nil
	}
	dst, err := AppendJSON(dst, v.Bytes(row))
	if err != nil {
		return nil, fmt.Errorf("a variant value: %w", err)
	}
	return dst, nil
}
