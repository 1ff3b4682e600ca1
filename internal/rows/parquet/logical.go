package parquet

import (
	"fmt"
	"strings"
	"time"

	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/format"

	"bergfs/iceberg"
	"bergfs/internal/rows/column"
)

// strangeType is an annotation with no Iceberg counterpart.
type strangeType string

func (strangeType) FieldID() int16   { return 0 }
func (s strangeType) String() string { return string(s) }

var (
	millis = format.TimeUnit{Value: &format.MilliSeconds{}}
	micros = format.TimeUnit{Value: &format.MicroSeconds{}}
	nanos  = format.TimeUnit{Value: &format.NanoSeconds{}}

	// plainTypes are the members of the LogicalType union whose fields do not matter.
	plainTypes = map[int]format.LogicalTypeValue{
		1: &format.StringType{}, 2: &format.MapType{}, 3: &format.ListType{}, 4: &format.EnumType{},
		6: &format.DateType{}, 11: &format.NullType{}, 12: &format.JsonType{}, 13: &format.BsonType{},
		14: &format.UUIDType{}, 15: &format.Float16Type{}, 16: &format.VariantType{},
	}

	convertedTypes = map[deprecated.ConvertedType]format.LogicalTypeValue{
		deprecated.UTF8:            &format.StringType{},
		deprecated.Map:             &format.MapType{},
		deprecated.MapKeyValue:     &format.MapType{},
		deprecated.List:            &format.ListType{},
		deprecated.Enum:            &format.EnumType{},
		deprecated.Date:            &format.DateType{},
		deprecated.TimeMillis:      &format.TimeType{IsAdjustedToUTC: true, Unit: millis},
		deprecated.TimeMicros:      &format.TimeType{IsAdjustedToUTC: true, Unit: micros},
		deprecated.TimestampMillis: &format.TimestampType{IsAdjustedToUTC: true, Unit: millis},
		deprecated.TimestampMicros: &format.TimestampType{IsAdjustedToUTC: true, Unit: micros},
		deprecated.Uint8:           &format.IntType{BitWidth: 8},
		deprecated.Uint16:          &format.IntType{BitWidth: 16},
		deprecated.Uint32:          &format.IntType{BitWidth: 32},
		deprecated.Uint64:          &format.IntType{BitWidth: 64},
		deprecated.Int8:            &format.IntType{BitWidth: 8, IsSigned: true},
		deprecated.Int16:           &format.IntType{BitWidth: 16, IsSigned: true},
		deprecated.Int32:           &format.IntType{BitWidth: 32, IsSigned: true},
		deprecated.Int64:           &format.IntType{BitWidth: 64, IsSigned: true},
		deprecated.Json:            &format.JsonType{},
		deprecated.Bson:            &format.BsonType{},
		deprecated.Interval:        strangeType("INTERVAL"),
	}
)

// parseLogicalType reads a member of the LogicalType union. None has more than two
// fields, and the member decides what they mean.
func parseLogicalType(c *compact, member int) format.LogicalTypeValue {
	if t, ok := plainTypes[member]; ok {
		return t
	}
	var (
		numbers [2]int32
		flag    bool
		crs     string
		unit    format.TimeUnit
	)
	for id := range c.fields() {
		switch {
		case id != 1 && id != 2:
		case c.wire <= wireFalse:
			flag = c.bool()
		case c.wire <= wireInt32:
			numbers[id-1] = c.int32()
		case c.wire == wireBinary:
			crs = string(c.bytes())
		case c.wire == wireStruct:
			unit = map[int]format.TimeUnit{1: millis, 2: micros, 3: nanos}[parseUnion(c)]
		}
	}
	switch {
	case member == 5:
		return &format.DecimalType{Scale: numbers[0], Precision: numbers[1]}
	case member == 7 && unit.Value != nil:
		return &format.TimeType{IsAdjustedToUTC: flag, Unit: unit}
	case member == 8 && unit.Value != nil:
		return &format.TimestampType{IsAdjustedToUTC: flag, Unit: unit}
	case member == 10:
		return &format.IntType{BitWidth: int8(numbers[0]), IsSigned: flag}
	case member == 17:
		return &format.GeometryType{CRS: crs}
	case member == 18:
		return &format.GeographyType{CRS: crs, Algorithm: format.EdgeInterpolationAlgorithm(numbers[1])}
	}
	return strangeType(fmt.Sprintf("logical type %d", member))
}

// annotation returns the logical type, or the one that the converted type stands for.
func (e *element) annotation() format.LogicalTypeValue {
	switch {
	case e.Logical.Value != nil || !e.Converted.Valid:
		return e.Logical.Value
	case e.Converted.V == deprecated.Decimal:
		return &format.DecimalType{Scale: e.Scale.V, Precision: e.Precision.V}
	}
	if t, ok := convertedTypes[e.Converted.V]; ok {
		return t
	}
	return strangeType(fmt.Sprintf("converted type %d", e.Converted.V))
}

