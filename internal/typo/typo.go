// Package typo finds the name that someone meant to type.
package typo

import (
	"math"
	"strings"

	"github.com/agnivade/levenshtein"
)

const (
	// maxEdits is how far a name may be from the one that was meant.
	maxEdits = 2
	// longName is the length from which a suggestion may be one edit further.
	longName = 12
)

func edits(typed, known string) int {
	return levenshtein.ComputeDistance(strings.ToLower(typed), strings.ToLower(known))
}

// Nearest returns the first of the known names that is closest to a mistyped one, or "" if
// none is worth suggesting. Letter case does not count.
func Nearest(typed string, known []string) string {
	nearest := ""
	least := math.MaxInt
	for _, name := range known {
		distance := edits(typed, name)
		if distance < least && distance <= editsAllowed(name) && distance < len(typed) {
			nearest = name
			least = distance
		}
	}
	return nearest
}

func editsAllowed(known string) int {
	if len(known) >= longName {
		return maxEdits + 1
	}
	return min(maxEdits, (len(known)+1)/2)
}

// IsNear reports whether a typed name is likely to be a misspelling of a known one. It is
// stricter than Nearest, as it is also asked about names that no person has typed.
func IsNear(typed, known string) bool {
	const lettersPerEdit = 3
	return edits(typed, known) <= min(maxEdits, len(known)/lettersPerEdit)
}
