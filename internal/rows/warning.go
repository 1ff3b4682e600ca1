package rows

import (
	"bergfs/iceberg"
	"bergfs/internal/format/column"
)

const (
	invalidTextWarning   = "a column holds text that is not UTF-8; showing U+FFFD for each such byte"
	contradictionWarning = "a file's stored values differ from its partition value; using the partition's (verify --deep lists such files)"
	misplacedWarning     = "a file without field ids is read by position, but has a column's name elsewhere; set schema.name-mapping.default if the names are right"
	strayDeleteWarning   = "a position delete file names a data file that it cannot be matched with; those deletes are not applied"
)

// warnOnce logs a flaw in a table once for each subject, such as a column, however many
// files and reads show it.
func (o *fileOpener) warnOnce(message, subject string, attrs ...any) {
	o.engine.options.Monitor.WarnOnce(Digest(o.dataset.Identity, message, subject), message, attrs...)
}

func (o *fileOpener) warnOfStrayDelete(deletes *iceberg.Entry, named, data string) {
	o.warnOnce(strayDeleteWarning, deletes.Path, "file", deletes.Path, "names", named, "data", data)
}

func (f *dataFile) warnOfColumn(message, name string) {
	f.opener.warnOnce(message, name, "file", f.entry.Path, "column", name)
}

// validText returns rows whose strings are all UTF-8, and logs the columns that were not.
func (f *dataFile) validText(rows *column.Vector) *column.Vector {
	valid := rows.WithValidText()
	for i, child := range valid.Children {
		if child != rows.Children[i] {
			f.warnOfColumn(invalidTextWarning, rows.Type.Fields[i].Name)
		}
	}
	return valid
}
