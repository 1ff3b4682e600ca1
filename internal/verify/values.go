package verify

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"bergfs/iceberg"
	"bergfs/internal/fault"
	"bergfs/internal/format/column"
)

const (
	partitionRemedy = "filters go by the partition value, and an identity value replaces the stored one; " +
		"drop the file from the table, and insert its stored rows again with an engine"
	statisticsRemedy = "filters can miss these rows, here and in engines; read without a filter, " +
		"and rewrite the file with an engine, which records new statistics"
	// shownColumns and shownValueRunes keep a problem to a few lines.
	shownColumns, shownValueRunes = 5, 60
)

// valueCheck compares the values in a data file with what its manifest entry says.
type valueCheck struct {
	schema    *iceberg.Schema
	partition *iceberg.Partition
	// lacking is set if a partition column is in neither the file nor the manifest.
	lacking    error
	partitions []*partitionCheck
	statistics []*statisticsCheck
	rows       int64
}

func newValueCheck(schema *iceberg.Schema, entry *iceberg.Entry, statistics []iceberg.ColumnStats) *valueCheck {
	v := &valueCheck{schema: schema, partition: entry.Partition}
	mayBeJulian := entry.Format == iceberg.ORC
	for i, field := range entry.Partition.Spec.Fields {
		if source, ok := checkableColumn(schema, field.SourceID); ok {
			v.partitions = append(v.partitions, &partitionCheck{column: source, partition: entry.Partition, field: i, mayBeJulian: mayBeJulian})
		}
	}
	for _, recorded := range statistics {
		if source, ok := checkableColumn(schema, recorded.ID); ok {
			v.statistics = append(v.statistics, newStatisticsCheck(source, recorded, mayBeJulian))
		}
	}
	return v
}

// checkableColumn finds a primitive outside lists and maps, as only those are pruned by.
func checkableColumn(schema *iceberg.Schema, id int) (iceberg.Column, bool) {
	found, ok := schema.Column(id)
	return found, ok && !found.Repeated && found.Type.Kind.Layout() != iceberg.NoLayout
}

// Start implements rows.Inspector.
func (v *valueCheck) Start(stores func(fieldID int) bool) {
	v.lacking = v.partition.CheckStored(&iceberg.Type{Kind: iceberg.Struct, Fields: v.schema.Fields}, stores)
	v.partitions = slices.DeleteFunc(v.partitions, func(p *partitionCheck) bool { return !stores(p.column.ID) })
	v.statistics = slices.DeleteFunc(v.statistics, func(s *statisticsCheck) bool { return !stores(s.column.ID) })
}

// Inspect implements rows.Inspector.
func (v *valueCheck) Inspect(batch *column.Vector) {
	for _, p := range v.partitions {
		p.add(vectorOf(batch, p.column), v.rows)
	}
	for _, s := range v.statistics {
		s.add(vectorOf(batch, s.column), v.rows)
	}
	v.rows += int64(batch.Len)
}

func vectorOf(batch *column.Vector, c iceberg.Column) *column.Vector {
	for _, i := range c.Indexes {
		batch = batch.Children[i]
	}
	return batch
}

func (v *valueCheck) problems() []Problem {
	var partitions, statistics []string
	for _, p := range v.partitions {
		partitions = append(partitions, p.causes()...)
	}
	for _, s := range v.statistics {
		statistics = append(statistics, s.causes(v.rows)...)
	}
	var problems []Problem
	if v.lacking != nil {
		problems = append(problems, Problem{Problem: wrongPartition, Failure: Failure{Cause: v.lacking.Error(), Remedy: fault.Remedy(v.lacking)}})
	}
	if len(partitions) > 0 {
		problems = append(problems, Problem{Problem: wrongPartition, Failure: Failure{Cause: joinCauses(partitions), Remedy: partitionRemedy}})
	}
	if len(statistics) > 0 {
		problems = append(problems, Problem{Problem: wrongStatistics, Failure: Failure{Cause: joinCauses(statistics), Remedy: statisticsRemedy}})
	}
	return problems
}

func joinCauses(causes []string) string {
	if len(causes) > shownColumns {
		causes = append(causes[:shownColumns], fmt.Sprintf("and %d more", len(causes)-shownColumns))
	}
	return strings.Join(causes, "; ")
}

// offenders counts the values that break one rule, and keeps the first.
type offenders struct {
	count    int
	first    iceberg.Value
	firstRow int64
}

func (o *offenders) add(value iceberg.Value, row int64) {
	if o.count == 0 {
		o.first = value
		o.firstRow = row
	}
	o.count++
}

