package model

import (
	"cmp"
	"fmt"
	"math"
	"math/big"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	tt "bergfs/internal/testing/testtable"
)

// This file makes random filters, and evaluates them over rows of parsed JSON.

// truth is SQL's: AND is the least of its operands, and OR the greatest.
type truth int

const no, unknown, yes truth = -1, 0, 1

func truthOf(holds bool) truth {
	if holds {
		return yes
	}
	return no
}

type object = map[string]any

type filter struct {
	text     string
	evaluate func(row object) truth
}

// path is the filter as a directory's name.
func (f filter) path() string {
	return "where/" + strings.NewReplacer("%", "%25", "/", "%2F", "\x00", "%00").Replace(f.text)
}

func (f filter) keep(rows []object) []object {
	return slices.DeleteFunc(slices.Clone(rows), func(row object) bool { return f.evaluate(row) != yes })
}

// field is a column outside lists and maps.
type field struct {
	names []string
	kind  string
}

func fieldsOf(columns []tt.Column, parents ...string) (fields []field) {
	for _, c := range columns {
		kind, _, _ := strings.Cut(strings.Replace(c.Type, "[", "(", 1), "(")
		names := append(slices.Clone(parents), c.Name)
		if fields = append(fields, field{names, kind}); kind == "struct" {
			fields = append(fields, fieldsOf(c.Fields, names...)...)
		}
	}
	return fields
}

func (f field) of(row object) (value any) {
	value = row
	for _, name := range f.names {
		members, _ := value.(object)
		value = members[name]
	}
	return value
}

var plainName = regexp.MustCompile(`^[a-z]\w*$`)

func (f field) String() string {
	names := slices.Clone(f.names)
	for i, name := range names {
		if !plainName.MatchString(name) || name == "not" {
			names[i] = `"` + strings.ReplaceAll(name, `"`, `""`) + `"`
		}
	}
	return strings.Join(names, ".")
}

func (f field) is(kinds ...string) bool { return slices.Contains(kinds, f.kind) }
func (f field) exact() bool             { return f.is("int", "long", "decimal") }
func (f field) floating() bool          { return f.is("float", "double") }
func (f field) temporal() bool          { return strings.HasPrefix(f.kind, "time") || f.kind == "date" }

var layouts = []string{time.RFC3339Nano, "2006-01-02T15:04:05", time.DateOnly, time.TimeOnly}

func parseTime(text string) (time.Time, bool) {
	for _, layout := range layouts {
		if at, err := time.Parse(layout, text); err == nil {
			return at, true
		}
	}
	return time.Time{}, false
}

func must[T any](value T, ok bool) T {
	if !ok {
		panic("the evaluator cannot read a value")
	}
	return value
}

// compare orders values as SQL engines do: the zeros are equal, and NaN is greatest.
func (f field) compare(a, b string) int {
	switch {
	case f.exact():
		return must(new(big.Rat).SetString(a)).Cmp(must(new(big.Rat).SetString(b)))
	case f.temporal():
		return must(parseTime(a)).Compare(must(parseTime(b)))
	case f.floating():
		bits := map[string]int{"float": 32, "double": 64}[f.kind]
		x, _ := strconv.ParseFloat(a, bits)
		y, _ := strconv.ParseFloat(b, bits)
		if math.IsNaN(x) || math.IsNaN(y) {
			return cmp.Compare(truthOf(math.IsNaN(x)), truthOf(math.IsNaN(y)))
		}
		return cmp.Compare(x, y)
	}
	return strings.Compare(a, b) // booleans and hex digits sort as their text does
}

// filters draws its literals from at and near the values of some rows.
type filters struct {
	dice
	fields []field
	rows   []object
}

func (g filters) next() filter {
	const maxName = 255
	for {
		if f := g.expression(g.IntN(3)); len(f.path()) <= maxName {
			return f
		}
	}
}

func (g filters) expression(depth int) filter {
	if depth == 0 {
		return g.predicate(pick(g.dice, g.fields...))
	}
	a, b := g.expression(depth-1), g.expression(g.IntN(depth))
	switch g.IntN(3) {
	case 0:
		return filter{"NOT (" + a.text + ")", func(row object) truth { return -a.evaluate(row) }}
	case 1:
		return filter{"(" + a.text + " or " + b.text + ")", func(row object) truth { return max(a.evaluate(row), b.evaluate(row)) }}
	}
	return filter{a.text + " AND " + b.text, func(row object) truth { return min(a.evaluate(row), b.evaluate(row)) }}
}

