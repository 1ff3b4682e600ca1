package report

import (
	"encoding/json"
	"io"

	"bergfs/iceberg"
)

// Schema writes a view's columns in the spec's JSON form. It has no schema-id, as it is none
// of the table's schemas.
func Schema(w io.Writer, rowType *iceberg.Type) error {
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	return encoder.Encode(typeJSON(rowType))
}

type structJSON struct {
	Type   string      `json:"type"`
	Fields []fieldJSON `json:"fields"`
}

type fieldJSON struct {
	ID       int    `json:"id"`
	Name     string `json:"name"`
	Required bool   `json:"required"`
	Type     any    `json:"type"`
}

type listJSON struct {
	Type            string `json:"type"`
	ElementID       int    `json:"element-id"`
	Element         any    `json:"element"`
	ElementRequired bool   `json:"element-required"`
}

type mapJSON struct {
	Type          string `json:"type"`
	KeyID         int    `json:"key-id"`
	Key           any    `json:"key"`
	ValueID       int    `json:"value-id"`
	Value         any    `json:"value"`
	ValueRequired bool   `json:"value-required"`
}

func typeJSON(t *iceberg.Type) any {
	fields := make([]fieldJSON, len(t.Fields))
	for i, field := range t.Fields {
		fields[i] = fieldJSON{ID: field.ID, Name: field.Name, Required: field.Required, Type: typeJSON(&field.Type)}
	}
	switch t.Kind {
	case iceberg.Struct:
		return structJSON{Type: "struct", Fields: fields}
	case iceberg.List:
		element := fields[0]
		return listJSON{Type: "list", ElementID: element.ID, Element: element.Type, ElementRequired: element.Required}
	case iceberg.Map:
		key := fields[0]
		value := fields[1]
		return mapJSON{Type: "map", KeyID: key.ID, Key: key.Type, ValueID: value.ID, Value: value.Type, ValueRequired: value.Required}
	}
	return t.String()
}
