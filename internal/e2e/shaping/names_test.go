package shaping

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"bergfs/internal/fault"
	"bergfs/internal/testing/testtable"
	"bergfs/internal/testing/testtree"
)

func people(t *testing.T) *testtree.Tree {
	columns := testtable.Columns("id long", "secret string")
	columns = append(columns,
		testtable.Column{Name: "a, as b", Type: "string"},
		testtable.Column{Name: "long desc", Type: "string"},
		testtable.Struct("address", testtable.Columns("city string", "id long")...))
	table := testtable.New(t, t.TempDir(), testtable.Options{Columns: columns})
	table.Append(
		testtable.Row{"id": 1, "secret": "x", "a, as b": "p", "long desc": "b", "address": testtable.Row{"city": "Oslo", "id": 7}},
		testtable.Row{"id": 2, "secret": "y", "long desc": "a"})
	return testtree.Open(t, table.Dir)
}

func TestSpellings(t *testing.T) {
	t.Parallel()
	tree := people(t)
	for steps, want := range map[string]string{
		"select/ID":                                    "id\n1\n2\n",
		"select/ secret , id AS Key ":                  "secret,Key\nx,1\ny,2\n",
		`select/"a, as b" as "x ""y"""`:                "\"x \"\"y\"\"\"\np\n\n",
		"select/`a, as b`":                             "\"a, as b\"\np\n\n",
		"select/id%20as%20a%2Fb":                       "a/b\n1\n2\n",
		"select/address.city":                          "city\nOslo\n\n",
		"select/address,-address.id":                   "address\n\"{\"\"city\"\":\"\"Oslo\"\"}\"\n\n",
		`select/-secret,-address,-"a, as b"`:           "id,long desc\n1,b\n2,a\n",
		"select/id/order/long desc":                    "id\n2\n1\n",
		`select/id/order/"long desc" DESC`:             "id\n1\n2\n",
		"select/id/order/address.city desc":            "id\n2\n1\n",
		"select/id/order/address.city asc nulls last":  "id\n1\n2\n",
		"select/id as secret/where/secret='y'":         "secret\n2\n",
		"limit/1/select/id/order/secret desc":          "id\n2\n",
		`select/id/split/"long desc"/long%20desc=a`:    "id\n2\n",
		"select/id/limit/0":                            "id\n",
		"select/id/order/id/limit/9223372036854775806": "id\n1\n2\n",
	} {
		assert.Equal(t, want, tree.Read("rows/main", steps, "all.csv"), steps)
	}
	pasted := strings.ReplaceAll("select/id as n/where/id > 0 and secret is not null/order/id desc nulls last", " ", "\u00a0")
	assert.Equal(t, "n\n2\n1\n", tree.Read("rows/main", pasted, "all.csv"))
	assert.Equal(t, "id\n", tree.Read("rows/empty/select/id/order/id/all.csv"))
	assert.Equal(t, "0\n", tree.Read("rows/empty/limit/5/count.txt"))
	tree.IsQuiet()
}

func TestMistakesAreExplained(t *testing.T) {
	t.Parallel()
	tree := people(t)
	for steps, phrase := range map[string]string{
		"select/secrte":            "did you mean secret?",
		"select/address.cty":       "did you mean address.city?",
		"select/address.street":    "the columns are id, secret",
		"select/*,-secrte":         "did you mean secret?",
		"select/id,address.id":     `two columns would be named "id"`,
		"select/*,id":              `two columns would be named "id"`,
		"select/id,":               "column number 2 is missing",
		`select/"id`:               "is not closed",
		`select/id as ""`:          "is empty",
		"select/id,-id":            "no column is left",
		"select/_user":             "add blame/<key>/",
		"order/id down":            "write id desc",
		"order/secrte desc":        "did you mean secret?",
		"limit/ten":                "digits only",
		"limit/-1":                 "digits only",
		"as/cvs":                   "csv",
		"select/id/where/secrte=1": "did you mean secret?",
		"split/secrte":             "did you mean secret?",
	} {
		tree.Fails("rows/main/"+steps+"/all.csv", fault.Invalid, phrase)
	}
}

func TestProbesAndRepeatedStepsAreQuietMisses(t *testing.T) {
	t.Parallel()
	tree := people(t)
	for _, step := range []string{"select", "order", "limit", "as"} {
		assert.Empty(t, tree.List("rows/main", step))
		for _, probe := range []string{"desktop.ini", ".git", "Thumbs.db", "_SUCCESS", "node_modules", "HEAD"} {
			tree.Misses("rows/main", step, probe)
		}
	}
	for _, steps := range []string{"select/id/select", "order/id/order", "limit/1/limit", "as/csv/where", "as/csv/as"} {
		tree.Misses("rows/main", steps)
	}
	assert.Equal(t, []string{"all.csv", "parts"}, tree.List("rows/main/as/csv"))
	assert.NotContains(t, tree.List("rows/main"), "stats.txt")
	tree.IsQuiet()
}

func TestNoFileOfAViewShowsWhatItHides(t *testing.T) {
	t.Parallel()
	tree := people(t)
	assert.Contains(t, tree.List("rows/main/where/id>0"), "data")
	for _, steps := range []string{"select/id", "limit/1", "order/id"} {
		tree.Misses("rows/main/where/id>0", steps, "data")
	}
	view := "rows/main/select/id as n/where/secret='x'"
	files := tree.FilesUnder(view)
	assert.NotEmpty(t, files)
	for _, file := range append(files, view+"/stats.txt", view+"/stats.json") {
		assert.NotContains(t, tree.Read(file), "secret", file)
	}
	assert.JSONEq(t, `{"type": "struct", "fields": [{"id": 1, "name": "n", "required": false, "type": "long"}]}`, tree.Read(view, "schema.json"))
}
