package remote

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"net"
	"sync"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"bergfs/cache"
	"bergfs/internal/fault"
	"bergfs/internal/storage"
)

const (
	kibibyte = 1 << 10
	mebibyte = 1 << 20
	timeout  = 20 * time.Second
	latency  = 30 * time.Millisecond
)

var (
	errBusy    = fault.Unavailable.Errorf("503 Slow Down")
	errDenied  = fault.Denied.Errorf("403 Forbidden")
	errRefused = fault.Unavailable.Errorf("%w", &net.OpError{Op: "dial", Err: syscall.ECONNREFUSED})
)

// noise has a prime length, so that no misplaced block looks right.
var noise = func() []byte {
	p := make([]byte, 1_000_003)
	_, _ = rand.NewChaCha8([32]byte{}).Read(p)
	return p
}()

// fill writes the bytes of one version of an endless object.
func fill(p []byte, offset int64, version int) {
	for at := (offset + int64(version)*7919) % int64(len(noise)); len(p) > 0; at = 0 {
		p = p[copy(p, noise[at:]):]
	}
}

func contents(offset, length int64, version int) []byte {
	p := make([]byte, length)
	fill(p, offset, version)
	return p
}

// mishap is what goes wrong with one request.
type mishap struct {
	err   error
	stall bool
	delay time.Duration
	// With cut set, the body ends after cutAfter bytes, in that error or a stall.
	cut      error
	cutAfter int64
	// pace is a pause before each piece of the body.
	pace time.Duration
}

type fakeObject struct {
	size    int64
	version int
}

type traffic struct {
	stats, gets, lists int
	sent               int64
}

// fakeBackend answers after a latency, at 80 MB/s a response.
type fakeBackend struct {
	mu      sync.Mutex
	objects map[string]fakeObject
	pages   func(token string) ([]storage.Entry, string)
	// mishaps is given the number of requests since it was set.
	mishaps  func(request int) mishap
	requests int
	traffic  traffic
	open     int
}

func (b *fakeBackend) put(name string, size int64) storage.Object {
	b.mu.Lock()
	defer b.mu.Unlock()
	location := "s3://lake/" + name
	b.objects[location] = fakeObject{size, b.objects[location].version + 1}
	return storage.Object{Location: location, Size: size, Owner: "table"}
}

func (b *fakeBackend) script(mishaps func(request int) mishap) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.mishaps, b.requests = mishaps, 0
}

func (b *fakeBackend) always(m mishap) { b.script(func(int) mishap { return m }) }

func (b *fakeBackend) first(mishaps ...mishap) {
	b.script(func(request int) mishap {
		if request < len(mishaps) {
			return mishaps[request]
		}
		return mishap{}
	})
}

// take returns the traffic since it was last called.
func (b *fakeBackend) take() traffic {
	b.mu.Lock()
	defer b.mu.Unlock()
	taken := b.traffic
	b.traffic = traffic{}
	return taken
}

