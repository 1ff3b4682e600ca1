package testtable

import (
	"cmp"
	"encoding/binary"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"math"
	"math/big"
	"strconv"
	"strings"
	"time"
)

// Row holds values by column name; a missing one is null. The model returns bool,
// int64 (also a decimal's unscaled value, and the days, microseconds or nanoseconds
// of a date or time), float64, string (also the bytes of a binary or uuid), Row for a
// struct or a map, and []any. Writers may also give int, []byte and time.Time.
type Row = map[string]any

// record is a row or a struct by field id, so that it outlives schema changes.
type record map[int]any

const secondsPerDay = 24 * 60 * 60

func store(columns []Column, row Row) record {
	stored := record{}
	for _, c := range columns {
		if value := row[c.Name]; value != nil {
			stored[c.id] = storeValue(c, value)
		}
	}
	return stored
}

func storeValue(c Column, value any) any {
	switch value := value.(type) {
	case int:
		if c.floating() {
			return storeValue(c, float64(value))
		}
		return int64(value)
	case float64:
		if c.Type == "float" {
			return float64(float32(value))
		}
	case []byte:
		return string(value)
	case time.Time:
		if c.Type == "date" {
			return floorDiv(value.Unix(), secondsPerDay)
		} else if c.nanos() {
			return value.UnixNano()
		}
		return value.UnixMicro()
	case Row:
		if c.Type == "struct" {
			return store(c.Fields, value)
		}
	}
	return descend(c, value, storeValue)
}

func load(columns []Column, stored record) Row {
	row := Row{}
	for _, c := range columns {
		row[c.Name] = loadValue(c, stored[c.id])
	}
	return row
}

func loadValue(c Column, value any) any {
	if stored, ok := value.(record); ok {
		return load(c.Fields, stored)
	}
	return descend(c, value, loadValue)
}

// descend converts the items of a list or a map, and leaves other values alone.
func descend(c Column, value any, convert func(Column, any) any) any {
	switch value := value.(type) {
	case []any:
		items := make([]any, len(value))
		for i, item := range value {
			items[i] = convert(c.Fields[0], item)
		}
		return items
	case Row:
		members := Row{}
		for key, item := range value {
			members[key] = convert(c.Fields[1], item)
		}
		return members
	}
	return value
}

// get finds a field, also inside structs.
func (r record) get(id int) any {
	if value, ok := r[id]; ok {
		return value
	}
	for _, value := range r {
		if inner, ok := value.(record); ok && inner.get(id) != nil {
			return inner.get(id)
		}
	}
	return nil
}

func (c Column) floating() bool { return c.Type == "float" || c.Type == "double" }
func (c Column) nanos() bool    { return strings.HasSuffix(c.Type, "_ns") }
func (c Column) decimal() bool  { return strings.HasPrefix(c.Type, "decimal") }

func (c Column) instant(value int64) time.Time {
	if c.Type == "date" {
		return time.Unix(value*secondsPerDay, 0).UTC()
	} else if c.nanos() {
		return time.Unix(0, value).UTC()
	}
	return time.UnixMicro(value).UTC()
}

func floorDiv(a, b int64) int64 { return (a - (a%b+b)%b) / b }

func isNaN(value any) bool {
	number, ok := value.(float64)
	return ok && math.IsNaN(number)
}

// compare orders two values of one primitive type, with -0 before 0.
func compare(a, b any) int {
	switch a := a.(type) {
	case int64:
		return cmp.Compare(a, b.(int64))
	case float64:
		return cmp.Or(cmp.Compare(a, b.(float64)), cmp.Compare(math.Copysign(1, a), math.Copysign(1, b.(float64))))
	case string:
		return cmp.Compare(a, b.(string))
	}
	return cmp.Compare(fmt.Sprint(a), fmt.Sprint(b))
}

// serialize is the spec's binary single-value serialization.
func serialize(c Column, value any) []byte {
	switch value := value.(type) {
	case int64:
		if c.Type == "int" || c.Type == "date" {
			return binary.LittleEndian.AppendUint32(nil, uint32(value))
		} else if !c.decimal() {
			return binary.LittleEndian.AppendUint64(nil, uint64(value))
		}
		digits := binary.BigEndian.AppendUint64(nil, uint64(value))
		for len(digits) > 1 && int8(digits[0]) == int8(digits[1])>>7 {
			digits = digits[1:]
		}
		return digits
	case float64:
		if c.Type == "float" {
			return binary.LittleEndian.AppendUint32(nil, math.Float32bits(float32(value)))
		}
		return binary.LittleEndian.AppendUint64(nil, math.Float64bits(value))
	case bool:
		if value {
			return []byte{1}
		}
		return []byte{0}
	}
	return []byte(value.(string))
}

// JSON spells rows as rows/ does, except for the order of keys and the form of numbers.
func (s *Schema) JSON(rows []Row) []json.RawMessage {
	lines := make([]json.RawMessage, len(rows))
	for i, row := range rows {
		lines[i] = mustJSON(Struct("", s.Columns...).Spell(row))
	}
	return lines
}

// Spell returns what one of the model's values is in JSON.
func (c Column) Spell(value any) any {
	switch value := value.(type) {
	case int64:
		return c.spellInteger(value)
	case float64:
		if math.IsNaN(value) || math.IsInf(value, 0) {
			return strings.NewReplacer("+", "", "Inf", "Infinity").Replace(fmt.Sprint(value))
		} else if c.Type == "float" {
			return json.Number(strconv.FormatFloat(value, 'g', -1, 32))
		}
		return json.Number(strconv.FormatFloat(value, 'g', -1, 64))
	case string:
		switch c.Type {
		case "uuid":
			return fmt.Sprintf("%x-%x-%x-%x-%x", value[:4], value[4:6], value[6:8], value[8:10], value[10:])
		case "binary":
			return hex.EncodeToString([]byte(value))
		}
	case Row:
		if c.Type == "struct" {
			members := object{}
			for _, field := range c.Fields {
				members[field.Name] = field.Spell(value[field.Name])
			}
			return members
		}
	}
	return descend(c, value, Column.Spell)
}

func (c Column) spellInteger(value int64) any {
	layout, isTime := map[string]string{
		"date": time.DateOnly, "time": "15:04:05.000000",
		"timestamp": "2006-01-02T15:04:05.000000", "timestamptz": "2006-01-02T15:04:05.000000-07:00",
		"timestamp_ns": "2006-01-02T15:04:05.000000000", "timestamptz_ns": "2006-01-02T15:04:05.000000000-07:00",
	}[c.Type]
	if isTime {
		return c.instant(value).Format(layout)
	} else if c.decimal() {
		_, scale := c.Decimal()
		return big.NewRat(value, int64(math.Pow10(scale))).FloatString(scale)
	}
	return value
}

func mustJSON(value any) []byte {
	text, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return text
}
