package iceberg

import (
	"errors"
	"fmt"
	"slices"

	"bergfs/internal/avro"
)

// A step reads one Avro value into its place in a T. Manifests are the hot path,
// so a writer's schema is compiled to steps once, and what no binding asks for
// is skipped where it lies.
type step[T any] func(*avro.Decoder, *T)

// A binder makes the step for a value of the writer's type, which is not null.
type binder[T any] func(*avro.Type) (step[T], error)

// binding describes one field of a record in the spec.
type binding[T any] struct {
	id int
	// names serve where the writer left ids out.
	names    []string
	bind     binder[T]
	required bool
}

func optional[T any](id int, bind binder[T], names ...string) binding[T] {
	return binding[T]{id: id, names: names, bind: bind}
}

func required[T any](id int, bind binder[T], names ...string) binding[T] {
	return binding[T]{id: id, names: names, bind: bind, required: true}
}

func (b binding[T]) matches(field avro.Field) bool {
	if id, ok := field.IntAttribute("field-id"); ok {
		return id == b.id
	}
	return slices.Contains(b.names, field.Name)
}

// record binds a record's fields. A null leaves its place untouched.
func record[T any](bindings ...binding[T]) binder[T] {
	return func(t *avro.Type) (step[T], error) {
		if t.Kind != avro.Record {
			return nil, errWrongType
		}
		steps := make([]step[T], len(t.Fields))
		for _, b := range bindings {
			i := slices.IndexFunc(t.Fields, b.matches)
			if i < 0 && b.required {
				return nil, fmt.Errorf("its schema has no field %s", b.names[0])
			}
			if i < 0 {
				continue
			}
			var err error
			if steps[i], err = b.compile(t.Fields[i].Type); err != nil {
				return nil, fmt.Errorf("field %s: %w", b.names[0], err)
			}
		}
		return func(d *avro.Decoder, into *T) {
			for i, read := range steps {
				if read != nil {
					read(d, into)
				} else {
					d.Skip(t.Fields[i].Type)
				}
			}
		}, nil
	}
}

// compile accepts a union with null around anything.
func (b binding[T]) compile(t *avro.Type) (step[T], error) {
	if t.NonNull().Kind == avro.Null && !b.required {
		return nil, nil
	}
	read, err := b.bind(t.NonNull())
	if err != nil || t.Kind != avro.Union {
		return read, err
	}
	return func(d *avro.Decoder, into *T) {
		if d.Present(t) {
			read(d, into)
		} else if b.required {
			d.Fail(fmt.Errorf("a record has a null %s", b.names[0]))
		}
	}, nil
}

var errWrongType = errors.New("it does not have the type that the spec gives it")

// number binds an int or a long, whichever the writer chose.
func number[T any](set func(*T, int64)) binder[T] {
	return func(t *avro.Type) (step[T], error) {
		if t.Kind != avro.Int && t.Kind != avro.Long {
			return nil, errWrongType
		}
		return func(d *avro.Decoder, into *T) { set(into, d.Long()) }, nil
	}
}

// snapshotID binds a number that some writers take for unsigned.
func snapshotID[T any](set func(*T, int64)) binder[T] {
	return func(t *avro.Type) (step[T], error) {
		if t.Kind != avro.Int && t.Kind != avro.Long {
			return nil, errWrongType
		}
		return func(d *avro.Decoder, into *T) { set(into, d.WideLong()) }, nil
	}
}

func boolean[T any](set func(*T, bool)) binder[T] {
	return func(t *avro.Type) (step[T], error) {
		if t.Kind != avro.Boolean {
			return nil, errWrongType
		}
		return func(d *avro.Decoder, into *T) { set(into, d.Boolean()) }, nil
	}
}

// blob binds bytes or a string. What set receives dies with its block.
func blob[T any](set func(*T, []byte)) binder[T] {
	return func(t *avro.Type) (step[T], error) {
		if t.Kind != avro.Bytes && t.Kind != avro.String {
			return nil, errWrongType
		}
		return func(d *avro.Decoder, into *T) { set(into, d.Bytes()) }, nil
	}
}

// Far above real tables: fields in a spec or a key, and columns or row groups in a file.
const maxFields, maxItems = 4096, 1 << 18

// array binds each item in turn, and then calls done, which may be nil.
func array[T any](limit int, item binder[T], done func(*T)) binder[T] {
	return func(t *avro.Type) (step[T], error) {
		if t.Kind != avro.Array {
			return nil, errWrongType
		}
		read, err := required(NoID, item, "item").compile(t.Items)
		return func(d *avro.Decoder, into *T) {
			for count, total := d.Items(), 0; count > 0; count = d.Items() {
				if total += count; total > limit {
					d.Fail(fmt.Errorf("a list in it has over %d items", limit))
				}
				for ; count > 0 && d.Err() == nil; count-- {
					if read(d, into); done != nil {
						done(into)
					}
				}
			}
		}, err
	}
}
