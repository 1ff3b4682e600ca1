package keyfile

import (
	"fmt"
	"math/rand/v2"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"bergfs/internal/rows/extsort"
)

func TestAnIndexAnswersAsAMapDoes(t *testing.T) {
	const distinct = 200_000
	keyOf := func(i int) []byte {
		if i == 1 {
			return []byte(strings.Repeat("huge", windowBytes))
		}
		return fmt.Append(nil, i)
	}
	for _, count := range []int{0, 3, distinct} {
		dir := t.TempDir()
		builder, err := NewBuilder(func() (extsort.Spill, error) { return os.CreateTemp(dir, "") }, int64(8*count))
		require.NoError(t, err)
		random := rand.New(rand.NewPCG(1, 2))
		want := map[uint64]int32{}
		for i := range count {
			key := random.IntN(distinct)
			if i < 2 || i%10 == 0 {
				key = i % 2
			}
			number := random.Int32N(1000)
			want[uint64(key)] = max(want[uint64(key)], number)
			require.NoError(t, builder.Add(keyOf(key), number))
		}
		index, err := builder.Finish(t.Context())
		require.NoError(t, err)
		require.NoError(t, builder.Close())

		got := map[uint64]int32{}
		lookup := index.NewLookup(func(tag uint64, number int32) { got[tag] = number })
		for key := range distinct {
			require.NoError(t, lookup.Add(keyOf(key), uint64(key)))
		}
		require.NoError(t, lookup.Flush())
		assert.Equal(t, want, got)
		start, end := lookup.extentOf(uint64(index.bucketOf(keyOf(0))) << 32)
		if count == distinct {
			assert.Less(t, end-start, int64(1000), "a repeated key is kept once")
		}
		require.NoError(t, index.Close())
	}
}
