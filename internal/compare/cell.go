package compare

import (
	"strconv"
	"strings"

	"bergfs/iceberg"
	"bergfs/internal/format/column"
	"bergfs/internal/plaintext"
	"bergfs/internal/render/encode"
)

const nullText = "NULL"

// cellSpeller spells whole values on one line, so that two which differ never look alike.
type cellSpeller struct {
	json encode.Lines
	// wrappers are struct types whose one field has a nested type.
	wrappers map[*iceberg.Type]*iceberg.Type
	text     []byte
}

func newCellSpeller() *cellSpeller {
	return &cellSpeller{json: encode.JSONLines(), wrappers: map[*iceberg.Type]*iceberg.Type{}}
}

func (s *cellSpeller) spell(values *column.Vector, row int) (string, error) {
	kind := values.Type.Kind
	switch {
	case values.IsNull(row):
		return nullText, nil
	case kind == iceberg.String:
		return spellString(string(values.Bytes(row))), nil
	case kind.IsNested() || kind == iceberg.Variant:
		return s.spellJSON(values, row)
	}
	s.text = values.Value(row).AppendText(s.text[:0], *values.Type)
	return spellString(string(s.text)), nil
}

// spellString quotes a text that could pass for another, for a null or for a mark.
func spellString(text string) string {
	isPlain := text != "" && text != nullText && text == strings.TrimSpace(text) &&
		!strings.ContainsAny(text[:1], `"[{`) && !strings.Contains(text, "  ") &&
		!strings.ContainsFunc(text, func(c rune) bool { return !strconv.IsPrint(c) }) && plaintext.Escape(text) == text
	if isPlain {
		return text
	}
	return strconv.Quote(text)
}

// spellJSON takes the value out of the line that JSON Lines has for a row of just that value.
func (s *cellSpeller) spellJSON(values *column.Vector, row int) (string, error) {
	wrapper := s.wrappers[values.Type]
	if wrapper == nil {
		wrapper = &iceberg.Type{Kind: iceberg.Struct, Fields: []iceberg.Field{{Name: "v", Type: *values.Type}}}
		s.wrappers[values.Type] = wrapper
	}
	batch := &column.Vector{Type: wrapper, Len: values.Len, Children: []*column.Vector{values}}
	line, err := s.json.Append(s.text[:0], batch, []int32{int32(row)})
	if err != nil {
		return "", err
	}
	s.text = line
	return plaintext.Escape(string(line[len(`{"v":`) : len(line)-len("}\n")])), nil
}
