package hive

import (
	"cmp"
	"context"
	"errors"

	"github.com/apache/thrift/lib/go/thrift"
)

// field is part of a request. Its value is a string, a []string, a []int32 or,
// for a struct, a []field.
type field struct {
	id    int16
	value any
}

func writeStruct(ctx context.Context, p thrift.TProtocol, fields []field) error {
	var errs []error
	note := func(more ...error) { errs = append(errs, more...) }
	for _, f := range fields {
		switch value := f.value.(type) {
		case string:
			note(p.WriteFieldBegin(ctx, "", thrift.STRING, f.id), p.WriteString(ctx, value))
		case []field:
			note(p.WriteFieldBegin(ctx, "", thrift.STRUCT, f.id), writeStruct(ctx, p, value))
		case []string:
			note(p.WriteFieldBegin(ctx, "", thrift.LIST, f.id), p.WriteListBegin(ctx, thrift.STRING, len(value)))
			for _, item := range value {
				note(p.WriteString(ctx, item))
			}
		case []int32:
			note(p.WriteFieldBegin(ctx, "", thrift.LIST, f.id), p.WriteListBegin(ctx, thrift.I32, len(value)))
			for _, item := range value {
				note(p.WriteI32(ctx, item))
			}
		}
	}
	return cmp.Or(cmp.Or(errs...), p.WriteFieldStop(ctx))
}

var errMalformed = errors.New("the answer is not that of a Hive Metastore")

// decoder reads the binary protocol, in which nothing but a struct has an end
// mark. It keeps the first error, and reads nothing after it.
type decoder struct {
	ctx      context.Context
	protocol *thrift.TBinaryProtocol
	err      error
}

func (d *decoder) text() (text string) {
	if d.err == nil {
		text, d.err = d.protocol.ReadString(d.ctx)
	}
	return text
}

func (d *decoder) skip(wire thrift.TType) {
	if d.err == nil {
		d.err = d.protocol.Skip(d.ctx, wire)
	}
}

// fields reads a struct, and skips each field that read does not take.
func (d *decoder) fields(read func(id int16, wire thrift.TType) (taken bool)) {
	for d.err == nil {
		_, wire, id, err := d.protocol.ReadFieldBegin(d.ctx)
		if d.err = err; err != nil || wire == thrift.STOP {
			return
		}
		if !read(id, wire) {
			d.skip(wire)
		}
	}
}

// field reads a struct for the sake of one field, which it must have.
func (d *decoder) field(wantedID int16, wantedWire thrift.TType, read func()) {
	found := false
	d.fields(func(id int16, wire thrift.TType) bool {
		if id != wantedID || wire != wantedWire {
			return false
		}
		read()
		found = true
		return true
	})
	d.require(found)
}

func (d *decoder) list(wanted thrift.TType, read func()) {
	wire, size, err := d.protocol.ReadListBegin(d.ctx)
	d.err = err
	d.require(size == 0 || wire == wanted)
	for ; size > 0 && d.err == nil; size-- {
		read()
	}
}

func (d *decoder) texts() (texts []string) {
	d.list(thrift.STRING, func() { texts = append(texts, d.text()) })
	return texts
}

func (d *decoder) pairs(visit func(key, value string)) {
	keys, values, size, err := d.protocol.ReadMapBegin(d.ctx)
	d.err = err
	d.require(size == 0 || keys == thrift.STRING && values == thrift.STRING)
	for ; size > 0 && d.err == nil; size-- {
		visit(d.text(), d.text())
	}
}

// message reads an exception of any type.
func (d *decoder) message() (message string) {
	d.fields(func(id int16, wire thrift.TType) bool {
		if id != 1 || wire != thrift.STRING {
			return false
		}
		message = d.text()
		return true
	})
	return message
}

func (d *decoder) require(condition bool) {
	if d.err == nil && !condition {
		d.err = errMalformed
	}
}