func sleep(ctx context.Context, duration time.Duration) error {
	select {
	case <-time.After(duration):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (b *fakeBackend) begin(ctx context.Context, counter *int) (mishap, error) {
	b.mu.Lock()
	mishaps, request := b.mishaps, b.requests
	b.requests++
	*counter++
	b.mu.Unlock()
	m := mishaps(request)
	if m.stall {
		m.delay = time.Hour
	}
	if err := sleep(ctx, latency+m.delay); err != nil {
		return m, err
	}
	return m, m.err
}

func (b *fakeBackend) find(location string) (fakeObject, storage.Info, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	object, found := b.objects[location]
	if !found {
		return object, storage.Info{}, fault.Damaged.Errorf("%s: %w", location, fs.ErrNotExist)
	}
	return object, storage.Info{Size: object.size, Version: fmt.Sprint(object.version)}, nil
}

func (b *fakeBackend) Stat(ctx context.Context, location string) (storage.Info, error) {
	if _, err := b.begin(ctx, &b.traffic.stats); err != nil {
		return storage.Info{}, err
	}
	_, info, err := b.find(location)
	return info, err
}

func (b *fakeBackend) List(ctx context.Context, _, token string) ([]storage.Entry, string, error) {
	if _, err := b.begin(ctx, &b.traffic.lists); err != nil {
		return nil, "", err
	}
	entries, next := b.pages(token)
	return entries, next, nil
}

func (b *fakeBackend) Get(ctx context.Context, location string, offset, length int64) (io.ReadCloser, storage.Info, error) {
	m, err := b.begin(ctx, &b.traffic.gets)
	if err != nil {
		return nil, storage.Info{}, err
	}
	object, info, err := b.find(location)
	if err != nil {
		return nil, info, err
	}
	body := &fakeBody{backend: b, ctx: ctx, mishap: m, version: object.version, offset: offset, end: object.size}
	if length >= 0 {
		body.end = min(body.end, offset+length)
	}
	if m.cut != nil {
		body.end = min(body.end, offset+m.cutAfter)
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	b.open++
	return body, info, nil
}

type fakeBody struct {
	mishap
	backend     *fakeBackend
	ctx         context.Context
	version     int
	offset, end int64
}

func (b *fakeBody) Read(p []byte) (int, error) {
	n := min(int64(len(p)), b.end-b.offset, 64*kibibyte)
	switch {
	case n > 0:
	case b.cut == errStalled: //nolint:errorlint // a marker, never wrapped
		return 0, sleep(b.ctx, time.Hour)
	case b.cut != nil:
		return 0, b.cut
	default:
		return 0, io.EOF
	}
	if err := sleep(b.ctx, b.pace+time.Duration(n)*time.Second/80e6); err != nil {
		return 0, err
	}
	fill(p[:n], b.offset, b.version)
	b.offset += n
	b.backend.mu.Lock()
	defer b.backend.mu.Unlock()
	b.backend.traffic.sent += n
	return int(n), nil
}

func (b *fakeBody) Close() error {
	b.backend.mu.Lock()
	defer b.backend.mu.Unlock()
	b.backend.open--
	return nil
}

// rig is a store over a fake backend. Its clock is synctest's, so the durations
// that tests compare are simulated and do not depend on the machine.
type rig struct {
	*fakeBackend
	t         *testing.T
	cacheDir  string // empty for no disk cache
	cacheSize int64
	memory    int64
	timeout   time.Duration
	disk      *cache.Disk
	shared    *Shared
	store     storage.Store
}

func withDisk(r *rig) { r.cacheDir = r.t.TempDir() }

func withMemory(memory int64) func(*rig) { return func(r *rig) { r.memory = memory } }

func simulate(t *testing.T, test func(*testing.T, *rig), options ...func(*rig)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		r := &rig{t: t, cacheSize: 1 << 30, timeout: timeout, fakeBackend: &fakeBackend{objects: map[string]fakeObject{}}}
		r.first()
		for _, option := range options {
			option(r)
		}
		r.mount()
		defer r.unmount()
		test(t, r)
	})
}

func (r *rig) mount() {
	if r.cacheDir != "" {
		r.disk = cache.NewDisk(r.cacheDir, r.cacheSize)
	}
	r.shared = NewShared(Options{Disk: r.disk, Memory: r.memory, Timeout: r.timeout})
	r.store = New(r.fakeBackend, r.shared, "endpoint")
}

// unmount also checks that nothing has leaked.
func (r *rig) unmount() {
	assert.NoError(r.t, r.shared.Close())
	if r.disk != nil {
		assert.NoError(r.t, r.disk.Close())
	}
	assert.Zero(r.t, r.open, "open bodies")
	var cost int64
	for _, b := range r.shared.pool.blocks {
		assert.Zero(r.t, b.pins)
		cost += b.cost()
	}
	assert.Equal(r.t, cost, r.shared.Stats().Memory)
}

func (r *rig) remount() {
	r.unmount()
	r.take()
	r.mount()
}

func (r *rig) mustOpen(object storage.Object) storage.File {
	r.t.Helper()
	f, err := r.store.Open(r.t.Context(), object)
	require.NoError(r.t, err)
	return f
}

// read checks a range of an object's first version. Any goroutine may call it.
func (r *rig) read(f storage.File, offset, length int64) bool {
	r.t.Helper()
	p := make([]byte, length)
	n, err := f.ReadAt(r.t.Context(), p, offset)
	return assert.NoError(r.t, err) &&
		assert.True(r.t, bytes.Equal(contents(offset, length, 1), p[:n]), "bytes at %d", offset) &&
		assert.LessOrEqual(r.t, r.shared.Stats().Memory, r.shared.pool.budget)
}

// scan reads a range in the steps that the kernel takes by default.
func (r *rig) scan(f storage.File, offset, end int64) {
	r.t.Helper()
	for offset < end && r.read(f, offset, min(128*kibibyte, end-offset)) {
		offset += 128 * kibibyte
	}
}

func (r *rig) tryRead(f storage.File, offset int64) error {
	_, err := f.ReadAt(r.t.Context(), make([]byte, 100), offset)
	return err
}

// settle lets background work finish.
func settle() { time.Sleep(time.Minute) }

func timed(work func()) time.Duration {
	start := time.Now()
	work()
	return time.Since(start)
}
