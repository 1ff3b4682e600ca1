package rows

import (
	"context"
	"errors"
	"io"
	"sort"
	"sync"

	"bergfs/cache"
	"bergfs/internal/storage"
)

// Output is a file made of rows.
type Output struct {
	// measure renders whatever has no known size yet.
	measure func(ctx context.Context) (*joined, error)
	// Stream writes the same bytes without measuring or caching them.
	Stream func(ctx context.Context, w io.Writer) error
}

// Size returns the exact length.
func (o Output) Size(ctx context.Context) (int64, error) {
	j, err := o.measure(ctx)
	if err != nil {
		return 0, err
	}
	return j.size(), nil
}

// Open returns the contents, any offset of which costs at most one part's rendering.
func (o Output) Open(ctx context.Context) (storage.File, error) {
	j, err := o.measure(ctx)
	if err != nil {
		return nil, err
	}
	if first := j.pieces[0]; first.stored {
		return first.open(ctx)
	}
	return &joinedFile{joined: j}, nil
}

// joined is pieces laid end to end.
type joined struct {
	pieces []piece
	// ends[i] is the offset after pieces[i].
	ends []int64
}

func join(pieces ...piece) *joined {
	j := &joined{pieces: pieces, ends: make([]int64, len(pieces))}
	var end int64
	for i, piece := range pieces {
		end += piece.size
		j.ends[i] = end
	}
	return j
}

func (j *joined) size() int64 { return j.ends[len(j.ends)-1] }

type joinedKey string

// pieceBytes is about what a piece and its closures take.
const pieceBytes = 200

// keepJoined measures a file of many pieces once, however often it is looked up.
func (e *Engine) keepJoined(key string, pinned int64, measure func(context.Context) (*joined, error)) func(context.Context) (*joined, error) {
	return func(ctx context.Context) (*joined, error) {
		return cache.Load(ctx, e.options.Memory, joinedKey(key), func(ctx context.Context) (*joined, int64, error) {
			j, err := measure(ctx)
			if err != nil {
				return nil, 0, err
			}
			return j, pinned + int64(pieceBytes*len(j.pieces)), nil
		})
	}
}

// joinedFile keeps only its latest piece open, so that the cache may evict the rest.
type joinedFile struct {
	*joined
	mu     sync.Mutex
	latest *openPiece
	// opening counts the reads that wait for a piece. Meanwhile none is the latest,
	// as the cache may need its room.
	opening int
}

type openPiece struct {
	storage.File
	index int
	// users counts the reads in progress, and one for being the latest.
	users int
}

func (f *joinedFile) Size() int64 { return f.size() }

func (f *joinedFile) ReadAt(ctx context.Context, p []byte, offset int64) (n int, err error) {
	for n < len(p) {
		at := offset + int64(n)
		i := sort.Search(len(f.ends), func(i int) bool { return f.ends[i] > at })
		if i == len(f.ends) {
			return n, io.EOF
		}
		part := p[n:min(int64(len(p)), f.ends[i]-offset)]
		if err := f.readPiece(ctx, i, part, at-f.ends[i]+f.pieces[i].size); err != nil {
			return n, err
		}
		n += len(part)
	}
	return n, nil
}

// readPiece makes a damaged piece again.
func (f *joinedFile) readPiece(ctx context.Context, index int, p []byte, offset int64) (err error) {
	for range renderAttempts {
		var open *openPiece
		if open, err = f.acquire(ctx, index); err != nil {
			return err
		}
		var n int
		n, err = open.ReadAt(ctx, p, offset)
		if f.release(open, errors.Is(err, cache.ErrCorrupt)); n == len(p) {
			return nil
		} else if !errors.Is(err, cache.ErrCorrupt) {
			break
		}
	}
	return err
}

func (f *joinedFile) acquire(ctx context.Context, index int) (*openPiece, error) {
	f.mu.Lock()
	if latest := f.latest; latest != nil && latest.index == index {
		defer f.mu.Unlock()
		latest.users++
		return latest, nil
	}
	f.setLatest(nil)
	f.opening++
	f.mu.Unlock()

	file, err := f.pieces[index].open(ctx)
	f.mu.Lock()
	defer f.mu.Unlock()
	f.opening--
	if err != nil {
		return nil, err
	} else if file.Size() != f.pieces[index].size {
		return nil, errors.Join(errResized, file.Close())
	}
	open := &openPiece{File: file, index: index, users: 1}
	if f.opening == 0 {
		open.users++
		f.setLatest(open)
	}
	return open, nil
}

func (f *joinedFile) release(open *openPiece, damaged bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if damaged && f.latest == open {
		f.setLatest(nil)
	}
	open.leave()
}

func (f *joinedFile) setLatest(open *openPiece) {
	if f.latest != nil {
		f.latest.leave()
	}
	f.latest = open
}

func (p *openPiece) leave() {
	if p.users--; p.users == 0 {
		_ = p.Close() // it was only read
	}
}

func (f *joinedFile) Close() error {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.setLatest(nil)
	return nil
}
