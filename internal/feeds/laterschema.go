package feeds

import (
	"slices"
	"strconv"

	"bergfs/iceberg"
	"bergfs/internal/rows"
)

// schemaMark stands between a snapshot's id and a schema's, as it does under rows/.
const schemaMark = "+schema"

// withPresentColumns gives a version the present schema, if the columns of "*" have changed
// since its commit. The files under the snapshot's id alone then stay as they were.
func (s *State) withPresentColumns(version Version) Version {
	if version.Snapshot == nil || !s.binding.hasStar() {
		return version
	}
	committed, err := s.readAs(version)
	if err != nil || !slices.Equal(s.shownColumns(committed.Schema), s.shownColumns(s.schema)) {
		version.laterSchema = s.schema
	}
	return version
}

// withLaterSchema allows only the schemas that current can have had with a version. An
// earlier one could show a column that was dropped, and a later one what a tag never had.
func (s *State) withLaterSchema(version Version, typedID string) (Version, bool) {
	if version.Snapshot == nil || !s.binding.hasStar() {
		return Version{}, false
	}
	own := s.table.SchemaOf(version.Snapshot)
	for _, schema := range s.table.Schemas {
		isLater := schema.ID == s.schema.ID || own.ID < schema.ID && schema.ID < s.schema.ID
		_, lacks := s.binding.lacking(schema)
		if strconv.Itoa(schema.ID) == typedID && isLater && !lacks {
			version.laterSchema = schema
			return version, true
		}
	}
	return Version{}, false
}

func (b *binding) hasStar() bool {
	return slices.ContainsFunc(b.picks.Picks, func(pick rows.Pick) bool { return pick.ID == star.ID })
}

// shownColumn is what a reader sees of a column, or of a field of a struct.
type shownColumn struct {
	id             int
	name, typeName string
}

// shownColumns returns nil if the feed cannot select from the schema.
func (s *State) shownColumns(schema *iceberg.Schema) []shownColumn {
	selection, err := s.selectionFor(schema)
	if err != nil {
		return nil
	}
	picks := rows.PicksOf(schema.Fields)
	if selection != nil {
		picks = selection.Picks
	}
	var shown []shownColumn
	for _, pick := range picks {
		column, _ := schema.Column(pick.ID)
		field := *column.Field
		field.Name = pick.Name
		shown = appendShown(shown, field, pick.Without)
	}
	return shown
}

func appendShown(shown []shownColumn, field iceberg.Field, hidden []int) []shownColumn {
	if field.Type.Kind != iceberg.Struct {
		return append(shown, shownColumn{id: field.ID, name: field.Name, typeName: field.Type.String()})
	}
	shown = append(shown, shownColumn{id: field.ID, name: field.Name})
	for _, member := range field.Type.Fields {
		if !slices.Contains(hidden, member.ID) {
			shown = appendShown(shown, member, hidden)
		}
	}
	return shown
}
