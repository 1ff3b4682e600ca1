package render

import (
	"context"
	"errors"
	"io"

	"bergfs/internal/progress"
	"bergfs/internal/rows"
	"bergfs/internal/spool"
)

// Purpose says why a size is wanted.
type Purpose uint8

const (
	// ToShow counts the rows where it can, and stores none.
	ToShow Purpose = iota
	// ToRead renders what fits in the disk cache, as the bytes are wanted next.
	ToRead
)

// sizing is the finding of one file's size. The file's parts share it.
type sizing struct {
	purpose Purpose
	subject string
	// allowance is the room for the bytes that are made on the way.
	allowance *spool.Allowance
	// meter is nil unless the work is listed as a whole.
	meter *progress.Meter
	// isSecondTry goes by the rows alone, since what was known has turned out to be wrong.
	isSecondTry bool
	// outage, if set, is the answer for any size that is not known.
	outage error
}

func (r *Renderer) newSizing(ctx context.Context, purpose Purpose) *sizing {
	return &sizing{purpose: purpose, subject: progress.Subject(ctx), allowance: r.spool.NewAllowance()}
}

// counts reports whether rows that can be counted should be. Text is seldom smaller than
// the files that it comes from.
func (s *sizing) counts(estimate rows.Estimate) bool {
	return s.purpose == ToShow || !s.allowance.Covers(estimate.Bytes)
}

// begin lists work on some rows in status.json, until end is called.
func (r *Renderer) begin(job *sizing, isCounting bool, estimate rows.Estimate) (meter *progress.Meter, end func()) {
	activity := "rendering"
	if isCounting {
		activity = "counting"
	}
	meter, end = r.monitor.Begin(activity, job.subject, "rows")
	meter.Expect(estimate.Rows)
	return meter, end
}

// bodyKey names a part's bytes in one format.
func bodyKey(encoder Encoder, partKey string) string {
	return rows.Digest(rows.RendererVersion, encoder.Key(), partKey)
}

// noteKey names the records of a part in all formats.
func noteKey(partKey string) string { return rows.Digest(rows.RendererVersion, partKey) }

// loadNote returns a note that has the record of the part's body.
func (p *encodedPart) loadNote(ctx context.Context, partKey string, job *sizing) (spool.Note, error) {
	note, isKnown := p.renderer.spool.Recall(noteKey(partKey), p.encoder.Key())
	if isKnown {
		job.meter.Add(p.estimate().Rows)
		return note, nil
	}
	if job.outage != nil {
		return p.keptNote(partKey, job.outage)
	}
	return p.renderer.sizings.Do(ctx, bodyKey(p.encoder, partKey), func(ctx context.Context) (note spool.Note, err error) {
		// Another caller's pass may have ended since the look above.
		note, isKnown := p.renderer.spool.Recall(noteKey(partKey), p.encoder.Key())
		if isKnown {
			job.meter.Add(p.estimate().Rows)
			return note, nil
		}
		err = p.renderer.background.run(ctx, func(ctx context.Context) (err error) {
			note, err = p.findNote(ctx, partKey, job)
			return err
		})
		return note, err
	})
}

// keptNote makes a note from the part's bytes in the disk cache, or returns ifAbsent.
func (p *encodedPart) keptNote(partKey string, ifAbsent error) (spool.Note, error) {
	key := bodyKey(p.encoder, partKey)
	size, isKept := p.renderer.spool.KeptSize(key)
	if !isKept {
		return nil, ifAbsent
	}
	return p.renderer.spool.RememberBriefly(noteKey(partKey), p.noteOf(spool.Record{Size: size, Key: key})), nil
}

func (p *encodedPart) noteOf(record spool.Record) spool.Note {
	return spool.Note{p.encoder.Key(): record}
}

