package search

import (
	"fmt"
	"strings"
)

// State says how a match is stored.
type State string

const (
	// Live is a row that the current snapshot shows.
	Live State = "live"
	// History is in a file that only other snapshots hold, of which at least one shows it.
	History State = "history"
	// Deleted is stored all the same: a row that a delete hides from the current snapshot or
	// from all, a value in a delete file, or one that a current manifest has kept.
	Deleted State = "deleted"
	// Orphan is in a file that no retained snapshot holds.
	Orphan State = "orphan"
)

// Kind is the kind of file that a match is in.
type Kind string

// The kinds, as the report spells them.
const (
	DataFile           Kind = "data file"
	EqualityDeleteFile Kind = "equality delete file"
	PositionDeleteFile Kind = "position delete file"
	ManifestFile       Kind = "manifest"
	UnlistedFile       Kind = "unlisted file"
	EmptyDirectory     Kind = "empty directory"
)

// Match is a stored row that the filter accepts, or such values outside a row.
type Match struct {
	Table, File string
	Kind        Kind
	State       State
	// Row is a JSON object.
	Row []byte
	*Holding

	// Position and VisibleIn are nil outside a row. VisibleIn are the snapshots that show it.
	Position  *int64
	VisibleIn *Snapshots
	// Untested are the filter's columns that the file does not store.
	Untested []string
	// Outside a row, Place says where the values are, and About which file they describe.
	Place, About string

	// dir is the table's directory.
	dir string
}

// Holding says what keeps a match stored. The rows of a file share one for each state.
type Holding struct {
	// Snapshots hold the file, and Refs keep some of them from expiring.
	Snapshots Snapshots
	Refs      []string
	// Manifests record the file's removal, and keep the value in its bounds or its partition.
	Manifests []string
	// Removal has the steps that would remove the match, in order.
	Removal []string
}

// Gap is something that could not be searched. File is "" if that is the table itself.
type Gap struct{ File, Cause, Remedy string }

// String names the file once.
func (g Gap) String() string {
	if strings.Contains(g.Cause, g.File) {
		return g.Cause
	}
	return g.File + ": " + g.Cause
}

// Outcome is how the search of one table went.
type Outcome struct {
	Table string
	// Skipped says why no row of the table can match, or is "".
	Skipped          string
	Snapshots, Files int
	Matches          int64
	Gaps             []Gap
	Notes            []string
}

// Summary adds up the outcomes.
type Summary struct {
	Matches int64
	// Searched, Skipped and Incomplete count tables, each once.
	Searched, Skipped, Incomplete int
	// Orphans is set if they were searched.
	Orphans bool
	// FirstGap names the first table that is incomplete, and says why.
	FirstGap string
}

func (s *Summary) add(outcome *Outcome) {
	s.Matches += outcome.Matches
	switch {
	case len(outcome.Gaps) > 0:
		s.Incomplete++
		if s.FirstGap == "" {
			s.FirstGap = fmt.Sprintf("%s: %s", outcome.Table, outcome.Gaps[0])
		}
	case outcome.Skipped != "":
		s.Skipped++
	default:
		s.Searched++
	}
}

// Printer is given each table's matches, and then its outcome.
type Printer interface {
	Match(*Match) error
	Table(*Outcome) error
}
