package avro

import (
	"math"

	"bergfs/iceberg"
	"bergfs/internal/avro"
	"bergfs/internal/fault"
	"bergfs/internal/format/column"
)

func (r *reader) primitive(n *node, nanos bool, path string) decodeFunc {
	stored := n.stored.NonNull()
	t := n.field.Type
	fail := func(format string, value any) {
		r.Fail(fault.Damaged.Errorf("column %q: "+format, path, value).WithRemedy(rewriteRemedy))
	}
	switch {
	case t.Kind == iceberg.Boolean:
		return func(v *column.Vector) {
			var bit int64
			if r.Boolean() {
				bit = 1
			}
			appendInt(v, bit)
		}
	case t.Kind == iceberg.Time || t.Kind.IsTimestamp():
		return r.time(stored, nanos, fail)
	case t.Kind.Layout() == iceberg.IntLayout:
		return func(v *column.Vector) {
			value := r.Long()
			if stored.Kind == avro.Int && value != int64(int32(value)) {
				fail("%d does not fit in an int", value)
			}
			appendInt(v, value)
		}
	case t.Kind == iceberg.Float:
		return func(v *column.Vector) { appendFloat(v, float64(r.Float())) }
	case t.Kind == iceberg.Double:
		return func(v *column.Vector) { appendFloat(v, r.Double()) }
	}
	read := r.bytes(stored, fail)
	if t.Kind == iceberg.Decimal {
		return func(v *column.Vector) {
			data := read()
			unscaled, ok := iceberg.Int128FromBytes(data)
			if !ok {
				fail("%d bytes are not a decimal", len(data))
			}
			v.Decimals = append(v.Decimals, unscaled)
			v.EndRow(false)
		}
	}
	return func(v *column.Vector) {
		data := read()
		if len(data) > column.BatchBytes {
			r.lease.AllowValue(int64(len(data)))
		}
		if r.hold(len(data)) {
			v.Data = append(v.Data, data...)
		}
		v.EndRow(false)
	}
}

func appendInt(v *column.Vector, n int64) {
	v.Ints = append(v.Ints, n)
	v.EndRow(false)
}

func appendFloat(v *column.Vector, f float64) {
	v.Floats = append(v.Floats, f)
	v.EndRow(false)
}

func (r *reader) time(stored *avro.Type, nanos bool, fail func(string, any)) decodeFunc {
	wanted := int64(column.NanosPerMicro)
	if nanos {
		wanted = 1
	}
	factor := unitNanos(stored) / wanted
	if factor == 0 { // Nanoseconds are stored, and microseconds wanted.
		return func(v *column.Vector) { appendInt(v, column.FloorMicros(r.Long())) }
	}
	least := math.MinInt64 / factor
	greatest := math.MaxInt64 / factor
	return func(v *column.Vector) {
		n := r.Long()
		if n < least || n > greatest {
			fail("the "+stored.Logical+" %d is out of its type's range", n)
		}
		appendInt(v, n*factor)
	}
}

// bytes returns a reader whose result is valid until the next value is read.
func (r *reader) bytes(stored *avro.Type, fail func(string, any)) func() []byte {
	switch {
	case stored.Kind == avro.Fixed:
		return func() []byte { return r.Fixed(stored.Size) }
	case stored.Kind == avro.Enum:
		return func() []byte {
			index := r.Long()
			if r.Err() != nil { // The index is then 0, whose symbol may be long.
				return nil
			}
			if index < 0 || index >= int64(len(stored.Symbols)) {
				fail("its enum has no symbol %d", index)
				return nil
			}
			r.scratch = append(r.scratch[:0], stored.Symbols[index]...)
			return r.scratch
		}
	case stored.Kind == avro.String && stored.Logical == "uuid":
		return func() []byte {
			text := r.Bytes()
			value, err := iceberg.ParseText(iceberg.Type{Kind: iceberg.UUID}, string(text))
			if err != nil {
				fail("%.40q is not a UUID", text)
			}
			r.scratch = append(r.scratch[:0], value.Bytes...)
			return r.scratch
		}
	}
	return r.Bytes
}
