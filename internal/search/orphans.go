package search

import (
	"bytes"
	"context"
	"errors"
	"io"
	"io/fs"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/RoaringBitmap/roaring/v2"

	"bergfs/iceberg"
	"bergfs/internal/avro"
	"bergfs/internal/fault"
	"bergfs/internal/storage"
	"bergfs/internal/verify/survey"
)

// maxManifestBytes is far above the 8 MB at which writers start a new manifest.
const maxManifestBytes = 1 << 30

// inspectOrphan is the remedy for an orphan that cannot be checked.
const inspectOrphan = "look into it by other means, and move or delete it"

// formatsByMagic tells a file's format, since an orphan's name may be any.
var formatsByMagic = map[string]iceberg.Format{"PAR1": iceberg.Parquet, "ORC": iceberg.ORC, "Obj\x01": iceberg.Avro, "PFA1": iceberg.Puffin}

// orphanMatches are the values that orphans hold outside rows.
type orphanMatches struct {
	mu  sync.Mutex
	all []*Match
}

func (m *orphanMatches) add(file *storedFile, about string, clues []clue) {
	if clues == nil {
		return
	}
	match := &Match{File: file.location, Kind: file.kind, State: Orphan, About: about}
	match.Row, match.Place = spellClues(clues)
	m.mu.Lock()
	defer m.mu.Unlock()
	m.all = append(m.all, match)
}

func (s *tableSearch) searchOrphans(ctx context.Context) error {
	var files []*storedFile
	for _, location := range slices.Sorted(maps.Values(s.strays)) {
		if !survey.IsMetadataFile(location) {
			files = append(files, &storedFile{location: location, kind: UnlistedFile, snapshots: roaring.New(), number: len(files)})
		}
	}
	s.outcome.Files += len(files)
	found := newMatchList(s.table.Files.Lists())
	values := &orphanMatches{}
	err := s.eachFile(ctx, files, func(ctx context.Context, file *storedFile) error {
		values.add(file, file.location, s.cluesInPath(file.location))
		return s.searchOrphan(ctx, file, found, values)
	})
	if err != nil {
		return err
	}
	if err := found.each(ctx, func(row *foundRow) error { return s.printRow(row, Orphan, nil) }); err != nil {
		return err
	}
	slices.SortStableFunc(values.all, func(a, b *Match) int { return strings.Compare(a.File, b.File) })
	for _, match := range values.all {
		if s.matchedFiles[match.File] {
			continue
		}
		match.Holding = s.holders.orphanHolding(deleteOrphan)
		if err := s.print(match); err != nil {
			return err
		}
	}
	return s.printEmptyDirs()
}

// cluesInPath returns the matching values in the directories that lead from the table's to a file.
func (s *tableSearch) cluesInPath(location string) []clue {
	b := s.plan.bindings[0]
	return b.satisfying(b.pathClues(strings.TrimPrefix(location, s.table.Files.Dir)))
}

// printEmptyDirs covers the partitions' directories that stay on a disk once their files are deleted.
func (s *tableSearch) printEmptyDirs() error {
	for _, dir := range s.emptyDirs {
		clues := s.cluesInPath(dir + "/")
		if clues == nil {
			continue
		}
		match := &Match{File: dir, Kind: EmptyDirectory, State: Orphan, About: dir, Holding: s.holders.orphanHolding(deleteEmptyDirs)}
		match.Row, match.Place = spellClues(clues)
		if err := s.print(match); err != nil {
			return err
		}
	}
	return nil
}

// What an orphan turns out to be.
type orphanKind uint8

const (
	withoutValues orphanKind = iota
	withRows
	orphanManifest
	orphanList
)

