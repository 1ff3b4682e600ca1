package search

import (
	"fmt"
	"net/url"
	"slices"
	"strings"
	"unicode/utf8"

	"bergfs/iceberg"
	"bergfs/internal/rows"
)

// cutBoundRunes is the length to which writers cut the bounds of text, by default.
const cutBoundRunes = 16

// clue is a value of one column, outside any row.
type clue struct {
	column iceberg.Column
	value  iceberg.Value
	// place says where it is, for people.
	place string
	// start is set for a bound that may have been cut from a longer text, which starts so.
	start string
}

func (b *binding) partitionClues(partition *iceberg.Partition) []clue {
	var clues []clue
	constants := partition.Constants(b.tested)
	for i, field := range partition.Spec.Fields {
		column, isTested := findColumn(b.tested, field.SourceID)
		if !isTested {
			continue
		}
		value := constants[column.ID]
		if column.Type.Kind == iceberg.String && isWholeText(field.Transform, partition.Values[i]) {
			value = partition.Values[i]
		}
		clues = append(clues, clue{column: column, value: value, place: "partition value"})
	}
	return clues
}

// isWholeText reports whether a partition value is too short for truncate to have cut it.
func isWholeText(transform iceberg.Transform, value iceberg.Value) bool {
	var width int
	_, err := fmt.Sscanf(transform.String(), "truncate[%d]", &width)
	return err == nil && utf8.RuneCountInString(value.Bytes) < width
}

func (b *binding) boundClues(details *iceberg.Details) []clue {
	var clues []clue
	for _, stats := range details.Columns {
		column, isTested := findColumn(b.tested, stats.ID)
		if !isTested {
			continue
		}
		if lower, ok := iceberg.DecodeBound(column.Type, stats.Lower); ok && stats.Lower != nil {
			clues = append(clues, clue{column: column, value: lower, place: "lower bound", start: startOf(column, lower, 0)})
		}
		if upper, ok := iceberg.DecodeBound(column.Type, stats.Upper); ok && stats.Upper != nil {
			clues = append(clues, clue{column: column, value: upper, place: "upper bound", start: startOf(column, upper, 1)})
		}
	}
	return clues
}

// startOf returns the text that a bound was cut to, or "" if it is whole. Writers raise the
// last character of an upper bound that they cut.
func startOf(column iceberg.Column, bound iceberg.Value, raisedBy rune) string {
	if column.Type.Kind != iceberg.String || utf8.RuneCountInString(bound.Bytes) != cutBoundRunes {
		return ""
	}
	start := []rune(bound.Bytes)
	start[len(start)-1] -= raisedBy
	return string(start)
}

// pathClues reads the directories that are named column=value.
func (b *binding) pathClues(path string) []clue {
	var clues []clue
	for dir := range strings.SplitSeq(path[:max(strings.LastIndexByte(path, '/'), 0)], "/") {
		name, text, isPair := strings.Cut(dir, "=")
		if !isPair || text == "null" || text == nullDirectory {
			continue
		}
		for _, column := range b.columnsCalled(name) {
			for _, spelling := range unescapings(text) {
				if value, err := iceberg.ParseText(column.Type, spelling); err == nil {
					clues = append(clues, clue{column: column, value: value, place: "path"})
				}
			}
		}
	}
	return clues
}

// unescapings has both readings of a plus sign, as Java writes one for a space and Hive does not.
func unescapings(text string) []string {
	asPath, err := url.PathUnescape(text)
	if err != nil {
		return []string{text}
	}
	asQuery, _ := url.QueryUnescape(text) // It fails only where PathUnescape does.
	return slices.Compact([]string{asPath, asQuery})
}

func (b *binding) columnsCalled(name string) []iceberg.Column {
	var columns []iceberg.Column
	for _, id := range b.names[name] {
		if column, isTested := findColumn(b.tested, id); isTested && column.Type.Kind.Layout() != iceberg.NoLayout {
			columns = append(columns, column)
		}
	}
	return columns
}

// satisfying returns clues that together satisfy the whole filter, or nil. It takes one value
// for each column, or the two bounds of a file would satisfy any range between them.
func (b *binding) satisfying(clues []clue) []clue {
	accepted := b.accepted(clues)
	for _, one := range accepted {
		isRival := func(c clue) bool { return c.column.ID == one.column.ID && !c.equals(one) }
		if !slices.ContainsFunc(accepted, isRival) {
			continue
		}
		if found := b.satisfying(slices.DeleteFunc(slices.Clone(clues), isRival)); found != nil {
			return found
		}
		isSame := func(c clue) bool { return c.column.ID == one.column.ID && c.equals(one) }
		return b.satisfying(slices.DeleteFunc(slices.Clone(clues), isSame))
	}
	return accepted
}

// accepted returns a clue for each predicate that has one, if those make the filter hold.
func (b *binding) accepted(clues []clue) []clue {
	if len(clues) == 0 {
		return nil
	}
	var accepted []clue
	isSatisfied := holds(b.outline, func(predicate *iceberg.FilterOutline) bool {
		for _, t := range b.tests[predicate] {
			if i := slices.IndexFunc(clues, t.accepts); i >= 0 {
				accepted = append(accepted, clues[i])
				return true
			}
		}
		return false
	})
	if !isSatisfied {
		return nil
	}
	return accepted
}

func (c clue) equals(other clue) bool { return c.value.Compare(other.value) == 0 }

func (t test) accepts(c clue) bool {
	if c.column.ID != t.column.ID || !c.value.Valid {
		return false
	}
	if rows.Accepts(t.onValue, &t.column.Type, c.value) {
		return true
	}
	startsWithClue := func(wanted iceberg.Value) bool { return strings.HasPrefix(wanted.Bytes, c.start) }
	return c.start != "" && t.onValue.Field == nil && t.onValue.Op == iceberg.In && slices.ContainsFunc(t.onValue.Values, startsWithClue)
}

// spellClues returns the values as a JSON object, and where they are.
func spellClues(clues []clue) (row []byte, places string) {
	var columns, where []string
	row = append(row, '{')
	for _, c := range clues {
		if slices.Contains(columns, c.column.Path) {
			continue
		}
		if columns != nil {
			row = append(row, ',')
		}
		columns = append(columns, c.column.Path)
		row = append(iceberg.AppendJSONString(row, c.column.Path), ':')
		row = c.value.AppendJSON(row, c.column.Type)
		if !slices.Contains(where, c.place) {
			where = append(where, c.place)
		}
	}
	return append(row, '}'), strings.Join(where, " and ")
}
