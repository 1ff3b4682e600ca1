//go:build servers

package tools

import (
	"fmt"
	"strings"
	"testing"

	"bergfs/internal/e2e"
	"bergfs/internal/testing/testserver"
)

func TestSQLiteImport(t *testing.T) {
	t.Parallel()
	eachView(t, func(t *testing.T, v view) {
		const query = `sqlite3 orders.db 'select json_group_array(json_array(order_id, coupon)) from orders'`
		v.withoutNulls().check(t, e2e.Shell(t, t.TempDir(), "export HOME=$PWD\n"+v.example(t, "sqlite3")+query))
	})
}

func TestPostgresCopiesCSV(t *testing.T) {
	t.Parallel()
	server := testserver.Start(t, testserver.Postgres)
	connect := fmt.Sprintf("psql() { %q --no-psqlrc --quiet --dbname %q \"$@\"; }\n", installed("services/bin/psql"), server.URL)
	eachView(t, func(t *testing.T, v view) {
		create := "psql -c 'create table orders (" + strings.Join(v.columns, " text, ") + " text)'\n"
		load := `psql -c "\copy orders from '` + v.dir + `/all.csv' with (format csv, header)"` + "\n"
		const query = `psql -At -c 'select json_agg(json_build_array(order_id, coupon)) from orders' -c 'drop table orders'`
		v.check(t, e2e.Shell(t, t.TempDir(), connect+create+load+query))
	})
}

// printPairs follows an example, and prints the pairs that a Python expression gives.
func printPairs(expression string) string {
	return "import json\nprint(json.dumps([[str(key), text if isinstance(text, str) else None] for key, text in " + expression + "]))"
}

func TestDataFrames(t *testing.T) {
	t.Parallel()
	const fromPandas = `zip(orders["order_id"], orders["coupon"])`
	for call, pairs := range map[string]string{
		"duckdb.read_parquet": `orders.select("order_id, coupon").fetchall()`,
		"polars.read_parquet": `orders.select("order_id", "coupon").rows()`,
		"pandas.read_parquet": fromPandas,
		"pandas.read_csv":     fromPandas,
	} {
		t.Run(call, func(t *testing.T) {
			eachView(t, func(t *testing.T, v view) {
				if strings.HasSuffix(call, "csv") {
					v = v.withoutNulls()
				}
				v.check(t, testserver.Python(t, v.example(t, call)+printPairs(pairs)))
			})
		})
	}
}

func TestEnginesReadTheTextFiles(t *testing.T) {
	t.Parallel()
	eachView(t, func(t *testing.T, v view) {
		readers := []string{
			`duckdb.read_csv(view + "/all.csv", allow_quoted_nulls=False).select("order_id, coupon").fetchall()`,
			`duckdb.read_json(view + "/jsonl/*").select("order_id, coupon").fetchall()`,
			`polars.read_csv(view + "/csv/*", infer_schema=False).select("order_id", "coupon").rows()`,
			`polars.read_ndjson(view + "/all.jsonl", infer_schema_length=None).select("order_id", "coupon").rows()`,
		}
		program := "import duckdb, polars, sys\nview = sys.argv[1]"
		for _, reader := range readers {
			program += "\n" + printPairs(reader)
		}
		found := e2e.Lines(testserver.Python(t, program, v.dir))
		for i := range readers {
			v.check(t, found[i])
		}
	})
}
