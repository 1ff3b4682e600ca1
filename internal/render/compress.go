package render

import (
	"context"
	"io"
	"runtime"

	"bergfs/internal/fault"
	"bergfs/internal/rows"
)

const (
	// blockBytes of text make one member. The cuts go by offset within a part, so they depend
	// neither on batches nor on cores.
	blockBytes = 512 << 10
	// blockMemory is about what a block takes with its packer.
	blockMemory = 4 << 20
	// maxBlocksAtOnce holds a part's blocks to about the memory of a Parquet writer.
	maxBlocksAtOnce = 12
)

// compressed packs each part's lines by themselves, so a commit leaves other parts' bytes alone.
type compressed struct {
	Encoder
	lines lineEncoder
	codec *codec
}

func (c *compressed) Key() string { return c.lines.Key() + "." + c.codec.extension }

func (c *compressed) Encode(ctx context.Context, w io.Writer, source rows.Source) error {
	for i := range source.Len() {
		part := source.Part(i)
		blocks := &blockWriter{output: w, codec: c.codec, atOnce: blocksAtOnce(part.Estimate())}
		consumer := &compressingConsumer{lineWriter: &lineWriter{output: blocks, encoder: c.lines}, blocks: blocks}
		if err := part.Read(ctx, consumer); err != nil {
			return err
		}
	}
	return nil
}

// blocksAtOnce keeps every core busy, unless the part is too small for that.
func blocksAtOnce(estimate rows.Estimate) int {
	most := min(runtime.GOMAXPROCS(0)+1, maxBlocksAtOnce)
	if estimate.Accuracy == rows.Unknown {
		return most
	}
	// Text takes some bytes a row, however well the rows are stored.
	const leastRowBytes = 16
	text := max(estimate.DecodedBytes(), min(estimate.Rows, blockBytes)*leastRowBytes)
	return int(min(int64(most), 1+text/blockBytes))
}

// compressingConsumer packs the last block while the part's memory is still granted.
type compressingConsumer struct {
	*lineWriter
	blocks *blockWriter
}

func (c *compressingConsumer) Needs() rows.Needs {
	needs := c.lineWriter.Needs()
	needs.Bytes = int64(c.blocks.atOnce) * blockMemory
	return needs
}

func (c *compressingConsumer) Finish() error { return c.blocks.flush() }

// blockWriter packs blocks side by side, and writes them in order. If it is abandoned, the
// blocks that have been started finish by themselves and write nothing.
type blockWriter struct {
	output io.Writer
	codec  *codec
	atOnce int

	filling *block
	packing []packing
}

// packing is a block that has been started.
type packing struct {
	block *block
	done  chan error
}

func (w *blockWriter) Write(text []byte) (int, error) {
	for rest := text; len(rest) > 0; {
		if w.filling == nil {
			w.filling = w.codec.newBlock()
		}
		taken := min(len(rest), blockBytes-len(w.filling.text))
		w.filling.text = append(w.filling.text, rest[:taken]...)
		rest = rest[taken:]
		if len(w.filling.text) < blockBytes {
			break
		}
		w.start()
		if err := w.drainTo(w.atOnce - 1); err != nil {
			return 0, err
		}
	}
	return len(text), nil
}

func (w *blockWriter) start() {
	started := packing{block: w.filling, done: make(chan error, 1)}
	w.filling = nil
	w.packing = append(w.packing, started)
	go func() { started.done <- w.pack(started.block) }()
}

func (w *blockWriter) pack(b *block) (err error) {
	defer fault.Recover(&err)
	return w.codec.packBlock(b)
}

// drainTo writes the oldest blocks, until no more than so many are left.
func (w *blockWriter) drainTo(left int) error {
	for len(w.packing) > left {
		oldest := w.packing[0]
		w.packing = w.packing[1:]
		if err := <-oldest.done; err != nil {
			return err
		}
		if _, err := w.output.Write(oldest.block.packed); err != nil {
			return err
		}
		w.codec.spares.Put(oldest.block)
	}
	return nil
}

func (w *blockWriter) flush() error {
	if w.filling != nil {
		w.start()
	}
	return w.drainTo(0)
}
