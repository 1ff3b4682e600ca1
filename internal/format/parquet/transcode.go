package parquet

import "github.com/parquet-go/parquet-go/format"

// transcoder reads one of the rarer encodings, a few values at a time, by turning
// them into plain ones.
type transcoder interface {
	appendPlain(dst []byte, n int) ([]byte, error)
}

// booleans unpacks each bit to a byte.
type booleans struct{ hybrid[uint8] }

func newBooleans(page []byte, encoding format.Encoding) (*booleans, error) {
	if encoding == format.Plain { // The page is one packed run, with no header.
		return &booleans{hybrid: hybrid[uint8]{width: 1, packed: page, run: len(page) * packedGroup}}, nil
	}
	runs, _, err := cutSized(page)
	return &booleans{hybrid: hybrid[uint8]{width: 1, data: runs}}, err
}

func (b *booleans) appendPlain(dst []byte, n int) ([]byte, error) {
	unpacked, err := b.take(n)
	return append(dst, unpacked...), err
}

// byteStreams decodes BYTE_STREAM_SPLIT: all first bytes, then all second bytes, and so on.
type byteStreams struct {
	data        []byte
	width, done int
}

func (b *byteStreams) appendPlain(dst []byte, n int) ([]byte, error) {
	count := len(b.data) / b.width
	if n > count-b.done {
		return nil, errPageShort
	}
	plain := extend(&dst, n*b.width)
	for stream := range b.width {
		for i, part := range b.data[stream*count+b.done:][:n] {
			plain[i*b.width+stream] = part
		}
	}
	b.done += n
	return dst, nil
}
