package pages

import (
	"encoding/json"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"bergfs/iceberg"
	"bergfs/resolver"
)

const (
	// keyParameter names the columns that tell rows apart, as by/ and blame/ take them.
	keyParameter = "by"
	// shownColumns is how many a page has side by side.
	shownColumns = 40
)

var (
	plainName = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`)
	keywords  = []string{"and", "as", "asc", "between", "date", "desc", "false", "in", "is", "like", "not", "null", "or", "timestamp", "true"}
	// likelyKey matches id, order_id, orderId, o_orderkey and uuid.
	likelyKey = regexp.MustCompile(`(?i:(^|_)id|key|uuid)$|[a-z]I[dD]$`)
)

// heading is the top of a column.
type heading struct {
	Name, Type string
	IsNumber   bool
	// Sort is ascending, descending or "". SortURL leads to the next of those.
	Sort, SortURL string
}

// cell is a value as it is shown.
type cell struct {
	value
	IsNumber  bool
	IsChanged bool
	// Before is the former value of a cell that an update has changed, or nil.
	Before *value
}

func headingOf(field iceberg.Field) heading {
	kind := field.Type.Kind
	typeName := kind.String()
	if !kind.IsNested() {
		typeName = field.Type.String()
	}
	return heading{Name: field.Name, Type: typeName, IsNumber: kind >= iceberg.Int && kind <= iceberg.Decimal}
}

// quoteName spells a column for a filter, a selection or an order.
func quoteName(name string) string {
	if plainName.MatchString(name) && !slices.Contains(keywords, strings.ToLower(name)) {
		return name
	}
	return `"` + strings.ReplaceAll(name, `"`, `""`) + `"`
}

// keyName spells a column as a part of a key.
func keyName(name string) string {
	return resolver.Escape(name, func(i int) bool {
		return name[i] == ',' || name[i] == ' ' && (i == 0 || i == len(name)-1) || name[i] == '.' && i == 0
	})
}

// keyChoices returns the columns that can be in a key.
func keyChoices(fields []iceberg.Field) []string {
	var names []string
	for _, field := range fields {
		if !field.Type.Kind.IsNested() {
			names = append(names, keyName(field.Name))
		}
	}
	return names
}

// key returns the one that was asked for, else the table's own, else a first column that
// is named like a key. It may be "".
func (v *visit) key(home tableHome, fields []iceberg.Field) string {
	if v.query.Has(keyParameter) {
		return typedName(v.query.Get(keyParameter))
	}
	if declared := declaredKey(home, fields); declared != "" {
		return declared
	}
	if len(fields) > 0 && likelyKey.MatchString(fields[0].Name) && !fields[0].Type.Kind.IsNested() {
		return keyName(fields[0].Name)
	}
	return ""
}

func declaredKey(home tableHome, fields []iceberg.Field) string {
	if home.table == nil {
		return ""
	}
	var stored struct {
		IDs []int `json:"identifier-field-ids"`
	}
	_ = json.Unmarshal(home.table.CurrentSchema.JSON, &stored) // An odd list declares nothing.
	var names []string
	for _, id := range stored.IDs {
		i := slices.IndexFunc(fields, func(field iceberg.Field) bool { return field.ID == id })
		if i < 0 {
			return ""
		}
		names = append(names, keyName(fields[i].Name))
	}
	return strings.Join(names, ",")
}

// keyIndexes returns where a key's columns are, or nil unless all are there.
func keyIndexes(key string, fields []iceberg.Field) []int {
	if key == "" {
		return nil
	}
	var found []int
	for escaped := range strings.SplitSeq(key, ",") {
		name := resolver.Unescape(strings.TrimSpace(escaped))
		i := slices.IndexFunc(fields, func(field iceberg.Field) bool { return field.Name == name })
		if i < 0 || fields[i].Type.Kind.IsNested() {
			return nil
		}
		found = append(found, i)
	}
	return found
}

// rowHistory makes the links to single rows' histories.
type rowHistory struct {
	// diffPath is the diff that covers the history, or "" if the user cannot read that.
	diffPath string
	key      string
	fields   []iceberg.Field
	indexes  []int
}

func newRowHistory(home tableHome, revision, key string, fields []iceberg.Field) rowHistory {
	history := rowHistory{key: key, fields: fields, indexes: keyIndexes(key, fields)}
	if home.table != nil && history.indexes != nil {
		history.diffPath = home.diffPath(resolver.Empty, history.endOf(home.table, revision))
	}
	return history
}

// endOf returns the current snapshot, if that descends from a revision and has the same key.
// A history then also shows what happened later.
func (h rowHistory) endOf(table *resolver.Table, revision string) string {
	version, err := table.Resolve(revision)
	if err != nil || version.Snapshot == nil || version.Snapshot == table.Current {
		return revision
	}
	for _, i := range h.indexes {
		column, remains := table.SchemaOf(table.Current).Column(h.fields[i].ID)
		if !remains || column.Path != h.fields[i].Name {
			return revision
		}
	}
	for ancestor := range table.Ancestry(table.Current) {
		if ancestor == version.Snapshot {
			return snapshotName(table.Current)
		}
	}
	return revision
}

// urlOf takes the values of the fields, and returns "" if no filter can name the row.
func (h rowHistory) urlOf(values []value) string {
	if h.diffPath == "" {
		return ""
	}
	var conditions []string
	for _, i := range h.indexes {
		if values[i].FullBytes > 0 {
			return ""
		}
		conditions = append(conditions, conditionOn(h.fields[i], values[i]))
	}
	filter := strings.Join(conditions, " and ")
	return browseURL(h.diffPath, url.Values{keyParameter: {h.key}, filterParameter: {filter}, showParameter: {eachTransaction.name}})
}

func conditionOn(field iceberg.Field, is value) string {
	name := quoteName(field.Name)
	switch {
	case is.IsNull:
		return name + " is null"
	case headingOf(field).IsNumber || field.Type.Kind == iceberg.Boolean:
		return name + " = " + is.Text
	}
	return name + " = '" + strings.ReplaceAll(is.Text, "'", "''") + "'"
}
