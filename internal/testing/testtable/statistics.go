package testtable

import "unicode/utf8"

// boundRunes is the length to which engines cut a string's bounds by default.
const boundRunes = 16

// span sums up some values. Its bounds leave out null and NaN.
type span struct {
	lower, upper any
	nulls, nans  int
}

func spanOf[Item any](items []Item, get func(Item) any) (s span) {
	for _, item := range items {
		switch value := get(item); {
		case value == nil:
			s.nulls++
		case isNaN(value):
			s.nans++
		case s.lower == nil:
			s.lower, s.upper = value, value
		case compare(value, s.lower) < 0:
			s.lower = value
		case compare(value, s.upper) > 0:
			s.upper = value
		}
	}
	return s
}

// statistics returns a data_file's maps of counts and bounds.
func statistics(columns []Column, rows []record) object {
	fields := object{}
	for _, c := range leaves(columns) {
		put := func(name string, value any) {
			pairs, _ := fields[name].([]object)
			fields[name] = append(pairs, object{"key": c.id, "value": value})
		}
		s := spanOf(rows, func(row record) any { return row.get(c.id) })
		put("value_counts", len(rows))
		put("null_value_counts", s.nulls)
		if c.floating() {
			put("nan_value_counts", s.nans)
		}
		if s.lower == nil {
			continue
		}
		if c.Type == "string" && c.id != pathID {
			s.lower, s.upper = truncate(c, s.lower, boundRunes), roundUp(s.upper.(string))
		}
		put("lower_bounds", serialize(c, s.lower))
		put("upper_bounds", serialize(c, s.upper))
	}
	return fields
}

// roundUp shortens an upper bound.
func roundUp(text string) string {
	if runes := []rune(text); len(runes) > boundRunes && utf8.ValidRune(runes[boundRunes-1]+1) {
		runes[boundRunes-1]++
		return string(runes[:boundRunes])
	}
	return text
}

// summaries returns a manifest's partition summaries.
func summaries(spec *spec, files []*File) []object {
	all := []object{}
	for i, field := range spec.fields {
		s := spanOf(files, func(file *File) any { return file.Partition[i] })
		summary := object{"contains_null": s.nulls > 0, "contains_nan": s.nans > 0}
		if s.lower != nil {
			summary["lower_bound"], summary["upper_bound"] = serialize(field.result(), s.lower), serialize(field.result(), s.upper)
		}
		all = append(all, summary)
	}
	return all
}
