package search

import (
	"cmp"
	"encoding/binary"
	"maps"
	"slices"
	"sync"

	"github.com/RoaringBitmap/roaring/v2"

	"bergfs/iceberg"
	"bergfs/internal/report/retained"
	"bergfs/resolver"
)

// storedFile is a file to read, or one deletion vector in a file.
type storedFile struct {
	location string
	kind     Kind
	entry    *iceberg.Entry
	// snapshots hold the file. It is empty for an orphan.
	snapshots *roaring.Bitmap
	// placings say which deletes reach a data file. There is one, unless the file was
	// removed and added again.
	placings []placing
	// mayMatch is false for a delete file whose statistics rule out a match.
	mayMatch bool
	// number orders the matches.
	number int
	// untested are the filter's columns that a delete file or an orphan does not store.
	untested []string
}

// placing is a data file as some snapshots have it.
type placing struct {
	sequence  int64
	partition *iceberg.Partition
	snapshots *roaring.Bitmap
}

// fileIndex takes the entries of all manifests. Data files are packed into notes, which
// spill. Delete files are held, as they are for a scan.
type fileIndex struct {
	plan  *plan
	files *resolver.Files

	mu         sync.Mutex
	partitions []*iceberg.Partition
	numbers    map[partitionKey]int
	byIdentity map[deleteKey]*storedFile
	// traces are by the location of the file that their entries are about.
	traces map[string][]*trace

	// deletes and keySets are set by finish. Each key set is the columns that some equality
	// deletes compare.
	deletes []*storedFile
	keySets [][]int
}

// partitionKey tells an incomplete partition by its address, since it equals no other.
type partitionKey struct {
	key        string
	incomplete *iceberg.Partition
}

type deleteKey struct {
	location         string
	offset, sequence int64
	partition        string
}

func newFileIndex(p *plan, files *resolver.Files) *fileIndex {
	return &fileIndex{
		plan:       p,
		files:      files,
		numbers:    map[partitionKey]int{},
		byIdentity: map[deleteKey]*storedFile{},
		traces:     map[string][]*trace{},
	}
}

// describe is a retained.Describer. A delete file gets the empty note.
func (x *fileIndex) describe(dst []byte, manifest *retained.Manifest, entry *iceberg.Entry, details *iceberg.Details) []byte {
	b := x.plan.bindingFor(manifest.Snapshots)
	mayMatch := b.widest.MayMatchFile(entry, details)
	left := b.traceIn(entry, details, mayMatch)

	x.mu.Lock()
	defer x.mu.Unlock()
	if left != nil {
		left.manifest = x.files.Locate(manifest.Path)
		left.snapshots = manifest.Snapshots
		location := x.files.Locate(entry.Path)
		x.traces[location] = append(x.traces[location], left)
	}
	switch {
	case entry.Status == iceberg.Deleted:
		return dst
	case entry.Content == iceberg.Data:
		return x.appendNote(dst, entry, mayMatch || x.plan.opensEveryFile)
	}
	x.addDelete(manifest, entry, mayMatch)
	return dst
}

func (x *fileIndex) addDelete(manifest *retained.Manifest, entry *iceberg.Entry, mayMatch bool) {
	key := deleteKey{location: x.files.Locate(entry.Path), offset: entry.Deletes.Offset, sequence: entry.Sequence, partition: entry.Partition.Key}
	file := x.byIdentity[key]
	if file == nil {
		file = &storedFile{location: key.location, kind: PositionDeleteFile, entry: new(*entry)}
		if entry.Content == iceberg.EqualityDeletes {
			file.kind = EqualityDeleteFile
		}
		x.byIdentity[key] = file
	}
	file.snapshots = retained.Union(file.snapshots, manifest.Snapshots)
	// A deletion vector holds no values.
	file.mayMatch = (file.mayMatch || mayMatch) && !entry.IsVector()
}

func (x *fileIndex) finish() {
	x.deletes = slices.SortedFunc(maps.Values(x.byIdentity), func(a, b *storedFile) int {
		return cmp.Or(iceberg.CompareEntries(a.entry, b.entry), cmp.Compare(a.entry.Deletes.Offset, b.entry.Deletes.Offset))
	})
	x.byIdentity = nil
	for i, file := range x.deletes {
		file.number = i
		if file.kind == EqualityDeleteFile && x.keySetOf(file.entry) < 0 {
			x.keySets = append(x.keySets, keyIDs(file.entry))
		}
	}
}

func keyIDs(entry *iceberg.Entry) []int {
	return slices.Compact(slices.Sorted(slices.Values(entry.Deletes.EqualityIDs)))
}

func (x *fileIndex) keySetOf(entry *iceberg.Entry) int {
	ids := keyIDs(entry)
	return slices.IndexFunc(x.keySets, func(set []int) bool { return slices.Equal(set, ids) })
}

// The bits of a note's first byte.
const (
	mayMatchBit = 1 << iota
	encryptedBit
)

// appendNote packs a data file's entry: its bits, its format, four numbers and its path.
func (x *fileIndex) appendNote(dst []byte, entry *iceberg.Entry, mayMatch bool) []byte {
	var bits byte
	if mayMatch {
		bits |= mayMatchBit
	}
	if entry.Encrypted {
		bits |= encryptedBit
	}
	dst = append(dst, bits, byte(entry.Format))
	for _, number := range []int64{entry.Size, entry.Records, entry.Sequence, x.numberOf(entry.Partition)} {
		dst = binary.AppendVarint(dst, number)
	}
	if mayMatch {
		dst = append(dst, entry.Path...)
	}
	return dst
}

func (x *fileIndex) numberOf(partition *iceberg.Partition) int64 {
	key := partitionKey{key: partition.Key}
	if !partition.IsComplete() {
		key.incomplete = partition
	}
	number, found := x.numbers[key]
	if !found {
		number = len(x.partitions)
		x.numbers[key] = number
		x.partitions = append(x.partitions, partition)
	}
	return int64(number)
}

func (x *fileIndex) readNote(note string) *iceberg.Entry {
	entry := &iceberg.Entry{Encrypted: note[0]&encryptedBit != 0, Format: iceberg.Format(note[1])}
	rest := []byte(note[2:])
	var partition int64
	for _, number := range []*int64{&entry.Size, &entry.Records, &entry.Sequence, &partition} {
		var length int
		*number, length = binary.Varint(rest)
		rest = rest[length:]
	}
	entry.Partition = x.partitions[partition]
	entry.Path = string(rest)
	return entry
}

// candidate returns a data file in which any of its manifests allows a match, or else nil.
func (x *fileIndex) candidate(file *retained.File) *storedFile {
	i := slices.IndexFunc(file.Claims, func(c retained.Claim) bool { return c.Note != "" && c.Note[0]&mayMatchBit != 0 })
	if i < 0 {
		return nil
	}
	data := &storedFile{location: file.Location, kind: DataFile, entry: x.readNote(file.Claims[i].Note), snapshots: file.Snapshots}
	for _, claim := range file.Claims {
		if claim.Note != "" {
			entry := x.readNote(claim.Note)
			data.placings = append(data.placings, placing{sequence: entry.Sequence, partition: entry.Partition, snapshots: claim.Snapshots})
		}
	}
	return data
}
