package render

import (
	"bytes"
	"context"
	"io"

	"bergfs/iceberg"
	"bergfs/internal/rows"
	"bergfs/internal/spool"
	"bergfs/internal/storage"
)

// encodedPart is one part with an encoder. Its body is its bytes without the header,
// which the file of the part and the file of the whole source share.
type encodedPart struct {
	renderer *Renderer
	schema   *iceberg.Type
	part     rows.Part
	// format writes the header, and encoder the body.
	format, encoder Encoder
}

func (r *Renderer) encodePart(source rows.Source, i int, encoder Encoder) *encodedPart {
	return &encodedPart{renderer: r, schema: source.Schema(), part: source.Part(i), format: encoder, encoder: bodyOf(encoder)}
}

func (p *encodedPart) estimate() rows.Estimate { return p.part.Estimate() }

func (p *encodedPart) header() ([]byte, error) { return p.format.Header(p.schema) }

// isRestartable reports whether the body can be begun at any row.
func (p *encodedPart) isRestartable() bool {
	_, isPositioned := p.part.(rows.Positioned)
	_, writesLines := p.encoder.(lineEncoder)
	return isPositioned && writesLines
}

// isCountable reports whether the body can also be sized by counting its text.
func (p *encodedPart) isCountable() bool {
	return p.isRestartable() && (p.encoder == CSV{} || p.encoder == JSONL{})
}

func (p *encodedPart) measure(ctx context.Context, job *sizing) (measured, error) {
	header, err := p.header()
	if err != nil {
		return nil, err
	}
	key, err := p.part.Key(ctx)
	if err != nil {
		return nil, err
	}
	if key == "" {
		noRows := bytes.NewBuffer(header)
		err := p.encode(ctx, noRows)
		return p.renderer.spool.Concat(ctx, noRows.Bytes(), nil, 1), err
	}
	body, err := p.measureBody(ctx, key, job)
	if err != nil {
		return nil, err
	}
	// A stored file is handed out unwrapped, so that the kernel can read it by itself.
	if body.Key == "" {
		return storedFile{part: p.part.(rows.Stored), size: body.Size}, nil
	}
	return p.renderer.spool.Concat(ctx, header, []spool.Run{body}, 1), nil
}

func (p *encodedPart) measureBody(ctx context.Context, partKey string, job *sizing) (spool.Run, error) {
	note, err := p.loadNote(ctx, partKey, job)
	return spool.Run{Record: note[p.encoder.Key()], Maker: p}, err
}

// WriteFrom implements spool.Maker.
func (p *encodedPart) WriteFrom(ctx context.Context, w io.Writer, from spool.Point, later []spool.Point) error {
	if !p.isRestartable() {
		return p.encode(ctx, w)
	}
	if recordLength(p.encoder) > 0 {
		later = nil // Records may be written a few at a time, and the total tells if one is missing.
	}
	return p.part.Read(ctx, &lineWriter{output: w, encoder: p.encoder.(lineEncoder), from: from, expected: later})
}

// refine returns p itself if its part has no better key.
func (p *encodedPart) refine(ctx context.Context) (*encodedPart, error) {
	refinable, ok := p.part.(rows.Refinable)
	if !ok {
		return p, nil
	}
	part, err := refinable.Refine(ctx)
	if part == nil || err != nil {
		return p, err
	}
	refined := *p
	refined.part = part
	return &refined, nil
}

// isStored reports whether a stored file can be served in place of the encoder's output.
func (p *encodedPart) isStored(ctx context.Context) (size int64, isStored bool, err error) {
	encoder, passesThrough := p.encoder.(Passthrough)
	part, hasFile := p.part.(rows.Stored)
	if !passesThrough || !hasFile {
		return 0, false, nil
	}
	return part.IsStoredAs(ctx, encoder.StoredFormat(), encoder.Accepts)
}

func (p *encodedPart) writeBody(ctx context.Context, w io.Writer) error {
	// The check and the encoding then share one reading of the deletes.
	refined, err := p.refine(ctx)
	if err != nil {
		return err
	}
	_, isStored, err := refined.isStored(ctx)
	if err != nil {
		return err
	}
	if !isStored {
		return refined.encode(ctx, w)
	}
	file, err := refined.part.(rows.Stored).OpenStored(ctx)
	if err != nil {
		return err
	}
	defer file.Close()
	_, err = io.Copy(w, storage.ReaderAt(ctx, file))
	return err
}

func (p *encodedPart) encode(ctx context.Context, w io.Writer) error {
	return p.encoder.Encode(ctx, w, rows.Single("part", p.schema, p.part))
}

// storedFile is a part that is served as it is stored.
type storedFile struct {
	part rows.Stored
	size int64
}

func (s storedFile) Size() int64 { return s.size }

func (s storedFile) Open(ctx context.Context) (storage.File, error) { return s.part.OpenStored(ctx) }
