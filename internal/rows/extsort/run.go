package extsort

import (
	"bufio"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"

	"github.com/klauspost/compress/s2"
)

// blockBytes keeps the memory for reading a run small, as many are read at once.
const blockBytes = 128 << 10

// run is sorted keys in a file: compressed, and so also checksummed.
type run struct {
	Spill
	keys  int64
	level int
}

func writeRun(ctx context.Context, spill Spill, level int, sources []source) (*run, error) {
	r := &run{Spill: spill, level: level}
	writer := s2.NewWriter(spill, s2.WriterBlockSize(blockBytes), s2.WriterConcurrency(1))
	var record []byte
	err := merge(ctx, sources, func(key []byte, total int64) error {
		r.keys++
		record = append(binary.AppendUvarint(binary.AppendVarint(record[:0], total), uint64(len(key))), key...)
		_, err := writer.Write(record)
		return err
	})
	if closed := writer.Close(); err == nil {
		err = closed
	}
	return r, err
}

func (r *run) source() source {
	reader := bufio.NewReader(s2.NewReader(io.NewSectionReader(r, 0, math.MaxInt64), s2.ReaderMaxBlockSize(blockBytes)))
	left := r.keys
	var key []byte
	return func() ([]byte, int64, error) {
		if left--; left < 0 {
			return nil, 0, io.EOF
		}
		count, err := binary.ReadVarint(reader)
		var length uint64
		if err == nil {
			length, err = binary.ReadUvarint(reader)
		}
		if err == nil {
			key = slices.Grow(key[:0], int(length))[:length]
			_, err = io.ReadFull(reader, key)
		}
		if err != nil { // not wrapped, so that an early end cannot pass for the real one
			return nil, 0, fmt.Errorf("a temporary file in the disk cache is damaged: %s", err.Error())
		}
		return key, count, nil
	}
}

func sourcesOf(runs []*run) []source {
	sources := make([]source, len(runs))
	for i, r := range runs {
		sources[i] = r.source()
	}
	return sources
}

func closeRuns(runs []*run) (err error) {
	for _, r := range runs {
		err = errors.Join(err, r.Close())
	}
	return err
}
