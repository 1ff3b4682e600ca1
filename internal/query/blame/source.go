package blame

import (
	"bytes"
	"context"
	"slices"
	"sync/atomic"

	"bergfs/iceberg"
	"bergfs/internal/format/column"
	"bergfs/internal/rows"
	"bergfs/internal/sorted"
)

// nameDigits is how much of a digest goes into a part's name.
const nameDigits = 16

// labels are the values of the first four of blame's columns. The fifth is the changed columns.
type labels [4]iceberg.Value

// Indexer gives the answer to a question, from a cache if it can.
type Indexer interface {
	Index(ctx context.Context) (*Index, error)
}

// Source returns the question's scan with five columns in front: the snapshot id, time, engine
// and user of a transaction, and the columns that it changed. The digest must cover the key
// and the history, and be the same on any host. It reads nothing.
func (q *Question) Source(fields []iceberg.Field, digest string, indexer Indexer) rows.Source {
	return &source{
		Source:   q.Scan,
		question: q,
		schema:   iceberg.Type{Kind: iceberg.Struct, Fields: slices.Concat(fields, q.Scan.Schema().Fields)},
		digest:   digest,
		key:      rows.Digest(q.Scan.Key(), digest),
		indexer:  indexer,
		labels:   make([]atomic.Pointer[labels], len(q.History.Transactions)),
	}
}

type source struct {
	rows.Source
	question    *Question
	schema      iceberg.Type
	digest, key string
	indexer     Indexer
	// labels has those of the transactions that a row has needed so far.
	labels []atomic.Pointer[labels]
}

func (s *source) Schema() *iceberg.Type { return &s.schema }
func (s *source) Key() string           { return s.key }

func (s *source) Part(i int) rows.Part { return &part{Part: s.Source.Part(i), source: s, index: i} }

func (s *source) PartName(i, repeat int) (string, error) {
	name, err := s.Source.PartName(i, repeat)
	return name + "-" + s.digest[:nameDigits], err
}

func (s *source) labelsOf(transaction int) *labels {
	if known := s.labels[transaction].Load(); known != nil {
		return known
	}
	history := s.question.History
	author := history.Transactions[transaction].Author()
	found := &labels{
		iceberg.BytesValue(history.SnapshotID(transaction)),
		iceberg.IntValue(history.Transactions[transaction].Last().Time().UnixMicro()),
		textOrNull(author.Engine),
		textOrNull(author.User),
	}
	s.labels[transaction].Store(found)
	return found
}

func textOrNull(text string) iceberg.Value {
	if text == "" {
		return iceberg.Value{}
	}
	return iceberg.BytesValue(text)
}

// part is the labelled rows of one data file.
type part struct {
	rows.Part
	source *source
	index  int
}

var (
	_ rows.Positioned = (*part)(nil)
	_ rows.Countable  = (*part)(nil)
)

func (p *part) HasPositions() {}

// Key covers the whole scan, as the key must be unique in all of it.
func (p *part) Key(ctx context.Context) (string, error) {
	key, err := p.Part.Key(ctx)
	if key == "" || err != nil {
		return "", err
	}
	return rows.Digest(key, p.source.key), nil
}

func (p *part) Count(ctx context.Context) (count int64, isKnown bool, err error) {
	countable, isCountable := p.Part.(rows.Countable)
	if !isCountable {
		return 0, false, nil
	}
	return countable.Count(ctx)
}

func (p *part) Read(ctx context.Context, consumer rows.Consumer) error {
	index, err := p.source.indexer.Index(ctx)
	if err != nil {
		return err
	}
	if index.Refusal != nil {
		return index.Refusal
	}
	if !index.hasRows[p.index] {
		return consumer.Finish()
	}
	return p.Part.Read(ctx, &labellingConsumer{Consumer: consumer, part: p, index: index})
}

type labellingConsumer struct {
	rows.Consumer
	part  *part
	index *Index
}

func (c *labellingConsumer) NewVisitor() rows.Visitor {
	worker := &labeller{
		labellingConsumer: c,
		visit:             c.Consumer.NewVisitor(),
		cursor:            c.index.verdicts.Cursor(),
		rows:              column.New(&c.part.source.schema),
	}
	return worker.label
}

// labeller is one worker of a labellingConsumer.
type labeller struct {
	*labellingConsumer
	visit rows.Visitor
	rows  *column.Vector

	cursor *sorted.Cursor
	// next is the index of the first verdict that no row has had.
	next  int
	place []byte
}

func (l *labeller) label(ctx context.Context, batch *rows.Batch) error {
	own := l.rows.Children[:len(labels{})+1]
	for _, vector := range own {
		vector.Reset()
	}
	if err := l.seek(batch.Position); err != nil {
		return err
	}
	for _, row := range batch.Selected {
		padWithNulls(own, int(row))
		if err := l.appendVerdict(own, batch.Position+int64(row)); err != nil {
			return err
		}
	}
	padWithNulls(own, batch.Rows.Len)
	l.rows.Len = batch.Rows.Len
	l.rows.Children = append(l.rows.Children[:len(own)], batch.Rows.Children...)
	labelled := *batch
	labelled.Rows = l.rows
	return l.visit(ctx, &labelled)
}

func padWithNulls(vectors []*column.Vector, length int) {
	for _, vector := range vectors {
		for vector.Len < length {
			vector.Append(iceberg.Value{})
		}
	}
}

func (l *labeller) seek(position int64) (err error) {
	l.next, err = l.cursor.Search(string(appendPlace(l.place[:0], l.part.index, position)))
	return err
}

// appendVerdict adds nothing for a row that has none. Positions must ascend.
func (l *labeller) appendVerdict(own []*column.Vector, position int64) error {
	l.place = appendPlace(l.place[:0], l.part.index, position)
	for ; l.next < l.index.verdicts.Len(); l.next++ {
		if err := l.cursor.Read(l.next); err != nil {
			return err
		}
		// A read that starts within a batch passes over some verdicts.
		order := bytes.Compare(l.cursor.Key, l.place)
		if order == 0 {
			l.appendLabels(own, readVerdict(l.cursor.Value))
		}
		if order >= 0 {
			break
		}
	}
	return nil
}

func (l *labeller) appendLabels(own []*column.Vector, verdict verdict) {
	source := l.part.source
	for i, value := range source.labelsOf(verdict.transaction) {
		own[i].Append(value)
	}
	source.question.Shape.AppendNames(own[len(own)-1], verdict.changed)
}
