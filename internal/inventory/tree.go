package inventory

import (
	"bytes"
	"context"

	"bergfs/internal/sorted"
)

// Tree is files laid out by partition. It never changes, and is safe for concurrent use.
type Tree struct {
	packer *Packer
	files  *sorted.List
	// levels have the keys of the directories at each depth, without values.
	levels []*sorted.List
}

// Weight is what a cache should count for the tree.
func (t *Tree) Weight() int64 {
	weight := t.files.Weight()
	for _, level := range t.levels {
		weight += level.Weight()
	}
	return weight
}

// Arrange lays out those of the batches' files that are at or below a path. It goes
// through no others.
func (p *Packer) Arrange(ctx context.Context, batches []*Batch, dirs []string) (*Tree, error) {
	prefix := dirKey(dirs)
	var ranges []sorted.Range
	for _, batch := range batches {
		for _, run := range batch.runs {
			below, err := run.List.WithPrefix(prefix)
			if err != nil {
				return nil, err
			}
			ranges = append(ranges, below)
		}
	}
	levels := levelWriter{store: p.store}
	files := p.newFileWriter()
	files.renamed = p.store.NewSorter()
	err := p.store.Merge(ctx, ranges, func(key, value []byte) error {
		levels.add(key)
		return files.add(key, value)
	})
	if err != nil {
		return nil, err
	}
	tree := &Tree{packer: p, files: files.finish(), levels: levels.finish()}
	renamed := files.renamed.Runs()
	if len(renamed) == 0 {
		return tree, nil
	}
	files = p.newFileWriter()
	if err := p.store.Merge(ctx, append(renamed, tree.files.All()), files.add); err != nil {
		return nil, err
	}
	tree.files = files.finish()
	return tree, nil
}

// levelWriter finds the directories in the keys of files, which come in order.
type levelWriter struct {
	store   *sorted.Store
	writers []*sorted.Writer
	// last is the last key, up to and with its fileStart.
	last []byte
}

func (w *levelWriter) add(key []byte) {
	if len(w.last) > 0 && bytes.HasPrefix(key, w.last) {
		return
	}
	dir := key[:bytes.Index(key, []byte(fileStart))+1]
	depth := 0
	for i, c := range dir {
		if c != dirEnd[0] {
			continue
		}
		if depth == len(w.writers) {
			w.writers = append(w.writers, w.store.NewWriter())
		}
		if !bytes.HasPrefix(w.last, dir[:i+1]) {
			w.writers[depth].Add(dir[:i+1], nil)
		}
		depth++
	}
	w.last = append(w.last[:0], dir...)
}

func (w *levelWriter) finish() []*sorted.List {
	levels := make([]*sorted.List, len(w.writers))
	for i, writer := range w.writers {
		levels[i] = writer.Finish()
	}
	return levels
}

// fileWriter keeps one record for each key. Of the entries of one file, such as the
// vectors of a Puffin file, that is the oldest.
type fileWriter struct {
	packer *Packer
	writer *sorted.Writer
	// renamed, if not nil, gets the different files that have one key, under new keys.
	renamed *sorted.Sorter
	encoder encoder
	decoder decoder
	// key and value are the last record, which waits to see whether it has rivals.
	key, value []byte
	isWaiting  bool
}

func (p *Packer) newFileWriter() *fileWriter {
	return &fileWriter{
		packer:  p,
		writer:  p.store.NewWriter(),
		encoder: encoder{shapes: &p.shapes},
		decoder: decoder{shapes: &p.shapes},
	}
}

func (w *fileWriter) add(key, value []byte) error {
	if !bytes.Equal(key, w.key) {
		w.flush()
		w.key = append(w.key[:0], key...)
		w.value = append(w.value[:0], value...)
		w.isWaiting = true
		return nil
	}
	if !w.isWaiting {
		w.rename(key, value)
		return nil
	}
	waiting := parseRecord(w.key, w.value)
	rival := parseRecord(key, value)
	switch {
	case w.renamed != nil && waiting.path() != rival.path():
		w.rename(w.key, w.value)
		w.rename(key, value)
		w.isWaiting = false
	case rival.sequence < waiting.sequence:
		w.value = append(w.value[:0], value...)
	}
	return nil
}

func (w *fileWriter) rename(key, value []byte) {
	entry, position := w.decoder.decode(key, value)
	nameStart := bytes.Index(key, []byte(fileStart)) + 1
	name := w.packer.naming.UniqueName(string(key[nameStart:]), entry.Path)
	w.renamed.Add(append(key[:nameStart:nameStart], name...), w.encoder.encode(entry, name, position))
}

func (w *fileWriter) flush() {
	if w.isWaiting {
		w.writer.Add(w.key, w.value)
	}
}

func (w *fileWriter) finish() *sorted.List {
	w.flush()
	return w.writer.Finish()
}
