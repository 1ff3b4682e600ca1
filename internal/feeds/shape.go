package feeds

import (
	"slices"
	"strings"

	"bergfs/iceberg"
	"bergfs/internal/fault"
	"bergfs/internal/query"
	"bergfs/internal/render"
	"bergfs/internal/rows"
	"bergfs/resolver"
)

// readAs returns a snapshot with the schema that a feed reads it in. That is its own, so
// that its files stay as they are, unless it is older than a column that the feed names.
func (s *State) readAs(version Version) (*resolver.Version, error) {
	if version.laterSchema != nil {
		return s.table.Resolve(version.PinnedName())
	}
	own := s.table.Version(version.Snapshot)
	if _, lacks := s.binding.lacking(own.Schema); !lacks {
		return own, nil
	}
	earliest := s.schema
	for _, schema := range s.table.Schemas {
		if _, lacks := s.binding.lacking(schema); !lacks && schema.ID < earliest.ID {
			earliest = schema
		}
	}
	version.laterSchema = earliest
	return s.table.Resolve(version.PinnedName())
}

// specFor returns the feed's query in the terms of a version's schema. It has no split.
func (s *State) specFor(version *resolver.Version) (spec query.Spec, err error) {
	spec.Order = s.binding.sortKeys
	spec.Select, err = s.selectionFor(version.Schema)
	if err != nil {
		return query.Spec{}, s.binding.selection.locate(err)
	}
	spec.Filter, err = s.binding.filter.filter(version)
	return spec, err
}

// selectionFor returns nil if the feed shows a schema just as it is. What has been dropped
// since is left out of earlier versions too: the feed's author may never have seen it.
func (s *State) selectionFor(schema *iceberg.Schema) (*rows.Selection, error) {
	var dropped []int
	for _, column := range schema.Columns() {
		if _, isKept := s.schema.Column(column.ID); !isKept {
			dropped = append(dropped, column.ID)
		}
	}
	if !s.binding.selection.isSet() && s.binding.named == nil && dropped == nil {
		return nil, nil
	}
	hidden := slices.Concat(s.removed, dropped)
	selection := &rows.Selection{Removed: s.removed}
	for _, pick := range s.binding.picks.Picks {
		if pick.ID != star.ID {
			selection.Picks = append(selection.Picks, pick)
			continue
		}
		for _, column := range rows.PicksOf(schema.Fields) {
			if !slices.Contains(hidden, column.ID) {
				selection.Picks = append(selection.Picks, column)
			}
		}
	}
	for i, pick := range selection.Picks {
		if column, _ := schema.Column(pick.ID); column.Type.Kind == iceberg.Struct {
			selection.Picks[i].Without = hidden
		}
	}
	return selection, checkNames(selection.Picks)
}

func checkNames(picks []rows.Pick) error {
	if len(picks) == 0 {
		return fault.Invalid.Errorf("no column is left").WithRemedy("keep at least one")
	}
	isTaken := map[string]bool{}
	for _, pick := range picks {
		if isTaken[pick.Name] {
			return fault.Invalid.Errorf("two columns would be named %q", pick.Name).WithRemedy("give one another name with as")
		}
		isTaken[pick.Name] = true
	}
	return nil
}

// changesOldRows reports whether a column that is shown, and new in the later schema, gives
// old rows other values than their reader has: by a default, or by taking another's name.
// A diff cannot tell, as it reads both sides in the later schema.
func changesOldRows(shown *iceberg.Type, earlier, later *iceberg.Schema) bool {
	for _, field := range rows.ColumnsOf(shown).All {
		column, isInLater := later.Column(field.ID)
		_, isInEarlier := earlier.Column(field.ID)
		if !isInLater || isInEarlier {
			continue
		}
		if _, err := earlier.Find(column.Path); err == nil || column.InitialDefault != nil {
			return true
		}
	}
	return false
}

// keyIn returns the key's columns in a schema that has them.
func (b *binding) keyIn(schema *iceberg.Schema) []iceberg.Column {
	columns := make([]iceberg.Column, len(b.keyColumns))
	for i, ref := range b.keyColumns {
		columns[i], _ = schema.Column(ref.ID)
	}
	return columns
}

// deletesEncoder returns the format of a file that has only the keys. In fixed widths, those
// are as wide as they are among the upserts.
func (b *binding) deletesEncoder(upserts *iceberg.Type) (render.Encoder, error) {
	const separator = ":"
	option := slices.IndexFunc(b.options, func(s setting) bool { return s.key == "widths" })
	if option < 0 {
		return b.encoder, nil
	}
	widths := strings.Split(b.options[option].text, separator)
	var keyWidths []string
	for _, key := range b.keyColumns {
		column := slices.IndexFunc(upserts.Fields, func(field iceberg.Field) bool { return field.ID == key.ID })
		if column < 0 || column >= len(widths) {
			return nil, fault.Invalid.Errorf("the key %s has no width", key.Path).WithRemedy("select it as a column of its own, and give it one")
		}
		keyWidths = append(keyWidths, widths[column])
	}
	options := slices.Clone(b.options)
	options[option].text = strings.Join(keyWidths, separator)
	return b.newEncoder(options)
}
