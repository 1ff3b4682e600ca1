package search

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/RoaringBitmap/roaring/v2"

	"bergfs/iceberg"
	"bergfs/internal/report/retained"
)

// shownIDs is as many as fit on a line.
const shownIDs = 3

// Snapshots are some of a table's, oldest first.
type Snapshots struct {
	set *roaring.Bitmap
	// ids are those of all the table's snapshots.
	ids []string
}

// appendJSON writes the ids as strings, because jq 1.6 and JavaScript round large numbers.
func (s Snapshots) appendJSON(dst []byte) []byte {
	dst = append(dst, '[')
	separator := ""
	s.set.Iterate(func(index uint32) bool {
		dst = append(dst, separator...)
		dst = append(dst, '"')
		dst = append(dst, s.ids[index]...)
		dst = append(dst, '"')
		separator = ","
		return true
	})
	return append(dst, ']')
}

// String names a few snapshots, or the first and last of many.
func (s Snapshots) String() string {
	count := s.set.GetCardinality()
	switch {
	case count == 0:
		return "no snapshot"
	case count == 1:
		return "snapshot " + s.ids[s.set.Minimum()]
	case count > shownIDs:
		return fmt.Sprintf("%d snapshots, from %s to %s", count, s.ids[s.set.Minimum()], s.ids[s.set.Maximum()])
	}
	var ids []string
	for _, index := range s.set.ToArray() {
		ids = append(ids, s.ids[index])
	}
	return "snapshots " + strings.Join(ids, ", ")
}

// holders says what keeps a file, and what would remove it.
type holders struct {
	history *retained.History
	keepers []retained.Keeper
	ids     []string
}

func newHolders(history *retained.History) *holders {
	h := &holders{history: history, keepers: history.Keepers()}
	for _, snapshot := range history.Table.Snapshots {
		h.ids = append(h.ids, strconv.FormatInt(snapshot.ID, 10))
	}
	return h
}

func (h *holders) snapshots(set *roaring.Bitmap) Snapshots { return Snapshots{set: set, ids: h.ids} }

// holding describes the snapshots that hold a file. InCurrent is what takes the file out of
// the current snapshot.
func (h *holders) holding(set *roaring.Bitmap, inCurrent string) *Holding {
	holding := &Holding{Snapshots: h.snapshots(set)}
	isCurrent := h.history.HasCurrent(set)
	if isCurrent {
		holding.Removal = append(holding.Removal, inCurrent)
	}
	for _, keeper := range h.keepers {
		if !keeper.Snapshots.Intersects(set) {
			continue
		}
		holding.Refs = append(holding.Refs, keeper.Name)
		if keeper.Name != iceberg.MainBranch {
			holding.Removal = append(holding.Removal, fmt.Sprintf("drop the %s %s", keeper.Type, keeper.Name))
		} else if !isCurrent || keeper.Snapshots.GetCardinality() > 1 {
			holding.Removal = append(holding.Removal, "lower min-snapshots-to-keep of main")
		}
	}
	if isCurrent {
		holding.Removal = append(holding.Removal, "expire all snapshots from before that")
	} else {
		holding.Removal = append(holding.Removal, "expire "+holding.Snapshots.String())
	}
	return holding
}

const (
	rewriteManifests = "rewrite the manifests"
	deleteOrphan     = "delete the file, once sure that no write is under way and no other table uses it"
	deleteEmptyDirs  = "delete the directory, and those above it that are then empty"
)

func (h *holders) orphanHolding(removal string) *Holding {
	return &Holding{Snapshots: h.snapshots(roaring.New()), Removal: []string{removal}}
}

// rowHolding also covers the manifests that would keep the value after the file has gone.
func (h *holders) rowHolding(file *storedFile, state State, traces []*trace) *Holding {
	if state == Orphan {
		return h.orphanHolding(deleteOrphan)
	}
	inCurrent := "compact this file"
	switch {
	case file.kind != DataFile:
		inCurrent = "compact the data files that it applies to, and remove dangling deletes"
	case state == Live:
		inCurrent = "delete the row, and compact this file"
	}
	holding := h.holding(file.snapshots, inCurrent)
	var listing *roaring.Bitmap
	for _, t := range traces {
		if t.isRemoved {
			listing = retained.Union(listing, t.snapshots)
			holding.Manifests = append(holding.Manifests, t.manifest)
		}
	}
	if listing == nil {
		return holding
	}
	slices.Sort(holding.Manifests)
	holding.Manifests = slices.Compact(holding.Manifests)
	steps := h.holding(listing, rewriteManifests).Removal
	holding.Removal = append(holding.Removal, "for the value in manifests, "+strings.Join(steps, ", then "))
	return holding
}

// traceMatch is about a manifest's entry for the file at a location.
func (h *holders) traceMatch(t *trace, location string) *Match {
	match := &Match{File: t.manifest, Kind: ManifestFile, State: History, About: location}
	match.Row, match.Place = spellClues(t.clues)
	if h.history.HasCurrent(t.snapshots) {
		match.State = Deleted
	}
	inCurrent := rewriteManifests
	if !t.isRemoved {
		inCurrent = "compact the file that it names, and remove dangling deletes"
	}
	match.Holding = h.holding(t.snapshots, inCurrent)
	return match
}

// printed remembers the holdings of the file whose rows are being printed.
type printed struct {
	file    *storedFile
	byState map[State]*Holding
}

// printRow takes the snapshots that show the row, which may be nil for none.
func (s *tableSearch) printRow(row *foundRow, state State, visible *roaring.Bitmap) error {
	file := row.file
	if s.last.file != file {
		s.last = printed{file: file, byState: map[State]*Holding{}}
		s.matchedFiles[file.location] = true
		s.matchedPartitions[file.entry.Partition.Key] = true
	}
	if s.last.byState[state] == nil {
		s.last.byState[state] = s.holders.rowHolding(file, state, s.index.traces[file.location])
	}
	if visible == nil {
		visible = roaring.New()
	}
	return s.print(&Match{
		File:      file.location,
		Kind:      file.kind,
		Position:  &row.position,
		State:     state,
		Row:       row.json,
		Untested:  file.untested,
		VisibleIn: new(s.holders.snapshots(visible)),
		Holding:   s.last.byState[state],
	})
}
