package report

import "encoding/binary"

// DeletedRows says how many of the current snapshot's stored rows its deletes hide.
type DeletedRows struct {
	Stored int64 `json:"stored"`
	// Share is Deleted's part of Stored, from 0 to 1.
	Deleted int64   `json:"deleted"`
	Share   float64 `json:"share"`
	// Exact is false where the manifests do not settle Deleted, until SetLive is called. It
	// then leaves out equality deletes, and may count a position twice.
	Exact bool `json:"exact"`
	// EqualityKeys counts the rows of equality delete files. Each may hide any number of rows.
	EqualityKeys int64 `json:"equality-keys"`
}

// SetLive makes the figures exact, given the true number of the snapshot's rows.
func (d *DeletedRows) SetLive(rows int64) {
	d.setDeleted(d.Stored - rows)
	d.Exact = true
}

func (d *DeletedRows) setDeleted(rows int64) {
	d.Deleted = min(max(rows, 0), d.Stored)
	if d.Stored > 0 {
		d.Share = float64(d.Deleted) / float64(d.Stored)
	}
}

// deleteTally adds up the position deletes of each data file. Those of a file that is gone
// hide nothing.
type deleteTally struct {
	rows    DeletedRows
	current fileRecords
}

// fileRecords is what the entries about one data file count.
type fileRecords struct {
	stored, inVector, inFiles int64
	hasVector                 bool
	deleteFiles               int
}

func (t *deleteTally) add(value []byte) {
	records, _ := binary.Varint(value[1:])
	switch value[0] {
	case storedRecords:
		t.current.stored += records
	case vectorRecords:
		t.current.inVector += records
		t.current.hasVector = true
	case positionRecords:
		t.current.inFiles += records
		t.current.deleteFiles++
	}
}

func (t *deleteTally) endGroup(string) {
	file := t.current
	t.current = fileRecords{}
	// A deletion vector takes the place of the file's position deletes.
	if file.hasVector {
		t.rows.Deleted += min(file.inVector, file.stored)
		return
	}
	t.rows.Deleted += min(file.inFiles, file.stored)
	if file.stored > 0 && file.deleteFiles > 1 {
		t.rows.Exact = false
	}
}

func (t *deleteTally) finish() DeletedRows {
	rows := t.rows
	rows.setDeleted(rows.Deleted)
	return rows
}
