package iceberg

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"bergfs/internal/fault"
)

func mustFilter(tb testing.TB, text string, schema *Schema) *Filter {
	filter, err := ParseFilter(text, schema)
	require.NoError(tb, err)
	return filter
}

// matches is the meaning of a Filter, for a row whose every column holds v.
func matches(f *Filter, v Value) bool {
	return f.evaluate(func(p *Filter) bool {
		switch {
		case p.Op == IsNull || p.Op == NotNull || !v.Valid:
			return p.Op == IsNull && !v.Valid || p.Op == NotNull && v.Valid
		case p.Op == In || p.Op == NotIn:
			return slices.ContainsFunc(p.Values, func(operand Value) bool { return v.Compare(operand) == 0 }) == (p.Op == In)
		case p.Op == Like || p.Op == NotLike:
			return (strings.HasPrefix(v.Bytes, p.Values[0].Bytes) && (p.Pattern == nil || p.Pattern.MatchString(v.Bytes))) == (p.Op == Like)
		}
		return p.Op.Holds(v.Compare(p.Values[0]))
	})
}

func TestFiltersMeanWhatSQLDoes(t *testing.T) {
	for _, c := range []struct {
		typ, values string
		want        map[string]string
	}{
		{"int", "null 1 2 3", map[string]string{
			"c = 2": "2", "C==2": "2", "c != 2": "1 3", "c<>2": "1 3", "c < 2": "1", "c <= 2": "1 2", "c > 2": "3", "c>='2'": "2 3",
			"c is null": "null", "c IS NOT NULL": "1 2 3", "not c is null": "1 2 3", "not (c < 2)": "2 3", "not not c = 1": "1",
			"c in (3, 1)": "1 3", "c not in (1)": "2 3", "not c not in (1)": "1",
			"c = null": "", "not (c = null)": "", "c in (1, null)": "1", "c not in (1, null)": "", "c < null or c = 1": "1",
			"c between 2 and 3": "2 3", "c not between 2 and 2": "1 3", "c not between 2 and null": "1",
			"c = 1 or c = 2 and c = 3": "1", "(c = 1 or c = 2) and c > 1": "2", "not (c = 1 or c = 2)": "3", "not (c > 1 and c < 3)": "1 3",
			"c = 1.5": "", "c != 1.5": "1 2 3", "c < 1.5": "1", "c <= 1.5": "1", "c > 1.5": "2 3", "c >= 1.5": "2 3", "c = 2.0": "2",
			"c < 1e10": "1 2 3", "c > -.5": "1 2 3", `"c" = 1`: "1", "`c` = 1": "1",
		}},
		{"decimal(9,2)", "-0.01 0.00 0.01", map[string]string{"c = 0.010": "0.01", "c > -0.005": "0.00 0.01", "c < -0.005": "-0.01", "c = 0.005": ""}},
		{"double", "-0 1 NaN", map[string]string{"c = 0": "-0", "c > 0": "1 NaN", "c = 'NaN'": "NaN", "c <= 'Infinity'": "-0 1"}},
		{"float", "0.1 0.2", map[string]string{"c = 0.1": "0.1"}},
		{"boolean", "null true false", map[string]string{"c": "true", "not c": "false", "c = FALSE": "false"}},
		{"date", "2026-03-04 2026-03-05", map[string]string{"c = date '2026-03-04'": "2026-03-04", "c >= '2026-03-04 12:00'": "2026-03-05"}},
		{"timestamptz", "2026-03-03T23:30 2026-03-04T00:00", map[string]string{
			"c >= '2026-03-04'": "2026-03-04T00:00", "c = timestamp '2026-03-04 00:30+01:00'": "2026-03-03T23:30",
		}},
		{"binary", "00 ff", map[string]string{"c > x'7F'": "ff"}},
		{"string", "null a ab a% é'b b.", map[string]string{
			"c = 'é''b'": "é'b", "c like 'a%'": "a ab a%", "c not like 'a%'": "é'b b.", "c like 'a'": "a", "c like '%'": "a ab a% é'b b.",
			"c like 'a_'": "ab a%", `c like 'a\%'`: "a%", "c like '%b'": "ab é'b", "c like '_.'": "b.", "c like '___'": "é'b", "c like 'A%'": "",
		}},
	} {
		schema := flatSchema(t, "c "+c.typ)
		for text, want := range c.want {
			filter := mustFilter(t, text, schema)
			got := slices.DeleteFunc(strings.Fields(c.values), func(value string) bool { return !matches(filter, valueOf(t, schema.Fields[0].Type, value)) })
			assert.Equal(t, want, strings.Join(got, " "), text)
		}
	}
}

func TestFilterErrorsPointAtTheFault(t *testing.T) {
	schema := schemaFrom(t, nestedFields)
	for text, cause := range map[string]string{
		"":                        "position 1: expected a column, found the end",
		"id =":                    "position 5: expected a number",
		"  id = 1 1":              "position 10: expected AND, OR or the end",
		"place.city='é' or x = 1": `position 19: unknown column "x"`,
		"(id = 1":                 `expected ")"`,
		"id in ()":                "position 8",
		"id in (1 2)":             `expected "," or ")"`,
		"id is 1":                 "expected NULL",
		"id between 1 2":          "expected AND",
		"id like '1%'":            "LIKE needs a string",
		"id = 'one'":              `"one" is not a value of type long`,
		"id = 1e99":               "is not a value of type long",
		"place.city = 1":          "needs single quotes",
		"place.city = Oslo":       "in single quotes",
		"place.city = 'Oslo":      "position 14",
		"tags = 'a'":              "only IS NULL",
		"id = 1; drop":            "position 7",

		// In a path, LIKE '%de%' is percent-decoded to this. It must not pass for no rows.
		"place.city like '\xde%'": "%25",

		strings.Repeat("(", 1000):    "nested more than",
		strings.Repeat("not ", 1000): "nested more than",
	} {
		_, err := ParseFilter(text, schema)
		if assert.True(t, fault.Is(err, fault.Invalid), "%q", text) {
			assert.Contains(t, err.Error()+fault.Remedy(err), cause)
		}
	}
}

func TestFilterIdentityAndColumns(t *testing.T) {
	schema := schemaFrom(t, nestedFields)
	spell := func(text string) string { return mustFilter(t, text, schema).String() }
	assert.Equal(t, spell("id in (1,2)"), spell("( NOT ID not IN ('2', 1.0) )"))

	distinct := map[string]bool{}
	texts := []string{"id = 1", "id != 1", "id < 1", "id = 2", "place.city = '1'", "place.city like '1%'", "place.city like '1_'",
		`place.city in ('a', 'b')`, `place.city = 'a","b'`, "id = 1 or id = 2", "id = 1 and id = 2"}
	for _, text := range texts {
		distinct[spell(text)] = true
	}
	assert.Len(t, distinct, len(texts))
	assert.Equal(t, []int{1, 3, 5}, mustFilter(t, "place.city = 'a' and (id = 1 or id = 2 or tags is null)", schema).Columns())
}
