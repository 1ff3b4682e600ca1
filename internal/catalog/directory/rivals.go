package directory

import (
	"context"
	"encoding/json"
	"strings"
	"sync"
	"unique"

	"github.com/cespare/xxhash/v2"
	"github.com/hashicorp/golang-lru/v2/simplelru"

	"bergfs/iceberg"
	"bergfs/internal/fault"
	"bergfs/internal/parallel"
	"bergfs/internal/storage"
)

const (
	// rivalReaders hides some round trips. Each holds one whole file.
	rivalReaders = 8
	// These keep what is remembered of rivals to about 30 MB. The directory that was
	// read last is kept at any size, which is less than that of its listing.
	rememberedDirs, rememberedRivals = 4096, 250_000
)

// rival is a file that may be the current one.
type rival struct {
	metadataFile
	facts
}

// facts are what it takes to rank a metadata file.
type facts struct {
	table               unique.Handle[string]
	updatedMs, sequence int64
	logLength           int32
	damaged             bool
	// version is a hash of the file's version, or 0 if the file cannot change.
	version uint64
}

// factsByName is keyed by the hash of a file's name. It is not modified once stored.
type factsByName map[uint64]facts

// rivalMemory spares a refresh from reading a table's rivals again. It forgets whole
// directories: a cache of single files would miss every time on one that outgrew it.
type rivalMemory struct {
	mu    sync.Mutex
	dirs  *simplelru.LRU[string, factsByName]
	files int
}

func newRivalMemory() *rivalMemory {
	m := new(rivalMemory)
	forget := func(_ string, known factsByName) { m.files -= len(known) }
	m.dirs, _ = simplelru.NewLRU(rememberedDirs, forget) // fails only on a size below 1
	return m
}

func (m *rivalMemory) get(dir string) factsByName {
	m.mu.Lock()
	defer m.mu.Unlock()
	known, _ := m.dirs.Get(dir)
	return known
}

func (m *rivalMemory) put(dir string, known factsByName) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.dirs.Remove(dir)
	m.dirs.Add(dir, known)
	m.files += len(known)
	for m.files > rememberedRivals && m.dirs.Len() > 1 {
		m.dirs.RemoveOldest()
	}
}

// readRivals returns nothing if there is no contest.
func (c *Catalog) readRivals(ctx context.Context, dir string, files []metadataFile) ([]rival, error) {
	if len(files) < 2 {
		return nil, nil
	}
	remembered := c.rivals.get(dir)
	rivals := make([]rival, len(files))
	known := make([]bool, len(files))
	for i, file := range files {
		rivals[i].metadataFile = file
		rivals[i].facts, known[i] = remembered[xxhash.Sum64String(file.name)]
	}
	err := parallel.Each(ctx, len(files), rivalReaders, func(ctx context.Context, i int) error {
		if known[i] && rivals[i].version == 0 {
			return nil
		}
		found, err := c.refreshFacts(ctx, storage.Join(dir, files[i].name), rivals[i].facts)
		if err == nil {
			rivals[i].facts = found
			known[i] = true
		}
		return err
	})
	// What was read is kept after a failure too, so that the next try gets further.
	learned := make(factsByName, len(files))
	for i, r := range rivals {
		if known[i] {
			learned[xxhash.Sum64String(r.name)] = r.facts
		}
	}
	c.rivals.put(dir, learned)
	return rivals, err
}

// refreshFacts reads a file, unless its version is that of the last facts, which may
// be zero. A name with a UUID is never used again, so its version is not asked for.
// But v1.metadata.json can be replaced, and a damaged file may be half written.
func (c *Catalog) refreshFacts(ctx context.Context, location string, last facts) (facts, error) {
	hasUUID := strings.Contains(storage.Base(location), "-")
	var version uint64
	if !hasUUID || last.damaged {
		info, err := c.store.Stat(ctx, location)
		if err != nil {
			return damagedFacts(ctx, unknownVersion, err)
		}
		version = max(xxhash.Sum64String(info.Version), unknownVersion+1)
		if version == last.version {
			return last, nil
		}
	}
	found, err := c.readFacts(ctx, location)
	if err != nil {
		return damagedFacts(ctx, max(version, unknownVersion), err)
	}
	if !hasUUID {
		found.version = version
	}
	return found, nil
}

// unknownVersion is no file's version, so the file is read again.
const unknownVersion = 1

// damagedFacts passes on any error that is not the file's own fault.
func damagedFacts(ctx context.Context, version uint64, err error) (facts, error) {
	if !fault.Is(err, fault.Damaged) || ctx.Err() != nil {
		return facts{}, err
	}
	return facts{damaged: true, version: version}, nil
}

func (c *Catalog) readFacts(ctx context.Context, location string) (facts, error) {
	data, err := c.store.ReadAll(ctx, storage.Object{Location: location}, iceberg.MaxMetadataBytes)
	if err != nil {
		return facts{}, err
	}
	text, err := iceberg.PlainText(data)
	if err != nil {
		return facts{}, err
	}
	var stored struct {
		iceberg.Header
		Sequence json.Number `json:"last-sequence-number"`
		Log      []struct{}  `json:"metadata-log"`
	}
	if err := json.Unmarshal(text, &stored); err != nil {
		return facts{}, err
	}
	sequence, _ := stored.Sequence.Int64() // version 1 has none
	return facts{table: unique.Make(stored.UUID), updatedMs: stored.LastUpdatedMs, sequence: sequence, logLength: int32(len(stored.Log))}, nil
}
