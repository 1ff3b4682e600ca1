package compare

import (
	"context"

	"bergfs/internal/rows"
)

// adapter gives one side's parts the paired columns.
type adapter struct{ conversion *conversion }

// Adapt implements rowdiff.Adapter.
func (a *adapter) Adapt(part rows.Part) rows.Part {
	return &adaptedPart{Part: part, conversion: a.conversion}
}

type adaptedPart struct {
	rows.Part
	conversion *conversion
}

func (p *adaptedPart) Key(ctx context.Context) (string, error) {
	key, err := p.Part.Key(ctx)
	if key == "" || err != nil {
		return "", err
	}
	return rows.Digest(key, p.conversion.key()), nil
}

func (c *conversion) key() string {
	values := []any{c.to.String()}
	for i, field := range c.fields {
		values = append(values, c.to.Fields[i].Name, field.index, field.key())
	}
	return rows.Digest(values...)
}

func (p *adaptedPart) Read(ctx context.Context, consumer rows.Consumer) error {
	return p.Part.Read(ctx, converter{Consumer: consumer, conversion: p.conversion})
}

type converter struct {
	rows.Consumer
	conversion *conversion
}

func (c converter) NewVisitor() rows.Visitor {
	visit := c.Consumer.NewVisitor()
	return func(ctx context.Context, batch *rows.Batch) error {
		if len(batch.Selected) == 0 {
			return nil
		}
		values, err := c.conversion.apply(batch.Rows, batch.Selected)
		if err != nil {
			return batch.Blame(err)
		}
		converted := *batch
		converted.Rows = values
		return visit(ctx, &converted)
	}
}
