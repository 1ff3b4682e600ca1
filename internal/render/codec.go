package render

import (
	"bytes"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"

	"bergfs/internal/memory"
)

// codec is a compression format in which complete members may be laid end to end.
type codec struct {
	extension string
	newPacker func() (packer, error)
	spares    memory.Spares[block]
}

var (
	gzipCodec = &codec{extension: "gz", newPacker: newGzipPacker}
	zstdCodec = &codec{extension: "zst", newPacker: newZstdPacker}
)

// packer compresses one member at a time. Its bytes depend on that member's text alone.
type packer interface {
	pack(dst, text []byte) ([]byte, error)
}

// block is the text of one member, with all that it takes to compress it.
type block struct {
	text, packed []byte
	packer       packer
}

func (c *codec) newBlock() *block {
	spare := c.spares.Get()
	spare.text = spare.text[:0]
	return spare
}

func (c *codec) packBlock(b *block) (err error) {
	if b.packer == nil {
		b.packer, err = c.newPacker()
		if err != nil {
			return err
		}
	}
	b.packed, err = b.packer.pack(b.packed[:0], b.text)
	return err
}

// pack returns a short text as one member.
func (c *codec) pack(text []byte) ([]byte, error) {
	member := c.newBlock()
	defer c.spares.Put(member)
	member.text = append(member.text, text...)
	err := c.packBlock(member)
	return bytes.Clone(member.packed), err
}

// gzipLevel is what the library takes by default: it packs nearly as gzip -6 does.
const gzipLevel = 5

type gzipPacker struct{ writer *gzip.Writer }

func newGzipPacker() (packer, error) {
	writer, err := gzip.NewWriterLevel(nil, gzipLevel)
	return gzipPacker{writer: writer}, err
}

func (p gzipPacker) pack(dst, text []byte) ([]byte, error) {
	output := bytes.NewBuffer(dst)
	p.writer.Reset(output)
	if _, err := p.writer.Write(text); err != nil {
		return nil, err
	}
	err := p.writer.Close()
	return output.Bytes(), err
}

type zstdPacker struct{ encoder *zstd.Encoder }

func newZstdPacker() (packer, error) {
	encoder, err := zstd.NewWriter(nil, zstd.WithEncoderConcurrency(1), zstd.WithWindowSize(blockBytes), zstd.WithZeroFrames(true))
	return zstdPacker{encoder: encoder}, err
}

func (p zstdPacker) pack(dst, text []byte) ([]byte, error) {
	return p.encoder.EncodeAll(text, dst), nil
}
