package avro

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"

	"bergfs/internal/fault"
)

const (
	magic      = "Obj\x01"
	syncLength = 16
	// The header holds a few keys, among them the table's whole schema.
	firstHeaderRead, maxHeaderBytes, maxHeaderKeys = 32 << 10, 64 << 20, 4096
	// Writers cut blocks at about 64 KB, but some put a whole manifest in one.
	usualBlockBytes, maxBlockBytes = 4 << 20, 512 << 20
)

// Container is an open Avro file, safe for concurrent use.
type Container struct {
	Schema   *Type
	Metadata map[string]string
	// Start is the offset of the first block.
	Start int64

	source     io.ReaderAt
	size       int64
	sync       []byte
	decompress codec
}

// Open reads a container's header.
func Open(source io.ReaderAt, size int64) (*Container, error) {
	c := &Container{source: source, size: size}
	for length := int64(firstHeaderRead); ; length *= 8 {
		data := make([]byte, min(length, size, maxHeaderBytes))
		if err := c.readAt(data, 0); err != nil {
			return nil, err
		}
		err := c.parseHeader(data)
		if err == nil {
			break
		}
		if !errors.Is(err, errShort) {
			return nil, err
		}
		if length >= min(size, maxHeaderBytes) {
			return nil, fmt.Errorf("the Avro header is cut short, or is over %d MiB", maxHeaderBytes>>20)
		}
	}
	var err error
	if c.decompress, err = findCodec(c.Metadata["avro.codec"]); err != nil {
		return nil, err
	}
	if c.Schema, err = parseSchema([]byte(c.Metadata["avro.schema"])); err != nil {
		return nil, err
	}
	return c, nil
}

func (c *Container) parseHeader(data []byte) error {
	var d Decoder
	d.Reset(data)
	if start := string(d.Fixed(len(magic))); start == "AGS1" {
		return fault.Unsupported.Errorf("the file is encrypted")
	} else if start != magic {
		return errors.New("not an Avro file")
	}
	c.Metadata = map[string]string{}
	keys := 0
	for count := d.Items(); count > 0; count = d.Items() {
		if keys += count; keys > maxHeaderKeys {
			return fmt.Errorf("the Avro header has over %d keys", maxHeaderKeys)
		}
		for range count {
			key := string(d.Bytes())
			c.Metadata[key] = string(d.Bytes())
		}
	}
	c.sync = bytes.Clone(d.Fixed(syncLength))
	c.Start = int64(d.at)
	return d.Err()
}

func (c *Container) readAt(p []byte, offset int64) error {
	n, err := c.source.ReadAt(p, offset)
	if n == len(p) {
		return nil
	}
	if errors.Is(err, io.EOF) {
		return io.ErrUnexpectedEOF
	}
	return err
}

// Block locates a run of records.
type Block struct {
	Records int64
	// Next is the offset of the following block.
	Next int64

	start int64
}

// BlockAt reads the head of the block at an offset. At the end of the file it
// returns io.EOF.
func (c *Container) BlockAt(offset int64) (Block, error) {
	if offset >= c.size {
		return Block{}, io.EOF
	}
	head := make([]byte, min(2*binary.MaxVarintLen64, c.size-offset))
	if err := c.readAt(head, offset); err != nil {
		return Block{}, err
	}
	var d Decoder
	d.Reset(head)
	records, length := d.Long(), d.Long()
	start := offset + int64(d.at)
	switch {
	case d.Err() != nil || length > c.size-start-syncLength:
		return Block{}, fmt.Errorf("the Avro block at byte %d is cut short", offset)
	case records < 0 || records > maxBlockBytes || length < 0 || length > maxBlockBytes:
		return Block{}, fmt.Errorf("the Avro block at byte %d claims %d records in %d bytes", offset, records, length)
	}
	return Block{Records: records, start: start, Next: start + length + syncLength}, nil
}

// Buffers hold one block at a time. The zero value is ready for use.
type Buffers struct {
	// Reserve, if it is set, is told what the buffers take for a block, before any large
	// allocation. Its error ends the read.
	Reserve func(block Block, bytes int64) error

	block         Block
	stored, plain []byte
	decompressors
}

// reserve asks for room for the stored block, and for so many bytes that it inflates to.
func (b *Buffers) reserve(plainBytes int64) error {
	if b.Reserve == nil {
		return nil
	}
	return b.Reserve(b.block, b.block.Next-b.block.start+plainBytes)
}

// Read returns a block's records, valid until the buffers are used again.
func (c *Container) Read(block Block, buffers *Buffers) ([]byte, error) {
	length := int(block.Next - block.start)
	buffers.block = block
	if err := buffers.reserve(0); err != nil {
		return nil, err
	}
	buffers.stored = slices.Grow(buffers.stored[:0], length)[:length]
	if err := c.readAt(buffers.stored, block.start); err != nil {
		return nil, err
	}
	stored, marker := buffers.stored[:length-syncLength], buffers.stored[length-syncLength:]
	if !bytes.Equal(marker, c.sync) {
		return nil, fmt.Errorf("the Avro block at byte %d does not end in the file's sync marker", block.start)
	}
	plain, err := c.decompress(stored, buffers)
	if err != nil {
		return nil, fmt.Errorf("the Avro block at byte %d does not decompress: %w", block.start, err)
	}
	if err := buffers.reserve(int64(cap(buffers.plain))); err != nil {
		return nil, err
	}
	if block.Records > int64(len(plain))+maxEmptyItems {
		return nil, fmt.Errorf("the Avro block at byte %d claims %d records in %d bytes", block.start, block.Records, len(plain))
	}
	return plain, nil
}

var spareBuffers = sync.Pool{New: func() any { return new(Buffers) }}

// Each calls decode once a record. It must read or skip the whole record.
func (c *Container) Each(decode func(*Decoder) error) error {
	buffers := spareBuffers.Get().(*Buffers)
	defer spareBuffers.Put(buffers)
	var d Decoder
	for offset := c.Start; offset < c.size; {
		block, err := c.BlockAt(offset)
		if err != nil {
			return err
		}
		data, err := c.Read(block, buffers)
		if err != nil {
			return err
		}
		d.Reset(data)
		for range block.Records {
			// A record that did not decode is the cause of whatever else went wrong.
			if err := decode(&d); d.Err() != nil {
				return d.Err()
			} else if err != nil {
				return err
			}
		}
		if d.Remaining() > 0 {
			return fmt.Errorf("the Avro block at byte %d holds more than its %d records", offset, block.Records)
		}
		offset = block.Next
	}
	return nil
}
