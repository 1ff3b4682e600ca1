package rows

import (
	"context"

	"bergfs/iceberg"
)

// Select returns some columns of any source, in the same parts. The selection may be nil.
// A scan reads less if it is given the selection in its ReadOptions instead.
func Select(source Source, selection *Selection) (Source, error) {
	if selection == nil {
		return source, nil
	}
	shape, err := selection.bind(source.Schema())
	if err != nil {
		return nil, err
	}
	return &selected{Source: source, shape: shape, digest: Digest("select", selection.Key())}, nil
}

type selected struct {
	Source
	shape  *shape
	digest string
}

func (s *selected) Schema() *iceberg.Type { return s.shape.rowType }
func (s *selected) Key() string           { return Digest(s.Source.Key(), s.digest) }
func (s *selected) Part(i int) Part       { return &selectedPart{Part: s.Source.Part(i), source: s} }

// PartName keeps the start of the name, so that the parts sort as they did.
func (s *selected) PartName(i, repeat int) (string, error) {
	name, err := s.Source.PartName(i, repeat)
	return name + "-" + s.digest[:nameHashDigits], err
}

type selectedPart struct {
	Part
	source *selected
}

func (p *selectedPart) Key(ctx context.Context) (string, error) {
	key, err := p.Part.Key(ctx)
	if key == "" || err != nil {
		return "", err
	}
	return Digest(key, p.source.digest), nil
}

func (p *selectedPart) Read(ctx context.Context, consumer Consumer) error {
	return p.Part.Read(ctx, shapingConsumer{Consumer: consumer, shape: p.source.shape})
}

func (p *selectedPart) Count(ctx context.Context) (count int64, isKnown bool, err error) {
	return KnownCount(ctx, p.Part)
}

func (p *selectedPart) countByReading(ctx context.Context) (int64, error) {
	return CountPart(ctx, p.Part)
}

type shapingConsumer struct {
	Consumer
	shape *shape
}

func (c shapingConsumer) NewVisitor() Visitor { return c.shape.before(c.Consumer.NewVisitor()) }
