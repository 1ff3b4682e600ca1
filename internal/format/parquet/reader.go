package parquet

import (
	"cmp"
	"errors"
	"io"
	"slices"

	"bergfs/iceberg"
	"bergfs/internal/fault"
	"bergfs/internal/format/column"
)

const (
	// maxReadSize is large enough that a request's latency matters little.
	maxReadSize = 1 << 20
	// readBudget is shared among the columns of a wide table, down to minReadSize.
	readBudget  = 16 << 20
	minReadSize = 32 << 10
	// maxGap is how many unwanted bytes are worth reading to save a request.
	maxGap = 32 << 10
)

var errClosed = errors.New("the Parquet reader is closed")

// reader reads one row group.
type reader struct {
	file     *file
	group    *rowGroup
	root     *picked
	leaves   []*leafReader
	rowsLeft int64
	memory   budget
	// shared each hold several small chunks.
	shared []buffer
	// started is set once the first pages have been reserved.
	started bool
	err     error
}

func (f *file) Read(group int, picks []column.Pick) (_ column.Reader, err error) {
	defer fault.Recover(&err)
	r := &reader{file: f, group: &f.groups[group], rowsLeft: f.groups[group].rows, memory: newBudget(f.lease)}
	r.root, err = r.pick(f.root, column.Pick{Children: picks})
	if err == nil {
		err = r.locateChunks()
	}
	if err != nil {
		r.Close()
		return nil, err
	}
	return r, nil
}

// pick adds the leaves that a field needs.
func (r *reader) pick(n *node, pick column.Pick) (*picked, error) {
	p := &picked{node: n}
	first := len(r.leaves)
	switch kind := n.field.Type.Kind; {
	case kind == iceberg.Unrecognized:
		return nil, fault.Unsupported.Errorf("column %q is stored as %s, which bergfs cannot read", n.field.Name, n.field.Type).
			WithRemedy("rewrite the file with an engine, so that it holds only Iceberg's types")
	case kind.Layout() != iceberg.NoLayout:
		leaf := r.addLeaf(n.stored.firstColumn)
		leaf.target = p
		leaf.values.converter = newConverter(leaf.primitive, pick.Nanos)
		return p, nil
	case n.stored.firstColumn == n.stored.endColumn && r.rowsLeft > 0:
		return nil, errors.New("the Parquet file has rows but no columns")
	case n.stored.firstColumn == n.stored.endColumn:
		return p, nil
	}
	for _, child := range pick.Children {
		member, err := r.pick(n.children[child.Index], child)
		if err != nil {
			return nil, err
		}
		p.members = append(p.members, member)
	}
	if len(r.leaves) == first {
		r.addLeaf(r.cheapestColumn(n.stored))
	}
	r.leaves[first].shapes = append(r.leaves[first].shapes, p)
	return p, nil
}

// cheapestColumn chooses a column to read for its levels alone.
func (r *reader) cheapestColumn(s *stored) int {
	cheapest := s.firstColumn
	for i := cheapest; i < s.endColumn; i++ {
		if r.group.chunks[i].size < r.group.chunks[cheapest].size {
			cheapest = i
		}
	}
	return cheapest
}

func (r *reader) addLeaf(index int) *leafReader {
	leaf := &leafReader{leafColumn: &r.file.columns[index], rowLimit: r.file.rowLimit}
	leaf.pages = pages{chunk: &r.group.chunks[index], source: r.file.source, memory: &r.memory}
	r.leaves = append(r.leaves, leaf)
	return leaf
}

// locateChunks points each leaf at its bytes. Small chunks are read at once.
func (r *reader) locateChunks() error {
	readSize := min(maxReadSize, max(minReadSize, readBudget/max(1, len(r.leaves))))
	sizesAreShort := omitsDictionaryHeaders(r.file.createdBy)
	var small []*pages
	for _, leaf := range r.leaves {
		p := &leaf.pages
		if r.rowsLeft == 0 { // The offsets of an empty group are often wrong.
			if p.entries != 0 {
				return leaf.explain(errMoreRows)
			}
			continue
		}
		if err := checkCodec(p.codec); err != nil {
			return leaf.explain(err)
		}
		if p.start < int64(len(magic)) || p.size > r.file.pagesEnd-p.start {
			return leaf.explain(errors.New("its pages lie outside the file"))
		}
		p.next = p.start
		p.end = p.start + p.size
		p.readSize = readSize
		if sizesAreShort {
			p.end = min(p.end+maxDictionaryHeaderSize, r.file.pagesEnd)
			p.overshoots = true
		}
		if p.start >= r.file.tailStart {
			p.preload(r.file.tail, r.file.tailStart)
		} else if p.size <= int64(readSize) {
			small = append(small, p)
		}
	}
	return r.readNeighbours(small)
}

// readNeighbours reads chunks that lie close together with one request.
func (r *reader) readNeighbours(chunks []*pages) error {
	slices.SortFunc(chunks, func(a, b *pages) int { return cmp.Compare(a.start, b.start) })
	for len(chunks) > 0 {
		start := chunks[0].start
		end := chunks[0].end
		count := 1
		for ; count < len(chunks) && chunks[count].start <= end+maxGap && chunks[count].end <= start+maxReadSize; count++ {
			end = max(end, chunks[count].end)
		}
		var shared buffer
		if err := r.memory.spend(shared.growth(int(end - start))); err != nil {
			return err
		}
		data := shared.sized(int(end - start))
		r.shared = append(r.shared, shared)
		if err := readFull(r.file.source, data, start); err != nil {
			return err
		}
		for _, p := range chunks[:count] {
			p.preload(data, start)
		}
		chunks = chunks[count:]
	}
	return nil
}

func (r *reader) Next(batch *column.Vector) error {
	if r.err == nil {
		r.err = r.fill(batch)
	}
	return r.err
}

// fill reads in steps, each of which is small enough for every column's pages, so
// that a batch of very wide rows can stop early.
func (r *reader) fill(batch *column.Vector) (err error) {
	defer fault.Recover(&err)
	batch.Reset()
	if r.rowsLeft == 0 {
		return io.EOF
	}
	if !r.started {
		r.started = true
		if err := r.reserveFirstPages(batch); err != nil {
			return err
		}
	}
	r.root.bind(batch)
	for _, leaf := range r.leaves {
		leaf.batch = batch
	}
	for size := 0; r.rowsLeft > 0 && batch.Len < column.BatchRows && size < column.BatchBytes; {
		rows := int(min(r.rowsLeft, int64(column.BatchRows-batch.Len)))
		for _, leaf := range r.leaves {
			affordable, err := leaf.affordable(column.BatchBytes / len(r.leaves))
			if err != nil {
				return leaf.explain(err)
			}
			rows = min(rows, affordable)
		}
		r.rowsLeft -= int64(rows)
		for _, leaf := range r.leaves {
			err := leaf.read(rows, &size)
			if err == nil && r.rowsLeft == 0 {
				err = leaf.finish()
			}
			if err != nil {
				return leaf.explain(err)
			}
		}
	}
	return r.root.check()
}

func (r *reader) Close() {
	for _, leaf := range r.leaves {
		leaf.pages.close()
		leaf.values.close()
	}
	for i := range r.shared {
		r.shared[i].release()
	}
	r.memory.meter.Release()
	r.leaves = nil
	r.shared = nil
	r.err = errClosed
}
