package parquet

import (
	"errors"

	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"
)

// The numbers in this file's switches are the field ids of parquet.thrift.

// pageHeader joins the fields of PageHeader and of the header for each page type.
type pageHeader struct {
	kind               format.PageType
	size, inflatedSize int
	checksum           thrift.Null[int32]
	// count includes nulls and empty lists.
	count    int
	encoding format.Encoding
	// Version 1 compresses its levels with its values.
	defEncoding, repEncoding format.Encoding
	// Version 2 puts them first, as they are.
	defSize, repSize int
	uncompressed     bool
}

func parsePageHeader(c *compact) pageHeader {
	h := pageHeader{kind: -1, count: -1}
	for id := range c.fields() {
		switch id {
		case 1:
			h.kind = format.PageType(c.int32())
		case 2:
			h.inflatedSize = int(c.int32())
		case 3:
			h.size = int(c.int32())
		case 4:
			h.checksum = thrift.New(c.int32())
		case 5:
			h.parseVersion1(c, true)
		case 6:
			h.count = 0 // This is an index page.
		case 7:
			h.parseVersion1(c, false)
		case 8:
			h.parseVersion2(c)
		}
	}
	if h.kind < 0 || min(h.count, h.defSize, h.repSize) < 0 || h.defSize+h.repSize > min(h.size, h.inflatedSize) {
		c.fail(errors.New("its sizes are impossible"))
	}
	return h
}

// parseVersion1 also reads a dictionary page's header, which starts the same way.
func (h *pageHeader) parseVersion1(c *compact, hasLevels bool) {
	for id := range c.fields() {
		switch {
		case id == 1:
			h.count = int(c.int32())
		case id == 2:
			h.encoding = format.Encoding(c.int32())
		case id == 3 && hasLevels:
			h.defEncoding = format.Encoding(c.int32())
		case id == 4 && hasLevels:
			h.repEncoding = format.Encoding(c.int32())
		}
	}
}

func (h *pageHeader) parseVersion2(c *compact) {
	for id := range c.fields() {
		switch id {
		case 1:
			h.count = int(c.int32())
		case 4:
			h.encoding = format.Encoding(c.int32())
		case 5:
			h.defSize = int(c.int32())
		case 6:
			h.repSize = int(c.int32())
		case 7:
			h.uncompressed = !c.bool()
		}
	}
}
