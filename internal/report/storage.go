package report

import (
	"context"
	"encoding/binary"
	"encoding/json"
	"io"
	"strconv"

	"bergfs/iceberg"
	"bergfs/internal/fault"
	"bergfs/internal/memory"
	"bergfs/internal/report/retained"
	"bergfs/resolver"
)

// defaultTargetBytes is Iceberg's default for write.target-file-size-bytes.
const defaultTargetBytes = 512 << 20

// Storage says what a table's retained snapshots store, going by their manifests. Each
// file counts once. The metadata.json files and orphans do not count.
type Storage struct {
	Snapshots int `json:"snapshots"`
	// Total is Live, which the current snapshot holds, and History, which only others do.
	Total   Usage `json:"total"`
	Live    Usage `json:"live"`
	History Usage `json:"history"`
	// KeptByRefs is the part of History that no expiry frees.
	KeptByRefs Usage `json:"kept-by-refs"`
	// Refs are the branches and tags that keep any of that.
	Refs []RefUsage `json:"refs"`
	// Expiry has a step for each snapshot, oldest first.
	Expiry      []ExpiryStep    `json:"expiry"`
	SmallFiles  SmallFiles      `json:"small-files"`
	Partitions  PartitionSpread `json:"partitions"`
	DeletedRows DeletedRows     `json:"deleted-rows"`
}

// Amount is some stored files.
type Amount struct {
	Files int64 `json:"files"`
	Bytes int64 `json:"bytes"`
}

func (a *Amount) add(other Amount) {
	a.Files += other.Files
	a.Bytes += other.Bytes
}

// Usage is an Amount, and how it divides by kind of file.
type Usage struct {
	Amount
	Data    Amount `json:"data"`
	Deletes Amount `json:"deletes"`
	// Metadata is manifest lists, manifests and statistics files.
	Metadata Amount `json:"metadata"`
}

// RefUsage is what a branch or a tag keeps beyond the current snapshot's files.
type RefUsage struct {
	Name string `json:"name"`
	// Type is branch or tag.
	Type  string `json:"type"`
	Keeps Amount `json:"keeps"`
	// Alone is the part that no other ref keeps, and that dropping this one lets expire.
	Alone Amount `json:"alone"`
}

// ExpiryStep is what expiring a snapshot and all earlier ones would do.
type ExpiryStep struct {
	SnapshotID  string `json:"snapshot-id"`
	CommittedAt string `json:"committed-at"`
	// KeptBy names the refs that keep this snapshot itself from expiring.
	KeptBy []string `json:"kept-by,omitempty"`
	// Expires counts the snapshots that would go.
	Expires int    `json:"expires"`
	Frees   Amount `json:"frees"`
}

// StorageOf reads each of a table's manifest lists and manifests once.
func StorageOf(ctx context.Context, table *resolver.Table) (*Storage, error) {
	if table.Err != nil {
		return nil, table.Err
	}
	if table.UnreadableSnapshots > 0 {
		return nil, fault.Damaged.Errorf("%s lists snapshots that cannot be read, so what they hold is not known", table.Location).
			WithRemedy("expire the odd snapshots with the engine that wrote them")
	}
	ctx = memory.Untracked(ctx)
	history, err := retained.Read(ctx, table, retained.Stop)
	if err != nil {
		return nil, err
	}
	live := newLiveFiles(table.Files.Lists(), targetFileBytes(table))
	files, err := history.Scan(ctx, nil, func(dst []byte, m *retained.Manifest, entry *iceberg.Entry, _ *iceberg.Details) []byte {
		if entry.Status != iceberg.Deleted && history.HasCurrent(m.Snapshots) {
			live.add(entry)
		}
		return appendSizeNote(dst, entry)
	})
	if err != nil {
		return nil, err
	}
	ledger := newLedger(history)
	if err := files.Each(ctx, ledger.addFile); err != nil {
		return nil, err
	}
	if err := ledger.addMetadata(ctx); err != nil {
		return nil, err
	}
	storage := ledger.finish()
	if err := live.describe(ctx, storage); err != nil {
		return nil, err
	}
	return storage, nil
}

// appendSizeNote keeps an entry's content and its file's size.
func appendSizeNote(dst []byte, entry *iceberg.Entry) []byte {
	return binary.AppendVarint(append(dst, byte(entry.Content)), entry.Size)
}

func readSizeNote(note string) (iceberg.Content, int64) {
	size, _ := binary.Varint([]byte(note[1:]))
	return iceberg.Content(note[0]), size
}

func targetFileBytes(table *resolver.Table) int64 {
	var stored struct {
		Properties struct {
			Target json.Number `json:"write.target-file-size-bytes"`
		} `json:"properties"`
	}
	if err := json.Unmarshal(table.Text, &stored); err != nil {
		return defaultTargetBytes
	}
	target, err := strconv.ParseInt(stored.Properties.Target.String(), 10, 64)
	if err != nil || target <= 0 {
		return defaultTargetBytes
	}
	return target
}

// WriteJSON writes storage.json.
func (s *Storage) WriteJSON(w io.Writer) error { return writeJSON(w, s) }
