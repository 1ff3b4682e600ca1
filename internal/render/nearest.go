package render

import (
	"strings"

	"github.com/agnivade/levenshtein"
	"github.com/dustin/go-humanize/english"

	"bergfs/internal/fault"
)

// maxTypos is how many edits a long name may be from the one that was meant.
const maxTypos = 2

// nearest returns the first of the known names that is closest to a mistyped one, or "".
func nearest(typed string, known []string) string {
	closest := ""
	least := maxTypos + 1
	for _, name := range known {
		distance := levenshtein.ComputeDistance(strings.ToLower(typed), strings.ToLower(name))
		if distance < least && distance <= (len(name)+1)/2 && distance < len(typed) {
			closest = name
			least = distance
		}
	}
	return closest
}

// withNearest offers the nearest of a few known names, or else all of them.
func withNearest(err *fault.Error, typed string, known []string) error {
	if meant := nearest(typed, known); meant != "" {
		return err.WithRemedy("did you mean %s?", meant)
	}
	return err.WithRemedy("choose %s", english.WordSeries(known, "or"))
}
