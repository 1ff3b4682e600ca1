package remote

import (
	"context"
	"fmt"
	"io"
	"io/fs"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"bergfs/internal/fault"
	"bergfs/internal/storage"
)

func TestPassingFaultsAreRetriedWithoutFetchingTwice(t *testing.T) {
	const size = 400_000
	for name, m := range map[string]mishap{
		"busy":            {err: errBusy},
		"refused":         {err: errRefused},
		"stalled request": {stall: true},
		"stalled body":    {cut: errStalled, cutAfter: 100_001},
		"reset":           {cut: syscall.ECONNRESET, cutAfter: 100_001},
		"short body":      {cut: io.EOF, cutAfter: 100_001},
		"empty body":      {cut: io.EOF},
	} {
		t.Run(name, func(t *testing.T) {
			simulate(t, func(t *testing.T, r *rig) {
				r.first(m, m)
				data, err := r.store.ReadAll(t.Context(), r.put("manifest", size), size)
				require.NoError(t, err)
				assert.Equal(t, contents(0, size, 1), data)
				assert.Equal(t, traffic{gets: 3, sent: size}, r.take())
				assert.Equal(t, Stats{Requests: 3, Retries: 2, BytesFetched: size}, r.shared.Stats())

				r.first(m, m)
				r.read(r.mustOpen(r.put("small", size)), 0, size)
				assert.Equal(t, traffic{gets: 3, sent: size}, r.take())

				f := r.mustOpen(r.put("large", 8*mebibyte))
				r.first(m, m)
				r.read(f, blockSize, blockSize)
				assert.Equal(t, traffic{stats: 1, gets: 3, sent: blockSize}, r.take())
			})
		})
	}
}

func TestAnOutageFailsEveryCallInTimeAndThenPasses(t *testing.T) {
	for name, outage := range map[string]struct {
		mishap
		after, within time.Duration
	}{
		"busy":    {mishap{err: errBusy}, timeout / 2, timeout},
		"stalled": {mishap{stall: true}, timeout / 2, timeout},
		"refused": {mishap{err: errRefused}, 0, timeout / 4},
	} {
		t.Run(name, func(t *testing.T) {
			simulate(t, func(t *testing.T, r *rig) {
				ctx, small, large := t.Context(), r.put("small", 100), r.put("large", 8*mebibyte)
				r.pages = func(string) ([]storage.Entry, string) { return nil, "" }
				f := r.mustOpen(large)
				for name, call := range map[string]func() error{
					"Stat":       func() error { _, err := r.store.Stat(ctx, small.Location); return err },
					"List":       func() error { _, err := r.store.List(ctx, "s3://lake/"); return err },
					"ReadAll":    func() error { _, err := r.store.ReadAll(ctx, small, 100); return err },
					"Open small": func() error { _, err := r.store.Open(ctx, small); return err },
					"Open large": func() error { _, err := r.store.Open(ctx, large); return err },
					"ReadAt":     func() error { return r.tryRead(f, 0) },
				} {
					r.always(outage.mishap)
					var err error
					took := timed(func() { err = call() })
					assert.True(t, fault.Is(err, fault.Unavailable), "%s: %v", name, err)
					assert.NotEmpty(t, fault.Remedy(err))
					assert.Greater(t, took, outage.after, name)
					assert.Less(t, took, outage.within, name)
					assert.Less(t, r.requests, 30, "backoff")
					r.first()
					assert.NoError(t, call(), name)
				}
			})
		})
	}
}

func TestOneOutageCostsOneTimeout(t *testing.T) {
	simulate(t, func(t *testing.T, r *rig) {
		f := r.mustOpen(r.put("a", 8*mebibyte))
		r.always(mishap{stall: true})
		require.Error(t, r.tryRead(f, 0))
		assert.LessOrEqual(t, timed(func() {
			for range 4 {
				assert.True(t, fault.Is(r.tryRead(f, 0), fault.Unavailable))
			}
		}), timeout/5)

		r.always(mishap{delay: timeout / 5})
		time.Sleep(timeout)
		assert.NoError(t, r.tryRead(f, 0), "a store that has become slow is waited for again")

		r.always(mishap{stall: true})
		require.Error(t, r.tryRead(f, 2*mebibyte))
		r.first()
		require.NoError(t, r.tryRead(f, 2*mebibyte))
		r.always(mishap{delay: timeout / 5})
		assert.NoError(t, r.tryRead(f, 6*mebibyte), "one answer ends the outage")
	})
}

func TestErrorsNameTheLocationOnceAndSafely(t *testing.T) {
	for _, m := range []mishap{{stall: true}, {cut: io.EOF}} {
		simulate(t, func(t *testing.T, r *rig) {
			r.always(m)
			_, err := r.store.ReadAll(t.Context(), r.put("two\nlines", 100), 100)
			require.Error(t, err)
			assert.Equal(t, 1, strings.Count(err.Error(), `two\nlines`), err)
			assert.NotContains(t, err.Error(), "\n")
		})
	}
}

