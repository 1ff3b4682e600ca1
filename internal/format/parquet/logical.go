package parquet

import (
	"fmt"

	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/format"
)

// unrecognizedType is an annotation with no Iceberg counterpart.
type unrecognizedType string

func (unrecognizedType) FieldID() int16   { return 0 }
func (s unrecognizedType) String() string { return string(s) }

// laterType is an annotation from a later version of the format. As in Java and Arrow,
// the column is then what its converted type says, or else its physical type.
type laterType struct{ unrecognizedType }

// intervalType is months, days and milliseconds. Arrow takes it for its 12 bytes.
type intervalType struct{ unrecognizedType }

var (
	millis = format.TimeUnit{Value: &format.MilliSeconds{}}
	micros = format.TimeUnit{Value: &format.MicroSeconds{}}
	nanos  = format.TimeUnit{Value: &format.NanoSeconds{}}

	// timeUnits are the members of the TimeUnit union, by id.
	timeUnits = map[int]format.TimeUnit{1: millis, 2: micros, 3: nanos}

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
		deprecated.Interval:        intervalType{unrecognizedType: "INTERVAL"},
	}
)

// These are the ids of the LogicalType union's other members.
const (
	decimalMember   = 5
	timeMember      = 7
	timestampMember = 8
	integerMember   = 10
	geometryMember  = 17
	geographyMember = 18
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
			unit = timeUnits[parseUnion(c)]
		}
	}
	switch {
	case member == decimalMember:
		return &format.DecimalType{Scale: numbers[0], Precision: numbers[1]}
	case member == timeMember && unit.Value != nil:
		return &format.TimeType{IsAdjustedToUTC: flag, Unit: unit}
	case member == timestampMember && unit.Value != nil:
		return &format.TimestampType{IsAdjustedToUTC: flag, Unit: unit}
	case member == timeMember || member == timestampMember:
		return unrecognizedType("a time in an unknown unit")
	case member == integerMember:
		return &format.IntType{BitWidth: int8(numbers[0]), IsSigned: flag}
	case member == geometryMember:
		return &format.GeometryType{CRS: crs}
	case member == geographyMember:
		return &format.GeographyType{CRS: crs, Algorithm: format.EdgeInterpolationAlgorithm(numbers[1])}
	}
	return laterType{unrecognizedType: unrecognizedType(fmt.Sprintf("logical type %d", member))}
}

// annotation returns the logical type, or the one that the converted type stands for.
// It is nil if the element has neither, or none that bergfs knows.
func (e *element) annotation() format.LogicalTypeValue {
	_, isLater := e.Logical.Value.(laterType)
	switch {
	case e.Logical.Value != nil && !isLater:
		return e.Logical.Value
	case !e.Converted.Valid:
		return nil
	case e.Converted.V == deprecated.Decimal:
		return &format.DecimalType{Scale: e.Scale.V, Precision: e.Precision.V}
	}
	return convertedTypes[e.Converted.V]
}

// hasLaterType reports whether annotation had to pass over a type that it does not know.
func (e *element) hasLaterType() bool {
	_, isLater := e.Logical.Value.(laterType)
	return isLater || e.Converted.Valid && e.annotation() == nil
}

func annotated[T format.LogicalTypeValue](e *element) bool {
	_, ok := e.annotation().(T)
	return ok
}
