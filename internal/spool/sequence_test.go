package spool

import (
	"io"
	"math/rand/v2"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"bergfs/internal/storage"
)

const mebibyte = 1 << 20

func TestEveryRangeOfASequenceReadsTheSame(t *testing.T) {
	const whole = "abcdefg"
	for _, limit := range []int64{0, mebibyte} {
		var runs []Run
		for _, text := range []string{"", "c", "", "defg", ""} {
			runs = append(runs, (&fakeMaker{data: []byte(text)}).run(2))
		}
		file := openRuns(t, open(t, t.TempDir(), limit), "ab", runs...)
		require.EqualValues(t, len(whole), file.Size())
		for start := range len(whole) + 1 {
			for end := start + 1; end < len(whole)+3; end++ {
				buffer := make([]byte, end-start)
				n, err := file.ReadAt(t.Context(), buffer, int64(start))
				assert.Equal(t, whole[start:min(end, len(whole))], string(buffer[:n]))
				if end > len(whole) {
					assert.ErrorIs(t, err, io.EOF)
				} else {
					assert.NoError(t, err)
				}
			}
		}
	}
}

// The kernel sends a few reads at once, through any of an inode's handles.
func TestReadsThatAreSlightlyOutOfOrderCostOnePass(t *testing.T) {
	for _, spacing := range []int64{0, mebibyte} {
		s := open(t, t.TempDir(), 0)
		maker := randomMaker(24*mebibyte + 7)
		handles := []storage.File{openRuns(t, s, "", maker.run(spacing)), openRuns(t, s, "", maker.run(spacing))}
		random := rand.New(rand.NewPCG(1, 2))
		const length = mebibyte / 2
		for first := 0; first < len(maker.data); first += 4 * length {
			var reads sync.WaitGroup
			for _, i := range random.Perm(4) {
				if offset := first + i*length; offset < len(maker.data) {
					reads.Go(func() { checkRange(t, handles[i%2], maker.data, offset, length) })
				}
			}
			reads.Wait()
		}
		assert.EqualValues(t, 1, maker.starts.Load())
	}
}

func TestASeekStartsAtThePointBeforeIt(t *testing.T) {
	s := open(t, t.TempDir(), 1<<30)
	maker := randomMaker(24 * mebibyte)
	file := openRuns(t, s, "", maker.run(mebibyte))
	checkRange(t, file, maker.data, 12*mebibyte+5, 10)
	checkRange(t, file, maker.data, len(maker.data)-10, 10)
	assert.LessOrEqual(t, maker.written.Load(), int64(2*mebibyte))
	_, isKept := s.KeptSize(maker.run(0).Key)
	assert.False(t, isKept)
}

func TestMoreReadersThanWindowsAllGetTheirBytes(t *testing.T) {
	s := open(t, t.TempDir(), 0)
	var runs []Run
	whole := []byte("header")
	for i, size := range []int{9 * mebibyte, 10, 0, 300_000, 5 * mebibyte, 6 * mebibyte} {
		maker := randomMaker(size)
		runs = append(runs, maker.run(int64(i%4)*300_001))
		whole = append(whole, maker.data...)
	}
	file := openRuns(t, s, "header", runs...)
	var readers sync.WaitGroup
	for seed := range uint64(6) {
		readers.Go(func() {
			random := rand.New(rand.NewPCG(seed, 2))
			for range 10 {
				checkRange(t, file, whole, random.IntN(len(whole)), 1<<random.IntN(24))
			}
		})
	}
	readers.Wait()
}

func TestOnlyAReaderWhoGoesOnStartsTheNextRuns(t *testing.T) {
	s := open(t, t.TempDir(), 0)
	var runs []Run
	var makers []*fakeMaker
	var whole []byte
	for i := range 50 {
		maker := randomMaker(1000 + i)
		makers = append(makers, maker)
		runs = append(runs, maker.run(0))
		whole = append(whole, maker.data...)
	}
	file := openRuns(t, s, "", runs...)
	checkRange(t, file, whole, 0, 500)
	assert.Zero(t, makers[1].starts.Load())

	for offset := 500; offset < len(whole); offset += 500 {
		checkRange(t, file, whole, offset, 500)
	}
	for _, maker := range makers {
		assert.EqualValues(t, 1, maker.starts.Load())
	}
}
