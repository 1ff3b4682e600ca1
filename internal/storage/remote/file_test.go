package remote

import (
	"context"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"sync"
	"testing"
	"testing/iotest"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"bergfs/internal/fault"
	"bergfs/internal/storage"
)

func TestAFileIsAReaderAtWhateverTheHint(t *testing.T) {
	simulate(t, func(t *testing.T, r *rig) {
		for _, size := range []int64{0, 1, 1000, blockSize, blockSize + 1, 3*mebibyte + 5} {
			for i, hint := range []int64{0, 1, size, 1 << 40} {
				object := r.put(fmt.Sprint(size, i), size)
				object.Size = hint
				f := r.mustOpen(object)
				require.Equal(t, size, f.Size())
				p := make([]byte, size+1)
				n, err := f.ReadAt(t.Context(), p, 0)
				require.Equal(t, io.EOF, err)
				require.Equal(t, contents(0, size, 1), p[:n])
				if size <= 1000 {
					require.NoError(t, iotest.TestReader(storage.ReaderAt(t.Context(), f), p[:n]))
				}
				assert.Equal(t, size, r.take().sent)
				require.NoError(t, f.Close())
				if size > 0 {
					require.ErrorIs(t, r.tryRead(f, 0), fs.ErrClosed)
				}
			}
		}
	})
}

func TestAFooterCostsUnderTwoMebibytes(t *testing.T) {
	for _, size := range []int64{512 * mebibyte, 512*mebibyte + 1, 512*mebibyte + 60_000, 512*mebibyte - 1} {
		for name, ranges := range map[string][][2]int64{
			"footer":                 {{size - 64*kibibyte, size}},
			"magic, widened footer":  {{0, 16 * kibibyte}, {size - mebibyte, size}},
			"widened magic, footer":  {{0, mebibyte}, {size - 64*kibibyte, size}},
			"length, then long body": {{size - 8, size}, {size - 1400*kibibyte, size}},
		} {
			simulate(t, func(t *testing.T, r *rig) {
				f := r.mustOpen(r.put("a", size))
				for _, span := range ranges {
					var reads sync.WaitGroup
					for at := span[0]; at < span[1]; at += 128 * kibibyte {
						reads.Go(func() { r.read(f, at, min(128*kibibyte, span[1]-at)) })
					}
					reads.Wait()
				}
				settle()
				assert.Less(t, r.take().sent, int64(2*mebibyte), name)
			})
		}
	}
}

func TestRandomReadsFetchOnlyTheirBlocks(t *testing.T) {
	simulate(t, func(t *testing.T, r *rig) {
		f, random := r.mustOpen(r.put("a", 256*mebibyte)), rand.New(rand.NewPCG(1, 1))
		for range 100 {
			r.read(f, random.Int64N(256*mebibyte/4096)*4096, 4096)
		}
		settle()
		assert.LessOrEqual(t, r.take().sent, int64(100*blockSize))
	})
}

func TestBytesAreServedAsTheyArrive(t *testing.T) {
	simulate(t, func(t *testing.T, r *rig) {
		f := r.mustOpen(r.put("a", 8*mebibyte))
		r.always(mishap{pace: time.Second})
		assert.Less(t, timed(func() { r.read(f, 0, 100) }), 2*time.Second)
	})
}

// One response at a time would take 1.7 s.
func TestSequentialReadsOutrunOneStream(t *testing.T) {
	const size = 128 * mebibyte
	for name, read := range map[string]func(*rig, storage.File){
		"in order":      func(r *rig, f storage.File) { r.scan(f, 0, size) },
		"one long read": func(r *rig, f storage.File) { r.read(f, 0, size) },
		"in swapped pairs": func(r *rig, f storage.File) {
			for at := int64(0); at < size; at += 2 * mebibyte {
				var reads sync.WaitGroup
				reads.Go(func() { r.read(f, at+mebibyte, mebibyte) })
				time.Sleep(time.Microsecond)
				r.read(f, at, mebibyte)
				reads.Wait()
			}
		},
		"four columns in turn": func(r *rig, f storage.File) {
			for at := int64(0); at < size/4; at += mebibyte {
				for column := range int64(4) {
					r.read(f, column*size/4+at, mebibyte)
				}
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			simulate(t, func(t *testing.T, r *rig) {
				f := r.mustOpen(r.put("a", size))
				took := timed(func() { read(r, f) })
				settle()
				assert.Less(t, took, 700*time.Millisecond)
				assert.EqualValues(t, size, r.take().sent)
			}, withDisk)
		})
	}
}