func TestBodiesThatNeverBeginAreAnOutage(t *testing.T) {
	simulate(t, func(t *testing.T, r *rig) {
		r.always(mishap{cut: io.EOF})
		_, err := r.store.ReadAll(t.Context(), r.put("a", 100), 100)
		assert.True(t, fault.Is(err, fault.Unavailable))
		assert.NotErrorIs(t, err, io.EOF)
		assert.NotErrorIs(t, err, io.ErrUnexpectedEOF)
	})
}

func TestASlowStoreIsWaitedFor(t *testing.T) {
	simulate(t, func(t *testing.T, r *rig) {
		f := r.mustOpen(r.put("a", 8*mebibyte))
		r.always(mishap{pace: timeout / 5})
		assert.Greater(t, timed(func() { r.read(f, 0, blockSize) }), timeout)
		assert.Zero(t, r.shared.Stats().Retries)

		r.always(mishap{delay: timeout / 3})
		r.read(f, 4*mebibyte, 10)
	})
}

func TestDefiniteAnswersAreNotRetried(t *testing.T) {
	simulate(t, func(t *testing.T, r *rig) {
		_, err := r.store.Open(t.Context(), storage.Object{Location: "s3://lake/missing"})
		require.ErrorIs(t, err, fs.ErrNotExist)
		assert.Equal(t, fault.Damaged, fault.KindOf(err))

		_, err = r.store.ReadAll(t.Context(), r.put("a", 101), 100)
		assert.Equal(t, fault.TooLarge, fault.KindOf(err))

		r.always(mishap{err: errDenied})
		_, err = r.store.Stat(t.Context(), "s3://lake/a")
		assert.Equal(t, fault.Denied, fault.KindOf(err))
		assert.Equal(t, traffic{stats: 1, gets: 2}, r.take())
	})
}

func TestTwoVersionsAreNeverMixed(t *testing.T) {
	for _, size := range []int64{8 * mebibyte, 9 * mebibyte, 10} {
		simulate(t, func(t *testing.T, r *rig) {
			object := r.put("a", 8*mebibyte)
			f := r.mustOpen(object)
			r.read(f, 0, blockSize)

			r.script(func(request int) mishap {
				if request == 1 {
					r.put("a", size)
				}
				return mishap{cut: io.EOF, cutAfter: 1000}
			})
			_, err := r.store.ReadAll(t.Context(), object, 1<<30)
			require.ErrorIs(t, err, storage.ErrChanged)
			r.first()
			require.ErrorIs(t, r.tryRead(f, 4*mebibyte), storage.ErrChanged)
			r.read(f, 0, 100)

			p := make([]byte, 10)
			_, err = r.mustOpen(object).ReadAt(t.Context(), p, 0)
			require.NoError(t, err)
			assert.Equal(t, contents(0, 10, 2), p)
		}, withDisk)
	}
}

func TestListFollowsPages(t *testing.T) {
	simulate(t, func(t *testing.T, r *rig) {
		next := map[string]string{"": "a", "a": "b"}
		r.pages = func(token string) ([]storage.Entry, string) {
			if token == "a" {
				return nil, next[token]
			}
			return []storage.Entry{{Name: "after " + token}}, next[token]
		}
		r.first(mishap{}, mishap{err: errBusy}, mishap{stall: true})
		entries, err := r.store.List(t.Context(), "s3://lake/")
		require.NoError(t, err)
		assert.Equal(t, []storage.Entry{{Name: "after "}, {Name: "after b"}}, entries)

		r.first(mishap{}, mishap{err: errDenied})
		entries, err = r.store.List(t.Context(), "s3://lake/")
		assert.Equal(t, fault.Denied, fault.KindOf(err))
		assert.Empty(t, entries)

		next["b"] = "a"
		_, err = r.store.List(t.Context(), "s3://lake/")
		require.ErrorContains(t, err, "repeated a page token")

		r.pages = func(string) ([]storage.Entry, string) { return nil, fmt.Sprint(time.Now().UnixNano()) }
		assert.Less(t, timed(func() { _, err = r.store.List(t.Context(), "s3://lake/") }), timeout)
		assert.True(t, fault.Is(err, fault.Unavailable), "endless empty pages are no progress")
	})
}

func TestCancellingEndsAStalledCall(t *testing.T) {
	simulate(t, func(t *testing.T, r *rig) {
		r.always(mishap{stall: true})
		ctx, cancel := context.WithCancel(t.Context())
		time.AfterFunc(time.Second, cancel)
		var err error
		assert.Equal(t, time.Second, timed(func() { _, err = r.store.Stat(ctx, "s3://lake/a") }))
		assert.ErrorIs(t, err, context.Canceled)
	})
}

func TestAPanicFailsOneRead(t *testing.T) {
	simulate(t, func(t *testing.T, r *rig) {
		f := r.mustOpen(r.put("a", 8*mebibyte))
		r.script(func(int) mishap { panic("a bug in a client") })
		var panicked *fault.Panic
		require.ErrorAs(t, r.tryRead(f, 0), &panicked)
		_, err := r.store.ReadAll(t.Context(), r.put("b", 10), 10)
		require.ErrorAs(t, err, &panicked)
		r.first()
		r.read(f, 0, 100)
	})
}
