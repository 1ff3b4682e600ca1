package orc

import (
	"bytes"
	"fmt"
	"slices"

	"bergfs/internal/format/column"
)

// newText reads strings and binaries.
func (r *reader) newText(n *node, path string) valueReader {
	var values valueReader
	lengths := r.integers(n, lengthStream, false)
	switch encoding := r.encodings[n.index]; {
	case encoding.number(encodingKind)&dictionaryEncoded != 0:
		d := &dictionary{
			size:    int(uint32(encoding.number(encodingDictionarySize))),
			load:    r.newDirectText(lengths, r.open(n, dictionaryStream), &r.dictionaryMemory, path).values,
			indexes: r.integers(n, dataStream, false),
			reader:  r,
		}
		values = d.values
	case n.kind == kindChar:
		values = r.newDirectText(lengths, r.open(n, dataStream), &r.batchMemory, path).values
	default:
		values = r.newDirectText(lengths, r.open(n, dataStream), &r.batchMemory, path).valuesLater
	}
	if n.kind == kindChar {
		return unpadded(values)
	}
	return values
}

// directText reads values that are stored as their lengths, and their bytes end to end.
type directText struct {
	reader  *reader
	path    string
	offsets offsetReader
	data    *stream
}

// unreadText is bytes that a vector has the offsets of, and is still to be given.
type unreadText struct {
	from  *directText
	to    *column.Vector
	bytes int
}

func (r *reader) newDirectText(lengths *runs[int64], data *stream, b *budget, path string) *directText {
	return &directText{reader: r, path: path, offsets: offsetReader{lengths: lengths, budget: b}, data: data}
}

// readLengths appends the slots' offsets, and pays for the bytes that they claim.
func (t *directText) readLengths(v *column.Vector, s slots) (bytes int, err error) {
	bytes, err = t.offsets.read(v, s)
	if err != nil {
		return 0, err
	}
	if bytes > column.BatchBytes {
		t.reader.file.lease.AllowValue(slices.Max(t.offsets.buffer))
	}
	return bytes, t.offsets.budget.spend(int64(bytes))
}

func (t *directText) values(v *column.Vector, s slots) error {
	bytes, err := t.readLengths(v, s)
	if err != nil {
		return err
	}
	v.Data, err = t.data.appendTo(v.Data, bytes)
	return err
}

// valuesLater leaves the bytes to readText. So rows that cannot fit are refused by the
// lengths of all their columns, before any of their text is inflated.
func (t *directText) valuesLater(v *column.Vector, s slots) error {
	bytes, err := t.readLengths(v, s)
	if err == nil {
		t.reader.unread = append(t.reader.unread, unreadText{from: t, to: v, bytes: bytes})
	}
	return err
}

// readText appends the bytes that a step has left unread.
func (r *reader) readText() (err error) {
	for _, text := range r.unread {
		text.to.Data, err = text.from.data.appendTo(text.to.Data, text.bytes)
		if err != nil {
			return inColumn(text.from.path, err)
		}
	}
	clear(r.unread)
	r.unread = r.unread[:0]
	return nil
}

type dictionary struct {
	size    int
	load    valueReader
	entries column.Vector
	indexes *runs[int64]
	buffer  []int64
	reader  *reader
}

func (d *dictionary) loadEntries() error {
	if err := d.reader.dictionaryMemory.spend(int64(d.size) * slotBytes); err != nil {
		return err
	}
	d.entries.Reset()
	for left := d.size; left > 0; left -= column.BatchRows {
		rows := min(left, column.BatchRows)
		if err := d.load(&d.entries, slots{rows: rows, present: rows}); err != nil {
			return fmt.Errorf("its dictionary: %w", err)
		}
	}
	return nil
}

func (d *dictionary) values(v *column.Vector, s slots) error {
	if d.entries.Offsets == nil {
		if err := d.loadEntries(); err != nil {
			return err
		}
	}
	d.buffer = resize(d.buffer, s.present)
	if err := d.indexes.read(d.buffer); err != nil {
		return err
	}
	var total int64
	for _, index := range d.buffer {
		if uint64(index) >= uint64(d.size) {
			return fmt.Errorf("a dictionary of %d entries has no entry %d", d.size, index)
		}
		total += int64(d.entries.Offsets[index+1] - d.entries.Offsets[index])
	}
	if err := d.reader.batchMemory.spend(total); err != nil {
		return err
	}
	indexes := d.buffer
	data := v.Data
	offsets := v.Offsets
	for row := range s.rows {
		if s.nulls == nil || !s.nulls[row] {
			data = append(data, d.entries.Bytes(int(indexes[0]))...)
			indexes = indexes[1:]
		}
		offsets = append(offsets, len(data))
	}
	v.Data = data
	v.Offsets = offsets
	return nil
}

// unpadded drops the spaces that fill a char(n) out, as engines do.
func unpadded(values valueReader) valueReader {
	return func(v *column.Vector, s slots) error {
		if err := values(v, s); err != nil {
			return err
		}
		from := v.Offsets[v.Len]
		kept := v.Data[:from]
		for row := v.Len + 1; row < len(v.Offsets); row++ {
			kept = append(kept, bytes.TrimRight(v.Data[from:v.Offsets[row]], " ")...)
			from = v.Offsets[row]
			v.Offsets[row] = len(kept)
		}
		v.Data = kept
		return nil
	}
}
