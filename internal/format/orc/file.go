// Package orc reads ORC files, versions 0.11 and 0.12, into column batches. A
// stripe is a group. Its streams are read a window at a time, so only its
// dictionaries are ever held whole.
package orc

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"
	"sync"

	"bergfs/iceberg"
	"bergfs/internal/fault"
	"bergfs/internal/format/column"
	"bergfs/internal/memory"
)

const (
	magic = "ORC"
	// tailBytes covers most footers, and the whole of a small file, in one read.
	tailBytes = 64 << 10

	// versionParts are the major and the minor number.
	versionParts = 2

	// The footer's ids of the writers that have quirks.
	javaWriter, prestoWriter, trinoWriter = 0, 2, 4

	// julianCalendar is JULIAN_GREGORIAN in the footer.
	julianCalendar = 1

	rewriteRemedy = "rewrite the file with an engine"
)

type file struct {
	source io.ReaderAt
	size   int64
	tail   []byte
	limits limits
	lease  *memory.Lease
	// footers is charged for the file's own messages, which it keeps.
	footers *memory.Meter

	compression           compression
	writer, writerVersion uint64
	root                  *node
	stripes               []stripe
	rows                  []int64
	// labelled is set when an Iceberg writer gave the columns ids.
	labelled bool
	// julian is set when dates before October 1582 count in the Julian calendar.
	julian bool
	// statistics are read when they are first wanted.
	statistics func() [][]message
}

type stripe struct {
	start  int64
	footer span
}

type span struct{ offset, length int64 }

func (s span) end() int64 { return s.offset + s.length }

// Open reads a file's footer. The file and its readers charge the lease.
func Open(r io.ReaderAt, size int64, lease *memory.Lease) (column.File, error) {
	f := &file{source: r, size: size, limits: limits{footer: maxFooterBytes, held: maxHeldBytes, chunks: maxOpenChunkBytes}}
	f.lease = lease
	f.footers = lease.Meter("the ORC footer")
	postscript, end, err := f.readPostscript()
	if err != nil {
		return nil, err
	}
	if version := postscript.numbers(postscriptVersion, versionParts); len(version) > 0 && version[0] != 0 {
		return nil, fault.Unsupported.Errorf("ORC version %v is not supported", version).WithRemedy(rewriteRemedy)
	}
	f.compression, err = newCompression(postscript.number(postscriptCompression), postscript.number(postscriptBlockSize))
	if err != nil {
		return nil, err
	}
	footerLength := postscript.number(postscriptFooterLength)
	metadataLength := postscript.number(postscriptMetadataLength)
	if footerLength > uint64(end) || metadataLength > uint64(end)-footerLength {
		return nil, errors.New("the ORC footer is longer than its file")
	}
	footerAt := span{offset: end - int64(footerLength), length: int64(footerLength)}
	metadataAt := span{offset: footerAt.offset - int64(metadataLength), length: int64(metadataLength)}
	footer, err := f.readMessage(footerAt, f.footers)
	if err != nil {
		return nil, err
	}
	f.writerVersion = postscript.number(postscriptWriterVersion)
	f.statistics = sync.OnceValue(func() [][]message { return f.readStatistics(metadataAt) })
	if err := f.parseFooter(footer, metadataAt.offset); err != nil {
		return nil, err
	}
	return f, nil
}

func (f *file) readPostscript() (postscript message, offset int64, err error) {
	errNotORC := errors.New("not an ORC file, or one that is cut short")
	if f.size <= int64(len(magic)) {
		return nil, 0, errNotORC
	}
	tail := make([]byte, min(f.size, tailBytes))
	if err := f.readAt(tail, f.size-int64(len(tail))); err != nil {
		return nil, 0, err
	}
	f.tail = tail
	last := len(tail) - 1
	length := int(tail[last])
	if length > last {
		return nil, 0, errNotORC
	}
	postscript = tail[last-length : last]
	if !bytes.HasSuffix(postscript, []byte(magic)) { // Hive 0.11 wrote it only at the start.
		head := make([]byte, len(magic))
		if err := f.readAt(head, 0); err != nil {
			return nil, 0, err
		}
		if string(head) != magic {
			return nil, 0, errNotORC
		}
	}
	if postscript.check() != nil || postscript.number(postscriptFooterLength) == 0 {
		return nil, 0, errNotORC
	}
	return postscript, f.size - 1 - int64(length), nil
}

