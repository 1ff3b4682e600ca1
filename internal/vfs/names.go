package vfs

import (
	"context"
	"encoding/binary"
	"maps"
	"slices"

	"bergfs/internal/sorted"
	"bergfs/nodes"
)

const (
	// NameBytes is about what a remembered name takes in memory.
	NameBytes = 32
	// runsPerLevel is how many runs of one size are merged into one, so that few are searched.
	runsPerLevel = 4
)

// nameSet has the last listing that held each name, by a hash of the name's path.
type nameSet struct {
	recent map[uint64]*pastListing
	// pending are newer still. Most are never asked about, so they wait to be indexed.
	pending      []pendingNames
	pendingCount int
	// runs have the names that no longer fit in recent, newest first.
	runs []nameRun
	// listings are those that runs refer to, by number. Numbered counts all that ever were.
	listings map[uint64]*pastListing
	numbered uint64
}

type pastListing struct {
	move int
	// dir is kept only if it has subdirectories, which may have to be listed again.
	dir nodes.Dir
}

type pendingNames struct {
	listing *pastListing
	hashes  []uint64
}

// nameRun has hashes for keys, and the numbers of listings for values.
type nameRun struct {
	list       *sorted.List
	newestMove int
	level      int
}

func newNameSet() *nameSet {
	return &nameSet{recent: map[uint64]*pastListing{}, listings: map[uint64]*pastListing{}}
}

// held counts the names that have not been spilled.
func (s *nameSet) held() int { return len(s.recent) + s.pendingCount }

// add keeps hashes, which must not be modified afterwards.
func (s *nameSet) add(listing *pastListing, hashes []uint64) {
	// Another move mostly lists the same names again, which must not count twice.
	if len(s.pending) > 0 && s.pending[0].listing.move != listing.move {
		s.index()
	}
	s.pending = append(s.pending, pendingNames{listing: listing, hashes: hashes})
	s.pendingCount += len(hashes)
}

// index makes the pending names ones that find, forgetBefore and spill see.
func (s *nameSet) index() {
	for _, names := range s.pending {
		for _, hash := range names.hashes {
			s.recent[hash] = names.listing
		}
	}
	s.pending = nil
	s.pendingCount = 0
}

func (s *nameSet) len() int {
	count := s.held()
	for _, run := range s.runs {
		count += run.list.Len()
	}
	return count
}

func hashKey(key []byte, hash uint64) []byte { return binary.BigEndian.AppendUint64(key[:0], hash) }

// find returns nil if the set lacks a name.
func (s *nameSet) find(hash uint64) (*pastListing, error) {
	if listing := s.recent[hash]; listing != nil {
		return listing, nil
	}
	for _, run := range s.runs {
		cursor := run.list.Cursor()
		found, err := cursor.Find(string(hashKey(nil, hash)))
		if err != nil {
			return nil, err
		}
		if found {
			number, _ := binary.Uvarint(cursor.Value)
			return s.listings[number], nil
		}
	}
	return nil, nil
}

// forgetBefore drops the names that were last listed before a move.
func (s *nameSet) forgetBefore(move int) {
	isOld := func(_ uint64, past *pastListing) bool { return past.move < move }
	maps.DeleteFunc(s.recent, isOld)
	maps.DeleteFunc(s.listings, isOld)
	s.runs = slices.DeleteFunc(s.runs, func(run nameRun) bool { return run.newestMove < move })
}

// spill moves the recent names into a run, which the store puts on disk if it must.
func (s *nameSet) spill(store *sorted.Store) error {
	// Listings without subdirectories are alike within a move, and share a number.
	numbers := map[*pastListing]uint64{}
	plain := map[int]*pastListing{}
	writer := store.NewWriter()
	var run nameRun
	var key, value []byte
	for _, hash := range slices.Sorted(maps.Keys(s.recent)) {
		listing := s.recent[hash]
		if listing.dir == nil {
			if plain[listing.move] == nil {
				plain[listing.move] = listing
			}
			listing = plain[listing.move]
		}
		if numbers[listing] == 0 {
			s.numbered++
			numbers[listing] = s.numbered
			s.listings[s.numbered] = listing
		}
		run.newestMove = max(run.newestMove, listing.move)
		key = hashKey(key, hash)
		value = binary.AppendUvarint(value[:0], numbers[listing])
		writer.Add(key, value)
	}
	run.list = writer.Finish()
	s.runs = slices.Insert(s.runs, 0, run)
	clear(s.recent)
	return s.mergeRuns(store)
}

// mergeRuns joins only runs of one move, which are forgotten together.
func (s *nameSet) mergeRuns(store *sorted.Store) error {
	for len(s.runs) >= runsPerLevel {
		merged := s.runs[0]
		var ranges []sorted.Range
		for _, run := range s.runs[:runsPerLevel] {
			if run.level != merged.level || run.newestMove != merged.newestMove {
				return nil
			}
			ranges = append(ranges, run.list.All())
		}
		var err error
		merged.list, err = store.Join(context.Background(), ranges)
		if err != nil {
			return err
		}
		merged.level++
		s.runs = slices.Replace(s.runs, 0, runsPerLevel, merged)
	}
	return nil
}
