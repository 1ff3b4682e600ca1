package avro

import (
	"bergfs/iceberg"
	"bergfs/internal/fault"
	"bergfs/internal/format/column"
)

const (
	// maxHeldBytes bounds a batch, as one byte can stand for a wide null struct or
	// a long enum symbol.
	maxHeldBytes = 1 << 30
	// slotBytes is about what a value costs apart from its text.
	slotBytes = 8
	// reserveStepBytes spares a batch from asking for room with every value.
	reserveStepBytes = 32 << 10

	rewriteRemedy = "rewrite the file with an engine"
)

// decodeFunc appends one value to a vector. Its errors go to the decoder.
type decodeFunc func(v *column.Vector)

// plan also returns the bytes that a value takes, without its text and items.
func (r *reader) plan(n *node, pick column.Pick, parent string) (decodeFunc, int, error) {
	path := column.JoinPath(parent, n.field.Name)
	children := make([]decodeFunc, len(pick.Children))
	childBytes := 0
	for i, child := range pick.Children {
		decode, bytes, err := r.plan(n.children[child.Index], child, path)
		if err != nil {
			return nil, 0, err
		}
		children[i] = decode
		childBytes += bytes
	}
	var decode decodeFunc
	bytes := slotBytes
	switch n.field.Type.Kind {
	case iceberg.Unrecognized:
		return nil, 0, fault.Unsupported.Errorf("column %q is stored as %s, which has no Iceberg type", path, n.field.Type).
			WithRemedy(rewriteRemedy)
	case iceberg.Struct:
		decode = r.record(n, pick.Children, children)
		bytes += childBytes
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
		steps[pick.Index] = step{decode: children[slot], slot: slot}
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
			r.hold(count * itemBytes)
			for ; count > 0 && r.Err() == nil; count-- {
				for i, member := range members {
					member(v.Children[i])
				}
			}
		}
		v.EndRow(false)
	}
}

// hold counts bytes that the batch is about to take, and reports whether it may.
func (r *reader) hold(bytes int) bool {
	r.held += bytes
	if r.held > r.reserved && r.Err() == nil {
		r.reserve()
	}
	return r.Err() == nil
}

func (r *reader) reserve() {
	if r.held > r.heldLimit {
		r.Fail(fault.TooLarge.Errorf("a row takes over %d MiB", r.heldLimit>>20).WithRemedy(rewriteRemedy))
		return
	}
	r.reserved = min(r.held+reserveStepBytes, r.heldLimit)
	if err := r.batch.Reserve(r.reserved); err != nil {
		r.Fail(err)
	}
}
