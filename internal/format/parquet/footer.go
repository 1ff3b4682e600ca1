package parquet

import (
	"errors"
	"fmt"

	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"
)

// The numbers in this file's switches are the field ids of parquet.thrift.

// maxElements bounds a schema's memory. The widest real tables have some 50,000.
const maxElements = 1 << 19

// typeDefinedOrder is a member of the ColumnOrder union.
const typeDefinedOrder = 1

// footer is the part of FileMetaData that bergfs uses.
type footer struct {
	schema     []element
	rows       int64
	groups     []rowGroup
	properties map[string][]byte
	createdBy  string
	// typeOrdered says, for each column, that its bounds follow its type's order.
	typeOrdered []bool
	encrypted   bool
}

// element is format.SchemaElement with a field id that may be absent.
type element struct {
	Type        thrift.Null[format.Type]                `thrift:"1,optional"`
	Length      thrift.Null[int32]                      `thrift:"2,optional"`
	Repetition  thrift.Null[format.FieldRepetitionType] `thrift:"3,optional"`
	Name        string                                  `thrift:"4,required"`
	NumChildren thrift.Null[int32]                      `thrift:"5,optional"`
	Converted   thrift.Null[deprecated.ConvertedType]   `thrift:"6,optional"`
	Scale       thrift.Null[int32]                      `thrift:"7,optional"`
	Precision   thrift.Null[int32]                      `thrift:"8,optional"`
	ID          thrift.Null[int32]                      `thrift:"9,optional"`
	Logical     format.LogicalType                      `thrift:"10,optional"`
}

type rowGroup struct {
	rows   int64
	chunks []chunk
}

// chunk describes one column of one row group.
type chunk struct {
	start, size  int64
	inflatedSize int64
	// entries counts values, nulls and empty lists.
	entries int64
	codec   format.CompressionCodec
	// streamSplit is set if any page is in BYTE_STREAM_SPLIT.
	streamSplit bool
	statistics
}

type statistics struct {
	// The old bounds were compared as signed, whatever their type.
	lower, upper, oldLower, oldUpper []byte
	nulls                            thrift.Null[int64]
}

func parseFooter(data []byte) (footer, error) {
	c := newCompact(data)
	f := footer{properties: map[string][]byte{}}
	for id := range c.fields() {
		switch id {
		case 2:
			if c.claimedItems() > uint64(maxElements-len(f.schema)) {
				c.fail(fmt.Errorf("its schema has more than %d fields", maxElements))
			}
			for range c.items() {
				f.schema = append(f.schema, parseElement(c))
			}
		case 3:
			f.rows = c.int64()
		case 4:
			for range c.items() {
				f.groups = append(f.groups, parseRowGroup(c))
			}
		case 5:
			for range c.items() {
				key, value := parseProperty(c)
				f.properties[key] = value
			}
		case 6:
			f.createdBy = string(c.bytes())
		case 7:
			for range c.items() {
				f.typeOrdered = append(f.typeOrdered, parseUnion(c) == typeDefinedOrder)
			}
		case 8:
			f.encrypted = true
		}
	}
	return f, c.err
}

// parseUnion returns the id of the member that is set.
func parseUnion(c *compact) (member int) {
	for id := range c.fields() {
		member = id
	}
	return member
}

func parseProperty(c *compact) (key string, value []byte) {
	for id := range c.fields() {
		switch id {
		case 1:
			key = string(c.bytes())
		case 2:
			value = c.bytes()
		}
	}
	return key, value
}

func parseElement(c *compact) (e element) {
	for id := range c.fields() {
		switch id {
		case 1:
			e.Type = thrift.New(format.Type(c.int32()))
		case 2:
			e.Length = thrift.New(c.int32())
		case 3:
			e.Repetition = thrift.New(format.FieldRepetitionType(c.int32()))
		case 4:
			e.Name = string(c.bytes())
		case 5:
			e.NumChildren = thrift.New(c.int32())
		case 6:
			e.Converted = thrift.New(deprecated.ConvertedType(c.int32()))
		case 7:
			e.Scale = thrift.New(c.int32())
		case 8:
			e.Precision = thrift.New(c.int32())
		case 9:
			e.ID = thrift.New(c.int32())
		case 10:
			for member := range c.fields() {
				e.Logical.Value = parseLogicalType(c, member)
			}
		}
	}
	return e
}

func parseRowGroup(c *compact) rowGroup {
	group := rowGroup{rows: -1}
	for id := range c.fields() {
		switch id {
		case 1:
			for range c.items() {
				group.chunks = append(group.chunks, parseChunk(c))
			}
		case 3:
			group.rows = c.int64()
		}
	}
	if group.rows < 0 {
		c.fail(errors.New("a row group has no row count"))
	}
	return group
}

func parseChunk(c *compact) chunk {
	k := chunk{size: -1}
	for id := range c.fields() {
		switch id {
		case 3:
			k = parseColumnMetadata(c)
		case 8:
			c.fail(errEncrypted)
		}
	}
	if k.size < 0 {
		c.fail(errors.New("a column chunk has no size"))
	}
	return k
}

func parseColumnMetadata(c *compact) chunk {
	k := chunk{size: -1}
	dictionaryStart := int64(0)
	for id := range c.fields() {
		switch id {
		case 2:
			for range c.items() {
				k.streamSplit = format.Encoding(c.int32()) == format.ByteStreamSplit || k.streamSplit
			}
		case 4:
			k.codec = format.CompressionCodec(c.int32())
		case 5:
			k.entries = c.int64()
		case 6:
			k.inflatedSize = c.int64()
		case 7:
			k.size = c.int64()
		case 9:
			k.start = c.int64()
		case 11:
			dictionaryStart = c.int64()
		case 12:
			k.statistics = parseStatistics(c)
		}
	}
	// Some writers give 0 for a dictionary that does not exist.
	if dictionaryStart > 0 && dictionaryStart < k.start {
		k.start = dictionaryStart
	}
	return k
}

func parseStatistics(c *compact) (s statistics) {
	for id := range c.fields() {
		switch id {
		case 1:
			s.oldUpper = c.bytes()
		case 2:
			s.oldLower = c.bytes()
		case 3:
			s.nulls = thrift.New(c.int64())
		case 5:
			s.upper = c.bytes()
		case 6:
			s.lower = c.bytes()
		}
	}
	return s
}
