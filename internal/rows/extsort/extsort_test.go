package extsort

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"bergfs/internal/fault"
)

// disk hands out spills in memory, and keeps count of them.
type disk struct {
	mu             sync.Mutex
	spills         []*memorySpill
	open, mostOpen int
	writeErr       error
}

type memorySpill struct {
	disk *disk
	data []byte
}

func (d *disk) newSpill() (Spill, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.open++
	d.spills, d.mostOpen = append(d.spills, &memorySpill{disk: d}), max(d.mostOpen, d.open)
	return d.spills[len(d.spills)-1], nil
}

func (s *memorySpill) Write(p []byte) (int, error) {
	s.data = append(s.data, p...)
	return len(p), s.disk.writeErr
}

func (s *memorySpill) ReadAt(p []byte, offset int64) (int, error) {
	return bytes.NewReader(s.data).ReadAt(p, offset)
}

func (s *memorySpill) Close() error {
	s.disk.mu.Lock()
	defer s.disk.mu.Unlock()
	s.disk.open--
	s.data = nil
	return nil
}

type total struct {
	key   string
	count int64
}

func collect(ctx context.Context, s *Sorter) (totals []total, err error) {
	err = s.Each(ctx, func(key []byte, count int64) error {
		totals = append(totals, total{string(key), count})
		return nil
	})
	return totals, err
}

func sorted(counts map[string]int64) (totals []total) {
	for _, key := range slices.Sorted(maps.Keys(counts)) {
		if counts[key] != 0 {
			totals = append(totals, total{key, counts[key]})
		}
	}
	return totals
}

// randomKey often ends in zeros, or shares its first eight bytes with others.
func randomKey(random *rand.Rand) string {
	key := []string{"", "8 bytes."}[random.IntN(2)]
	for range random.IntN(5) {
		key += []string{"\x00", "a", "\xff"}[random.IntN(3)]
	}
	return key
}

func TestSorterAgreesWithAMap(t *testing.T) {
	for _, limit := range []int{1000, 20_000, math.MaxInt} {
		t.Run(fmt.Sprint(limit), func(t *testing.T) {
			var d disk
			sorter, want, random := New(d.newSpill), map[string]int64{}, rand.New(rand.NewPCG(1, 2))
			var workers sync.WaitGroup
			for range 3 {
				items := []total{{strings.Repeat("huge", chunkBytes), 1}, {"sum beyond 32 bits", math.MaxInt32}}
				for range 1000 {
					items = append(items, total{randomKey(random), int64(2*random.IntN(2) - 1)})
				}
				for _, item := range items {
					want[item.key] += item.count
				}
				workers.Go(func() {
					buffer := sorter.NewBuffer(limit)
					for _, item := range items {
						assert.NoError(t, buffer.Add(t.Context(), []byte(item.key), int32(item.count)))
					}
				})
			}
			workers.Wait()
			got, err := collect(t.Context(), sorter)
			require.NoError(t, err)
			assert.True(t, slices.Equal(sorted(want), got))
			assert.Equal(t, limit == math.MaxInt, len(d.spills) == 0)
			require.NoError(t, sorter.Close())
			assert.Zero(t, d.open)
		})
	}
}

func TestHugeKeysKeepABufferNearItsLimit(t *testing.T) {
	const limit, spills = 8 * chunkBytes, 20
	var d disk
	sorter := New(d.newSpill)
	defer sorter.Close()
	buffer, huge, ordinary := sorter.NewBuffer(limit), make([]byte, chunkBytes+1), make([]byte, 1000)
	for i := 0; len(d.spills) < spills; i++ {
		key := ordinary
		if i%500 == 0 {
			key = huge
		}
		require.NoError(t, buffer.Add(t.Context(), key, 1))
	}
	held := 0
	for _, chunk := range buffer.chunks {
		held += cap(chunk)
	}
	assert.LessOrEqual(t, held, 2*limit)
}

