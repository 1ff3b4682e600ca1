package encode

import (
	"cmp"
	"math"

	"bergfs/iceberg"
	"bergfs/internal/format/column"
	"bergfs/internal/format/variant"
)

// speller spells single values. It keeps its first error.
type speller struct {
	// keys holds "name": for each field of a struct type, after a comma but for the first.
	keys map[*iceberg.Type][]string
	// calendar is nil where dates and times are as in all.csv.
	calendar *Calendar
	err      error
}

func (s *speller) keysOf(t *iceberg.Type) []string {
	keys, ok := s.keys[t]
	if !ok {
		for i, field := range t.Fields {
			key := string(iceberg.AppendJSONString(nil, field.Name)) + ":"
			if i > 0 {
				key = "," + key
			}
			keys = append(keys, key)
		}
		if s.keys == nil {
			s.keys = map[*iceberg.Type][]string{}
		}
		s.keys[t] = keys
	}
	return keys
}

func (s *speller) object(dst []byte, v *column.Vector, keys []string, row int) []byte {
	dst = append(dst, '{')
	for i, child := range v.Children {
		dst = s.json(append(dst, keys[i]...), child, row)
	}
	return append(dst, '}')
}

func (s *speller) json(dst []byte, v *column.Vector, row int) []byte {
	if v.IsNull(row) {
		return append(dst, "null"...)
	}
	switch v.Type.Kind {
	case iceberg.String:
		return iceberg.AppendJSONString(dst, v.Bytes(row))
	case iceberg.Boolean, iceberg.Int, iceberg.Long, iceberg.Struct, iceberg.List, iceberg.Map, iceberg.Variant, iceberg.Unknown:
		return s.text(dst, v, row)
	case iceberg.Float, iceberg.Double:
		if f := v.Floats[row]; !math.IsNaN(f) && !math.IsInf(f, 0) {
			return s.text(dst, v, row)
		}
	}
	if s.calendar != nil && s.calendar.patternFor(v.Type.Kind) != "" {
		// A pattern may hold quotes.
		return iceberg.AppendJSONString(dst, string(s.text(dst, v, row)[len(dst):]))
	}
	return append(s.text(append(dst, '"'), v, row), '"')
}

// text spells a value that is not null, with no quotes around it.
func (s *speller) text(dst []byte, v *column.Vector, row int) []byte {
	switch kind := v.Type.Kind; {
	case kind == iceberg.Struct:
		return s.object(dst, v, s.keysOf(v.Type), row)
	case kind == iceberg.List || kind == iceberg.Map:
		return s.collection(dst, v, row)
	case kind == iceberg.Variant:
		spelled, err := variant.AppendRow(dst, v, row)
		if err != nil {
			s.err = cmp.Or(s.err, err)
			return dst
		}
		return spelled
	case s.calendar != nil && s.calendar.changes(kind):
		return s.calendar.append(dst, kind, v.Ints[row])
	case kind.Layout() == iceberg.IntLayout:
		return iceberg.AppendInt(dst, kind, v.Ints[row])
	case kind.Layout() == iceberg.FloatLayout:
		return iceberg.AppendFloat(dst, kind, v.Floats[row])
	case kind == iceberg.Decimal:
		return iceberg.AppendDecimal(dst, v.Decimals[row], v.Type.Scale)
	case kind.Layout() == iceberg.BytesLayout:
		return iceberg.AppendBytes(dst, kind, v.Bytes(row))
	}
	return append(dst, "null"...)
}

func (s *speller) collection(dst []byte, v *column.Vector, row int) []byte {
	brackets := "[]"
	if v.Type.Kind == iceberg.Map {
		brackets = "{}"
	}
	dst = append(dst, brackets[0])
	for item := v.Offsets[row]; item < v.Offsets[row+1]; item++ {
		if item > v.Offsets[row] {
			dst = append(dst, ',')
		}
		if v.Type.Kind == iceberg.Map {
			dst = append(s.key(dst, v.Children[0], item), ':')
		}
		dst = s.json(dst, v.Children[len(v.Children)-1], item)
	}
	return append(dst, brackets[1])
}

// key spells a map's key as a JSON string of its text.
func (s *speller) key(dst []byte, keys *column.Vector, item int) []byte {
	start := len(dst)
	dst = s.json(dst, keys, item)
	if len(dst) == start || dst[start] == '"' {
		return dst
	}
	return iceberg.AppendJSONString(dst[:start], string(dst[start:]))
}

func isNumber(kind iceberg.Kind) bool { return kind >= iceberg.Int && kind <= iceberg.Decimal }
