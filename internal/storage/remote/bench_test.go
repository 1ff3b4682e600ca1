package remote

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"bergfs/cache"
	"bergfs/internal/storage"
)

const benchmarkSize = 512 * mebibyte

// httpBackend reads one object from a loopback server that answers after 30 ms,
// and sends each response at 80 MB/s.
type httpBackend struct {
	storage.Backend
	server *httptest.Server
}

func newHTTPBackend(b *testing.B) httpBackend {
	piece := contents(0, 256*kibibyte, 1)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var length int
		_, _ = fmt.Sscanf(r.URL.Path, "/%d", &length)
		w.Header().Set("Content-Length", fmt.Sprint(length))
		start := time.Now().Add(latency)
		for sent := 0; sent < length; sent += len(piece) {
			time.Sleep(time.Until(start.Add(time.Duration(sent+len(piece)) * time.Second / 80e6)))
			if _, err := w.Write(piece[:min(len(piece), length-sent)]); err != nil {
				return
			}
		}
	}))
	server.Client().Transport.(*http.Transport).MaxIdleConnsPerHost = 64
	b.Cleanup(server.Close)
	return httpBackend{server: server}
}

func (httpBackend) Stat(ctx context.Context, _ string) (storage.Info, error) {
	return storage.Info{Size: benchmarkSize}, sleep(ctx, latency)
}

func (h httpBackend) Get(ctx context.Context, _ string, _, length int64) (io.ReadCloser, storage.Info, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, fmt.Sprint(h.server.URL, "/", length), nil)
	if err != nil {
		return nil, storage.Info{}, err
	}
	response, err := h.server.Client().Do(request)
	if err != nil {
		return nil, storage.Info{}, err
	}
	return response.Body, storage.Info{Size: benchmarkSize}, nil
}

func BenchmarkSequentialRead(b *testing.B) {
	backend, p := newHTTPBackend(b), make([]byte, 128*kibibyte)
	mountAndRead := func(b *testing.B, options Options) {
		shared := NewShared(options)
		f, err := New(backend, shared, "").Open(b.Context(), storage.Object{Location: "s3://lake/a", Size: benchmarkSize, Owner: "table"})
		require.NoError(b, err)
		for at := int64(0); at < benchmarkSize && err == nil; at += int64(len(p)) {
			_, err = f.ReadAt(b.Context(), p, at)
		}
		require.NoError(b, err)
		require.NoError(b, f.Close())
		require.NoError(b, shared.Close())
		b.SetBytes(benchmarkSize)
		b.ReportAllocs()
		b.ReportMetric(float64(shared.Stats().Requests), "requests")
	}
	newDisk := func(b *testing.B) *cache.Disk {
		disk := cache.NewDisk(b.TempDir(), 1<<30)
		b.Cleanup(func() { require.NoError(b, disk.Close()) })
		return disk
	}

	b.Run("no cache", func(b *testing.B) {
		for b.Loop() {
			mountAndRead(b, Options{})
		}
	})
	for _, memory := range []int64{64, 128} {
		b.Run(fmt.Sprintf("cold cache, %d MiB", memory), func(b *testing.B) {
			for b.Loop() {
				mountAndRead(b, Options{Disk: newDisk(b), Memory: memory * mebibyte})
			}
		})
	}
	b.Run("warm cache", func(b *testing.B) {
		options := Options{Disk: newDisk(b)}
		mountAndRead(b, options)
		for b.Loop() {
			mountAndRead(b, options)
		}
	})
}
