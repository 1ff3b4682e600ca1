package cli

import "github.com/agnivade/levenshtein"

// nearestName returns the first of the known names that is closest to a mistyped one,
// or "" if each is more than typos edits away.
func nearestName(typed string, known []string, typos int) string {
	nearest, least := "", typos+1
	for _, name := range known {
		if distance := levenshtein.ComputeDistance(typed, name); distance < least {
			nearest, least = name, distance
		}
	}
	return nearest
}