func (f *file) parseFooter(footer message, bodyEnd int64) (err error) {
	if footer.check(footerStripes) != nil || footer.check(footerTypes, typeAttributes) != nil {
		return errMessage
	}
	err = checkEntries(footer.count(footerStripes), footer.count(footerTypes),
		footer.count(footerTypes, typeFieldNames), footer.count(footerTypes, typeAttributes))
	if err != nil {
		return err
	}
	if _, encrypted := footer.find(footerEncryption); encrypted {
		return fault.Unsupported.Errorf("the ORC file uses column encryption").WithRemedy("rewrite the file without encryption")
	}
	f.root, f.labelled, err = parseSchema(footer.children(footerTypes))
	if err != nil {
		return err
	}
	f.writer = footer.number(footerWriter)
	// Iceberg's Java writer leaves the flag at its Julian default, yet stores Gregorian days.
	f.julian = footer.number(footerCalendar) == julianCalendar && !f.labelled

	var total uint64
	for i, info := range footer.children(footerStripes) {
		start := info.number(stripeOffset)
		rows := info.number(stripeRows)
		index := info.number(stripeIndexLength)
		data := info.number(stripeDataLength)
		length := info.number(stripeFooterLength)
		if max(start, index, data, length) > uint64(bodyEnd) || start+index+data+length > uint64(bodyEnd) || rows > math.MaxInt64-total {
			return fmt.Errorf("ORC stripe %d does not fit in its file", i)
		}
		total += rows
		f.stripes = append(f.stripes, stripe{start: int64(start), footer: span{offset: int64(start + index + data), length: int64(length)}})
		f.rows = append(f.rows, int64(rows))
	}
	// A count of 0 was never filled in. Java goes by the stripes.
	if claimed := footer.number(footerRows); claimed != 0 && claimed != total {
		return fmt.Errorf("the ORC file claims %d rows, but its stripes hold %d", claimed, total)
	}
	return nil
}

func (f *file) Fields() []iceberg.Field { return f.root.field.Type.Fields }
func (f *file) Groups() []int64         { return f.rows }

// readAt takes what it can from the tail.
func (f *file) readAt(p []byte, offset int64) error {
	if start := offset - (f.size - int64(len(f.tail))); start >= 0 {
		copy(p, f.tail[start:])
		return nil
	}
	n, err := f.source.ReadAt(p, offset)
	if n == len(p) {
		return nil
	}
	if errors.Is(err, io.EOF) {
		return io.ErrUnexpectedEOF
	}
	return err
}

func (f *file) readMessage(at span, meter *memory.Meter) (message, error) {
	tooLarge := func() error {
		return fault.TooLarge.Errorf("the ORC footer at byte %d is over %d MiB", at.offset, f.limits.footer>>20).WithRemedy(rewriteRemedy)
	}
	if at.length > f.limits.footer {
		return nil, tooLarge()
	}
	inflater := newInflater(f.compression)
	defer inflater.release()
	held := &budget{limit: math.MaxInt64, used: meter.Held(), charge: meter.Reach}
	s := stream{file: f, inflater: inflater, unread: at, window: maxWindowBytes, memory: held}
	if err := s.fill(int(f.limits.footer) + 1); err != nil {
		return nil, fmt.Errorf("the ORC footer at byte %d: %w", at.offset, err)
	}
	if int64(len(s.plain)) > f.limits.footer {
		return nil, tooLarge()
	}
	return s.plain, nil
}
