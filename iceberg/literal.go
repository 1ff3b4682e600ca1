package iceberg

import (
	"fmt"
	"math/big"
	"regexp"
	"slices"
	"strings"
	"time"
)

// literal is a filter's operand in its column's type.
type literal struct {
	Value
	// above is set when the operand lies between Value and the type's next value,
	// as 1.5 does for an integer.
	above bool
}

func isNumeric(kind Kind) bool { return kind >= Int && kind <= Decimal }

func parseLiteral(t Type, text string) (literal, error) {
	switch t.Kind {
	case Int, Long, Decimal:
		floor, exact, ok := parseScaled(text, t.Scale)
		if n, narrow := floor.Int64(); ok && narrow && t.Kind != Decimal {
			return literal{IntValue(n), !exact}, nil
		} else if ok && t.Kind == Decimal {
			return literal{DecimalValue(floor), !exact}, nil
		}
	case Date:
		if moment, ok := parseMoment(text); ok {
			days, rest := floorDiv(moment.Unix(), secondsPerDay)
			return literal{IntValue(days), rest != 0 || moment.Nanosecond() != 0}, nil
		}
	case Timestamp, TimestampTz:
		if moment, ok := parseMoment(text); ok && time.UnixMicro(moment.UnixMicro()).Unix() == moment.Unix() {
			return literal{IntValue(moment.UnixMicro()), moment.Nanosecond()%nanosPerMicro != 0}, nil
		}
	case Struct, List, Map, Variant, Geometry, Geography, Unknown, Unrecognized:
		return literal{}, fmt.Errorf("the type %s allows only IS NULL and IS NOT NULL", t.Kind)
	}
	value, err := ParseText(t, text)
	return literal{Value: value}, err
}

// The short exponent keeps big.Rat from building an enormous number.
var numberSpelling = regexp.MustCompile(`^[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d{1,3})?$`)

// parseScaled returns a number times 10^scale, rounded down.
func parseScaled(text string, scale int) (floor Int128, exact, ok bool) {
	if !numberSpelling.MatchString(text) {
		return Int128{}, false, false
	}
	number, ok := new(big.Rat).SetString(text)
	if !ok {
		return Int128{}, false, false
	}
	unit := new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(scale)), nil)
	number.Mul(number, new(big.Rat).SetInt(unit))
	floor, ok = Int128FromBig(new(big.Int).Div(number.Num(), number.Denom()))
	return floor, number.IsInt(), ok
}

// compare builds a comparison, or In or NotIn of any number of operands.
func compare(column Column, op Op, operands ...literal) *Filter {
	filter := &Filter{Op: op, Column: column}
	for _, operand := range operands {
		isSet := op == In || op == NotIn
		switch {
		case !operand.Valid && op != In:
			return &Filter{Op: Or} // unknown for every row, so never true
		case !operand.Valid || operand.above && isSet:
			continue
		case operand.above && op == Less:
			filter.Op = LessOrEqual
		case operand.above && op == GreaterOrEqual:
			filter.Op = Greater
		}
		filter.Values = append(filter.Values, operand.Value)
	}
	slices.SortFunc(filter.Values, Value.Compare)
	return filter
}

// likeFilter reads a pattern in which % is any text and _ any character, and a
// backslash makes either plain.
func likeFilter(column Column, op Op, pattern string) (*Filter, error) {
	var prefix, expression strings.Builder
	for escaped, characters := false, []rune(pattern); len(characters) > 0; characters = characters[1:] {
		c := characters[0]
		if !escaped && c == '\\' && len(characters) > 1 {
			escaped = true
			continue
		}
		switch {
		case !escaped && c == '%':
			expression.WriteString(".*")
		case !escaped && c == '_':
			expression.WriteString(".")
		case expression.Len() == 0:
			prefix.WriteRune(c)
		default:
			expression.WriteString(regexp.QuoteMeta(string(c)))
		}
		escaped = false
	}
	filter := &Filter{Op: op, Column: column, Values: []Value{BytesValue(prefix.String())}}
	var err error
	switch expression.String() {
	case "":
		filter.Op = In.negatedIf(op == NotLike)
	case ".*":
	default:
		filter.Pattern, err = regexp.Compile("(?s)^" + regexp.QuoteMeta(prefix.String()) + expression.String() + "$")
	}
	return filter, err
}