var operators = map[string][]int{"=": {0}, "!=": {-1, 1}, "<>": {-1, 1}, "<": {-1}, "<=": {-1, 0}, ">": {1}, ">=": {0, 1}}

func (g filters) predicate(f field) filter {
	var values []string
	for _, row := range g.rows {
		const maxLiteral = 60
		if value := f.of(row); value != nil && len(fmt.Sprint(value)) <= maxLiteral {
			text := fmt.Sprint(value)
			if _, readable := parseTime(text); readable || !f.temporal() {
				values = append(values, text)
			}
		}
	}
	not, sign := "", yes
	if g.oneIn(2) {
		not, sign = " not", no
	}
	roll := g.IntN(10)
	if roll == 0 || len(values) == 0 || f.is("struct", "list", "map", "variant", "geometry", "geography", "unknown") {
		return filter{fmt.Sprintf("%s is%s null", f, not), func(row object) truth { return sign * truthOf(f.of(row) == nil) }}
	}
	a, b := g.literal(f, values), g.literal(f, values)
	switch {
	case roll <= 2:
		return filter{fmt.Sprintf("%s%s in (%s,%s)", f, not, a.text, b.text), func(row object) truth { return sign * max(a.test(row, "="), b.test(row, "=")) }}
	case roll == 3:
		return filter{fmt.Sprintf("%s%s between %s and %s", f, not, a.text, b.text), func(row object) truth { return sign * min(a.test(row, ">="), b.test(row, "<=")) }}
	case roll <= 6 && f.is("string"):
		runes := []rune(pick(g.dice, values...))
		prefix := string(runes[:g.IntN(len(runes)+1)])
		pattern := strings.NewReplacer(`\`, `\\`, "%", `\%`, "_", `\_`).Replace(prefix) + "%"
		return filter{fmt.Sprintf("%s%s like %s", f, not, quote(pattern)), func(row object) truth {
			if f.of(row) == nil {
				return unknown
			}
			return sign * truthOf(strings.HasPrefix(f.of(row).(string), prefix))
		}}
	}
	operator := pick(g.dice, "=", "=", "!=", "<>", "<", "<=", ">", ">=")
	return filter{f.String() + operator + a.text, func(row object) truth { return a.test(row, operator) }}
}

func quote(text string) string { return "'" + strings.ReplaceAll(text, "'", "''") + "'" }

type literal struct {
	field
	text  string
	value *string
}

func (l literal) test(row object, operator string) truth {
	if l.value == nil || l.of(row) == nil {
		return unknown
	}
	return truthOf(slices.Contains(operators[operator], l.compare(fmt.Sprint(l.of(row)), *l.value)))
}

func (g filters) literal(f field, values []string) literal {
	value := pick(g.dice, values...)
	if g.oneIn(25) {
		return literal{f, "NULL", nil}
	} else if g.oneIn(2) {
		value = g.near(f, value)
	}
	if f.exact() || f.is("boolean") || f.floating() && !strings.ContainsAny(value, "NI") {
		return literal{f, value, &value}
	}
	return literal{f, quote(value), &value}
}

// near returns a neighbour of a value, which may lie between two of its type's.
func (g filters) near(f field, value string) string {
	switch {
	case f.exact() && len(value) < 18:
		number := must(new(big.Rat).SetString(value))
		return number.Add(number, big.NewRat(pick[int64](g.dice, -1, 1), pick[int64](g.dice, 1, 2, 100, 1000))).FloatString(3)
	case f.floating():
		return pick(g.dice, "NaN", "Infinity", "-Infinity", "-0.0", "0", "0.25", "-1e10")
	case f.is("string"):
		runes := []rune(value)
		return string(runes[:g.IntN(len(runes)+1)]) + pick(g.dice, "", "a", "é")
	case f.temporal() && !f.is("time"):
		step := pick(g.dice, time.Microsecond, time.Hour, 24*time.Hour)
		if strings.HasSuffix(f.kind, "_ns") && g.oneIn(2) {
			step = time.Nanosecond
		}
		at := must(parseTime(value)).Add(pick(g.dice, -step, step))
		if at.Year() < 1700 || at.Year() > 2200 {
			return value
		} else if strings.Contains(f.kind, "tz") && g.oneIn(2) {
			return at.In(time.FixedZone("", -(3*60+30)*60)).Format(time.RFC3339Nano)
		}
		return at.Format("2006-01-02T15:04:05.999999999")
	}
	return value
}
