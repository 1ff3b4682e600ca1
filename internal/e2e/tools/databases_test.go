//go:build servers

package tools

import (
	"database/sql"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"net"
	"slices"
	"strconv"
	"strings"
	"testing"

	_ "github.com/go-sql-driver/mysql"
	_ "github.com/jackc/pgx/v5/stdlib"
	"github.com/stretchr/testify/require"

	"bergfs/internal/e2e"
	"bergfs/internal/testing/testserver"
	"bergfs/internal/testing/testtable"
)

// sample is a view, and its rows as an engine or the model has them.
type sample struct {
	dir  string
	rows []json.RawMessage
}

// kinds returns the view's column names, and their types without parameters.
func (s sample) kinds(t *testing.T) (names, kinds []string) {
	var schema struct {
		Fields []struct {
			Name string
			Type any
		}
	}
	require.NoError(t, json.Unmarshal(e2e.Read(t, s.dir+"/schema.json"), &schema))
	for _, field := range schema.Fields {
		kind, isPrimitive := field.Type.(string)
		if !isPrimitive {
			kind = "nested"
		}
		kind, _, _ = strings.Cut(kind, "[")
		names = append(names, field.Name)
		kinds = append(kinds, kind)
	}
	return names, kinds
}

func corpusSample(t *testing.T, lake *e2e.Mounted, table string) sample {
	return sample{dir: lake.Path(table, "rows/current"), rows: e2e.AnswerFor(t, table).CurrentRows}
}

func awkwardSample(t *testing.T, moreTexts ...string) sample {
	table := testtable.New(t, t.TempDir(), testtable.Options{
		Version: 3,
		Columns: append(testtable.Columns("id int", "text string", "at timestamptz_ns", "raw binary"), testtable.List("tags", "string")),
	})
	var rows []testtable.Row
	for id, text := range append(moreTexts, "", `\N`, "NULL", `\.`, "x\n\\.\ny", `ends\`, "\t\r\n", `"'`, "\x1a\b\v", " padded ", "冰山🧊") {
		rows = append(rows, testtable.Row{"id": id, "text": text, "at": int64(id) * 1000, "raw": text, "tags": []any{strings.ReplaceAll(text, "\x00", ""), nil}})
	}
	// Each byte comes last in a field once, and once before a backslash.
	for value := range 256 {
		rows = append(rows, testtable.Row{"id": 100 + value, "raw": []byte{byte(value), '\\', byte(value)}})
	}
	snapshot := table.Append(rows...)
	return sample{dir: e2e.Mount(t, table.Dir).Path("rows/current"), rows: snapshot.Schema.JSON(snapshot.Rows())}
}

// database compares a loaded table with one that is filled through the server's protocol.
type database struct {
	*sql.DB
	// types has the SQL type of each kind whose name differs.
	types       map[string]string
	placeholder func(i int) string
	// argument adapts a value that is not null.
	argument func(kind, text string) any
}

func (d database) check(t *testing.T, s sample, load func()) {
	names, kinds := s.kinds(t)
	var columns []string
	for i, kind := range kinds {
		if named, isRenamed := d.types[kind]; isRenamed {
			kind = named
		}
		columns = append(columns, fmt.Sprintf("c%d %s", i, kind))
	}
	for _, table := range []string{"orders", "wanted"} {
		d.run(t, "drop table if exists "+table)
		d.run(t, "create table "+table+" ("+strings.Join(columns, ", ")+")")
	}
	var rows []string
	var arguments []any
	for _, row := range s.rows {
		placeholders := make([]string, len(columns))
		for i := range placeholders {
			placeholders[i] = d.placeholder(len(arguments) + i)
		}
		rows = append(rows, "("+strings.Join(placeholders, ", ")+")")
		arguments = append(arguments, d.arguments(t, row, names, kinds)...)
	}
	d.run(t, "insert into wanted values "+strings.Join(rows, ", "), arguments...)
	load()
	require.Equal(t, d.read(t, "wanted", kinds), d.read(t, "orders", kinds), s.dir)
}

