package column

import (
	"slices"
	"unicode/utf8"

	"bergfs/iceberg"
)

// WithValidText returns a vector in whose strings, at any depth, each byte that is not
// UTF-8 has become U+FFFD. It never modifies v, and returns v itself if all is valid.
func (v *Vector) WithValidText() *Vector {
	if v.Type.Kind == iceberg.String {
		if v.isValidText() {
			return v
		}
		return v.replaceInvalidText()
	}
	result := v
	for i, child := range v.Children {
		valid := child.WithValidText()
		if valid == child {
			continue
		}
		if result == v {
			result = new(*v)
			result.Children = slices.Clone(v.Children)
		}
		result.Children[i] = valid
	}
	return result
}

// isValidText checks all rows in one pass. Two rows could each hold half of a
// character, so it also checks that every row starts with a whole one.
func (v *Vector) isValidText() bool {
	data := v.Data[:v.Offsets[v.Len]]
	for _, start := range v.Offsets[:v.Len] {
		if start < len(data) && !utf8.RuneStart(data[start]) {
			return false
		}
	}
	return utf8.Valid(data)
}

func (v *Vector) replaceInvalidText() *Vector {
	valid := New(v.Type)
	for row := range v.Len {
		// Ranging over a string yields U+FFFD for each invalid byte.
		for _, character := range string(v.Bytes(row)) {
			valid.Data = utf8.AppendRune(valid.Data, character)
		}
		valid.EndRow(v.IsNull(row))
	}
	return valid
}
