package search

import (
	"context"
	"fmt"
	"strings"
	"sync"

	"bergfs/iceberg"
	"bergfs/internal/fault"
	"bergfs/internal/memory"
	"bergfs/internal/parallel"
	"bergfs/internal/progress"
	"bergfs/internal/report/retained"
	"bergfs/internal/verify/survey"
	"bergfs/resolver"
)

const (
	// maxOutages is about one round of requests. Each waits for --timeout, so a store that
	// is down must not be asked about every file.
	maxOutages = parallel.Requests
	// filesPerRound is how many data files are unpacked at a time.
	filesPerRound = 1 << 14
)

// tableSearch is the work on one table.
type tableSearch struct {
	Options
	table   *resolver.Table
	printer Printer
	// printErr ends the whole search.
	printErr error

	plan    *plan
	history *retained.History
	index   *fileIndex
	holders *holders
	// strays and emptyDirs are nil unless orphans are searched.
	strays            survey.Strays
	emptyDirs         []string
	hasFilesElsewhere bool
	// matchedFiles are the locations, and matchedPartitions the keys, of all that has matching rows.
	matchedFiles, matchedPartitions map[string]bool
	last                            printed

	mu      sync.Mutex
	outcome Outcome
	outages int
}

func (s *tableSearch) run(ctx context.Context, outline *iceberg.FilterOutline) (err error) {
	defer fault.Recover(&err)
	ctx = memory.Untracked(ctx)
	s.plan = newPlan(s.table, outline)
	s.noteLimits()
	if !s.plan.canMatch() && !s.plan.opensEveryFile {
		s.outcome.Skipped = s.whySkipped()
		// A commit that failed may have left files with a column that it was to add.
		if !s.Orphans || len(s.plan.missing()) == 0 {
			return nil
		}
	}
	s.history, err = retained.Read(ctx, s.table, s.fail)
	if err != nil {
		return err
	}
	s.outcome.Snapshots = len(s.table.Snapshots)
	s.matchedFiles = map[string]bool{}
	s.matchedPartitions = map[string]bool{}
	s.holders = newHolders(s.history)
	s.index = newFileIndex(s.plan, s.table.Files)
	files, err := s.history.Scan(ctx, s.plan.readsColumn, s.index.describe)
	if err != nil {
		return err
	}
	s.index.finish()
	s.listStrays(ctx)
	found, err := s.searchDataFiles(ctx, files)
	if err != nil {
		return err
	}
	if err := s.settle(ctx, found); err != nil {
		return err
	}
	if err := s.printTraces(); err != nil {
		return err
	}
	return s.searchOrphans(ctx)
}

// noteLimits records all that keeps the search from being whole, before any file is read.
func (s *tableSearch) noteLimits() {
	if limit := s.table.Pointer.History; limit != nil && limit.HidesSnapshots {
		s.addGap("", fault.Unsupported.Errorf("the catalog serves only part of its history: %s", limit.Explanation).
			WithRemedy("give the warehouse's directory as SOURCE, with --orphans"))
	}
	if s.table.UnreadableSnapshots > 0 {
		s.addGap(s.table.Location, fault.Damaged.Errorf("it lists snapshots that cannot be read").
			WithRemedy("expire the odd snapshots with the engine that wrote them"))
	}
	for _, b := range s.plan.bindings {
		for _, m := range b.misfits {
			if m.isHarmless {
				s.outcome.Notes = append(s.outcome.Notes, fmt.Sprintf("column %s has the type %s, and cannot hold that value", m.column.Path, m.column.Type))
			} else {
				s.addGap("", m.err)
			}
		}
	}
}

func (s *tableSearch) whySkipped() string {
	if missing := s.plan.missing(); len(missing) > 0 {
		return "it never had a column " + strings.Join(missing, " or ")
	}
	return "the filter does not fit its columns' types"
}

// searchDataFiles reads the data files that may hold a match.
func (s *tableSearch) searchDataFiles(ctx context.Context, files *retained.Files) (*matchList, error) {
	found := newMatchList(s.table.Files.Lists())
	var round []*storedFile
	number := 0
	finishRound := func() error {
		err := s.eachFile(ctx, round, func(ctx context.Context, file *storedFile) error { return s.searchData(ctx, file, found) })
		round = round[:0]
		return err
	}
	err := files.Each(ctx, func(file *retained.File) error {
		s.outcome.Files++
		s.accountFor(file.Location)
		data := s.index.candidate(file)
		if data == nil {
			return nil
		}
		s.index.settleTraces(file.Location)
		data.number = number
		number++
		round = append(round, data)
		if len(round) < filesPerRound {
			return nil
		}
		return finishRound()
	})
	if err != nil {
		return nil, err
	}
	return found, finishRound()
}

// eachFile reads files side by side. One that fails leaves a gap, and does not stop the others.
func (s *tableSearch) eachFile(ctx context.Context, files []*storedFile, read func(context.Context, *storedFile) error) error {
	progress.From(ctx).Expect(int64(len(files)))
	return parallel.Each(ctx, len(files), s.history.Workers(), func(ctx context.Context, i int) error {
		defer progress.From(ctx).Add(1)
		err := recovering(ctx, files[i], read)
		if err == nil || ctx.Err() != nil {
			return ctx.Err()
		}
		return s.fail(files[i].location, err)
	})
}

func recovering(ctx context.Context, file *storedFile, read func(context.Context, *storedFile) error) (err error) {
	defer fault.Recover(&err)
	return read(ctx, file)
}

// fail notes why a file could not be read. It returns an error if the search must end.
func (s *tableSearch) fail(location string, err error) error {
	s.addGap(location, err)
	if !fault.Is(err, fault.Unavailable) {
		return nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.outages++
	if s.outages < maxOutages {
		return nil
	}
	return fmt.Errorf("gave up after %d files went unanswered: %w", maxOutages, err)
}

func (s *tableSearch) addGap(location string, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.outcome.Gaps = append(s.outcome.Gaps, Gap{File: location, Cause: s.Mask(err.Error()), Remedy: s.Mask(fault.Advice(err))})
}

func (s *tableSearch) print(match *Match) error {
	match.Table = s.outcome.Table
	match.dir = s.table.Files.Dir
	s.outcome.Matches++
	s.printErr = s.printer.Match(match)
	return s.printErr
}