func (d database) run(t *testing.T, statement string, arguments ...any) {
	_, err := d.ExecContext(t.Context(), statement, arguments...)
	require.NoError(t, err)
}

func (d database) arguments(t *testing.T, row json.RawMessage, names, kinds []string) []any {
	var values map[string]json.RawMessage
	require.NoError(t, json.Unmarshal(row, &values))
	arguments := make([]any, len(names))
	for i, name := range names {
		text := string(values[name])
		if text == "null" {
			continue
		}
		if text[0] == '"' {
			require.NoError(t, json.Unmarshal(values[name], &text))
		}
		arguments[i] = d.argument(kinds[i], text)
		if kinds[i] == "binary" || kinds[i] == "fixed" {
			data, err := hex.DecodeString(text)
			require.NoError(t, err)
			arguments[i] = data
		}
	}
	return arguments
}

func (d database) read(t *testing.T, table string, kinds []string) (found [][]any) {
	// The comment keeps the driver from reusing a statement that had other columns.
	rows, err := d.QueryContext(t.Context(), fmt.Sprintf("select * from %s order by c0 /* %s */", table, kinds))
	require.NoError(t, err)
	defer rows.Close()
	for rows.Next() {
		targets := make([]any, len(kinds))
		for i := range targets {
			targets[i] = new(sql.NullString)
		}
		require.NoError(t, rows.Scan(targets...))
		for i, kind := range kinds {
			if text := targets[i].(*sql.NullString); kind == "nested" && text.Valid {
				targets[i] = e2e.Parse(t, []byte(text.String))
			}
		}
		found = append(found, targets)
	}
	require.NoError(t, rows.Err())
	return found
}

func connect(t *testing.T, driver, source string) *sql.DB {
	db, err := sql.Open(driver, source)
	require.NoError(t, err)
	t.Cleanup(func() { _ = db.Close() })
	return db
}

func TestPostgresCopiesEveryType(t *testing.T) {
	t.Parallel()
	server := testserver.Start(t, testserver.Postgres)
	db := database{
		DB: connect(t, "pgx", server.URL),
		types: map[string]string{
			"long": "bigint", "float": "real", "double": "float8", "timestamptz_ns": "timestamptz",
			"string": "text", "binary": "bytea", "fixed": "bytea", "nested": "jsonb",
		},
		placeholder: func(i int) string { return "$" + strconv.Itoa(i+1) },
		argument:    func(_, text string) any { return text },
	}
	psql := fmt.Sprintf("psql() { %q --no-psqlrc --quiet --dbname %q \"$@\"; }\n", installed("services/bin/psql"), server.URL)
	lake := e2e.Mount(t, e2e.Warehouse)
	samples := []sample{awkwardSample(t), farYears(t)}
	for _, table := range []string{"types/primitives_parquet", "types/nested_parquet", "types/java_parquet"} {
		samples = append(samples, corpusSample(t, lake, table))
	}
	for _, s := range samples {
		db.check(t, s, func() { e2e.Shell(t, t.TempDir(), psql+view{dir: s.dir}.example(t, "psql")) })
	}
}

// farYears has its rows as PostgreSQL's manual spells them.
func farYears(t *testing.T) sample {
	table := testtable.New(t, t.TempDir(), testtable.Options{Columns: testtable.Columns("day date", "at timestamptz")})
	const idesOfMarch, yearTenThousand = -735160, 2932897
	table.Append(testtable.Row{"day": idesOfMarch, "at": idesOfMarch * 86400_000_000}, testtable.Row{"day": yearTenThousand})
	return sample{dir: e2e.Mount(t, table.Dir).Path("rows/current"), rows: []json.RawMessage{
		[]byte(`{"day": "March 15, 44 BC", "at": "March 15, 44 BC 00:00 UTC"}`),
		[]byte(`{"day": "January 1, 10000", "at": null}`),
	}}
}

