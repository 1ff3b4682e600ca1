package render

import (
	"context"
	"crypto/rand"

	"bergfs/internal/render/encode"
	"bergfs/internal/rows"
	"bergfs/internal/spool"
)

// SizedByCount reports whether the size of an encoder's files follows from their number of rows.
func SizedByCount(encoder Encoder) bool { return recordLength(bodyOf(encoder)) > 0 }

// recordLength returns the bytes of each row, or 0 if they vary.
func recordLength(body Encoder) int64 {
	lines, isDialect := body.(*dialectLines)
	if !isDialect || lines.dialect.Layout != encode.FixedWidth {
		return 0
	}
	return lines.dialect.RecordLength()
}

// keyInWhole returns the part's key. That of a local file needs the file to be there, but the size
// of its records does not. They then get a key that no cache knows, and the read meets the error.
func (p *encodedPart) keyInWhole(ctx context.Context) (string, error) {
	key, err := p.part.Key(ctx)
	if err != nil && SizedByCount(p.encoder) {
		return rand.Text(), ctx.Err()
	}
	return key, err
}

// noteFromCount sizes records of one length without reading them. It returns nil if it cannot.
func (p *encodedPart) noteFromCount(ctx context.Context, partKey string) (spool.Note, error) {
	length := recordLength(p.encoder)
	if length == 0 {
		return nil, nil
	}
	count, isKnown, err := rows.KnownCount(ctx, p.part)
	// No read would ever find out that a size of 0 is wrong.
	if !isKnown || count <= 0 || err != nil {
		return nil, err
	}
	record := spool.Record{Size: count * length, Key: bodyKey(p.encoder, partKey)}
	if p.hasEveryPosition() {
		step := max(pointSpacing/length, count/maxCountedPoints, 1)
		for row := step; row < count; row += step {
			record.Points = append(record.Points, spool.Point{Offset: row * length, Position: row})
		}
	}
	return p.renderer.spool.RememberBriefly(noteKey(partKey), p.noteOf(record)), nil
}

// maxCountedPoints bounds what a manifest's count, which may be wrong, can make us allocate.
const maxCountedPoints = 1 << 14

// hasEveryPosition reports whether the part is all of a data file, so that a row's number is
// its position.
func (p *encodedPart) hasEveryPosition() bool {
	_, isOfOneFile := p.part.(rows.Stored)
	return isOfOneFile && p.isRestartable() && p.estimate().Accuracy == rows.Exact
}
