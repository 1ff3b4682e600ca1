// Package rows turns scan tasks into batches of the rows that a query would return: it
// applies deletes, projection and a filter. It also defines Source, through which every
// kind of view hands its rows to every output format.
package rows

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"strconv"

	lru "github.com/hashicorp/golang-lru/v2"

	"bergfs/cache"
	"bergfs/iceberg"
	"bergfs/internal/memory"
	"bergfs/internal/monitor"
	"bergfs/internal/storage"
)

// RendererVersion is part of every part's name and cache key. Raise it with any
// change, a new library version included, that changes the bytes of any output.
const RendererVersion = 3

// Options configure an Engine.
type Options struct {
	Memory  *cache.Memory
	Monitor *monitor.Monitor
	// Budgets bound the open files. An index of equality deletes that would be larger
	// than all of Sorting goes to Disk.
	Budgets memory.Budgets
	// Disk may be nil. Such an index is then built a slice at a time.
	Disk *cache.Disk
}

// Engine is what the readers of all tables share. It is safe for concurrent use.
type Engine struct {
	options       Options
	filesDecoded  *monitor.Counter
	groupsSkipped *monitor.Counter
	// builtIndexes remembers the latest large indexes of equality deletes past their eviction.
	builtIndexes *lru.Cache[equalityIndexKey, struct{}]
	// outerSorts admits the sorts whose input may itself sort.
	outerSorts *memory.Budget
}

// NewEngine starts nothing.
func NewEngine(options Options) *Engine {
	const rememberedIndexes = 4096
	builtIndexes, _ := lru.New[equalityIndexKey, struct{}](rememberedIndexes) // Only a size below 1 fails.
	return &Engine{
		builtIndexes:  builtIndexes,
		options:       options,
		outerSorts:    memory.NewBudget(maxOuterSorts),
		filesDecoded:  options.Monitor.Counter("files-decoded", "Data and delete files decoded."),
		groupsSkipped: options.Monitor.Counter("row-groups-skipped", "Row groups and stripes that a filter or deletes ruled out."),
	}
}

// EntryStore is where the files that a table's manifest entries name come from.
type EntryStore interface {
	OpenEntry(ctx context.Context, entry *iceberg.Entry) (storage.File, error)
	// Fingerprint changes if the file is found to be another.
	Fingerprint(ctx context.Context, entry *iceberg.Entry) (string, error)
	IsRemote(entry *iceberg.Entry) bool
	// Blame returns an error that names the file whose contents are at fault.
	Blame(entry *iceberg.Entry, err error) error
}

// Dataset is a table's files, with all that is needed to read them in one schema.
type Dataset struct {
	// Identity tells the table from all others, and from its copies.
	Identity    string
	Schema      *iceberg.Schema
	Definitions *iceberg.Definitions
	NameMapping string
	Store       EntryStore
}

// RowType returns the schema's columns as a struct.
func (d Dataset) RowType() *iceberg.Type {
	return &iceberg.Type{Kind: iceberg.Struct, Fields: d.Schema.Fields}
}

// Digest hashes values by the way that they print, to make a key of them.
func Digest(values ...any) string {
	text := make([]byte, 0, 256)
	for _, value := range values {
		start := len(text)
		text = appendValue(text, value)
		length := len(text) - start
		text = append(text, '/')
		text = strconv.AppendInt(text, int64(length), 10)
		text = append(text, '/')
	}
	sum := sha256.Sum256(text)
	return hex.EncodeToString(sum[:16])
}

// appendValue is fmt.Append, but quicker for what goes into the name of every part.
func appendValue(text []byte, value any) []byte {
	switch value := value.(type) {
	case string:
		return append(text, value...)
	case int:
		return strconv.AppendInt(text, int64(value), 10)
	case iceberg.Digest:
		separator := byte('[')
		for _, b := range value {
			text = strconv.AppendUint(append(text, separator), uint64(b), 10)
			separator = ' '
		}
		return append(text, ']')
	}
	return fmt.Append(text, value)
}
