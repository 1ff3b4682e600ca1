package spool

import (
	"context"
	"io"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	"bergfs/internal/memory"
)

const makerStartup = 100 * time.Millisecond

// exclusiveMaker holds all of some memory while it writes, and takes a while to start.
type exclusiveMaker struct {
	*fakeMaker
	take func(ctx context.Context, bytes int64) (release func(), err error)
}

func (m exclusiveMaker) WriteFrom(ctx context.Context, w io.Writer, from Point, later []Point) error {
	release, err := m.take(ctx, 1<<30)
	if err != nil {
		return err
	}
	defer release()
	time.Sleep(makerStartup)
	return m.fakeMaker.WriteFrom(ctx, w, from, later)
}

// The clock is synctest's, so the machine's speed plays no part.
func TestIdleReadersDelayThoseBehindThemInProportionToTheirNumber(t *testing.T) {
	type sharedMemory interface {
		Take(ctx context.Context, bytes int64) (release func(), err error)
		HasWaiters() bool
	}
	kinds := map[string]func() sharedMemory{
		"pool":   func() sharedMemory { return memory.NewPool(1<<20, 1<<30) },
		"budget": func() sharedMemory { return memory.NewBudget(1 << 20) },
	}
	const readers = 10
	data := randomMaker(2 * maxWindowBytes).data
	for name, newMemory := range kinds {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				shared := newMemory()
				s := open(t, t.TempDir(), 0)
				s.streams = newStreams(2*readers*maxWindowBytes, shared.HasWaiters)
				start := time.Now()
				var reads sync.WaitGroup
				for range readers {
					maker := &fakeMaker{data: data}
					run := maker.run(0)
					run.Maker = exclusiveMaker{fakeMaker: maker, take: shared.Take}
					file := openRuns(t, s, "", run)
					reads.Go(func() { checkRange(t, file, data, 0, 4096) })
				}
				reads.Wait()
				assert.Less(t, time.Since(start), readers*3*makerStartup)
			})
		})
	}
}
