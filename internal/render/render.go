// Package render makes files of a Source with an Encoder: one file of each part, or one
// of all. Any source works with any encoder.
package render

import (
	"context"
	"io"

	"bergfs/cache"
	"bergfs/internal/progress"
	"bergfs/internal/rows"
	"bergfs/internal/spool"
	"bergfs/internal/storage"
)

// Renderer is safe for concurrent use.
type Renderer struct {
	memory *cache.Memory
	spool  *spool.Spool
}

// New starts nothing.
func New(memory *cache.Memory, spool *spool.Spool) *Renderer {
	return &Renderer{memory: memory, spool: spool}
}

// Whole returns all of a source's rows as one file. It reads nothing.
func (r *Renderer) Whole(source rows.Source, encoder Encoder) File {
	return File{contents: &wholeFile{renderer: r, source: source, encoder: encoder}}
}

// Part returns one of a source's parts as a complete file. It reads nothing.
func (r *Renderer) Part(source rows.Source, i int, encoder Encoder) File {
	return File{contents: r.encodePart(source, i, encoder)}
}

// File is a file made of rows.
type File struct{ contents contents }

// contents is a whole source or one part, with an encoder.
type contents interface {
	estimate() rows.Estimate
	// measure renders whatever has no known size yet.
	measure(ctx context.Context) (spool.Segment, error)
	header() ([]byte, error)
	// writeBody writes all that follows the header.
	writeBody(ctx context.Context, w io.Writer) error
}

// Size returns the exact length.
func (f File) Size(ctx context.Context) (int64, error) {
	segment, err := f.contents.measure(ctx)
	if err != nil {
		return 0, err
	}
	return segment.Size(), nil
}

// Open returns the contents. If the encoder concatenates, reading at any offset costs at
// most the rendering of one part.
func (f File) Open(ctx context.Context) (storage.File, error) {
	segment, err := f.contents.measure(ctx)
	if err != nil {
		return nil, err
	}
	return segment.Open(ctx)
}

// Stream writes the same bytes without measuring or caching them.
func (f File) Stream(ctx context.Context, w io.Writer) error {
	progress.From(ctx).Expect(f.contents.estimate().Rows)
	header, err := f.contents.header()
	if err != nil {
		return err
	}
	if len(header) > 0 {
		if _, err := w.Write(header); err != nil {
			return err
		}
	}
	return f.contents.writeBody(ctx, w)
}
