package rows

import (
	"bergfs/iceberg"
	"bergfs/internal/format/column"
)

const (
	invalidTextNotice   = "a column holds text that is not UTF-8; showing U+FFFD for each such byte"
	contradictionNotice = "a file's stored values differ from its partition value; using the partition's (verify --deep lists such files)"
	misplacedNotice     = "a file without field ids is read by position, but has a column's name elsewhere; set schema.name-mapping.default if the names are right"
	strayDeleteNotice   = "a position delete file names a data file that it cannot be matched with; those deletes are not applied"

	// maxNotices bounds the memory of what has been logged. Past it, the oldest may repeat.
	maxNotices = 4096
)

type noticeKey struct{ table, message, subject string }

// noticeOnce logs a flaw in a table once for each subject, such as a column, however
// many files and reads show it.
func (q *query) noticeOnce(message, subject string, attrs ...any) {
	logged, _ := q.notices.ContainsOrAdd(noticeKey{table: q.Identity, message: message, subject: subject}, struct{}{})
	if !logged {
		q.options.Monitor.Notice(message, attrs...)
	}
}

func (f *dataFile) noticeColumn(message, name string) {
	f.query.noticeOnce(message, name, "file", f.entry.Path, "column", name)
}

// validText returns rows whose strings are all UTF-8, and logs the columns that were not.
func (f *dataFile) validText(rows *column.Vector) *column.Vector {
	valid := rows.WithValidText()
	for i, child := range valid.Children {
		if child != rows.Children[i] {
			f.noticeColumn(invalidTextNotice, rows.Type.Fields[i].Name)
		}
	}
	return valid
}

func (q *query) noticeStrayDelete(deletes *iceberg.Entry, named, data string) {
	q.noticeOnce(strayDeleteNotice, deletes.Path, "file", deletes.Path, "names", named, "data", data)
}
