package inventory

import (
	"encoding/binary"
	"fmt"
	"strings"
	"sync"

	"bergfs/iceberg"
)

// shapes number the specs and types that partitions have had, so that a record needs
// only a number and the partition's key. A table has a few.
type shapes struct {
	mu      sync.RWMutex
	numbers map[string]int
	samples []*iceberg.Partition
}

func (s *shapes) numberOf(partition *iceberg.Partition) int {
	description := fmt.Sprintf("%#v %#v", *partition.Spec, partition.Types)
	s.mu.Lock()
	defer s.mu.Unlock()
	number, isKnown := s.numbers[description]
	if isKnown {
		return number
	}
	if s.numbers == nil {
		s.numbers = map[string]int{}
	}
	s.numbers[description] = len(s.samples)
	s.samples = append(s.samples, partition)
	return len(s.samples) - 1
}

func (s *shapes) partition(number int, key string) *iceberg.Partition {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.samples[number].Sibling(key)
}

// shapeKey is equal for partitions that were decoded alike, and is quick to compare.
type shapeKey struct {
	spec  *iceberg.Spec
	types *iceberg.Type
}

// encoder makes the values of records. What neighbours have in common comes first, since
// a list stores only what follows the first difference.
type encoder struct {
	shapes *shapes
	known  map[shapeKey]int
	last   *iceberg.Partition
	shape  int
	value  []byte
}

// encode returns a value that is valid until the next call. KeyEnd is how the record's key
// ends, and is left out of the path if that ends so too. Position is the entry's place
// in its batch.
func (e *encoder) encode(entry *iceberg.Entry, keyEnd string, position int) []byte {
	encrypted := byte(0)
	if entry.Encrypted {
		encrypted = 1
	}
	pathStart, _ := strings.CutSuffix(entry.Path, keyEnd)
	value := e.value[:0]
	value = append(value, byte(entry.Status), byte(entry.Content), byte(entry.Format), encrypted)
	value = binary.AppendVarint(value, int64(e.shapeOf(entry.Partition)))
	value = appendText(value, entry.Partition.Key)
	value = appendText(value, pathStart)
	value = binary.LittleEndian.AppendUint64(value, uint64(entry.SnapshotID))
	value = binary.AppendVarint(value, entry.Sequence)
	value = binary.AppendVarint(value, entry.FileSequence)
	value = binary.AppendVarint(value, int64(len(entry.Path)-len(pathStart)))
	value = binary.AppendVarint(value, entry.Records)
	value = binary.AppendVarint(value, entry.Size)
	value = binary.AppendVarint(value, entry.FirstRowID)
	e.value = binary.AppendVarint(value, int64(position))
	return e.value
}

func appendText(value []byte, text string) []byte {
	return append(binary.AppendVarint(value, int64(len(text))), text...)
}

func (e *encoder) shapeOf(partition *iceberg.Partition) int {
	if partition == e.last {
		return e.shape
	}
	key := shapeKey{spec: partition.Spec}
	if len(partition.Types) > 0 {
		key.types = &partition.Types[0]
	}
	shape, isKnown := e.known[key]
	if !isKnown {
		if e.known == nil {
			e.known = map[shapeKey]int{}
		}
		shape = e.shapes.numberOf(partition)
		e.known[key] = shape
	}
	e.last = partition
	e.shape = shape
	return shape
}

// flagBytes is the length of the fields that come before a value's shape.
const flagBytes = 4

// record is a key and a value, taken apart without copying.
type record struct {
	flags              []byte
	shape              int
	partitionKey       []byte
	pathStart, pathEnd []byte
	snapshotID         int64
	sequence           int64
	fileSequence       int64
	// rest has the fields that a listing does not need.
	rest fields
}

func parseRecord(key, value []byte) record {
	r := record{flags: value[:flagBytes], rest: value[flagBytes:]}
	r.shape = int(r.rest.number())
	r.partitionKey = r.rest.text()
	r.pathStart = r.rest.text()
	r.snapshotID = int64(binary.LittleEndian.Uint64(r.rest.take(8)))
	r.sequence = r.rest.number()
	r.fileSequence = r.rest.number()
	r.pathEnd = key[len(key)-int(r.rest.number()):]
	return r
}

func (r *record) path() string {
	var path strings.Builder
	path.Grow(len(r.pathStart) + len(r.pathEnd))
	path.Write(r.pathStart)
	path.Write(r.pathEnd)
	return path.String()
}

// fields is the part of a value that has not been read.
type fields []byte

func (f *fields) number() int64 {
	n, size := binary.Varint(*f)
	*f = (*f)[size:]
	return n
}

func (f *fields) take(length int) []byte {
	taken := (*f)[:length]
	*f = (*f)[length:]
	return taken
}

func (f *fields) text() []byte { return f.take(int(f.number())) }

// decoder turns records back into entries. Neighbours share their partition.
type decoder struct {
	shapes *shapes
	last   *iceberg.Partition
	shape  int
}

func (d *decoder) decode(key, value []byte) (entry *iceberg.Entry, position int) {
	r := parseRecord(key, value)
	if d.last == nil || d.shape != r.shape || d.last.Key != string(r.partitionKey) {
		d.last = d.shapes.partition(r.shape, string(r.partitionKey))
		d.shape = r.shape
	}
	entry = &iceberg.Entry{
		Path:         r.path(),
		Partition:    d.last,
		SnapshotID:   r.snapshotID,
		Sequence:     r.sequence,
		FileSequence: r.fileSequence,
		Status:       iceberg.Status(r.flags[0]),
		Content:      iceberg.Content(r.flags[1]),
		Format:       iceberg.Format(r.flags[2]),
		Encrypted:    r.flags[3] != 0,
	}
	entry.Records = r.rest.number()
	entry.Size = r.rest.number()
	entry.FirstRowID = r.rest.number()
	return entry, int(r.rest.number())
}
