// Package rows turns scan tasks into the rows that a query would return, renders
// them as files, and finds the rows that differ between two snapshots.
//
// Work takes its shares of the budgets in one order: writing, sorting, reading. It
// never waits for a second share of one.
package rows

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"runtime"

	lru "github.com/hashicorp/golang-lru/v2"
	"golang.org/x/sync/semaphore"

	"bergfs/cache"
	"bergfs/iceberg"
	"bergfs/internal/monitor"
	"bergfs/internal/parallel"
	"bergfs/internal/storage"
)

// RendererVersion is part of every part's name and cache key. Raise it with any
// change, a new library version included, that changes the bytes of any output.
const RendererVersion = 3

// maxRenders bounds the files that are open for writing.
const maxRenders = 256

// Options configure an Engine.
type Options struct {
	Memory  *cache.Memory
	Disk    *cache.Disk
	Monitor *monitor.Monitor
	// ReadBytes bounds what open data files and their encoders take together.
	ReadBytes int64
	// SortBytes bounds what diffs hold before they spill, and an index of equality
	// deletes before it is split.
	SortBytes int64
}

// Engine is safe for concurrent use.
type Engine struct {
	options          Options
	reading, sorting budget
	// writing counts renders into the disk cache, so that one can ask to be alone.
	writing budget
	renders cache.Flights[string, int64]
	notices *lru.Cache[noticeKey, struct{}]

	rendered, filesRead, groupsSkipped *monitor.Counter
}

// NewEngine starts nothing.
func NewEngine(options Options) *Engine {
	counter := options.Monitor.Counter
	notices, _ := lru.New[noticeKey, struct{}](maxNotices) // it fails only for a size below 1
	return &Engine{
		notices: notices,
		options: options, reading: newBudget(options.ReadBytes), sorting: newBudget(options.SortBytes), writing: newBudget(maxRenders),
		rendered:      counter("parts-rendered", "Parts, workbooks and diffs rendered into the disk cache."),
		filesRead:     counter("files-decoded", "Data and delete files decoded."),
		groupsSkipped: counter("row-groups-skipped", "Row groups and stripes that a filter or deletes ruled out."),
	}
}

// Files is where a table's data and delete files come from.
type Files interface {
	OpenEntry(ctx context.Context, entry *iceberg.Entry) (storage.File, error)
	// Fingerprint changes if the file is found to be another.
	Fingerprint(ctx context.Context, entry *iceberg.Entry) (string, error)
	IsRemote(entry *iceberg.Entry) bool
	// Blame names the file whose contents are at fault.
	Blame(entry *iceberg.Entry, err error) error
}

// Table says how to read a table's files.
type Table struct {
	// Identity tells the table from all others, and from its copies.
	Identity    string
	Schema      *iceberg.Schema
	Definitions *iceberg.Definitions
	NameMapping string
	Files       Files
}

// query is a table, read in one schema through one filter.
type query struct {
	*Engine
	Table
	mapping iceberg.NameMapping
	rowType *iceberg.Type
	// filter may be nil.
	filter *iceberg.Filter
	// digest covers all of the query that decides its rows, and is the same on any host.
	digest string
}

func (e *Engine) newQuery(table Table, filter *iceberg.Filter) (*query, error) {
	mapping, err := iceberg.ParseNameMapping(table.NameMapping)
	return &query{
		Engine: e, Table: table, mapping: mapping, filter: filter,
		rowType: &iceberg.Type{Kind: iceberg.Struct, Fields: table.Schema.Fields},
		digest:  digest(RendererVersion, table.Schema.Digest, table.NameMapping, filter),
	}, err
}

// digest hashes values by the way that they print.
func digest(parts ...any) string {
	var text []byte
	for _, part := range parts {
		start := len(text)
		text = fmt.Append(text, part)
		text = fmt.Appendf(text, "/%d/", len(text)-start)
	}
	sum := sha256.Sum256(text)
	return hex.EncodeToString(sum[:16])
}

// workers is how many files to work on at once: many, if that is mostly waiting.
func (q *query) workers(sample *iceberg.Entry) int {
	if q.Files.IsRemote(sample) {
		return 2 * parallel.Requests
	}
	return runtime.GOMAXPROCS(0) + 1
}

// budget shares out a number of bytes, first come first served.
type budget struct {
	shares *semaphore.Weighted
	total  int64
}

func newBudget(total int64) budget { return budget{semaphore.NewWeighted(total), total} }

// take waits for a share. Work that needs more than there is runs alone.
func (b budget) take(ctx context.Context, bytes int64) (release func(), err error) {
	bytes = min(max(bytes, 1), b.total)
	if err := b.shares.Acquire(ctx, bytes); err != nil {
		return nil, err
	}
	return func() { b.shares.Release(bytes) }, nil
}
