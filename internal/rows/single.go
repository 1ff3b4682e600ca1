package rows

import (
	"context"

	"bergfs/iceberg"
	"bergfs/internal/memory"
)

// EmptyPart has no rows. It is the one part of a source that would otherwise have none.
type EmptyPart struct{}

// Key implements Part.
func (EmptyPart) Key(context.Context) (string, error) { return "", nil }

// Estimate implements Part.
func (EmptyPart) Estimate() Estimate { return Estimate{Accuracy: Exact} }

// Read implements Part.
func (EmptyPart) Read(_ context.Context, consumer Consumer) error { return consumer.Finish() }

// Single returns a source of one part. The key also serves as the part's name.
func Single(key string, schema *iceberg.Type, part Part) Source {
	return &single{key: key, schema: schema, part: part}
}

type single struct {
	key    string
	schema *iceberg.Type
	part   Part
}

func (s *single) Schema() *iceberg.Type             { return s.schema }
func (s *single) Key() string                       { return s.key }
func (s *single) Len() int                          { return 1 }
func (s *single) Part(int) Part                     { return s.part }
func (s *single) PartName(_, _ int) (string, error) { return s.key, nil }
func (s *single) Estimate() Estimate                { return s.part.Estimate() }
func (s *single) Workers() int                      { return 1 }
func (s *single) Account() *memory.Account          { return nil }
