package orc

import (
	"fmt"
	"io"

	"bergfs/internal/format/column"
	"bergfs/internal/memory"
)

const (
	// A row's size is known only once it is read, so a batch is read in steps. They
	// start short, and stay short enough that wide rows overshoot it by little.
	firstStepRows, maxStepRows = 1, 256
)

type streamKind uint64

const (
	presentStream    streamKind = 0
	dataStream       streamKind = 1
	lengthStream     streamKind = 2
	dictionaryStream streamKind = 3
	secondaryStream  streamKind = 5
)

type streamID struct {
	column int
	kind   streamKind
}

// reader reads one stripe.
type reader struct {
	file     *file
	group    int
	inflater *inflater

	spans     map[streamID]span
	encodings []message
	timeZone  string
	streams   []*stream
	root      *columnReader

	batchMemory, dictionaryMemory, chunkMemory budget
	// meters are given back when the reader is closed.
	meters []*memory.Meter
	// batch is the vector that is being filled.
	batch  *column.Vector
	unread []unreadText

	rowsLeft int64
	step     int
	err      error
}

func (f *file) Read(group int, picks []column.Pick) (column.Reader, error) {
	r := &reader{file: f, group: group, inflater: newInflater(f.compression), rowsLeft: f.rows[group], step: firstStepRows}
	r.batchMemory = budget{what: "a few rows", limit: f.limits.held, charge: r.reserveBatch}
	r.dictionaryMemory = r.newBudget("the stripe's dictionaries", f.limits.held)
	r.chunkMemory = r.newBudget("the open chunks of all columns", f.limits.chunks)
	if err := r.start(picks); err != nil {
		r.Close()
		return nil, fmt.Errorf("ORC stripe %d: %w", group, err)
	}
	return r, nil
}

func (r *reader) newMeter(what string) *memory.Meter {
	meter := r.file.lease.Meter(what)
	r.meters = append(r.meters, meter)
	return meter
}

func (r *reader) newBudget(what string, limit int64) budget {
	return budget{what: what, limit: limit, charge: r.newMeter(what).Reach}
}

func (r *reader) reserveBatch(bytes int64) error { return r.batch.Reserve(int(bytes)) }

func (r *reader) start(picks []column.Pick) (err error) {
	if r.rowsLeft == 0 {
		return nil
	}
	if err := r.readFooter(r.file.stripes[r.group]); err != nil {
		return err
	}
	r.root, err = r.newColumn(r.file.root, column.Pick{Children: picks}, "")
	if err != nil {
		return err
	}
	return r.file.prefetch(r.streams)
}

func (r *reader) readFooter(s stripe) error {
	footer, err := r.file.readMessage(s.footer, r.newMeter("the stripe's footer"))
	if err != nil {
		return err
	}
	if footer.check(stripeStreams) != nil || footer.check(stripeEncodings) != nil {
		return errMessage
	}
	if err := checkEntries(footer.count(stripeStreams), footer.count(stripeEncodings)); err != nil {
		return err
	}
	r.encodings = footer.children(stripeEncodings)
	r.timeZone = string(footer.child(stripeTimeZone))
	r.spans = map[streamID]span{}
	offset := s.start
	for _, stream := range footer.children(stripeStreams) {
		length := stream.number(streamLength)
		if length > uint64(s.footer.offset-offset) {
			return fmt.Errorf("its streams take more than its %d bytes", s.footer.offset-s.start)
		}
		id := streamID{column: int(stream.number(streamColumn)), kind: streamKind(stream.number(streamKindField))}
		r.spans[id] = span{offset: offset, length: int64(length)}
		offset += int64(length)
	}
	return nil
}

func (r *reader) open(n *node, kind streamKind) *stream {
	s := &stream{file: r.file, inflater: r.inflater, memory: &r.chunkMemory, unread: r.spans[streamID{column: n.index, kind: kind}]}
	if s.unread.length > 0 {
		r.streams = append(r.streams, s)
	}
	return s
}

func (r *reader) Next(batch *column.Vector) error {
	batch.Reset()
	if r.rowsLeft == 0 {
		return io.EOF
	}
	r.batch = batch
	r.batchMemory.used = 0
	for r.err == nil && r.rowsLeft > 0 && batch.Len < column.BatchRows && r.batchMemory.used < column.BatchBytes {
		rows := int(min(int64(min(r.step, column.BatchRows-batch.Len)), r.rowsLeft))
		before := r.batchMemory.used
		err := r.root.read(batch, rows, nil)
		if err == nil {
			err = r.readText()
		}
		if err != nil {
			r.err = fmt.Errorf("ORC stripe %d: %w", r.group, err)
			break
		}
		r.rowsLeft -= int64(rows)
		rowBytes := int(r.batchMemory.used-before)/rows + 1
		r.step = min(4*r.step, maxStepRows, column.BatchBytes/rowBytes+1)
	}
	return r.err
}

func (r *reader) Close() {
	if r.inflater != nil {
		r.inflater.release()
		r.inflater = nil
	}
	for _, meter := range r.meters {
		meter.Release()
	}
}
