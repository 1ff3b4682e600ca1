package parquet

import (
	"encoding/base64"
	"encoding/binary"
	"slices"

	"bergfs/internal/fault"
)

// Slots in the tables of Arrow's Message.fbs and Schema.fbs.
const (
	messageHeaderSlot   = 2
	schemaFieldsSlot    = 1
	fieldTypeIDSlot     = 2
	fieldTypeSlot       = 3
	fieldDictionarySlot = 4
	fieldChildrenSlot   = 5
	timestampZoneSlot   = 1
)

// Members of Arrow's Type union that Parquet's own schema does not imply.
const (
	arrowTimestamp     = 10
	arrowFixedSizeList = 16
	arrowDuration      = 18
	arrowLargeList     = 21 // The types after it are views and run-end encoding.
)

// isPlainArrowSchema reports whether the schema that an Arrow writer left in the
// footer adds nothing to Parquet's. pyarrow and Polars obey it, so that a categorical
// or a time zone there gives a column another type than in the next file.
func isPlainArrowSchema(encoded []byte) (isPlain bool) {
	const prefixSize = 8 // The prefix is a marker and a length.
	var damage error     // An offset out of range leaves isPlain false.
	defer fault.Recover(&damage)
	data, err := base64.StdEncoding.AppendDecode(nil, encoded)
	if err != nil || len(data) < prefixSize {
		return false
	}
	b := flatBuffer{data: slices.Clip(data[prefixSize:]), visits: len(data)}
	schema := b.follow(b.slot(b.follow(0), messageHeaderSlot))
	return b.arePlainFields(b.slot(schema, schemaFieldsSlot), 0)
}

type flatBuffer struct {
	data []byte
	// visits runs out only if fields are shared, which would let the work multiply.
	visits int
}

func (b *flatBuffer) uint32(at int) int { return int(binary.LittleEndian.Uint32(b.data[at:])) }
func (b *flatBuffer) uint16(at int) int { return int(binary.LittleEndian.Uint16(b.data[at:])) }
func (b *flatBuffer) follow(at int) int { return at + b.uint32(at) }

// slot returns the position of a table's field, or -1.
func (b *flatBuffer) slot(table, slot int) int {
	vtable := table - int(int32(b.uint32(table)))
	entry := 4 + 2*slot
	if entry >= b.uint16(vtable) || b.uint16(vtable+entry) == 0 {
		return -1
	}
	return table + b.uint16(vtable+entry)
}

func (b *flatBuffer) arePlainFields(at, depth int) bool {
	if at < 0 {
		return true
	}
	vector := b.follow(at)
	for i := range b.uint32(vector) {
		field := b.follow(vector + 4 + 4*i)
		b.visits--
		if b.visits < 0 || depth > maxDepth || !b.isPlainField(field) || !b.arePlainFields(b.slot(field, fieldChildrenSlot), depth+1) {
			return false
		}
	}
	return true
}

func (b *flatBuffer) isPlainField(field int) bool {
	switch id := b.data[b.slot(field, fieldTypeIDSlot)]; {
	case b.slot(field, fieldDictionarySlot) >= 0 || id == arrowFixedSizeList || id == arrowDuration || id > arrowLargeList:
		return false
	case id != arrowTimestamp:
		return true
	}
	at := b.slot(b.follow(b.slot(field, fieldTypeSlot)), timestampZoneSlot)
	if at < 0 {
		return true
	}
	text := b.follow(at)
	zone := string(b.data[text+4:][:b.uint32(text)])
	return zone == "" || zone == "UTC"
}
