package avro

import (
	"fmt"
	"math"
	"strings"

	"bergfs/iceberg"
	"bergfs/internal/avro"
	"bergfs/internal/fault"
	"bergfs/internal/rows/column"
)

const (
	// maxHeldBytes bounds a batch, as one byte can stand for a wide null struct or
	// a long enum symbol.
	maxHeldBytes = 1 << 30
	// slotBytes is about what a value costs apart from its text.
	slotBytes = 8

	rewriteRemedy = "rewrite the file with an engine"
)

// decodeFunc appends one value to a vector. Its errors go to the decoder.
type decodeFunc func(v *column.Vector)

// plan also returns the bytes that a value takes, without its text and items.
func (r *reader) plan(n *node, pick column.Pick, parent string) (decodeFunc, int, error) {
	path := strings.TrimPrefix(parent+"."+n.field.Name, ".")
	children, childBytes := make([]decodeFunc, len(pick.Children)), 0
	for i, child := range pick.Children {
		decode, bytes, err := r.plan(n.children[child.Index], child, path)
		if err != nil {
			return nil, 0, err
		}
		children[i], childBytes = decode, childBytes+bytes
	}
	var decode decodeFunc
	bytes := slotBytes
	switch n.field.Type.Kind {
	case iceberg.Unrecognized:
		return nil, 0, fault.Unsupported.Errorf("column %q is stored as %s, which has no Iceberg type", path, n.field.Type).
			WithRemedy(rewriteRemedy)
	case iceberg.Struct:
		decode, bytes = r.record(n, pick.Children, children), bytes+childBytes
	case iceberg.List, iceberg.Map:
		decode = r.items(children, childBytes)
	default:
		decode = r.primitive(n, pick.Nanos, path)
	}
	if n.field.Required {
		return decode, bytes, nil
	}
	return func(v *column.Vector) {
		if r.Present(n.stored) {
			decode(v)
		} else {
			v.Append(iceberg.Value{})
		}
	}, bytes, nil
}

func (r *reader) record(n *node, picks []column.Pick, children []decodeFunc) decodeFunc {
	type step struct {
		decode decodeFunc
		slot   int
	}
	steps := make([]step, len(n.children))
	for slot, pick := range picks {
		steps[pick.Index] = step{children[slot], slot}
	}
	return func(v *column.Vector) {
		for i, step := range steps {
			if step.decode == nil {
				r.Skip(n.children[i].stored)
			} else {
				step.decode(v.Children[step.slot])
			}
		}
		v.EndRow(false)
	}
}

// items reads a list, or a map of either form: both store a key, then a value.
func (r *reader) items(members []decodeFunc, itemBytes int) decodeFunc {
	return func(v *column.Vector) {
		for count := r.Items(); count > 0; count = r.Items() {
			for r.hold(count * itemBytes); count > 0 && r.Err() == nil; count-- {
				for i, member := range members {
					member(v.Children[i])
				}
			}
		}
		v.EndRow(false)
	}
}

func (r *reader) hold(bytes int) {
	if r.held += bytes; r.held > maxHeldBytes {
		r.Fail(fault.TooLarge.Errorf("a row takes over %d MiB", maxHeldBytes>>20).WithRemedy(rewriteRemedy))
	}
}

func (r *reader) primitive(n *node, nanos bool, path string) decodeFunc {
	stored, t := n.stored.NonNull(), n.field.Type
	fail := func(format string, value any) {
		r.Fail(fmt.Errorf("column %q: "+format, path, value))
	}
	switch {
	case t.Kind == iceberg.Boolean:
		return func(v *column.Vector) {
			var n int64
			if r.Boolean() {
				n = 1
			}
			appendInt(v, n)
		}
	case t.Kind == iceberg.Time || t.Kind.IsTimestamp():
		return r.time(stored, nanos, fail)
	case t.Kind.Layout() == iceberg.IntLayout:
		return func(v *column.Vector) {
			n := r.Long()
			if stored.Kind == avro.Int && n != int64(int32(n)) {
				fail("%d does not fit in an int", n)
			}
			appendInt(v, n)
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
		r.hold(len(data))
		v.Data = append(v.Data, data...)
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
	if factor == 0 {
		return func(v *column.Vector) { appendInt(v, column.FloorMicros(r.Long())) }
	}
	least, greatest := math.MinInt64/factor, math.MaxInt64/factor
	return func(v *column.Vector) {
		n := r.Long()
		if n < least || n > greatest {
			fail("the "+stored.Logical+" %d is out of its type's range", n)
		}
		appendInt(v, n*factor)
	}
}

// bytes returns a reader whose result is valid until its next call.
func (r *reader) bytes(stored *avro.Type, fail func(string, any)) func() []byte {
	var buffer []byte
	switch {
	case stored.Kind == avro.Fixed:
		return func() []byte { return r.Fixed(stored.Size) }
	case stored.Kind == avro.Enum:
		return func() []byte {
			index := r.Long()
			if index < 0 || index >= int64(len(stored.Symbols)) {
				fail("its enum has no symbol %d", index)
				return nil
			}
			buffer = append(buffer[:0], stored.Symbols[index]...)
			return buffer
		}
	case stored.Kind == avro.String && stored.Logical == "uuid":
		return func() []byte {
			text := r.Bytes()
			value, err := iceberg.ParseText(iceberg.Type{Kind: iceberg.UUID}, string(text))
			if err != nil {
				fail("%.40q is not a UUID", text)
			}
			buffer = append(buffer[:0], value.Bytes...)
			return buffer
		}
	}
	return r.Bytes
}
