package testtable

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/twmb/murmur3"
)

// Partition is a field of a partition spec.
type Partition struct {
	// Source is a column's name, dotted inside structs.
	Source string
	// Transform is identity (the default), year, month, day, hour, void, bucket[N] or truncate[W].
	Transform string
	// Name defaults to the source's for identity, and else to one like "ts_day".
	Name string

	id     int
	source Column
}

type spec struct {
	id     int
	fields []Partition
}

const firstPartitionID = 1000

// Repartition commits a new default spec.
func (t *Table) Repartition(fields ...Partition) {
	t.spec = t.specOf(fields)
	t.Publish()
}

// specOf finds or adds a spec. The same transform of the same column keeps its field id.
func (t *Table) specOf(fields []Partition) *spec {
	fields = slices.Clone(fields)
	for i := range fields {
		field := &fields[i]
		field.Transform, field.source = cmp.Or(field.Transform, "identity"), t.leaf(field.Source)
		kind, _ := field.kind()
		field.Name = cmp.Or(field.Name, strings.TrimSuffix(field.Source+"_"+kind, "_identity"))
		key := fmt.Sprint(field.source.id, field.Transform)
		if t.partitionIDs[key] == 0 {
			t.partitionIDs[key] = firstPartitionID + len(t.partitionIDs)
		}
		field.id = t.partitionIDs[key]
	}
	for _, known := range t.specs {
		if slices.EqualFunc(known.fields, fields, func(a, b Partition) bool { return a.id == b.id && a.Name == b.Name }) {
			return known
		}
	}
	t.specs = append(t.specs, &spec{len(t.specs), fields})
	return t.specs[len(t.specs)-1]
}

// follow takes on promoted source types, for the manifests still to be written.
func (s *spec) follow(columns []Column) {
	s.fields = slices.Clone(s.fields)
	for i, field := range s.fields {
		if j := slices.IndexFunc(columns, func(c Column) bool { return c.id == field.source.id }); j >= 0 {
			s.fields[i].source = columns[j]
		}
	}
}

func (s *spec) json() []object {
	fields := []object{}
	for _, f := range s.fields {
		fields = append(fields, object{"name": f.Name, "transform": f.Transform, "source-id": f.source.id, "field-id": f.id})
	}
	return fields
}

func (s *spec) tuple(row record) []any {
	values := make([]any, len(s.fields))
	for i, field := range s.fields {
		values[i] = field.apply(row.get(field.source.id))
	}
	return values
}

func (p Partition) kind() (kind string, parameter int64) {
	kind, digits, _ := strings.Cut(strings.TrimSuffix(p.Transform, "]"), "[")
	parameter, _ = strconv.ParseInt(digits, 10, 64) // most have none
	return kind, parameter
}

// result is the type of the field's values.
func (p Partition) result() Column {
	switch kind, _ := p.kind(); kind {
	case "identity", "truncate", "void":
		return p.source
	case "day":
		return Column{Type: "date"}
	}
	return Column{Type: "int"}
}

func (p Partition) apply(value any) any {
	kind, parameter := p.kind()
	switch {
	case value == nil || kind == "void":
		return nil
	case kind == "identity":
		return value
	case kind == "bucket":
		return int64(murmur3.Sum32(hashed(p.source, value))&math.MaxInt32) % parameter
	case kind == "truncate":
		return truncate(p.source, value, parameter)
	}
	at := p.source.instant(value.(int64))
	years := int64(at.Year() - 1970)
	return map[string]int64{
		"year": years, "month": years*12 + int64(at.Month()) - 1,
		"day": floorDiv(at.Unix(), secondsPerDay), "hour": floorDiv(at.Unix(), 60*60),
	}[kind]
}

// hashed returns the bytes that the bucket transform hashes.
func hashed(c Column, value any) []byte {
	number, ok := value.(int64)
	if !ok || c.decimal() {
		return serialize(c, value)
	} else if c.nanos() {
		number = floorDiv(number, 1000)
	}
	return binary.LittleEndian.AppendUint64(nil, uint64(number))
}

func truncate(c Column, value any, width int64) any {
	text, ok := value.(string)
	if !ok {
		return floorDiv(value.(int64), width) * width
	} else if c.Type == "binary" {
		return text[:min(len(text), int(width))]
	}
	runes := []rune(text)
	return string(runes[:min(len(runes), int(width))])
}

// identity spells values so that equal ones, and only those, are spelled alike.
func identity(values []any) string { return fmt.Sprintf("%#v", values) }

// groupBy splits items by a key, in order of first appearance.
func groupBy[Item any, Key comparable](items []Item, key func(Item) Key) (groups [][]Item) {
	places := map[Key]int{}
	for _, item := range items {
		k := key(item)
		if _, known := places[k]; !known {
			places[k], groups = len(groups), append(groups, nil)
		}
		groups[places[k]] = append(groups[places[k]], item)
	}
	return groups
}

// split groups rows by partition.
func (s *spec) split(rows []record) [][]record {
	return groupBy(rows, func(row record) string { return identity(s.tuple(row)) })
}
