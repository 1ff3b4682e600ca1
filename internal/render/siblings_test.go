package render

import (
	"context"
	"fmt"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"bergfs/cache"
	"bergfs/iceberg"
	"bergfs/internal/fault"
	"bergfs/internal/monitor"
	"bergfs/internal/rows"
	"bergfs/internal/spool"
)

const (
	roundTrip = time.Second
	timeout   = time.Minute
)

// distantSource has parts that take a round trip to read, or a timeout to fail.
type distantSource struct {
	rows.Source
	isDown atomic.Bool
	reads  atomic.Int64
}

func (s *distantSource) Len() int             { return 300 }
func (s *distantSource) Workers() int         { return 64 }
func (s *distantSource) Part(i int) rows.Part { return distantPart{source: s, index: i} }

type distantPart struct {
	rows.EmptyPart
	source *distantSource
	index  int
}

func (p distantPart) Key(context.Context) (string, error) { return fmt.Sprint(p.index), nil }

func (p distantPart) Read(ctx context.Context, consumer rows.Consumer) error {
	p.source.reads.Add(1)
	if !p.source.isDown.Load() {
		time.Sleep(roundTrip)
		return consumer.Finish()
	}
	select {
	case <-time.After(timeout):
	case <-ctx.Done():
	}
	return fault.Unavailable.Errorf("the store is down")
}

// withDistantParts runs a test under a simulated clock.
func withDistantParts(t *testing.T, test func(t *testing.T, source *distantSource, stat func(place int) error)) {
	synctest.Test(t, func(t *testing.T) {
		values := cache.NewMemory(1 << 20)
		watcher := monitor.New(monitor.Options{Output: t.Output()})
		renderer := New(values, spool.New(spool.Options{Memory: values, Disk: cache.NewDisk(t.TempDir(), 0), Monitor: watcher}), watcher)
		source := &distantSource{Source: rows.Single("source", &iceberg.Type{Kind: iceberg.Struct}, rows.EmptyPart{})}
		listing := Listing{Source: source, IndexAt: func(place int) (int, error) { return source.Len() - 1 - place, nil }}
		test(t, source, func(place int) error {
			file, err := renderer.Listed(listing, place, CSV{})
			require.NoError(t, err)
			_, err = file.Size(t.Context(), ToShow)
			return err
		})
		time.Sleep(10 * timeout)
	})
}

func TestStatsOfAllPartsWaitSideBySide(t *testing.T) {
	for _, stride := range []int{1, 299, 77} {
		withDistantParts(t, func(t *testing.T, source *distantSource, stat func(int) error) {
			started := time.Now()
			for i := range source.Len() {
				require.NoError(t, stat(i*stride%source.Len()))
			}
			// All at once take five round trips.
			assert.LessOrEqual(t, time.Since(started), 8*roundTrip, stride)
			assert.EqualValues(t, source.Len(), source.reads.Load())
		})
	}
}

func TestAFewStatsDoNotCostTheWholeTable(t *testing.T) {
	withDistantParts(t, func(t *testing.T, source *distantSource, stat func(int) error) {
		require.NoError(t, stat(7))
		require.NoError(t, stat(7))
		time.Sleep(timeout)
		require.NoError(t, stat(8))
		time.Sleep(roundTrip)
		assert.EqualValues(t, 2, source.reads.Load())

		require.NoError(t, stat(9))
		time.Sleep(timeout)
		assert.EqualValues(t, 3+aheadEachAsk, source.reads.Load())
	})
}

func TestOneOutageCostsOneTimeout(t *testing.T) {
	for _, downFrom := range []int{0, 20} {
		withDistantParts(t, func(t *testing.T, source *distantSource, stat func(int) error) {
			started := time.Now()
			var err error
			for place := range source.Len() {
				source.isDown.Store(place >= downFrom)
				err = stat(place)
			}
			assert.True(t, fault.Is(err, fault.Unavailable))
			assert.Less(t, time.Since(started), timeout+10*roundTrip)

			source.isDown.Store(false)
			time.Sleep(time.Second)
			assert.NoError(t, stat(source.Len()-1))
		})
	}
}