func annotated[T format.LogicalTypeValue](e *element) bool {
	_, ok := e.annotation().(T)
	return ok
}

// primitive is how a leaf's values are stored, and what they mean.
type primitive struct {
	physical format.Type
	// width is a value's size in the plain encoding, or 0 where it varies.
	// Booleans count as a byte each, which is how they are unpacked.
	width    int
	kind     iceberg.Kind
	unsigned bool
	unit     time.Duration // of a time or a timestamp
}

const (
	int96Width   = 12
	float16Width = 2
)

var physicalTypes = map[format.Type]primitive{
	format.Boolean:           {width: 1, kind: iceberg.Boolean},
	format.Int32:             {width: 4, kind: iceberg.Int},
	format.Int64:             {width: 8, kind: iceberg.Long},
	format.Int96:             {width: int96Width, kind: iceberg.TimestampTz},
	format.Float:             {width: 4, kind: iceberg.Float},
	format.Double:            {width: 8, kind: iceberg.Double},
	format.ByteArray:         {kind: iceberg.Binary},
	format.FixedLenByteArray: {kind: iceberg.Fixed},
}

// primitiveOf finds the Iceberg type nearest to a leaf's.
func primitiveOf(e *element) (primitive, iceberg.Type) {
	p, ok := physicalTypes[e.Type.V]
	if p.physical = e.Type.V; p.kind == iceberg.Fixed {
		p.width, ok = int(e.Length.V), e.Length.V > 0
	}
	var t iceberg.Type
	if ok {
		t, ok = p.annotate(e.annotation())
	}
	if !ok {
		t = iceberg.Type{Kind: iceberg.Unrecognized, Detail: e.Type.V.String()}
		if annotation := e.annotation(); annotation != nil {
			t.Detail += " (" + annotation.String() + ")"
		}
	}
	p.kind = t.Kind
	return p, t
}

// annotate returns the annotated type, and whether the physical type can hold it.
func (p *primitive) annotate(annotation format.LogicalTypeValue) (t iceberg.Type, ok bool) {
	isInteger := p.physical == format.Int32 || p.physical == format.Int64
	isBinary, isFixed := p.physical == format.ByteArray, p.physical == format.FixedLenByteArray
	switch a := annotation.(type) {
	case nil:
		if t.Kind, ok = p.kind, true; isFixed {
			t.Length = p.width
		}
	case *format.NullType:
		t.Kind, ok = iceberg.Unknown, true
	case *format.StringType, *format.EnumType, *format.JsonType:
		t.Kind, ok = iceberg.String, isBinary
	case *format.BsonType:
		t.Kind, ok = iceberg.Binary, isBinary
	case *format.UUIDType:
		t.Kind, ok = iceberg.UUID, isFixed && p.width == column.UUIDBytes
	case *format.Float16Type:
		t.Kind, ok = iceberg.Float, isFixed && p.width == float16Width
	case *format.DateType:
		t.Kind, ok = iceberg.Date, p.physical == format.Int32
	case *format.IntType:
		if t.Kind, ok, p.unsigned = p.kind, isInteger, !a.IsSigned; p.unsigned && a.BitWidth >= 32 {
			t.Kind = iceberg.Long
		}
	case *format.DecimalType:
		t = iceberg.Type{Kind: iceberg.Decimal, Precision: int(a.Precision), Scale: int(a.Scale)}
		ok = (isInteger || isBinary || isFixed) && t.Precision > 0 && t.Scale >= 0 && max(t.Precision, t.Scale) <= column.MaxPrecision
	case *format.TimeType:
		t.Kind, ok, p.unit = iceberg.Time, isInteger, a.Unit.Value.Duration()
	case *format.TimestampType:
		p.unit = a.Unit.Value.Duration()
		t.Kind, ok = column.TimestampKind(a.IsAdjustedToUTC, p.unit == time.Nanosecond), p.physical == format.Int64
	case *format.GeometryType:
		t, ok = iceberg.Type{Kind: iceberg.Geometry, Detail: a.CRS}, isBinary
	case *format.GeographyType:
		t, ok = iceberg.Type{Kind: iceberg.Geography, Detail: a.CRS}, isBinary
		if a.Algorithm != format.Spherical {
			t.Detail = crsOrDefault(a.CRS) + ", " + strings.ToLower(a.Algorithm.String())
		}
	}
	return t, ok
}

func crsOrDefault(crs string) string {
	if crs == "" {
		return format.GeographyDefaultCRS
	}
	return crs
}