func (s *tableSearch) searchOrphan(ctx context.Context, file *storedFile, found *matchList, values *orphanMatches) error {
	kind, err := s.identify(ctx, file)
	switch {
	case errors.Is(err, fs.ErrNotExist): // It has been deleted since the listing.
		return nil
	case err != nil || kind == withoutValues:
		return err
	case kind == withRows:
		return s.withFile(ctx, file, func(r reading) error { return r.searchPartial(ctx, found) })
	}
	data, err := s.table.Files.Store().ReadAll(ctx, storage.Object{Location: file.location}, maxManifestBytes)
	if err != nil {
		return err
	}
	file.kind = ManifestFile
	if kind == orphanList {
		return s.searchOrphanList(file, data, values)
	}
	b := s.plan.bindings[0]
	manifest := &iceberg.ManifestFile{Path: file.location, SpecID: iceberg.Absent}
	return iceberg.ScanManifest(data, manifest, s.table.Definitions, s.plan.readsColumn, func(entry *iceberg.Entry, details *iceberg.Details) error {
		clues := slices.Concat(b.partitionClues(entry.Partition), b.boundClues(details), b.pathClues(entry.Path))
		values.add(file, s.table.Files.Locate(entry.Path), b.satisfying(clues))
		return nil
	})
}

// searchOrphanList looks at the bounds of partition values that a list has for each manifest.
func (s *tableSearch) searchOrphanList(file *storedFile, data []byte, values *orphanMatches) error {
	manifests, err := iceberg.ReadManifestList(data, new(iceberg.Snapshot))
	b := s.plan.bindings[0]
	for _, manifest := range manifests {
		spec := s.table.Spec(manifest.SpecID)
		if spec == nil || len(spec.Fields) != len(manifest.Partitions) {
			continue
		}
		var details iceberg.Details
		for i, field := range spec.Fields {
			if summary := manifest.Partitions[i]; field.Transform.String() == "identity" {
				details.Columns = append(details.Columns, iceberg.ColumnStats{ID: field.SourceID, Lower: summary.Lower, Upper: summary.Upper})
			}
		}
		values.add(file, s.table.Files.Locate(manifest.Path), b.satisfying(b.boundClues(&details)))
	}
	return err
}

// identify reads the start of an orphan, and gives it an entry.
func (s *tableSearch) identify(ctx context.Context, file *storedFile) (orphanKind, error) {
	const magicBytes = 4
	stored, err := s.table.Files.Store().Open(ctx, storage.Object{Location: file.location})
	if err != nil {
		return withoutValues, err
	}
	defer stored.Close()
	reader := storage.ReaderAt(ctx, stored)
	start, err := io.ReadAll(io.NewSectionReader(reader, 0, min(magicBytes, stored.Size())))
	if err != nil || len(start) == 0 {
		return withoutValues, err
	}
	// Like an equality delete file, an orphan may hold any of the columns, and has no partition.
	file.entry = &iceberg.Entry{
		Path:      file.location,
		Partition: &iceberg.Partition{Spec: new(iceberg.Spec)},
		Content:   iceberg.EqualityDeletes,
		Records:   iceberg.Absent,
		Size:      stored.Size(),
	}
	for magic, format := range formatsByMagic {
		if bytes.HasPrefix(start, []byte(magic)) {
			file.entry.Format = format
		}
	}
	switch file.entry.Format {
	case iceberg.UnknownFormat:
		return withoutValues, fault.Unsupported.Errorf("this orphan is not Parquet, ORC, Avro or Puffin").
			WithRemedy(inspectOrphan)
	case iceberg.Puffin:
		return withoutValues, nil
	case iceberg.Avro:
		return identifyAvro(reader, stored.Size())
	}
	return withRows, nil
}

func identifyAvro(reader io.ReaderAt, size int64) (orphanKind, error) {
	container, err := avro.Open(reader, size)
	if err != nil {
		return withoutValues, err
	}
	has := func(name string) bool {
		return slices.ContainsFunc(container.Schema.Fields, func(f avro.Field) bool { return f.Name == name })
	}
	switch {
	case has("status") && has("data_file"):
		return orphanManifest, nil
	case has("manifest_path") && has("manifest_length"):
		return orphanList, nil
	}
	return withRows, nil
}
