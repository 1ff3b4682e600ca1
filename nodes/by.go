package nodes

import (
	"strings"

	"bergfs/iceberg"
	"bergfs/internal/fault"
	"bergfs/resolver"
)

// keyParser reads the names in by/.
type keyParser struct{ view *changesView }

func (p keyParser) parse(dir Place, name string) (Node, error) {
	schema := p.view.Right.Schema
	columns, err := keyColumns(name, schema)
	if err != nil && !attemptsKey(name, schema) {
		return nil, fault.ErrNoEntry
	}
	if err != nil {
		return nil, err
	}
	spec := p.view.spec
	spec.By = columns
	return p.view.withSpec(dir.child(name), spec), nil
}

// keyColumns reads the name of a directory under by/.
func keyColumns(name string, schema *iceberg.Schema) ([]iceberg.Column, error) {
	var columns []iceberg.Column
	for escaped := range strings.SplitSeq(name, ",") {
		column, err := findKeyColumn(escaped, schema)
		if err != nil {
			return nil, fault.Invalid.Errorf("key %q: %w", name, err)
		}
		columns = append(columns, column)
	}
	return columns, nil
}

// findKeyColumn ignores the spaces around a name, unless they are part of a column's.
func findKeyColumn(escaped string, schema *iceberg.Schema) (iceberg.Column, error) {
	column, err := schema.Find(resolver.Unescape(escaped))
	if err == nil {
		return column, nil
	}
	column, errOfTrimmed := schema.Find(resolver.Unescape(strings.TrimSpace(escaped)))
	if errOfTrimmed != nil {
		return iceberg.Column{}, err
	}
	return column, nil
}
