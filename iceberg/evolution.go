package iceberg

import "slices"

// isPromotion reports whether the spec lets a column of one type become another.
func isPromotion(from, to Type) bool {
	switch from.Kind {
	case Unknown:
		return to.Kind != Unknown && !to.Kind.IsNested()
	case Int:
		return to.Kind == Long
	case Float:
		return to.Kind == Double
	case Date:
		return to.Kind == Timestamp || to.Kind == TimestampNs
	case Decimal:
		return to.Kind == Decimal && to.Precision > from.Precision && to.Scale == from.Scale
	}
	return false
}

// Holds reports whether a column of this type can be read from one of another.
func (t Type) Holds(stored Type) bool { return t.String() == stored.String() || isPromotion(stored, t) }

// WidenedTo returns the schema with each column in the type that another schema
// promotes it to, so that it can hold the values of both.
func (s *Schema) WidenedTo(other *Schema) *Schema {
	widened := false
	var widen func([]Field) []Field
	widen = func(fields []Field) []Field {
		fields = slices.Clone(fields)
		for i := range fields {
			field := &fields[i]
			field.Type.Fields = widen(field.Type.Fields)
			if wide, ok := other.Column(field.ID); ok && isPromotion(field.Type, wide.Type) {
				field.Type, field.InitialDefault, widened = wide.Type, wide.InitialDefault, true
			}
		}
		return fields
	}
	fields := widen(s.Fields)
	if !widened {
		return s
	}
	wide := &Schema{ID: s.ID, JSON: s.JSON}
	_ = wide.setFields(fields) // the ids are the same as before, so still distinct
	return wide
}

// SchemaChange is one difference between two schemas.
type SchemaChange struct {
	FieldID int `json:"field-id"`
	// Change is added, dropped, renamed, widened, narrowed, retyped, made-optional or
	// made-required.
	Change string `json:"change"`
	Name   string `json:"name"`
	Type   string `json:"type,omitempty"`
	From   string `json:"from,omitempty"`
	To     string `json:"to,omitempty"`
}

// ChangesTo compares two schemas by field id, at every depth.
func (s *Schema) ChangesTo(later *Schema) []SchemaChange {
	changes := []SchemaChange{}
	for _, old := range s.Columns() {
		now, kept := later.Column(old.ID)
		if !kept {
			changes = append(changes, SchemaChange{FieldID: old.ID, Change: "dropped", Name: old.Path, Type: old.Type.String()})
			continue
		}
		note := func(change, from, to string) {
			changes = append(changes, SchemaChange{FieldID: old.ID, Change: change, Name: now.Path, From: from, To: to})
		}
		if old.Name != now.Name {
			note("renamed", old.Path, now.Path)
		}
		switch from, to := old.Type.String(), now.Type.String(); {
		case isPromotion(old.Type, now.Type):
			note("widened", from, to)
		case isPromotion(now.Type, old.Type):
			note("narrowed", from, to)
		case old.Type.Kind != now.Type.Kind || !old.Type.Kind.IsNested() && from != to:
			note("retyped", from, to)
		}
		if old.Required && !now.Required {
			note("made-optional", "", "")
		} else if now.Required && !old.Required {
			note("made-required", "", "")
		}
	}
	for _, now := range later.Columns() {
		if _, existed := s.Column(now.ID); !existed {
			changes = append(changes, SchemaChange{FieldID: now.ID, Change: "added", Name: now.Path, Type: now.Type.String()})
		}
	}
	return changes
}
