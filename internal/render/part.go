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
	spool   *spool.Spool
	schema  *iceberg.Type
	part    rows.Part
	encoder Encoder
}

func (r *Renderer) encodePart(source rows.Source, i int, encoder Encoder) *encodedPart {
	return &encodedPart{spool: r.spool, schema: source.Schema(), part: source.Part(i), encoder: encoder}
}

func (p *encodedPart) estimate() rows.Estimate { return p.part.Estimate() }

func (p *encodedPart) header() ([]byte, error) { return p.encoder.Header(p.schema) }

func (p *encodedPart) measure(ctx context.Context) (spool.Segment, error) {
	header, err := p.header()
	if err != nil {
		return nil, err
	}
	body, err := p.measureBody(ctx)
	if err != nil {
		return nil, err
	}
	// A stored file is handed out unwrapped, so that the kernel can read it by itself.
	if _, isStored := body.(storedFile); isStored {
		return body, nil
	}
	return spool.Concat(ctx, spool.Bytes(header), body), nil
}

func (p *encodedPart) measureBody(ctx context.Context) (spool.Segment, error) {
	key, err := p.part.Key(ctx)
	if err != nil {
		return nil, err
	}
	if key == "" {
		var noRows bytes.Buffer
		err := p.encode(ctx, &noRows)
		return spool.Bytes(noRows.Bytes()), err
	}
	record, err := p.loadRecord(ctx, key)
	if err != nil {
		return nil, err
	}
	if record.Key == "" {
		return storedFile{part: p.part.(rows.Stored), size: record.Size}, nil
	}
	return p.spool.Segment(record, p.writeBody), nil
}

// loadRecord finds out where the body is, and its size. The answer is remembered under
// the part's own key, which spares refining it again, and under the refined key, which
// other parts share.
func (p *encodedPart) loadRecord(ctx context.Context, partKey string) (spool.Record, error) {
	key := rows.Digest(rows.RendererVersion, p.encoder.Key(), partKey)
	return p.spool.Remember(ctx, key, func(ctx context.Context) (spool.Record, error) {
		refined, err := p.refine(ctx)
		if err != nil {
			return spool.Record{}, err
		}
		if refined != p {
			refinedKey, err := refined.part.Key(ctx)
			if err != nil {
				return spool.Record{}, err
			}
			return refined.loadRecord(ctx, refinedKey)
		}
		size, isStored, err := p.isStored(ctx)
		if isStored || err != nil {
			return spool.Record{Size: size}, err
		}
		return p.spool.Store(ctx, key, p.encode)
	})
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

// storedFile is the segment of a part that is served as it is stored.
type storedFile struct {
	part rows.Stored
	size int64
}

func (s storedFile) Size() int64 { return s.size }

func (s storedFile) Open(ctx context.Context) (storage.File, error) { return s.part.OpenStored(ctx) }
