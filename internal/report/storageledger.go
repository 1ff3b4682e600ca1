package report

import (
	"context"
	"strconv"

	"github.com/RoaringBitmap/roaring/v2"

	"bergfs/iceberg"
	"bergfs/internal/parallel"
	"bergfs/internal/report/retained"
	"bergfs/resolver"
)

type fileKind uint8

const (
	dataKind fileKind = iota
	deleteKind
	metadataKind
)

func (u *Usage) addFile(kind fileKind, file Amount) {
	u.add(file)
	switch kind {
	case dataKind:
		u.Data.add(file)
	case deleteKind:
		u.Deletes.add(file)
	case metadataKind:
		u.Metadata.add(file)
	}
}

// ledger books each file under what keeps it.
type ledger struct {
	history *retained.History
	storage Storage
	keepers []retained.Keeper
	// kept has the snapshots that any ref keeps, and keptBy the keepers of each.
	kept   *roaring.Bitmap
	keptBy map[uint32][]int
	// held and heldAlone are by keeper.
	held, heldAlone []Amount
	// freed has the files that go with each snapshot, once all earlier ones have expired.
	freed []Amount
}

func newLedger(history *retained.History) *ledger {
	keepers := history.Keepers()
	l := &ledger{
		history:   history,
		keepers:   keepers,
		kept:      roaring.New(),
		keptBy:    map[uint32][]int{},
		held:      make([]Amount, len(keepers)),
		heldAlone: make([]Amount, len(keepers)),
		freed:     make([]Amount, len(history.Table.Snapshots)),
	}
	for i, keeper := range keepers {
		l.kept.Or(keeper.Snapshots)
		for _, index := range keeper.Snapshots.ToArray() {
			l.keptBy[index] = append(l.keptBy[index], i)
		}
	}
	return l
}

func (l *ledger) add(kind fileKind, size int64, snapshots *roaring.Bitmap) {
	file := Amount{Files: 1, Bytes: max(size, 0)}
	l.storage.Total.addFile(kind, file)
	if l.history.HasCurrent(snapshots) {
		l.storage.Live.addFile(kind, file)
		return
	}
	l.storage.History.addFile(kind, file)
	if !snapshots.Intersects(l.kept) {
		l.freed[snapshots.Maximum()].add(file)
		return
	}
	l.storage.KeptByRefs.addFile(kind, file)
	holders := map[int]bool{}
	for _, index := range roaring.And(snapshots, l.kept).ToArray() {
		for _, keeper := range l.keptBy[index] {
			holders[keeper] = true
		}
	}
	for keeper := range holders {
		l.held[keeper].add(file)
		if len(holders) == 1 {
			l.heldAlone[keeper].add(file)
		}
	}
}

// addFile takes the largest of a file's recorded sizes, so that no order of reading decides.
func (l *ledger) addFile(file *retained.File) error {
	kind := dataKind
	var largest int64
	for _, claim := range file.Claims {
		content, size := readSizeNote(claim.Note)
		largest = max(largest, size)
		if content != iceberg.Data {
			kind = deleteKind
		}
	}
	l.add(kind, largest, file.Snapshots)
	return nil
}

// metadataFiles holds each file once, by its location.
type metadataFiles struct {
	files      *resolver.Files
	byLocation map[string]*metadataFile
}

type metadataFile struct {
	resolver.File
	snapshots *roaring.Bitmap
}

func (m metadataFiles) add(file resolver.File, snapshots *roaring.Bitmap) {
	location := m.files.Locate(file.Path)
	if m.byLocation[location] == nil {
		m.byLocation[location] = &metadataFile{File: file}
	}
	known := m.byLocation[location]
	known.snapshots = retained.Union(known.snapshots, snapshots)
}

// measure asks the store about the files that have no recorded size.
func (m metadataFiles) measure(ctx context.Context) error {
	var unsized []*metadataFile
	for _, file := range m.byLocation {
		if file.Size <= 0 {
			unsized = append(unsized, file)
		}
	}
	return parallel.Each(ctx, len(unsized), parallel.Requests, func(ctx context.Context, i int) error {
		info, err := m.files.Stat(ctx, unsized[i].File)
		unsized[i].Size = info.Size
		return err
	})
}

func (l *ledger) addMetadata(ctx context.Context) error {
	table := l.history.Table
	found := metadataFiles{files: table.Files, byLocation: map[string]*metadataFile{}}
	for i, snapshot := range table.Snapshots {
		if list, hasList := table.Version(snapshot).ManifestList(); hasList {
			list.Size = l.history.ListBytes[i]
			found.add(list, roaring.BitmapOf(uint32(i)))
		}
	}
	for _, manifest := range l.history.Manifests {
		found.add(resolver.ManifestOf(&manifest.ManifestFile), manifest.Snapshots)
	}
	if err := found.measure(ctx); err != nil {
		return err
	}
	for _, statistics := range table.StatisticsFiles {
		// Some writers delete an expired snapshot's statistics, and go on listing them.
		if index, isRetained := l.history.Index(statistics.SnapshotID); isRetained {
			found.add(resolver.File{Path: statistics.Path, Size: statistics.Size}, roaring.BitmapOf(index))
		}
	}
	for _, file := range found.byLocation {
		l.add(metadataKind, file.Size, file.snapshots)
	}
	return nil
}

func (l *ledger) finish() *Storage {
	storage := l.storage
	storage.Snapshots = len(l.freed)
	storage.Expiry = l.expiry()
	storage.Refs = []RefUsage{}
	for i, keeper := range l.keepers {
		if l.held[i].Files > 0 {
			storage.Refs = append(storage.Refs, RefUsage{Name: keeper.Name, Type: keeper.Type, Keeps: l.held[i], Alone: l.heldAlone[i]})
		}
	}
	return &storage
}

func (l *ledger) expiry() []ExpiryStep {
	steps := make([]ExpiryStep, len(l.freed))
	var frees Amount
	expires := 0
	for i, snapshot := range l.history.Table.Snapshots {
		var keptBy []string
		for _, keeper := range l.keptBy[uint32(i)] {
			keptBy = append(keptBy, l.keepers[keeper].Name)
		}
		if keptBy == nil {
			expires++
		}
		frees.add(l.freed[i])
		steps[i] = ExpiryStep{
			SnapshotID:  strconv.FormatInt(snapshot.ID, 10),
			CommittedAt: committedAt(snapshot),
			KeptBy:      keptBy,
			Expires:     expires,
			Frees:       frees,
		}
	}
	return steps
}
