package variant

import (
	"errors"
	"math"
	"slices"

	"bergfs/iceberg"
	"bergfs/internal/fault"
	"bergfs/internal/format/column"
)

// layoutRemedy is for a column that is whole, but is not laid out as a variant.
const layoutRemedy = "write the file again in the table's schema, or read it as stored, under data/"

var errConflict = errors.New("a variant has both a value and a typed_value, and is not an object")

// Assemble replaces the rows of dst, a variant vector, with those of stored, a
// struct vector of a variant's metadata, value and typed_value.
func Assemble(dst, stored *column.Vector) error {
	dst.Reset()
	metadata := child(stored, "metadata")
	if metadata == nil || metadata.Type.Kind.Layout() != iceberg.BytesLayout {
		return fault.Damaged.Errorf("a variant is stored as %s, which has no binary metadata", stored.Type).WithRemedy(layoutRemedy)
	}
	root, err := planShreds(stored)
	if err != nil {
		return err
	}
	var a assembler
	for row := range stored.Len {
		if stored.IsNull(row) {
			dst.EndRow(true)
			continue
		}
		if metadata.IsNull(row) {
			return errors.New("a variant has no metadata")
		}
		if err := a.names.load(metadata.Bytes(row)); err != nil {
			return err
		}
		a.value = a.value[:0]
		if err := a.append(root, row); err != nil {
			return err
		}
		dst.Data = append(a.names.appendTo(dst.Data), a.value...)
		dst.EndRow(false)
	}
	return nil
}

func child(parent *column.Vector, name string) *column.Vector {
	if i := slices.IndexFunc(parent.Type.Fields, func(f iceberg.Field) bool { return f.Name == name }); i >= 0 {
		return parent.Children[i]
	}
	return nil
}

// shreds is a group of a value and a typed_value, either of which may be absent.
type shreds struct {
	name         []byte
	value, typed *column.Vector
	// members are the groups of a typed object's fields, or of an array's element.
	members []*shreds
}

func planShreds(group *column.Vector) (*shreds, error) {
	s := &shreds{value: child(group, "value"), typed: child(group, "typed_value")}
	if group.Type.Kind != iceberg.Struct || s.value == nil && s.typed == nil ||
		s.value != nil && s.value.Type.Kind.Layout() != iceberg.BytesLayout {
		return nil, fault.Damaged.Errorf("part of a variant is stored as %s, which has no binary value and no typed_value", group.Type).
			WithRemedy(layoutRemedy)
	}
	if s.typed == nil {
		return s, nil
	}
	switch s.typed.Type.Kind {
	case iceberg.Map, iceberg.Fixed, iceberg.Variant, iceberg.Geometry, iceberg.Geography, iceberg.Unrecognized:
		return nil, fault.Unsupported.Errorf("part of a variant is shredded as %s, which a variant cannot hold", s.typed.Type)
	}
	for i, vector := range s.typed.Children {
		member, err := planShreds(vector)
		if err != nil {
			return nil, err
		}
		member.name = []byte(s.typed.Type.Fields[i].Name)
		s.members = append(s.members, member)
	}
	return s, nil
}

func has(v *column.Vector, row int) bool { return v != nil && !v.IsNull(row) }

// assembler builds one row's value at a time.
type assembler struct {
	names   nameIndex
	value   []byte
	members []member // This is a stack, for the containers that are open.
	head    []byte
}

// append adds a row of s, or a variant null where it is missing.
func (a *assembler) append(s *shreds, row int) error {
	switch hasValue := has(s.value, row); {
	case hasValue && len(s.value.Bytes(row)) == 0:
		return errValue
	case !has(s.typed, row) && hasValue:
		a.value = append(a.value, s.value.Bytes(row)...)
	case !has(s.typed, row):
		a.value = append(a.value, typeNull)
	case s.typed.Type.Kind == iceberg.Struct:
		return a.appendObject(s, row)
	case hasValue:
		return errConflict
	case s.typed.Type.Kind == iceberg.List:
		return a.appendArray(s, row)
	default:
		a.value = appendPrimitive(a.value, s.typed, row)
	}
	return nil
}

func (a *assembler) appendArray(s *shreds, row int) error {
	start := len(a.value)
	first := len(a.members)
	for item := s.typed.Offsets[row]; item < s.typed.Offsets[row+1]; item++ {
		a.members = append(a.members, member{offset: len(a.value) - start})
		if err := a.append(s.members[0], item); err != nil {
			return err
		}
	}
	a.closeContainer(basicArray, start, first)
	return nil
}

func (a *assembler) appendObject(s *shreds, row int) error {
	start := len(a.value)
	first := len(a.members)
	if has(s.value, row) {
		if err := a.appendUnshreddedFields(s.value.Bytes(row)); err != nil {
			return err
		}
	}
	for _, field := range s.members {
		if !has(field.value, row) && !has(field.typed, row) {
			continue
		}
		a.members = append(a.members, member{name: field.name, id: a.names.id(field.name), offset: len(a.value) - start})
		if err := a.append(field, row); err != nil {
			return err
		}
	}
	if err := sortFields(a.members[first:]); err != nil {
		return err
	}
	a.closeContainer(basicObject, start, first)
	return nil
}

// appendUnshreddedFields starts an object, so the fields keep their offsets.
func (a *assembler) appendUnshreddedFields(object []byte) error {
	if basicType(object) != basicObject {
		return errConflict
	}
	c, err := parseContainer(object)
	if err != nil {
		return err
	}
	a.value = append(a.value, c.values...)
	a.members, err = c.appendFields(a.members, a.names.dictionary)
	return err
}

// closeContainer puts a head before the values from start, which belong to the
// members from first.
func (a *assembler) closeContainer(basic, start, first int) {
	members := a.members[first:]
	size := len(a.value) - start
	flags := widthOf(size) - 1
	countWidth := 1
	idWidth := 0
	largeBit := largeArray
	if basic == basicObject {
		idWidth = widthOf(a.names.count + len(a.names.added))
		largeBit = largeObject
		flags |= (idWidth - 1) << 2
	}
	if len(members) > math.MaxUint8 {
		flags |= largeBit
		countWidth = 4
	}
	head := appendNumber(append(a.head[:0], byte(flags<<2|basic)), len(members), countWidth)
	for _, m := range members {
		head = appendNumber(head, m.id, idWidth)
	}
	for _, m := range members {
		head = appendNumber(head, m.offset, widthOf(size))
	}
	a.head = appendNumber(head, size, widthOf(size))
	a.value = slices.Insert(a.value, start, a.head...)
	a.members = a.members[:first]
}
