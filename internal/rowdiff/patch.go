package rowdiff

import (
	"context"

	"bergfs/iceberg"
	"bergfs/internal/format/column"
	"bergfs/internal/memory"
	"bergfs/internal/rows"
	"bergfs/internal/rows/rowkey"
)

// PatchFile is one half of a patch, which turns the left side into the right by key.
type PatchFile string

const (
	// Upserts are the right side's rows that are new or changed.
	Upserts PatchFile = "upserts"
	// Deletes are the keys that only the left side has.
	Deletes PatchFile = "deletes"
)

// Patch returns one half of the patch of a series of one comparison, sorted by the layout's
// By. Reading it fails if a key that changed is null, or is not unique on either side. The
// key must cover all the other arguments. It reads nothing.
func (d *Differ) Patch(key string, series Series, layout Layout, file PatchFile) rows.Source {
	part := &patchPart{options: d.options, series: series, layout: layout, file: file, schema: rowkey.Decoded(*layout.RowType)}
	if file == Deletes {
		part.schema = keyType(layout.By)
	}
	return patchSource{Source: rows.Single(key, &part.schema, part), series: series}
}

// keyType returns the struct of a key's columns, as they are decoded.
func keyType(by []iceberg.Column) iceberg.Type {
	keys := iceberg.Type{Kind: iceberg.Struct}
	for _, key := range by {
		keys.Fields = append(keys.Fields, iceberg.Field{ID: key.ID, Name: key.Path, Type: rowkey.Decoded(key.Type)})
	}
	return keys
}

type patchSource struct {
	rows.Source
	series Series
}

func (s patchSource) Account() *memory.Account { return s.series.Account() }

type patchPart struct {
	options Options
	series  Series
	layout  Layout
	file    PatchFile
	schema  iceberg.Type
}

func (p *patchPart) Estimate() rows.Estimate { return rows.Estimate{Accuracy: rows.Unknown} }

func (p *patchPart) Key(ctx context.Context) (string, error) {
	comparison, err := p.series.Comparison(ctx, 0)
	if err != nil {
		return "", err
	}
	key, err := comparison.key(ctx, p.layout)
	if key == "" || err != nil {
		return "", err
	}
	// The same files may differ between two other versions, whose keys are not unique.
	census := ""
	if comparison.Census != nil {
		census = comparison.Census.Key()
	}
	return rows.Digest(p.file, key, census), nil
}

func (p *patchPart) Read(ctx context.Context, consumer rows.Consumer) error {
	comparison, err := p.series.Comparison(ctx, 0)
	if err != nil {
		return err
	}
	if comparison.isEmpty() {
		return consumer.Finish()
	}
	sorted, err := p.options.sort(ctx, comparison, p.layout)
	if err != nil {
		return err
	}
	defer sorted.Close()
	// All keys are checked before the first row goes out, as a reader may apply it at once.
	if err := newKeyChecker(p.layout.By).checkAll(ctx, sorted, comparison); err != nil {
		return err
	}
	return p.emit(ctx, sorted, consumer)
}

func (p *patchPart) emit(ctx context.Context, sorted *sortedRecords, consumer rows.Consumer) error {
	release, err := p.options.reserveFor(ctx, consumer)
	if err != nil {
		return err
	}
	defer release()
	output := batcher{visit: consumer.NewVisitor(), batch: rows.Batch{Rows: column.New(&p.schema)}}
	err = eachChangedKey(ctx, sorted.sorter, func(change *keyChange) error {
		switch {
		case p.file == Upserts && change.inserts > 0:
			return output.addRow(ctx, change.inserted)
		case p.file == Deletes && change.inserts == 0:
			return output.addRow(ctx, change.key)
		}
		return nil
	})
	if err != nil {
		return err
	}
	if err := output.flush(ctx); err != nil {
		return err
	}
	return consumer.Finish()
}
