package search

import (
	"cmp"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/RoaringBitmap/roaring/v2"

	"bergfs/iceberg"
	"bergfs/internal/rows"
)

// cutBoundRunes is the length to which writers cut the bounds of text, by default.
const cutBoundRunes = 16

// trace is matching values that a manifest's entry keeps about a file.
type trace struct {
	manifest  string
	snapshots *roaring.Bitmap
	// isRemoved is set if the entry only records that its file was removed.
	isRemoved bool
	partition string
	clues     []clue
}

// clue is a value of one column, outside any row.
type clue struct {
	column iceberg.Column
	value  iceberg.Value
	// place says where it is, for people.
	place string
	// mayBeCut marks text that may be only the start of the value.
	mayBeCut bool
}

// traceIn returns nil unless an entry's own values satisfy the filter. A data file's bounds
// and partition only repeat its rows, which are searched, until the file is removed.
func (b *binding) traceIn(entry *iceberg.Entry, details *iceberg.Details, mayMatch bool) *trace {
	isRemoved := entry.Status == iceberg.Deleted
	if mayMatch && !isRemoved && entry.Content == iceberg.Data && entry.Records != 0 {
		return nil
	}
	var clues []clue
	if mayMatch {
		clues = b.partitionClues(entry.Partition)
	}
	if mayMatch && isRemoved {
		clues = append(clues, b.boundClues(details)...)
	}
	clues = b.satisfying(append(clues, b.pathClues(entry.Path)...))
	if clues == nil {
		return nil
	}
	return &trace{isRemoved: isRemoved, partition: entry.Partition.Key, clues: clues}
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
			mayBeCut := column.Type.Kind == iceberg.String && utf8.RuneCountInString(lower.Bytes) == cutBoundRunes
			clues = append(clues, clue{column: column, value: lower, place: "lower bound", mayBeCut: mayBeCut})
		}
		if upper, ok := iceberg.DecodeBound(column.Type, stats.Upper); ok && stats.Upper != nil {
			clues = append(clues, clue{column: column, value: upper, place: "upper bound"})
		}
	}
	return clues
}

// pathClues reads the directories that are named column=value.
func (b *binding) pathClues(path string) []clue {
	var clues []clue
	for dir := range strings.SplitSeq(path[:max(strings.LastIndexByte(path, '/'), 0)], "/") {
		name, text, isPair := strings.Cut(dir, "=")
		if !isPair || text == "null" || text == "__HIVE_DEFAULT_PARTITION__" {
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

// satisfying returns the clues that a predicate accepts, if together they satisfy the whole
// filter, and otherwise nil.
func (b *binding) satisfying(clues []clue) []clue {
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

func (t test) accepts(c clue) bool {
	if c.column.ID != t.column.ID || !c.value.Valid {
		return false
	}
	if rows.Accepts(t.onValue, &t.column.Type, c.value) {
		return true
	}
	startsWithClue := func(wanted iceberg.Value) bool { return strings.HasPrefix(wanted.Bytes, c.value.Bytes) }
	return c.mayBeCut && t.onValue.Op == iceberg.In && slices.ContainsFunc(t.onValue.Values, startsWithClue)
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

// printTraces prints those that no matching row has accounted for.
func (s *tableSearch) printTraces() error {
	for _, location := range slices.Sorted(maps.Keys(s.index.traces)) {
		traces := s.index.traces[location]
		slices.SortFunc(traces, func(a, b *trace) int { return cmp.Compare(a.manifest, b.manifest) })
		for _, t := range traces {
			if s.matchedFiles[location] || !t.isRemoved && s.matchedPartitions[t.partition] {
				continue
			}
			if err := s.print(s.holders.traceMatch(t, location)); err != nil {
				return err
			}
		}
	}
	return nil
}
