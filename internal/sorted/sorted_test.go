package sorted

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"runtime"
	"slices"
	"sort"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"bergfs/internal/fault"
)

type fakeScratch struct {
	bytes.Buffer
	isClosed atomic.Bool
}

func (s *fakeScratch) ReadAt(p []byte, offset int64) (int, error) {
	return bytes.NewReader(s.Bytes()).ReadAt(p, offset)
}

func (s *fakeScratch) Close() error {
	s.isClosed.Store(true)
	return nil
}

func spillingStore(memory int64) (*Store, *fakeScratch) {
	scratch := new(fakeScratch)
	return NewStore(Options{Memory: memory, NewScratch: func() (Scratch, error) { return scratch, nil }}), scratch
}

type pair struct{ key, value string }

// sortRandom returns a list of records with awkward keys, and what it should hold.
func sortRandom(t *testing.T, store *Store, sorters, each int) (*List, []pair) {
	random := rand.New(rand.NewPCG(1, uint64(sorters)))
	pieces := []string{"", "\x00", "a", "b", "\xfe", "a long shared piece"}
	var want []pair
	var runs []Range
	for range sorters {
		sorter := store.NewSorter()
		for range each {
			record := pair{value: fmt.Sprint(len(want))}
			for range random.IntN(7) {
				record.key += pieces[random.IntN(len(pieces))]
			}
			if random.IntN(500) == 0 {
				record.value += strings.Repeat("v", 2*blockBytes)
			}
			sorter.Add([]byte(record.key), []byte(record.value))
			want = append(want, record)
		}
		runs = append(runs, sorter.Runs()...)
	}
	slices.SortStableFunc(want, func(a, b pair) int { return strings.Compare(a.key, b.key) })
	list, err := store.Join(t.Context(), runs)
	require.NoError(t, err)
	return list, want
}

func checkList(t *testing.T, list *List, want []pair) {
	require.Equal(t, len(want), list.Len())
	cursor := list.Cursor()
	read := func(i int) {
		require.NoError(t, cursor.Read(i))
		require.Equal(t, want[i], pair{key: string(cursor.Key), value: string(cursor.Value)}, i)
	}
	for i := range want {
		read(i)
	}
	random := rand.New(rand.NewPCG(2, 2))
	for range min(len(want), 1000) {
		i := random.IntN(len(want))
		read(i)
		key := want[i].key + []string{"", "\x00", "c"}[random.IntN(3)]
		index, err := cursor.Search(key)
		require.NoError(t, err)
		require.Equal(t, sort.Search(len(want), func(i int) bool { return want[i].key >= key }), index)
		read(max(i-random.IntN(3), 0))
	}
}

func TestAListIsItsRecordsInStableOrder(t *testing.T) {
	for _, shape := range []struct{ sorters, each int }{{1, 0}, {1, 1}, {1, 20_000}, {maxMerged + 50, 20}} {
		const allowance = 100 << 10
		store, _ := spillingStore(allowance)
		list, want := sortRandom(t, store, shape.sorters, shape.each)
		checkList(t, list, want)
		assert.LessOrEqual(t, store.Held(), int64(allowance+blockBytes))
		assert.Equal(t, shape.each > 1, store.Spilled() > 0)
	}
}

func TestListsStayInMemoryIfTheDiskIsUnusable(t *testing.T) {
	var failures []error
	full := errors.New("full")
	store := NewStore(Options{
		NewScratch: func() (Scratch, error) { return nil, full },
		OnFailure:  func(err error) { failures = append(failures, err) },
	})
	list, want := sortRandom(t, store, 3, 1000)
	checkList(t, list, want)
	assert.Contains(t, failures, full)
}

func TestADamagedBlockIsAnError(t *testing.T) {
	store, scratch := spillingStore(0)
	writer := store.NewWriter()
	writer.Add([]byte("key"), []byte("value"))
	list := writer.Finish()
	scratch.Bytes()[3]++
	assert.True(t, fault.Is(list.Cursor().Read(0), fault.Damaged))
	scratch.Truncate(2)
	assert.True(t, fault.Is(list.Cursor().Read(0), fault.Damaged))
}

func TestCollectedListsGiveBackTheirSpace(t *testing.T) {
	store, scratch := spillingStore(blockBytes)
	sortRandom(t, store, 2, 2000)
	require.Positive(t, store.Spilled())
	store.filling = nil
	require.Eventually(t, func() bool {
		runtime.GC()
		return store.Held() == 0 && scratch.isClosed.Load()
	}, time.Minute, time.Millisecond)
}
