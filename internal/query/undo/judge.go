package undo

import (
	"bytes"

	"bergfs/internal/query/keyed"
	"bergfs/internal/sorted"
)

// These are the values of _conflict. Each says what became of the row since.
const (
	updated    = "updated"
	deleted    = "deleted"
	reinserted = "reinserted"
)

// story is all that is known of one key.
type story struct {
	key              []byte
	before, bad, now keyed.Row
	// isTouched says that a later transaction changed the row.
	isTouched, wasDeleted bool
	// lastEdit is the id of the last that did, or "" if it has expired.
	lastEdit string
	// edited are the columns in which any later row differs from the bad one.
	edited keyed.Columns
}

// fate says what became of a row that was changed again.
func (s *story) fate() string {
	switch {
	case len(s.now) == 0:
		return deleted
	case len(s.bad) == 0 || s.wasDeleted:
		return reinserted
	}
	return updated
}

// judge takes the records of the join in order, and decides on each key.
type judge struct {
	question *Question
	writers  [fileCount]*sorted.Writer
	// story has no key before the first record.
	story   story
	scratch keyed.Row
}

func newJudge(q *Question) *judge {
	j := &judge{question: q}
	for i := range j.writers {
		j.writers[i] = q.Lists.NewWriter()
	}
	return j
}

func (j *judge) add(key, record []byte) error {
	row := keyed.Row(record[1:])
	switch record[0] {
	case badTag:
		if err := j.decide(); err != nil {
			return err
		}
		j.begin(key, row)
	case nowTag:
		return j.addNow(key, row)
	default:
		key, transaction := keyed.CutTransaction(key)
		j.addLater(key, transaction, row)
	}
	return nil
}

func (j *judge) begin(key []byte, both keyed.Row) {
	before, rest := both.Cut()
	bad, _ := rest.Cut()
	last := j.story
	j.story = story{
		key:    append(last.key[:0], key...),
		before: append(last.before[:0], before...),
		bad:    append(last.bad[:0], bad...),
		now:    last.now[:0],
	}
}

func (j *judge) addNow(key []byte, row keyed.Row) error {
	s := &j.story
	if !bytes.Equal(key, s.key) {
		return nil
	}
	if len(s.now) > 0 {
		return refusal{j.question.Shape.NotUnique(key, "of this version")}
	}
	s.now = append(s.now, row...)
	return nil
}

func (j *judge) addLater(key []byte, transaction int, row keyed.Row) {
	s := &j.story
	if !bytes.Equal(key, s.key) {
		return
	}
	hasExpired := transaction == 0 && j.question.StartsWithGap
	if !s.isTouched && !hasExpired {
		s.lastEdit = j.question.Later.SnapshotID(transaction)
	}
	s.isTouched = true
	if len(row) == 0 {
		s.wasDeleted = true
	} else if len(s.bad) > 0 {
		s.edited = s.edited.Union(keyed.Differing(s.bad, row))
	}
}

func (j *judge) decide() error {
	s := &j.story
	switch {
	case s.key == nil:
	case !s.isTouched && !bytes.Equal(s.now, s.bad):
		// The row that is there now was there beside the one that was removed.
		return refusal{j.question.Shape.NotUnique(s.key, "of the left side")}
	case bytes.Equal(s.now, s.before):
		// It has been taken back already.
	case !s.isTouched && len(s.before) == 0:
		j.writers[Deletes].Add(s.key, nil)
	case !s.isTouched:
		j.writers[Upserts].Add(s.key, s.before)
	case len(s.before) == 0:
		j.conflict(s.edited)
	case len(s.bad) == 0 && len(s.now) == 0:
		j.conflict(nil)
	case len(s.bad) == 0:
		j.conflict(keyed.Differing(s.before, s.now))
	case len(s.now) == 0:
		j.conflict(keyed.Differing(s.before, s.bad))
	default:
		j.mergeCells()
	}
	return nil
}

// mergeCells takes back an update of a row that has been edited since.
func (j *judge) mergeCells() {
	s := &j.story
	before := s.before.Cells(nil)
	bad := s.bad.Cells(nil)
	var conflicting keyed.Columns
	merged := j.scratch[:0]
	for i, now := range s.now.Cells(nil) {
		switch {
		case bytes.Equal(before[i], bad[i]) || bytes.Equal(before[i], now):
		case s.edited.Has(i) || !bytes.Equal(bad[i], now):
			conflicting = conflicting.With(i)
		default:
			now = before[i]
		}
		merged = merged.AppendCell(now)
	}
	j.scratch = merged
	if !bytes.Equal(merged, s.now) {
		j.writers[Upserts].Add(s.key, merged)
	}
	if len(conflicting) > 0 {
		j.conflict(conflicting)
	}
}

// conflict writes a record that has a cell for each of the conflict's columns but the key's.
func (j *judge) conflict(columns keyed.Columns) {
	s := &j.story
	record := j.scratch[:0]
	for _, cell := range [][]byte{[]byte(s.fate()), columns, []byte(s.lastEdit), s.before, s.bad, s.now} {
		record = record.AppendCell(cell)
	}
	j.writers[Conflicts].Add(s.key, record)
	j.scratch = record
}

func (j *judge) finish() (*Repair, error) {
	if err := j.decide(); err != nil {
		return nil, err
	}
	repair := &Repair{}
	for i, writer := range j.writers {
		repair.lists[i] = writer.Finish()
	}
	return repair, nil
}
