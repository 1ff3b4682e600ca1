package forensics

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"bergfs/internal/e2e"
	"bergfs/internal/testing/testtable"
)

func TestTheDiffCommandAcrossCatalogs(t *testing.T) {
	t.Parallel()
	production := t.TempDir()
	orders := testtable.New(t, production+"/shop/orders", testtable.Options{})
	orders.Append(row(1, "ash"), row(2, "elm"))
	orders.Commit(testtable.Change{Delete: hasID(2), Add: []testtable.Data{{Rows: []testtable.Row{row(2, "oak"), row(3, "oak")}}}})
	staging := t.TempDir()
	columns := testtable.Columns("name string", "extra string", "id int")
	testtable.New(t, staging+"/shop/orders", testtable.Options{Columns: columns}).Append(row(3, "oak"), row(2, "oak"), row(1, "fir"))
	const before, head = "shop/orders/rows/main~1", "shop/orders/rows/main"
	diff := func(args ...string) e2e.Result { return e2e.Run(t, append([]string{"diff", production}, args...)...) }

	for _, format := range []string{"csv", "jsonl"} {
		want := e2e.Run(t, "cat", production, "shop/orders/diff/main/by/id/changes."+format)
		assert.Contains(t, want.Stdout, "UPDATE_AFTER")
		assert.Equal(t, want, diff(before, head, "--by", "id", "--format", format))
	}
	assert.Equal(t, e2e.Result{}, diff(head, "@now/shop/orders", "--exit-code"))
	differing := diff(before, head, "--exit-code")
	assert.Equal(t, 1, differing.Status)
	assert.Contains(t, differing.Stdout, "2 inserted, 1 deleted")
	assert.Empty(t, differing.Stderr)

	migrated := diff(head, head, "--right-source", staging, "--by", "id", "--format", "csv")
	assert.Equal(t, lines("_change_type,_changed_columns,name,id", `UPDATE_BEFORE,"[""name""]",ash,1`, `UPDATE_AFTER,"[""name""]",fir,1`), migrated.Stdout)
	assert.Contains(t, migrated.Stderr, `"extra" is only on the right`)
	assert.Zero(t, migrated.Status)
	assert.Zero(t, diff(head+"/where/id>1", head+"/where/id>1/select/-extra", "--right-source", staging, "--exit-code").Status)

	for cause, test := range map[string]struct {
		args   []string
		status int
	}{
		`2 rows with name="oak"`:  {args: []string{before, head, "--by", "name"}, status: 3},
		`"nme"`:                   {args: []string{before, head, "--by", "nme"}, status: 3},
		"is not a view":           {args: []string{"shop/orders", head}, status: 3},
		"shop/ordres":             {args: []string{head, "shop/ordres/rows/main"}, status: 3},
		"use text, csv or jsonl":  {args: []string{head, head, "--format", "xml"}, status: 2},
		"--right-source is empty": {args: []string{head, head, "--right-source", ""}, status: 2},
	} {
		result := diff(append(test.args, "--exit-code")...)
		assert.Equal(t, test.status, result.Status, cause)
		assert.Contains(t, result.Stderr, cause)
		assert.Empty(t, result.Stdout, cause)
	}
}