// findNote remembers its answer under the part's own key, which spares refining it again,
// and under the refined key, which other parts share.
func (p *encodedPart) findNote(ctx context.Context, partKey string, job *sizing) (spool.Note, error) {
	if !job.isSecondTry {
		if note, _ := p.keptNote(partKey, nil); note != nil {
			job.meter.Add(p.estimate().Rows)
			return note, nil
		}
		if note, err := p.noteFromCount(ctx, partKey); note != nil || err != nil {
			job.meter.Add(p.estimate().Rows)
			return note, err
		}
	}
	refined, err := p.refine(ctx)
	if err != nil {
		return nil, err
	}
	if refined == p {
		return p.readNote(ctx, partKey, job)
	}
	refinedKey, err := refined.part.Key(ctx)
	if err != nil {
		return nil, err
	}
	find := refined.loadNote
	if job.isSecondTry {
		find = refined.findNote
	}
	note, err := find(ctx, refinedKey, job)
	if err != nil {
		return nil, err
	}
	p.renderer.spool.Remember(noteKey(partKey), note)
	return note, nil
}

// readNote goes through the part's rows.
func (p *encodedPart) readNote(ctx context.Context, partKey string, job *sizing) (spool.Note, error) {
	isCounting := p.isCountable() && job.counts(p.estimate())
	meter := job.meter
	if meter == nil {
		var end func()
		meter, end = p.renderer.begin(job, isCounting, p.estimate())
		defer end()
	}
	ctx = progress.With(ctx, meter)

	if !isCounting {
		note, err := p.render(ctx, partKey, job)
		if !errors.Is(err, spool.ErrNoRoom) {
			return note, err
		}
		meter.Expect(p.estimate().Rows)
	}
	return p.count(ctx, partKey, job)
}

func (p *encodedPart) count(ctx context.Context, partKey string, job *sizing) (spool.Note, error) {
	counter := newLineCounter(p.schema, !job.isSecondTry)
	if err := p.part.Read(ctx, counter); err != nil {
		return nil, err
	}
	p.renderer.counted.Add(1)
	note := spool.Note{
		CSV{}.Key():   {Size: counter.csv.size, Key: bodyKey(CSV{}, partKey), Points: counter.csv.points},
		JSONL{}.Key(): {Size: counter.jsonl.size, Key: bodyKey(JSONL{}, partKey), Points: counter.jsonl.points},
	}
	p.renderer.spool.Remember(noteKey(partKey), note)
	return note, nil
}

// render returns spool.ErrNoRoom for a part that cannot be kept, and can be counted.
func (p *encodedPart) render(ctx context.Context, partKey string, job *sizing) (spool.Note, error) {
	spooler := p.renderer.spool
	size, isStored, err := p.isStored(ctx)
	if err != nil {
		return nil, err
	}
	record := spool.Record{Size: size}
	isKept := false
	if !isStored {
		record, isKept, err = p.renderRecord(ctx, bodyKey(p.encoder, partKey), job.allowance)
		if err != nil {
			return nil, err
		}
	}
	note := p.noteOf(record)
	// The bytes of a small part tell their own size, which saves an entry for each.
	if isKept && record.Size <= pointSpacing && !job.isSecondTry {
		spooler.RememberBriefly(noteKey(partKey), note)
	} else {
		spooler.Remember(noteKey(partKey), note)
	}
	return note, nil
}

func (p *encodedPart) renderRecord(ctx context.Context, key string, allowance *spool.Allowance) (record spool.Record, isKept bool, err error) {
	record.Key = key
	if !p.isRestartable() {
		record.Size, isKept, err = p.renderer.spool.Measure(ctx, key, allowance, p.encode)
		return record, isKept, err
	}
	keep := p.renderer.spool.Measure
	if p.isCountable() {
		keep = p.renderer.spool.Keep
	}
	record.Size, isKept, err = keep(ctx, key, allowance, func(ctx context.Context, w io.Writer) error {
		writer := &lineWriter{output: w, encoder: p.encoder.(lineEncoder)}
		err := p.part.Read(ctx, writer)
		record.Points = writer.written.points
		return err
	})
	return record, isKept, err
}

// Remeasure implements spool.Maker. The read that found the mistake fails, and the next
// open finds the right size.
func (p *encodedPart) Remeasure(ctx context.Context) {
	job := p.renderer.newSizing(ctx, ToShow)
	job.isSecondTry = true
	partKey, err := p.part.Key(ctx)
	if err == nil {
		// If this fails too, the next read finds the mistake again.
		_, _ = p.findNote(ctx, partKey, job)
	}
}