func mysqlArgument(kind, text string) any {
	switch kind {
	case "boolean":
		return text == "true"
	case "float":
		number, _ := strconv.ParseFloat(text, 32)
		return number
	case "timestamptz":
		return strings.TrimSuffix(text, "+00:00")
	case "timestamptz_ns":
		return strings.TrimSuffix(text, "000+00:00")
	}
	return text
}

func TestMariaDBLoadsEveryTypeWithoutAWarning(t *testing.T) {
	t.Parallel()
	loader := newLoader(t, testserver.MariaDB)
	for _, s := range mysqlSamples(t) {
		loader.check(t, s, "")
	}
}

func TestMySQLLoadsEveryTypeWithoutAWarning(t *testing.T) {
	t.Parallel()
	loader := newLoader(t, testserver.MySQL)
	text := awkwardSample(t, "a\x00b")
	text.dir += "/select/-raw"
	loader.check(t, text, "")

	// MySQL takes bytes that are not UTF-8 only from a binary file, and no JSON from such a file.
	loader.db.types["nested"] = "text"
	for _, s := range mysqlSamples(t) {
		loader.check(t, s, " character set binary")
	}
}

// loader runs LOAD DATA as the page prints it.
type loader struct {
	db database
	// client is a shell function that points mariadb at the server.
	client string
}

// check puts a clause, which may be empty, after the statement.
func (l loader) check(t *testing.T, s sample, clause string) {
	const end = "into table orders"
	command := strings.Replace(view{dir: s.dir}.example(t, "mariadb"), end, end+clause, 1)
	l.db.check(t, s, func() {
		warnings := e2e.Shell(t, t.TempDir(), l.client+command)
		require.Empty(t, warnings)
	})
}

func newLoader(t *testing.T, kind testserver.Kind) loader {
	server := testserver.Start(t, kind)
	db := database{
		DB: connect(t, "mysql", fmt.Sprintf("%s:%s@tcp(%s)/iceberg", testserver.User, testserver.Secret, server.Address)),
		types: map[string]string{
			"long": "bigint", "time": "time(6)", "timestamp": "datetime(6)", "timestamptz": "datetime(6)", "timestamptz_ns": "datetime(6)",
			"string": "text", "uuid": "char(36)", "binary": "blob", "fixed": "blob", "nested": "json",
		},
		placeholder: func(int) string { return "?" },
		argument:    mysqlArgument,
	}
	db.run(t, "alter database iceberg character set utf8mb4")
	db.run(t, "set global local_infile = 1")
	host, port, err := net.SplitHostPort(server.Address)
	require.NoError(t, err)
	client := fmt.Sprintf("mariadb() { command mariadb --no-defaults --skip-ssl -h %s -P %s -u %s -p%s \"${@/#shop/iceberg}\"; }\n",
		host, port, testserver.User, testserver.Secret)
	return loader{db: db, client: client}
}

// mysqlSamples have every type, but not the floats that are not finite.
func mysqlSamples(t *testing.T) []sample {
	lake := e2e.Mount(t, e2e.Warehouse)
	primitives := corpusSample(t, lake, "types/primitives_parquet")
	finite := slices.DeleteFunc(slices.Clone(primitives.rows), func(row json.RawMessage) bool {
		_, isWord := e2e.Parse(t, row).(map[string]any)["f64"].(string)
		return isWord
	})
	return []sample{
		awkwardSample(t, "a\x00b"),
		{dir: primitives.dir + "/select/*,-f32,-f64", rows: primitives.rows},
		{dir: primitives.dir + "/where/id<3 or id>5", rows: finite},
		corpusSample(t, lake, "types/nested_parquet"),
		corpusSample(t, lake, "types/java_parquet"),
	}
}
