package testcorpus

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math/big"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// Bag is a multiset of rows, each spelled by Canonical.
type Bag map[string]int

// BagOf counts rows of JSON.
func BagOf[Row ~string | ~[]byte](t testing.TB, rows []Row) Bag {
	bag := Bag{}
	for _, row := range rows {
		bag[Canonical(Parse(t, []byte(row)))]++
	}
	return bag
}

// Minus returns the rows that another bag lacks.
func (b Bag) Minus(other Bag) Bag {
	rest := Bag{}
	for row, count := range b {
		if count > other[row] {
			rest[row] = count - other[row]
		}
	}
	return rest
}

// Lines splits a text that ends in a newline.
func Lines[Text ~string | ~[]byte](text Text) []string {
	lines := strings.Split(string(text), "\n")
	return lines[:len(lines)-1]
}

// Parse decodes JSON without rounding its numbers.
func Parse(t testing.TB, text []byte) any {
	t.Helper()
	value, ok := parse(text)
	require.True(t, ok, "not JSON: %s", text)
	return value
}

func parse(text []byte) (value any, ok bool) {
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	ok = json.Valid(text) && decoder.Decode(&value) == nil
	return value, ok
}

// Canonical spells parsed JSON so that 1 and 1.0 are equal, but 0 and -0 are not,
// and the order of keys does not count.
func Canonical(value any) string {
	text, _ := json.Marshal(respell(value)) // it came from JSON
	return string(text)
}

func respell(value any) any {
	switch value := value.(type) {
	case json.Number:
		const precision = 256
		if number, _, err := big.ParseFloat(string(value), 10, precision, big.ToNearestEven); err == nil && !number.IsInf() {
			return json.Number(number.Text('g', 60))
		}
	case []any:
		items := make([]any, len(value))
		for i, item := range value {
			items[i] = respell(item)
		}
		return items
	case map[string]any:
		members := make(map[string]any, len(value))
		for key, item := range value {
			members[key] = respell(item)
		}
		return members
	}
	return value
}

// Object is parsed JSON, or an Avro record.
type Object = map[string]any

// Objects returns a JSON array's items, and none for an array that is absent.
func Objects(array any) (items []Object) {
	list, _ := array.([]any)
	for _, item := range list {
		items = append(items, item.(Object))
	}
	return items
}

// Number returns a number as Parse does.
func Number(n any) json.Number { return json.Number(fmt.Sprint(n)) }

// Has checks some of an object's members.
func Has(t *testing.T, got, want Object) {
	t.Helper()
	for key, value := range want {
		assert.Equal(t, value, got[key], key)
	}
}

// HasLines checks that lines of a log match patterns in order. "…" is any text.
func HasLines(t *testing.T, log string, patterns ...string) {
	t.Helper()
	for i, pattern := range patterns {
		patterns[i] = strings.ReplaceAll(regexp.QuoteMeta(pattern), "…", ".*")
	}
	assert.Regexp(t, strings.Join(patterns, `(?s:.*\n.*)`), log)
}

// TimeOf spells a stored time as bergfs's own JSON must.
func TimeOf(t *testing.T, milliseconds any) string {
	n, err := milliseconds.(json.Number).Int64()
	require.NoError(t, err)
	return time.UnixMilli(n).UTC().Format("2006-01-02T15:04:05.000Z")
}