func TestTheWindowStaysSmallForASlowReader(t *testing.T) {
	simulate(t, func(t *testing.T, r *rig) {
		f := r.mustOpen(r.put("a", 1<<30))
		for at := int64(0); at < 32*mebibyte; at += mebibyte {
			r.read(f, at, mebibyte)
			time.Sleep(100 * time.Millisecond)
		}
		settle()
		assert.Less(t, r.take().sent, int64(64*mebibyte))
	})
}

func TestAnIdleFileStarvesNobody(t *testing.T) {
	simulate(t, func(t *testing.T, r *rig) {
		scan := func(name string) time.Duration {
			f := r.mustOpen(r.put(name, 1<<30))
			return timed(func() { r.scan(f, 0, 32*mebibyte) })
		}
		alone := scan("a")
		assert.Less(t, scan("b"), 2*alone, "straight after the other went quiet")
		settle()
		assert.LessOrEqual(t, scan("c"), alone*11/10)
	}, withMemory(32*mebibyte))
}

func TestBusyFilesShareTheMemory(t *testing.T) {
	simulate(t, func(t *testing.T, r *rig) {
		var early sync.WaitGroup
		first, second := r.mustOpen(r.put("a", 128*mebibyte)), r.mustOpen(r.put("b", 24*mebibyte))
		early.Go(func() { r.scan(first, 0, first.Size()) })
		time.Sleep(300 * time.Millisecond)
		// Without read-ahead this takes 1.7 s.
		assert.Less(t, timed(func() { r.scan(second, 0, second.Size()) }), 600*time.Millisecond)
		early.Wait()
	}, withMemory(16*mebibyte))
}

func TestConcurrentMissesShareOneFetchThatSurvivesCancelling(t *testing.T) {
	simulate(t, func(t *testing.T, r *rig) {
		large, small, manifest := r.put("large", 8*mebibyte), r.put("small", 100), r.put("manifest", 100)
		mine, theirs := r.mustOpen(large), r.mustOpen(large)
		r.take()
		impatient, cancel := context.WithTimeout(t.Context(), latency/2)
		defer cancel()
		var callers sync.WaitGroup
		callers.Go(func() {
			_, err := mine.ReadAt(impatient, make([]byte, 10), 0)
			assert.ErrorIs(t, err, context.DeadlineExceeded)
			assert.NoError(t, mine.Close())
		})
		callers.Go(func() {
			_, err := r.store.Open(impatient, small)
			assert.ErrorIs(t, err, context.DeadlineExceeded)
		})
		callers.Go(func() {
			_, err := r.store.ReadAll(impatient, manifest, 100)
			assert.ErrorIs(t, err, context.DeadlineExceeded)
		})
		time.Sleep(time.Millisecond)
		for i := range int64(8) {
			callers.Go(func() { r.read(theirs, i*1000, 1000) })
			callers.Go(func() { r.read(r.mustOpen(small), 0, 100) })
			callers.Go(func() {
				data, err := r.store.ReadAll(t.Context(), manifest, 100)
				assert.NoError(t, err)
				assert.Equal(t, contents(0, 100, 1), data)
				clear(data) // each caller has a copy of its own
			})
		}
		callers.Wait()
		assert.Equal(t, 3, r.take().gets)
	})
}