func (o *offenders) describe(c iceberg.Column, rule string) []string {
	if o.count == 0 {
		return nil
	}
	return []string{fmt.Sprintf("column %q has %s %s, such as %s in row %d", c.Path, counted(o.count, "value"), rule, spell(o.first, c.Type), o.firstRow+1)}
}

func spell(value iceberg.Value, t iceberg.Type) string {
	switch {
	case !value.Valid:
		return "null"
	case t.Kind == iceberg.String:
		return fmt.Sprintf("%.*q", shownValueRunes, value.Bytes)
	}
	return fmt.Sprintf("%.*s", shownValueRunes, value.AppendText(nil, t))
}

// partitionCheck compares one column with one partition field that is made from it.
type partitionCheck struct {
	column      iceberg.Column
	partition   *iceberg.Partition
	field       int
	mayBeJulian bool
	outside     offenders
}

func (p *partitionCheck) add(values *column.Vector, firstRow int64) {
	for row := range values.Len {
		value := values.Value(row)
		if p.admits(value) || p.mayBeJulian && slices.ContainsFunc(julianReadings(value, p.column.Type.Kind), p.admits) {
			continue
		}
		p.outside.add(value, firstRow+int64(row))
	}
}

func (p *partitionCheck) admits(value iceberg.Value) bool {
	return p.partition.Admits(p.field, p.column, value)
}

func (p *partitionCheck) causes() []string {
	recorded := "null"
	if p.partition.Values[p.field].Valid {
		recorded = p.partition.Human(p.field)
	}
	name := p.partition.Spec.Fields[p.field].Name
	return p.outside.describe(p.column, fmt.Sprintf("outside the partition %s=%.*s", name, shownValueRunes, recorded))
}

// statisticsCheck compares one column with its recorded bounds and counts.
type statisticsCheck struct {
	column       iceberg.Column
	recorded     iceberg.ColumnStats
	lower, upper iceberg.Value
	mayBeJulian  bool

	below, above offenders
	nulls, nans  int64
}

func newStatisticsCheck(c iceberg.Column, recorded iceberg.ColumnStats, mayBeJulian bool) *statisticsCheck {
	s := &statisticsCheck{column: c, recorded: recorded, mayBeJulian: mayBeJulian}
	// Java orders UUIDs as signed numbers, and everyone else as bytes.
	if c.Type.Kind != iceberg.UUID || slices.Equal(recorded.Lower, recorded.Upper) {
		s.lower = decodeBound(c.Type, recorded.Lower)
		s.upper = decodeBound(c.Type, recorded.Upper)
	}
	return s
}

// decodeBound returns null for a bound that no reader goes by.
func decodeBound(t iceberg.Type, bound []byte) iceberg.Value {
	value, ok := iceberg.DecodeBound(t, bound)
	if bound == nil || !ok || math.IsNaN(value.Float) {
		return iceberg.Value{}
	}
	return value
}

func (s *statisticsCheck) add(values *column.Vector, firstRow int64) {
	for row := range values.Len {
		value := values.Value(row)
		switch {
		case !value.Valid:
			s.nulls++
		case math.IsNaN(value.Float):
			s.nans++
		case s.encloses(value):
		case s.mayBeJulian && slices.ContainsFunc(julianReadings(value, s.column.Type.Kind), s.encloses):
		case s.lower.Valid && value.Compare(s.lower) < 0:
			s.below.add(value, firstRow+int64(row))
		default:
			s.above.add(value, firstRow+int64(row))
		}
	}
}

func (s *statisticsCheck) encloses(value iceberg.Value) bool {
	return (!s.lower.Valid || s.lower.Compare(value) <= 0) && (!s.upper.Valid || s.upper.Compare(value) >= 0)
}

func (s *statisticsCheck) causes(rows int64) []string {
	causes := slices.Concat(
		s.below.describe(s.column, "below its lower bound "+spell(s.lower, s.column.Type)),
		s.above.describe(s.column, "above its upper bound "+spell(s.upper, s.column.Type)),
	)
	compare := func(noun string, recorded, found int64) {
		if recorded >= 0 && recorded != found {
			causes = append(causes, fmt.Sprintf("column %q has %s, not the recorded %d", s.column.Path, counted(int(found), noun), recorded))
		}
	}
	compare("NaN", s.recorded.NaNs, s.nans)
	// Writers disagree on whether a null struct counts as a null in its fields.
	if len(s.column.Indexes) == 1 {
		compare("null", s.recorded.Nulls, s.nulls)
		// The count of values matters to a reader only where it says that all are null.
		if s.recorded.Values == s.recorded.Nulls && s.nulls > 0 {
			compare("value", s.recorded.Values, rows)
		}
	}
	return causes
}
