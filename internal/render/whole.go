package render

import (
	"bytes"
	"context"
	"errors"
	"io"

	"bergfs/internal/memory"
	"bergfs/internal/parallel"
	"bergfs/internal/progress"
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

func (f *wholeFile) key() wholeFileKey {
	return wholeFileKey{encoder: f.encoder.Key(), source: f.source.Key()}
}

// measure goes through the parts once, however often the file is looked up.
func (f *wholeFile) measure(ctx context.Context, job *sizing) (measured, error) {
	return memory.Load(ctx, f.renderer.memory, f.key(), func(ctx context.Context) (measured, error) {
		header, err := f.header()
		if err != nil {
			return nil, err
		}
		isCounting := f.renderer.encodePart(f.source, 0, f.encoder).isCountable() && job.counts(f.estimate())
		if isCounting {
			job.purpose = ToShow
		}
		meter, end := f.renderer.begin(job, isCounting, f.estimate())
		defer end()
		job.meter = meter

		// The runs keep the source, but nothing that is loaded to measure them.
		memory.Keep(ctx, f.source.Account())
		bodies, err := f.measureBodies(memory.Untracked(ctx), job)
		if err != nil {
			return nil, err
		}
		return f.renderer.spool.Concat(ctx, header, bodies, f.source.Workers()), nil
	})
}

func (f *wholeFile) measureBodies(ctx context.Context, job *sizing) ([]spool.Run, error) {
	if !f.encoder.Concatenates() {
		body, err := f.measureAtOnce(ctx, job)
		return []spool.Run{body}, err
	}
	bodies := make([]spool.Run, f.source.Len())
	err := parallel.Each(ctx, len(bodies), f.source.Workers(), func(ctx context.Context, i int) error {
		part := f.renderer.encodePart(f.source, i, f.encoder)
		key, err := part.keyInWhole(ctx)
		if key == "" || err != nil {
			return err
		}
		bodies[i], err = part.measureBody(ctx, key, job)
		bodies[i].Maker = partOfWhole{whole: f, index: i}
		return f.renumber(ctx, i, err)
	})
	return bodies, err
}

// partOfWhole is the spool.Maker of one part. It finds the part anew each time, as a source
// need not have its parts in memory.
type partOfWhole struct {
	whole *wholeFile
	index int
}

func (p partOfWhole) part() *encodedPart {
	return p.whole.renderer.encodePart(p.whole.source, p.index, p.whole.encoder)
}

func (p partOfWhole) WriteFrom(ctx context.Context, w io.Writer, from spool.Point, later []spool.Point) error {
	return p.whole.renumber(ctx, p.index, p.part().WriteFrom(ctx, w, from, later))
}

func (p partOfWhole) Remeasure(ctx context.Context) {
	p.part().Remeasure(ctx)
	p.whole.renderer.memory.Remove(p.whole.key())
}

// measureAtOnce renders all parts as one run.
func (f *wholeFile) measureAtOnce(ctx context.Context, job *sizing) (spool.Run, error) {
	values := []any{rows.RendererVersion, f.encoder.Key(), f.source.Key()}
	for i := range f.source.Len() {
		partKey, err := f.source.Part(i).Key(ctx)
		if err != nil {
			return spool.Run{}, err
		}
		values = append(values, partKey)
	}
	key := rows.Digest(values...)
	spooler := f.renderer.spool
	form := f.encoder.Key()
	note, isKnown := spooler.Recall(key, form)
	if !isKnown {
		size, _, err := spooler.Measure(progress.With(ctx, job.meter), key, job.allowance, f.writeBody)
		if err != nil {
			return spool.Run{}, err
		}
		note = spool.Note{form: {Size: size, Key: key}}
		spooler.Remember(key, note)
	}
	return spool.Run{Record: note[form], Maker: spool.WriteFunc(f.writeBody)}, nil
}

func (f *wholeFile) writeBody(ctx context.Context, w io.Writer) error {
	if !f.encoder.Concatenates() {
		return f.encoder.Encode(ctx, w, f.source)
	}
	return parallel.InOrder(ctx, f.source.Len(), f.source.Workers(), f.renderAhead, func(ctx context.Context, i int, rendered *bytes.Buffer) error {
		if rendered == nil {
			return f.renumber(ctx, i, f.renderer.encodePart(f.source, i, f.encoder).writeBody(ctx, w))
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
	var rendered smallBuffer
	err := part.writeBody(ctx, &rendered)
	if errors.Is(err, errNotSmall) {
		return nil, nil
	}
	return &rendered.text, f.renumber(ctx, i, err)
}
