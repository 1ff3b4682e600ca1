package encode

import (
	"fmt"

	"bergfs/internal/fault"
	"bergfs/internal/format/column"
)

// ValueError reports a value that cannot be written as asked. It does not quote the value,
// as a log has other readers than the file.
type ValueError struct {
	// Row is an index into the batch.
	Row    int
	Column string
	// Cause continues a sentence that begins with "the value".
	Cause error
}

func (e *ValueError) Error() string {
	return fmt.Sprintf("column %q: the value %v", e.Column, e.Cause)
}

func (e *ValueError) Unwrap() error { return e.Cause }

func refuse(batch *column.Vector, row, field int, cause error) error {
	return &ValueError{Row: row, Column: batch.Type.Fields[field].Name, Cause: cause}
}

func unwritable(format string, args ...any) *fault.Error {
	return fault.Invalid.Errorf(format, args...)
}