func TestRunsMergeOverSeveralLevels(t *testing.T) {
	var d disk
	sorter, want, random := New(d.newSpill), map[string]int64{}, rand.New(rand.NewPCG(3, 4))
	buffer := sorter.NewBuffer(1) // every key is a run
	for range maxRuns*maxRuns + maxRuns + 2 {
		key, count := randomKey(random), int32(2*random.IntN(2)-1)
		want[key] += int64(count)
		require.NoError(t, buffer.Add(t.Context(), []byte(key), count))
	}
	var levels []int
	for _, r := range sorter.runs {
		levels = append(levels, r.level)
	}
	assert.ElementsMatch(t, []int{2, 1, 0}, levels)
	assert.LessOrEqual(t, d.mostOpen, 2*maxRuns+2)
	got, err := collect(t.Context(), sorter)
	require.NoError(t, err)
	assert.Equal(t, sorted(want), got)
	require.NoError(t, sorter.Close())
	assert.Zero(t, d.open)
}

// spilled returns a sorter with one run of some keys, and one key in memory.
func spilled(t *testing.T, d *disk, keys int) (*Sorter, error) {
	sorter := New(d.newSpill)
	const keyBytes = 8
	buffer := sorter.NewBuffer(keys * (keyBytes + itemBytes))
	var err error
	for i := 0; i <= keys && err == nil; i++ {
		err = buffer.Add(t.Context(), binary.BigEndian.AppendUint64(nil, uint64(i)), 1)
	}
	return sorter, err
}

func TestADamagedSpillNeverGivesOtherKeys(t *testing.T) {
	var d disk
	sorter, err := spilled(t, &d, 40)
	require.NoError(t, err)
	want, err := collect(t.Context(), sorter)
	require.NoError(t, err)
	require.Len(t, want, 41)
	spill, whole := d.spills[0], d.spills[0].data
	for i := range whole {
		spill.data = whole[:i]
		_, err := collect(t.Context(), sorter)
		require.ErrorContains(t, err, "damaged", "cut at byte %d", i)

		spill.data = bytes.Clone(whole)
		spill.data[i] ^= 0x81
		if got, err := collect(t.Context(), sorter); err == nil {
			require.Equal(t, want, got, "changed at byte %d", i)
		}
	}
}

func TestAPanicWhileSortingIsAnError(t *testing.T) {
	s := New(new(disk).newSpill)
	buffer := s.NewBuffer(1 << 20)
	for range 2 {
		require.NoError(t, buffer.Add(t.Context(), []byte("key"), 1))
	}
	buffer.chunks = nil
	_, err := collect(t.Context(), s)
	assert.ErrorAs(t, err, new(*fault.Panic))
}

func TestFailuresReachTheCaller(t *testing.T) {
	failure := errors.New("no space left")
	full := &disk{writeErr: failure}
	_, err := spilled(t, full, 10)
	assert.ErrorIs(t, err, failure)
	assert.Zero(t, full.open)

	buffer := New(func() (Spill, error) { return nil, failure }).NewBuffer(1)
	require.NoError(t, buffer.Add(t.Context(), nil, 1))
	assert.ErrorIs(t, buffer.Add(t.Context(), nil, 1), failure)

	sorter, err := spilled(t, new(disk), 10)
	require.NoError(t, err)
	assert.ErrorIs(t, sorter.Each(t.Context(), func([]byte, int64) error { return failure }), failure)
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, err = collect(ctx, sorter)
	assert.ErrorIs(t, err, context.Canceled)
}

func BenchmarkSort(b *testing.B) {
	const keys, keyBytes = 200_000, 64
	for name, limit := range map[string]int{"memory": math.MaxInt, "spilling": 2 << 20} {
		b.Run(name, func(b *testing.B) {
			b.SetBytes(keys * keyBytes)
			key := make([]byte, keyBytes)
			for b.Loop() {
				sorter, random := New(new(disk).newSpill), rand.New(rand.NewPCG(1, 2))
				buffer := sorter.NewBuffer(limit)
				for range keys {
					binary.BigEndian.PutUint64(key, random.Uint64())
					if err := buffer.Add(b.Context(), key, 1); err != nil {
						b.Fatal(err)
					}
				}
				require.NoError(b, sorter.Each(b.Context(), func([]byte, int64) error { return nil }))
				require.NoError(b, sorter.Close())
			}
		})
	}
}