func TestAStormOfInterruptsStillGetsThere(t *testing.T) {
	simulate(t, func(t *testing.T, r *rig) {
		f, p := r.mustOpen(r.put("a", 4*mebibyte)), make([]byte, mebibyte)
		for at := int64(0); at < f.Size(); {
			ctx, cancel := context.WithTimeout(t.Context(), time.Millisecond)
			if _, err := f.ReadAt(ctx, p, at); err == nil {
				require.Equal(t, contents(at, mebibyte, 1), p)
				at += mebibyte
			}
			cancel()
		}
		assert.Equal(t, f.Size(), r.take().sent)
	}, withDisk)
}

func TestClosingStopsReadAhead(t *testing.T) {
	simulate(t, func(t *testing.T, r *rig) {
		f := r.mustOpen(r.put("a", 1<<30))
		r.scan(f, 0, 16*mebibyte)
		synctest.Wait()
		require.NotEmpty(t, f.(*file).fetches)
		require.NoError(t, f.Close())
		r.take()
		settle()
		after := r.take()
		assert.Zero(t, after.gets)
		assert.Less(t, after.sent, int64(2*blockSize))
	})
}

func TestAReadAfterAnOutageOutlastsStuckReadAhead(t *testing.T) {
	simulate(t, func(t *testing.T, r *rig) {
		f := r.mustOpen(r.put("a", 8*mebibyte))
		r.always(mishap{stall: true})
		ctx, cancel := context.WithTimeout(t.Context(), timeout*9/10)
		defer cancel()
		_, err := f.ReadAt(ctx, make([]byte, 2*mebibyte), 0)
		require.Error(t, err)
		r.first()
		r.read(f, 0, 2*mebibyte)
	})
}

func TestMoreReadersThanBlocksFailInTime(t *testing.T) {
	simulate(t, func(t *testing.T, r *rig) {
		f := r.mustOpen(r.put("a", 1<<30))
		r.always(mishap{stall: true})
		var readers sync.WaitGroup
		for i := range int64(64) {
			readers.Go(func() { assert.True(t, fault.Is(r.tryRead(f, i*8*mebibyte), fault.Unavailable)) })
		}
		assert.Less(t, timed(readers.Wait), timeout)
	}, withMemory(minMemory))
}

func TestManyReadersOnABadDayWithLittleRoom(t *testing.T) {
	const size = 12*mebibyte + 123
	// Scheduling decides which download meets which mishap. Each stall doubles the wait
	// for the next, so under the usual timeout a download that met three would give up.
	patient := func(r *rig) { r.timeout = 30 * time.Minute }
	simulate(t, func(t *testing.T, r *rig) {
		objects := []storage.Object{r.put("a", size), r.put("b", size), r.put("c", size)}
		objects[2].Owner = ""
		r.script(func(request int) mishap {
			random := rand.New(rand.NewPCG(2, uint64(request)))
			cuts := []error{io.EOF, io.ErrUnexpectedEOF, errStalled}
			switch n := random.IntN(20); {
			case n < len(cuts):
				return mishap{cut: cuts[n], cutAfter: 1 + random.Int64N(mebibyte)}
			case n < 6:
				return mishap{err: errBusy}
			}
			return mishap{}
		})
		var readers sync.WaitGroup
		for reader := range 32 {
			readers.Go(func() {
				random := rand.New(rand.NewPCG(1, uint64(reader)))
				for range 3 {
					f := r.mustOpen(objects[random.IntN(len(objects))])
					at := random.Int64N(size)
					r.scan(f, at, min(size, at+random.Int64N(4*mebibyte)))
					at = random.Int64N(size)
					r.read(f, at, random.Int64N(size-at)/3)
					assert.NoError(t, f.Close())
				}
			})
		}
		readers.Wait()
		assert.Positive(t, r.shared.Stats().Retries)
	}, patient, withMemory(6*mebibyte), withDisk, func(r *rig) { r.cacheSize = 8 * mebibyte })
}
