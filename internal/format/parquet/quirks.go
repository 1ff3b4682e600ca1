package parquet

import (
	"fmt"
	"slices"
	"strings"
)

// maxDictionaryHeaderSize is what Arrow allows for a header that a chunk's size omits.
const maxDictionaryHeaderSize = 100

// omitsDictionaryHeaders reports whether a file's writer left the dictionary page's
// header out of each chunk's size, as parquet-mr did before 1.2.9 (PARQUET-816). Its
// earliest releases gave no version.
func omitsDictionaryHeaders(createdBy string) bool {
	name, version, _ := strings.Cut(createdBy, " ")
	if name != "parquet-mr" {
		return false
	}
	var major, minor, patch int
	_, _ = fmt.Sscanf(version, "version %d.%d.%d", &major, &minor, &patch) // A missing number stays 0.
	return slices.Compare([]int{major, minor, patch}, []int{1, 2, 9}) < 0
}

// hasQuirks reports whether the footer has something that bergfs allows for, but that
// another reader may refuse or be misled by.
func (f *file) hasQuirks() bool {
	var rows int64
	for _, group := range f.groups {
		rows += group.rows
	}
	return rows != f.rows || omitsDictionaryHeaders(f.createdBy) ||
		slices.ContainsFunc(f.schema, func(e element) bool { return e.hasLaterType() })
}
