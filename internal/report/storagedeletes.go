package report

import "encoding/binary"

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
		t.rows.ByPosition += min(file.inVector, file.stored)
		return
	}
	t.rows.ByPosition += min(file.inFiles, file.stored)
	if file.stored > 0 && file.deleteFiles > 1 {
		t.rows.Exact = false
	}
}

func (t *deleteTally) finish() DeletedRows {
	rows := t.rows
	rows.ByPosition = min(rows.ByPosition, rows.Stored)
	if rows.Stored > 0 {
		rows.Share = float64(rows.ByPosition) / float64(rows.Stored)
	}
	return rows
}
