package orc

import (
	"bytes"
	"fmt"
	"slices"

	"bergfs/internal/format/column"
)

// newText reads strings and binaries.
func (r *reader) newText(n *node) valueReader {
	var values valueReader
	lengths := r.integers(n, lengthStream, false)
	if encoding := r.encodings[n.index]; encoding.number(encodingKind)&dictionaryEncoded != 0 {
		d := &dictionary{
			size:    int(uint32(encoding.number(encodingDictionarySize))),
			load:    r.directText(lengths, r.open(n, dictionaryStream), &r.dictionaryMemory),
			indexes: r.integers(n, dataStream, false),
			reader:  r,
		}
		values = d.values
	} else {
		values = r.directText(lengths, r.open(n, dataStream), &r.batchMemory)
	}
	if n.kind == kindChar {
		return unpadded(values)
	}
	return values
}

func (r *reader) directText(lengths *runs[int64], data *stream, b *budget) valueReader {
	offsets := offsetReader{lengths: lengths, budget: b}
	return func(v *column.Vector, s slots) error {
		total, err := offsets.read(v, s)
		if err != nil {
			return err
		}
		if total > column.BatchBytes {
			r.file.lease.AllowValue(slices.Max(offsets.buffer))
		}
		if err := b.spend(int64(total)); err != nil {
			return err
		}
		v.Data, err = data.appendTo(v.Data, total)
		return err
	}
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
