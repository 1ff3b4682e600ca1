package project

import (
	"encoding/json"
	"errors"
	"slices"
	"strconv"

	"bergfs/iceberg"
	"bergfs/internal/fault"
	"bergfs/internal/format/column"
)

// null returns a vector of one null.
func null(t *iceberg.Type) *column.Vector {
	v := column.New(t)
	v.Append(iceberg.Value{})
	return v
}

// appendAbsent appends the value of a field that is not read from the file: its
// partition value, or else its initial default, or else null.
func (p *Projection) appendAbsent(v *column.Vector, field *iceberg.Field, at place) error {
	constant, isConstant := p.constants[field.ID]
	switch {
	case field.Type.Kind == iceberg.Unrecognized:
		return errUnrecognized(&field.Type, at.path)
	case isConstant:
		v.Append(constant)
	case field.InitialDefault != nil:
		if err := p.appendJSON(v, field.InitialDefault, at); err != nil {
			return fault.Damaged.Errorf("the initial default of column %q is unreadable: %w", at.path, err).
				WithRemedy("correct the default in the table's schema")
		}
	case p.holdsConstant(&field.Type):
		return p.appendStruct(v, nil, at)
	case field.Required:
		return fault.Damaged.Errorf("the file lacks the required column %q (field id %d), which has no initial default", at.path, field.ID).
			WithRemedy("if the file was imported, " + mappingRemedy)
	default:
		v.Append(iceberg.Value{})
	}
	return nil
}

// holdsConstant reports whether a partition value proves a struct not null.
func (p *Projection) holdsConstant(t *iceberg.Type) bool {
	return t.Kind == iceberg.Struct && slices.ContainsFunc(t.Fields, func(f iceberg.Field) bool {
		return p.constants[f.ID].Valid || p.holdsConstant(&f.Type)
	})
}

// appendJSON appends a value in the JSON single-value form.
func (p *Projection) appendJSON(v *column.Vector, data json.RawMessage, at place) error {
	switch kind := v.Type.Kind; {
	case string(data) == "null" || !kind.IsNested():
		value, err := iceberg.ParseJSON(*v.Type, data)
		v.Append(value)
		return err
	case kind == iceberg.Struct:
		var byID map[string]json.RawMessage
		if err := json.Unmarshal(data, &byID); err != nil {
			return err
		}
		return p.appendStruct(v, byID, at)
	case kind == iceberg.List:
		var elements []json.RawMessage
		if err := json.Unmarshal(data, &elements); err != nil {
			return err
		}
		return p.appendMembers(v, at, elements)
	}
	var entries struct{ Keys, Values []json.RawMessage }
	if err := json.Unmarshal(data, &entries); err != nil {
		return err
	}
	if entries.Keys == nil || len(entries.Keys) != len(entries.Values) {
		return errors.New("a map needs arrays of keys and values, of one length")
	}
	return p.appendMembers(v, at, entries.Keys, entries.Values)
}

func (p *Projection) appendStruct(v *column.Vector, byID map[string]json.RawMessage, at place) error {
	for i, field := range v.Type.Fields {
		if data, ok := byID[strconv.Itoa(field.ID)]; ok {
			field.InitialDefault = data
		}
		if err := p.appendAbsent(v.Children[i], &field, at.child(field.Name)); err != nil {
			return err
		}
	}
	v.EndRow(false)
	return nil
}

func (p *Projection) appendMembers(v *column.Vector, at place, members ...[]json.RawMessage) error {
	for i, values := range members {
		for _, data := range values {
			if err := p.appendJSON(v.Children[i], data, at.child(v.Type.Fields[i].Name)); err != nil {
				return err
			}
		}
	}
	v.EndRow(false)
	return nil
}
