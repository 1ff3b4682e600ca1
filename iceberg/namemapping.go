package iceberg

import (
	"encoding/json"
	"fmt"
	"slices"
)

// NameMapping gives ids to the fields that a data file stores without them.
type NameMapping []MappedField

// MappedField maps the names of one field, and of its children.
type MappedField struct {
	ID     *int        `json:"field-id"`
	Names  []string    `json:"names"`
	Fields NameMapping `json:"fields"`
}

// ParseNameMapping reads the property schema.name-mapping.default, which may be
// empty.
func ParseNameMapping(property string) (NameMapping, error) {
	if property == "" {
		return nil, nil
	}
	var mapping NameMapping
	if err := json.Unmarshal([]byte(property), &mapping); err != nil {
		return nil, fmt.Errorf("the table's name mapping is unreadable: %w", err)
	}
	return mapping, nil
}

// Find returns the mapping of a stored name. A dot in it is a plain character.
func (m NameMapping) Find(name string) (MappedField, bool) {
	for _, field := range m {
		if slices.Contains(field.Names, name) {
			return field, true
		}
	}
	return MappedField{}, false
}
