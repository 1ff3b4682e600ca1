package render

import (
	"context"
	"io"

	"bergfs/iceberg"
	"bergfs/internal/format/column"
	"bergfs/internal/rows"
)

// Encoder is an output format with its options. A file is the Header and then what
// Encode writes. Both give the same bytes on every run and every host. An encoder holds
// no state, and is safe for concurrent use.
type Encoder interface {
	// Key tells the encoder from all others, and from itself with other options.
	Key() string
	// Extension ends the names of its files. It has no leading dot.
	Extension() string
	// Header returns what comes before the rows, which may be nothing.
	Header(schema *iceberg.Type) ([]byte, error)
	// Encode writes all of a source's rows.
	Encode(ctx context.Context, w io.Writer, source rows.Source) error
	// Concatenates reports whether the parts of a source may be encoded one by one, and
	// laid end to end. If so, a whole file shares its bytes with the files of the parts.
	Concatenates() bool
}

// Passthrough is an Encoder for a format that tables are stored in. A stored file that
// holds just a part's rows is served in place of its output.
type Passthrough interface {
	Encoder
	StoredFormat() iceberg.Format
	// Accepts reports whether a stored file is as good as one that the encoder writes.
	Accepts(file column.File) bool
}
