// Package render makes files of a Source with an Encoder: one file of each part, or one
// of all. Any source works with any encoder.
package render

import (
	"context"
	"io"

	"bergfs/cache"
	"bergfs/internal/monitor"
	"bergfs/internal/progress"
	"bergfs/internal/rows"
	"bergfs/internal/spool"
	"bergfs/internal/storage"
)

// Renderer is safe for concurrent use.
type Renderer struct {
	memory  *cache.Memory
	spool   *spool.Spool
	monitor *monitor.Monitor
	// sizings are the parts whose sizes are being found, by the key of their bytes.
	sizings    cache.Flights[string, spool.Note]
	background *background
	counted    *monitor.Counter
}

// New starts nothing.
func New(memory *cache.Memory, spool *spool.Spool, monitor *monitor.Monitor) *Renderer {
	return &Renderer{
		memory:     memory,
		spool:      spool,
		monitor:    monitor,
		background: newBackground(),
		counted:    monitor.Counter("parts-counted", "Parts sized by counting their rows' text."),
	}
}

// Close ends the finding of sizes, and waits for it.
func (r *Renderer) Close() error {
	r.background.close()
	return nil
}

// Whole returns all of a source's rows as one file. It reads nothing.
func (r *Renderer) Whole(source rows.Source, encoder Encoder) File {
	return File{contents: &wholeFile{renderer: r, source: source, encoder: encoder}, encoder: encoder, renderer: r}
}

// Part returns one of a source's parts as a complete file. It reads nothing.
func (r *Renderer) Part(source rows.Source, i int, encoder Encoder) File {
	return File{contents: r.encodePart(source, i, encoder), encoder: encoder, renderer: r}
}

// File is a file made of rows.
type File struct {
	contents contents
	encoder  Encoder
	renderer *Renderer
}

// contents is a whole source or one part, with an encoder.
type contents interface {
	estimate() rows.Estimate
	// measure goes through the rows of whatever has no known size yet.
	measure(ctx context.Context, job *sizing) (measured, error)
	header() ([]byte, error)
	// writeBody writes all that follows the header.
	writeBody(ctx context.Context, w io.Writer) error
}

// measured is contents whose size is known.
type measured interface {
	Size() int64
	Open(ctx context.Context) (storage.File, error)
}

func (f File) measure(ctx context.Context, purpose Purpose) (measured, error) {
	result, err := f.contents.measure(ctx, f.renderer.newSizing(ctx, purpose))
	if err != nil || result.Size() > 0 {
		return result, err
	}
	empty, err := emptyFileOf(f.encoder)
	return f.renderer.spool.Concat(ctx, empty, nil, 1), err
}

// Size returns the exact length.
func (f File) Size(ctx context.Context, purpose Purpose) (int64, error) {
	result, err := f.measure(ctx, purpose)
	if err != nil {
		return 0, err
	}
	return result.Size(), nil
}

// Open returns the contents. Bytes that are not in the disk cache are rendered as they
// are read, from the restart point before them.
func (f File) Open(ctx context.Context) (storage.File, error) {
	result, err := f.measure(ctx, ToRead)
	if err != nil {
		return nil, err
	}
	return result.Open(ctx)
}

// Stream writes the same bytes without measuring or caching them.
func (f File) Stream(ctx context.Context, w io.Writer) error {
	progress.From(ctx).Expect(f.contents.estimate().Rows)
	header, err := f.contents.header()
	if err != nil {
		return err
	}
	output := &countingWriter{output: w}
	if _, err := output.Write(header); err != nil {
		return err
	}
	if err := f.contents.writeBody(ctx, output); err != nil || output.bytes > 0 {
		return err
	}
	empty, err := emptyFileOf(f.encoder)
	if err != nil {
		return err
	}
	_, err = output.Write(empty)
	return err
}
