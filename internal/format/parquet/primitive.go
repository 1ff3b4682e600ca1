package parquet

import (
	"strings"
	"time"

	"github.com/parquet-go/parquet-go/format"

	"bergfs/iceberg"
	"bergfs/internal/format/column"
)

// primitive is how a leaf's values are stored, and what they mean.
type primitive struct {
	physical format.Type
	// width is a value's size in the plain encoding, or 0 where it varies.
	// Booleans count as a byte each, which is how they are unpacked.
	width    int
	kind     iceberg.Kind
	unsigned bool
	unit     time.Duration // Only a time or a timestamp has a unit.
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
	p.physical = e.Type.V
	if p.kind == iceberg.Fixed {
		p.width = int(e.Length.V)
		ok = e.Length.V > 0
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
	isBinary := p.physical == format.ByteArray
	isFixed := p.physical == format.FixedLenByteArray
	switch a := annotation.(type) {
	case nil:
		t.Kind = p.kind
		ok = true
		if isFixed {
			t.Length = p.width
		}
	case intervalType:
		t = iceberg.Type{Kind: iceberg.Fixed, Length: p.width}
		ok = isFixed
	case *format.NullType:
		t.Kind = iceberg.Unknown
		ok = true
	case *format.StringType, *format.EnumType, *format.JsonType:
		t.Kind = iceberg.String
		ok = isBinary
	case *format.BsonType:
		t.Kind = iceberg.Binary
		ok = isBinary
	case *format.UUIDType:
		t.Kind = iceberg.UUID
		ok = isFixed && p.width == column.UUIDBytes
	case *format.Float16Type:
		t.Kind = iceberg.Float
		ok = isFixed && p.width == float16Width
	case *format.DateType:
		t.Kind = iceberg.Date
		ok = p.physical == format.Int32
	case *format.IntType:
		t.Kind = p.kind
		ok = isInteger
		p.unsigned = !a.IsSigned
		if p.unsigned && a.BitWidth >= 32 { // It may not fit in an int.
			t.Kind = iceberg.Long
		}
	case *format.DecimalType:
		t = iceberg.Type{Kind: iceberg.Decimal, Precision: int(a.Precision), Scale: int(a.Scale)}
		ok = (isInteger || isBinary || isFixed) && t.Precision > 0 && t.Scale >= 0 && max(t.Precision, t.Scale) <= column.MaxPrecision
	case *format.TimeType:
		t.Kind = iceberg.Time
		ok = isInteger
		p.unit = a.Unit.Value.Duration()
	case *format.TimestampType:
		p.unit = a.Unit.Value.Duration()
		t.Kind = column.TimestampKind(a.IsAdjustedToUTC, p.unit == time.Nanosecond)
		ok = p.physical == format.Int64
	case *format.GeometryType:
		t = iceberg.Type{Kind: iceberg.Geometry, Detail: a.CRS}
		ok = isBinary
	case *format.GeographyType:
		t = iceberg.Type{Kind: iceberg.Geography, Detail: a.CRS}
		ok = isBinary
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
