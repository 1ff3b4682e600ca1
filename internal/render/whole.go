package render

import (
	"bytes"
	"context"
	"io"

	"bergfs/internal/memory"
	"bergfs/internal/parallel"
	"bergfs/internal/rows"
	"bergfs/internal/spool"
)

// A part within these limits is streamed ahead of its turn, into memory.
const (
	smallPartBytes = 256 << 10
	smallPartRows  = 16 << 10
)

// wholeFile is all parts of a source with an encoder.
type wholeFile struct {
	renderer *Renderer
	source   rows.Source
	encoder  Encoder
}

type wholeFileKey struct{ encoder, source string }

func (f *wholeFile) estimate() rows.Estimate { return f.source.Estimate() }

func (f *wholeFile) header() ([]byte, error) { return f.encoder.Header(f.source.Schema()) }

// measure goes through the parts once, however often the file is looked up.
func (f *wholeFile) measure(ctx context.Context) (spool.Segment, error) {
	key := wholeFileKey{encoder: f.encoder.Key(), source: f.source.Key()}
	return memory.Load(ctx, f.renderer.memory, key, func(ctx context.Context) (spool.Segment, error) {
		header, err := f.header()
		if err != nil {
			return nil, err
		}
		// The segments keep the source, but nothing that is loaded to measure them.
		memory.Keep(ctx, f.source.Account())
		bodies, err := f.measureBodies(memory.Untracked(ctx))
		if err != nil {
			return nil, err
		}
		segments := append([]spool.Segment{spool.Bytes(header)}, bodies...)
		return spool.Concat(ctx, segments...), nil
	})
}

func (f *wholeFile) measureBodies(ctx context.Context) ([]spool.Segment, error) {
	if !f.encoder.Concatenates() {
		body, err := f.measureAtOnce(ctx)
		return []spool.Segment{body}, err
	}
	bodies := make([]spool.Segment, f.source.Len())
	err := parallel.Each(ctx, len(bodies), f.source.Workers(), func(ctx context.Context, i int) (err error) {
		bodies[i], err = f.renderer.encodePart(f.source, i, f.encoder).measureBody(ctx)
		return err
	})
	return bodies, err
}

// measureAtOnce renders all parts as one segment.
func (f *wholeFile) measureAtOnce(ctx context.Context) (spool.Segment, error) {
	values := []any{rows.RendererVersion, f.encoder.Key(), f.source.Key()}
	for i := range f.source.Len() {
		partKey, err := f.source.Part(i).Key(ctx)
		if err != nil {
			return nil, err
		}
		values = append(values, partKey)
	}
	key := rows.Digest(values...)
	record, err := f.renderer.spool.Remember(ctx, key, func(ctx context.Context) (spool.Record, error) {
		return f.renderer.spool.Store(ctx, key, f.writeBody)
	})
	if err != nil {
		return nil, err
	}
	return f.renderer.spool.Segment(record, f.writeBody), nil
}

func (f *wholeFile) writeBody(ctx context.Context, w io.Writer) error {
	if !f.encoder.Concatenates() {
		return f.encoder.Encode(ctx, w, f.source)
	}
	return parallel.InOrder(ctx, f.source.Len(), f.source.Workers(), f.renderAhead, func(ctx context.Context, i int, rendered *bytes.Buffer) error {
		if rendered == nil {
			return f.renderer.encodePart(f.source, i, f.encoder).writeBody(ctx, w)
		}
		_, err := rendered.WriteTo(w)
		return err
	})
}

// renderAhead returns the body of a small part, and nil for any other.
func (f *wholeFile) renderAhead(ctx context.Context, i int) (*bytes.Buffer, error) {
	part := f.renderer.encodePart(f.source, i, f.encoder)
	estimate := part.estimate()
	if estimate.Accuracy == rows.Unknown || estimate.Bytes > smallPartBytes || estimate.Rows > smallPartRows {
		return nil, nil
	}
	rendered := new(bytes.Buffer)
	return rendered, part.writeBody(ctx, rendered)
}
