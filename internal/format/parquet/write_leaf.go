package parquet

import (
	"fmt"
	"hash/fnv"
	"slices"

	parquetgo "github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/format"

	"bergfs/internal/format/column"
)

const (
	// maxBoundSize keeps long strings out of the footer.
	maxBoundSize = 256
	// minDictionaryValues is about where a dictionary starts to pay for its page.
	minDictionaryValues = 64
)

// leafWriter hands one column's values to its column writer.
type leafWriter struct {
	primitive
	place
	// writer is nil while the first values of a chunk gather in sample.
	writer        *parquetgo.ColumnWriter
	sample        []parquetgo.Value
	sampleLevels  []parquetgo.Value
	pending       []parquetgo.Value
	hasDictionary bool
	// unbounded is set once the chunk has a value with no place in the bounds, such as NaN.
	unbounded bool
}

func newLeafWriter(e *element, at place) *leafWriter {
	p, _ := primitiveOf(e)
	return &leafWriter{primitive: p, place: at}
}

func (l *leafWriter) write(v *column.Vector, entries []entry) error {
	run := valueRuns.Get().(*valueRun)
	defer valueRuns.Put(run)
	for some := range slices.Chunk(entries, runLength) {
		levels, present := run.split(some)
		values, fits := l.convert(run, v, present)
		if !fits {
			return fmt.Errorf("column %q holds a value that does not fit its type, %s", l.name(), v.Type)
		}
		if l.writer == nil {
			l.addToSample(levels, values)
		} else if err := l.send(levels, values); err != nil {
			return err
		}
	}
	return nil
}

func (l *leafWriter) addToSample(levels, values []parquetgo.Value) {
	l.sampleLevels = append(l.sampleLevels, levels...)
	l.sample = slices.Grow(l.sample, len(values))
	for _, value := range values {
		l.sample = append(l.sample, value.Clone())
	}
}

// send gives the column writer only the levels, and columnBuffer fetches the values that
// go with them. Setting the levels on each value would make writing about a third slower.
func (l *leafWriter) send(levels, values []parquetgo.Value) error {
	l.pending = values
	_, err := l.writer.WriteRowValues(levels)
	l.pending = nil
	return err
}

// takePending returns the next values of those that are being sent.
func (l *leafWriter) takePending(count int) []parquetgo.Value {
	taken := l.pending[:count]
	l.pending = l.pending[count:]
	return taken
}

// chooseEncoding gives the chunk a dictionary if at least a quarter of the sample's
// values have come before. A run of one value counts once, as zstd shrinks it anyway.
func (l *leafWriter) chooseEncoding() {
	l.hasDictionary = false
	if l.physical == format.Boolean || len(l.sample) < minDictionaryValues {
		return
	}
	keys := make([]uint64, 0, len(l.sample))
	for _, value := range l.sample {
		keys = append(keys, sampleKey(value))
	}
	keys = slices.Compact(keys)
	runs := len(keys)
	slices.Sort(keys)
	distinct := len(slices.Compact(keys))
	l.hasDictionary = runs >= minDictionaryValues && 4*distinct <= 3*runs
}

// sampleKey is a number that equal values share. The hash has no seed, so that every
// run chooses the same encodings.
func sampleKey(value parquetgo.Value) uint64 {
	if value.Kind() != parquetgo.ByteArray && value.Kind() != parquetgo.FixedLenByteArray {
		return value.Uint64()
	}
	hash := fnv.New64a()
	_, _ = hash.Write(value.ByteArray())
	return hash.Sum64()
}

// beginChunk passes the sample to the chunk's writer, which also takes the later values.
func (l *leafWriter) beginChunk(writer *parquetgo.ColumnWriter) error {
	l.writer = writer
	err := l.send(l.sampleLevels, l.sample)
	l.sample = nil
	l.sampleLevels = nil
	return err
}

func (l *leafWriter) endChunk() {
	l.writer = nil
	l.unbounded = false
}
