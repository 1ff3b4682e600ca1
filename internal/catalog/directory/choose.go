package directory

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"bergfs/internal/catalog"
	"bergfs/internal/fault"
	"bergfs/internal/storage"
)

const (
	// Numbers from here up are clock readings, so their gaps mean nothing.
	firstClockNumber = 1_000_000_000
	// namedRivals is how many files get a warning each, for each reason.
	namedRivals = 3

	guessWarning = "without a catalog or a version hint this is a guess, as a failed commit can leave a file behind; " +
		"to be sure, mount the catalog or the metadata file itself"
)

// chooseFromListing takes the file with the highest number. Only if the numbers
// show a tie or a restart does it read files to decide.
func (c *Catalog) chooseFromListing(ctx context.Context, dir, whyNoHint string) (*catalog.Pointer, error) {
	files, err := c.listFiles(ctx, dir)
	if err != nil {
		return nil, err
	} else if len(files) == 0 {
		return nil, fault.ErrNoEntry
	}
	rivals, err := c.readRivals(ctx, dir, chainEnds(files))
	if err != nil {
		return nil, err
	}
	chosen, reason, warnings := files[0], "it has the highest version number", []string{guessWarning}
	sound := slices.DeleteFunc(slices.Clone(rivals), func(r rival) bool { return r.damaged })
	// Damage to all that have the highest number must be reported, not passed over.
	if len(sound) > 0 && sound[0].number == files[0].number {
		winner := lastOfNewestTable(sound)
		chosen = winner.metadataFile
		reason = reasonFor(winner, sound)
		warnings = append(warnings, warnOfRivals(winner, rivals)...)
	}
	return c.pointTo(ctx, storage.Join(dir, chosen.name), whyNoHint+", and "+reason, warnings...)
}

// compareAge orders files by when they were written. Two can share a millisecond.
func compareAge(a, b rival) int {
	return cmp.Or(cmp.Compare(a.updatedMs, b.updatedMs), cmp.Compare(a.sequence, b.sequence), cmp.Compare(a.logLength, b.logLength))
}

// lastOfNewestTable goes by time between tables, and by number within one.
func lastOfNewestTable(rivals []rival) rival {
	newest := slices.MaxFunc(rivals, compareAge)
	own := slices.DeleteFunc(slices.Clone(rivals), func(r rival) bool { return r.table != newest.table })
	highest := slices.MaxFunc(own, func(a, b rival) int { return cmp.Or(cmp.Compare(a.number, b.number), compareAge(a, b)) })
	// No failed commit of a numbered table has the number 0. A later file that has it
	// is from a catalog that took the table over and numbers nothing, as Nessie does.
	if newest.number == 0 && compareAge(newest, highest) > 0 && newest.sequence >= highest.sequence {
		return newest
	}
	return highest
}

func reasonFor(winner rival, rivals []rival) string {
	switch {
	case slices.ContainsFunc(rivals, func(r rival) bool { return r.table == winner.table && r.number > winner.number }):
		return "it was updated last, after the version numbers went back to 0"
	case slices.ContainsFunc(rivals, func(r rival) bool { return r.table != winner.table }):
		return "it has the highest version number of the table that was updated last"
	case slices.ContainsFunc(rivals, func(r rival) bool { return r.number == winner.number && r.name != winner.name }):
		return "it was updated last of the files with the highest version number"
	}
	return "it has the highest version number"
}

func warnOfRivals(winner rival, rivals []rival) []string {
	var damaged, foreign, tied, older []string
	for _, other := range rivals {
		switch {
		case other.name == winner.name:
		case other.damaged:
			if other.number >= winner.number {
				damaged = append(damaged, other.name+" cannot be read, and may be the later one")
			}
		case other.table != winner.table:
			foreign = append(foreign, fmt.Sprintf("%s belongs to another table, %s, which was probably dropped", other.name, other.table.Value()))
		case other.number != winner.number:
		case compareAge(other, winner) == 0:
			tied = append(tied, other.name+" has the same number and the same time, and may be the later one")
		default:
			older = append(older, other.name+" has the same number and is older; one of the two is a failed commit")
		}
	}
	if len(older) > namedRivals {
		older = []string{fmt.Sprintf("%d older files have the same number; if the catalog has branches, as Nessie does, this file may be of any branch", len(older))}
	}
	return slices.Concat(firstFew(damaged), firstFew(tied), firstFew(foreign), older)
}

func firstFew(warnings []string) []string {
	if len(warnings) <= namedRivals {
		return warnings
	}
	return append(warnings[:namedRivals], fmt.Sprintf("the same goes for %d more", len(warnings)-namedRivals))
}

// chainEnds returns the files that may be some table's last: those whose number
// more files have than the next number does. Names alone cannot show where one
// table's numbers end just below another's.
func chainEnds(files []metadataFile) []metadataFile {
	counts := map[int64]int{}
	for _, file := range files {
		counts[file.number]++
	}
	return slices.DeleteFunc(slices.Clone(files), func(file metadataFile) bool {
		superseded := file.number >= firstClockNumber && file.number < files[0].number
		return superseded || counts[file.number] <= counts[file.number+1]
	})
}
