package rows

import (
	"context"
	"encoding/binary"
	"errors"
	"io"

	"bergfs/cache"
	"bergfs/internal/fault"
	"bergfs/internal/storage"
)

// renderAttempts allows for an entry that is evicted or damaged between its
// writing and its opening, or that finds no room for a moment.
const renderAttempts = 3

// piece is a run of bytes of known size, from which files are put together.
type piece struct {
	size int64
	open func(ctx context.Context) (storage.File, error)
	// stored marks one of the table's own files. It is a whole part, and is handed
	// out unwrapped, so that the kernel can read it by itself.
	stored bool
}

func pieceOf(data []byte) piece {
	return piece{size: int64(len(data)), open: func(context.Context) (storage.File, error) { return storage.Bytes(data), nil }}
}

// render writes bytes that are the same on every run.
type render func(ctx context.Context, w io.Writer) error

// note is what is kept about a rendering, for longer than its bytes are.
type note struct {
	size int64
	// key names the bytes in the disk cache. It is empty for a stored file that is
	// served as it is.
	key string
}

type noteKey string

// remember returns the note under a key, from memory, from disk, or from find.
func (e *Engine) remember(ctx context.Context, key string, find func(context.Context) (note, error)) (note, error) {
	found, err := cache.Load(ctx, e.options.Memory, noteKey(key), func(ctx context.Context) (*note, int64, error) {
		const sizeBytes = 8
		if data, ok := e.options.Disk.Get("note " + key); ok && len(data) >= sizeBytes {
			return &note{int64(binary.LittleEndian.Uint64(data)), string(data[sizeBytes:])}, int64(len(data)), nil
		}
		n, err := find(ctx)
		if err == nil {
			// A note that cannot be kept only costs work later.
			_ = e.options.Disk.Put("note "+key, append(binary.LittleEndian.AppendUint64(nil, uint64(n.size)), n.key...))
		}
		return &n, int64(len(n.key)), err
	})
	if err != nil {
		return note{}, err
	}
	return *found, nil
}

// store renders into the disk cache, unless the bytes are there.
func (e *Engine) store(ctx context.Context, key string, render render) (note, error) {
	size, err := e.renders.Do(ctx, key, func(ctx context.Context) (int64, error) {
		size, err := e.storeWithin(ctx, 1, key, render)
		// Parts that do not fit together may fit one by one, once the reads in progress end.
		for again := 0; again < renderAttempts && errors.Is(err, cache.ErrCrowded); again++ {
			size, err = e.storeWithin(ctx, e.writing.total, key, render)
		}
		return size, err
	})
	return note{size, key}, err
}

func (e *Engine) storeWithin(ctx context.Context, share int64, key string, render render) (int64, error) {
	entry, err := e.options.Disk.Open("rows " + key)
	if err != nil {
		release, err := e.writing.take(ctx, share)
		if err != nil {
			return 0, err
		}
		defer release()
		writer, err := e.options.Disk.Create("rows " + key)
		if err != nil {
			return 0, err
		}
		defer writer.Abort()
		if err := render(ctx, writer); err != nil {
			return 0, err
		}
		if entry, err = writer.Commit(); err != nil {
			return 0, err
		}
		e.rendered.Add(1)
	}
	defer entry.Close()
	return entry.Size(), nil
}

// rendering returns the piece under a key, which it renders once to learn its size.
func (e *Engine) rendering(ctx context.Context, key string, render render) (piece, error) {
	n, err := e.remember(ctx, key, func(ctx context.Context) (note, error) { return e.store(ctx, key, render) })
	return e.pieceFrom(n, render), err
}

// pieceFrom renders again when the bytes have been evicted.
func (e *Engine) pieceFrom(n note, render render) piece {
	return piece{size: n.size, open: func(ctx context.Context) (storage.File, error) {
		for range renderAttempts {
			if entry, err := e.options.Disk.Open("rows " + n.key); err == nil {
				return storage.FileOf(entry, entry, entry.Size()), nil
			}
			if _, err := e.store(ctx, n.key, render); err != nil {
				return nil, err
			}
		}
		return nil, fault.Damaged.Errorf("rendered rows are evicted from the disk cache before they can be read").WithRemedy("raise --cache-size")
	}}
}

var errResized = errors.New("rows that were rendered again differ from before, so a file of the table has changed")
