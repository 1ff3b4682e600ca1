package nodes

import (
	"bytes"
	"context"
	"encoding/json"
	"slices"
	"strings"

	"bergfs/iceberg"
	"bergfs/internal/query"
	"bergfs/internal/report"
	"bergfs/internal/rows"
	"bergfs/resolver"
)

// rowsFilterDir is where/ under rows/, in which a filter may also name _file and its like.
type rowsFilterDir struct{ filterDir }

func (v *rowsView) whereMember() member {
	const name = "where"
	return member{name: name, node: &rowsFilterDir{filterDir{Place: v.child(name), version: v.version, view: v}}}
}

func (d *rowsFilterDir) Lookup(ctx context.Context, name string) (Node, error) {
	text := strings.ToLower(resolver.Unescape(name))
	if !slices.ContainsFunc(rows.MetadataFields, func(field iceberg.Field) bool { return strings.Contains(text, field.Name) }) {
		return d.filterDir.Lookup(ctx, name)
	}
	schema, err := schemaOf(rows.WithMetadata(query.DatasetOf(d.version).RowType()))
	if err != nil {
		return nil, err
	}
	version := *d.version
	version.Schema = schema
	widened := filterDir{Place: d.Place, version: &version, view: d.view}
	return widened.Lookup(ctx, name)
}

// schemaOf goes by way of JSON, from which all schemas are made.
func schemaOf(rowType *iceberg.Type) (*iceberg.Schema, error) {
	var text bytes.Buffer
	if err := report.Schema(&text, rowType); err != nil {
		return nil, err
	}
	schema := new(iceberg.Schema)
	return schema, json.Unmarshal(text.Bytes(), schema)
}
