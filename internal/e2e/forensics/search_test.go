package forensics

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"bergfs/internal/e2e"
	"bergfs/internal/testing/testcorpus"
	"bergfs/internal/testing/testtable"
)

func TestSearchCommand(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	people := testtable.New(t, filepath.Join(dir, "crm", "people"), testtable.Options{Columns: testtable.Columns("id long", "email string")})
	people.Append(testtable.Row{"id": 1, "email": "ada\x1b[2J\u009b\u202e"}, testtable.Row{"id": 2, "email": "bo"})
	things := testtable.New(t, filepath.Join(dir, "shop", "things"), testtable.Options{})
	things.Append(testtable.Row{"id": 1, "name": "cup"})
	search := func(status int, args ...string) e2e.Result {
		t.Helper()
		result := e2e.Run(t, append([]string{"search", dir}, args...)...)
		require.Equal(t, status, result.Status, result)
		return result
	}

	text := search(0, "--where", "email like 'ada%'").Stdout
	testcorpus.HasLines(t, text, "crm.people: data file data/", "live, row 0: …ada", "held by: snapshot "+people.Current().Name(),
		"to remove: delete the row", "crm.people: 1 match", "shop.things: skipped, as it never had a column email", "1 match: 1 table searched, 1 skipped")
	asJSON := search(1, "crm", "--where", "id = 1", "--json", "--exit-code").Stdout
	for _, output := range []string{text, asJSON} {
		assert.NotRegexp(t, "[\x1b\u009b\u202e]", output)
	}
	assert.Regexp(t, `^{"table":"crm.people","file":"[^"]+","position":0,"state":"live","snapshot-ids":\[[^]]+],"row":{[^}]+}}\n$`, asJSON)
	assert.Contains(t, search(0, "--where", "id = 2", "--json").Stderr, "to remove: delete the row")
	match := decode[map[string]any](t, asJSON)
	assert.Equal(t, map[string]any{"id": 1.0, "email": "ada\x1b[2J\u009b\u202e"}, match["row"])
	assert.Equal(t, []any{people.Current().Name()}, match["snapshot-ids"])

	assert.Len(t, e2e.Lines(search(0, "--where", "email = 'bo' or name = 'cup'", "--json").Stdout), 2)
	testcorpus.HasLines(t, search(0, "--where", "email = 'b'", "--exit-code", "--orphans").Stdout, "none: ")
	assert.Contains(t, search(3, "--where", "emial = 'bo'", "--exit-code").Stderr, "the nearest name is email")
	assert.Contains(t, search(3, "--where", "id = 'one'").Stderr, "position 6")
	assert.Contains(t, search(3, "crm.peple", "--where", "id = 1").Stderr, "no such table")
	search(2)
	search(2, "--where", "id = 1", "--where", "id = 2")

	require.NoError(t, os.WriteFile(things.MetadataPath, []byte("{"), 0o644))
	text = search(3, "--where", "email = 'b'", "--exit-code").Stdout
	testcorpus.HasLines(t, text, "shop.things: INCOMPLETE", "not checked: ", "INCOMPLETE: 1 table")
	assert.NotContains(t, text, "none")
}

func TestSearchReadsARemoteFileOnceAndNeverFromTheCache(t *testing.T) {
	t.Parallel()
	b, s := newBucket(t)
	search := func() e2e.Result { return e2e.Run(t, b.args("search", "--where", "id = 1", "--orphans", "--json")...) }
	found := search()
	require.Equal(t, 0, found.Status, found)
	require.Len(t, e2e.Lines(found.Stdout), 1)
	match := decode[map[string]any](t, found.Stdout)
	assert.Equal(t, addedBy(s.first).Location, match["file"])
	assert.Equal(t, "history", match["state"])
	b.mu.Lock()
	for path, count := range b.requests {
		if strings.HasSuffix(path, ".parquet") || strings.HasSuffix(path, ".avro") {
			assert.Equal(t, 1, count, path)
		}
	}
	b.mu.Unlock()

	warm := e2e.Run(t, append(b.args("cat"), "rows/"+s.first.Name()+"/all.csv")...)
	require.Equal(t, 0, warm.Status, warm)
	b.refuseWhere(http.StatusForbidden, isData)
	refused := search()
	assert.Equal(t, 3, refused.Status)
	assert.Contains(t, refused.Stderr, addedBy(s.first).Location)
	assert.NotContains(t, refused.Stderr, "none: ")
}
