package watch

import (
	"bytes"
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"bergfs/internal/testing/testtable"
	"bergfs/internal/testing/testtree"
)

// fixture is a watch of a table with one commit, which keeps a state.
type fixture struct {
	*testtable.Table
	t         *testing.T
	warehouse string
	tree      *testtree.Tree
	options   Options
}

func newFixture(t *testing.T) *fixture {
	t.Parallel()
	f := &fixture{t: t, warehouse: t.TempDir()}
	f.Table = testtable.New(t, filepath.Join(f.warehouse, "db/t"), testtable.Options{})
	f.commit()
	f.tree = testtree.Open(t, f.warehouse)
	subject, err := Table(f.tree.Catalog(), "db.t")
	require.NoError(t, err)
	f.options = Options{Subject: subject, StatePath: t.TempDir() + "/state", Interval: time.Millisecond, Monitor: f.tree.Monitor}
	return f
}

func (f *fixture) commit() *testtable.Snapshot {
	return f.Append(testtable.Row{"id": len(f.Snapshots)})
}

// tryOnce runs a watch until no version is left, and returns its output.
func (f *fixture) tryOnce(command ...string) (string, error) {
	var output bytes.Buffer
	options := f.options
	options.Once = true
	options.Output = &output
	options.Command = command
	err := Run(f.t.Context(), options)
	return output.String(), err
}

// once returns a field of each line that a watch prints.
func (f *fixture) once(field string) (values []any) {
	f.t.Helper()
	output, err := f.tryOnce()
	require.NoError(f.t, err)
	for line := range strings.Lines(output) {
		var fields map[string]any
		require.NoError(f.t, json.Unmarshal([]byte(line), &fields))
		values = append(values, fields[field])
	}
	return values
}

const snapshotID = "snapshot-id"

func TestALineSaysWhereTheVersionIs(t *testing.T) {
	f := newFixture(t)
	assert.Empty(t, f.once(snapshotID))
	f.Commit(testtable.Change{ID: 42, Time: testtable.Epoch.Add(time.Hour), Add: []testtable.Data{{Rows: []testtable.Row{{"id": 7}}}}})
	output, err := f.tryOnce()
	require.NoError(t, err)
	first := f.Snapshots[0].Name()
	assert.JSONEq(t, `{"table":"db.t","snapshot-id":"42","previous-snapshot-id":"`+first+`","committed-at":"2026-03-01T10:00:00.000Z",
		"made-current-at":"2026-03-01T10:00:00.000Z","path":"db/t/rows/42","changes":"db/t/diff/`+first+`..42"}`, output)
	assert.Equal(t, "_change_type,id,name\nINSERT,7,\n", f.tree.Read("db/t/diff", first+"..42", "changes.csv"))
}

func TestNoVersionIsSkippedAcrossRestarts(t *testing.T) {
	f := newFixture(t)
	first := f.Current()
	f.options.Initial = true
	assert.Equal(t, []any{first.Name()}, f.once(snapshotID))

	second := f.commit()
	f.Transaction(func() {
		f.commit()
		f.commit()
	})
	third := f.Current()
	f.Commit(testtable.Change{Branch: "side", Remove: testtable.All})
	f.AddColumn(testtable.Column{Name: "added", Type: "long"})
	f.Rollback(first)
	assert.Equal(t, []any{second.Name(), third.Name(), first.Name()}, f.once(snapshotID))
	assert.Empty(t, f.once(snapshotID))

	f.Rollback(third)
	f.Rollback(first)
	assert.Equal(t, []any{nil, nil}, f.once("gap"))
}

func TestVersionsThatExpiredUnseenAreAGap(t *testing.T) {
	f := newFixture(t)
	f.once(snapshotID)
	f.commit()
	f.Expire(f.Snapshots[0])
	assert.Equal(t, []any{nil}, f.once("gap"), "only what was dealt with has expired")

	f.commit()
	f.commit()
	f.commit()
	f.Expire(f.Snapshots[0], f.Snapshots[1])
	assert.Equal(t, []any{true, nil}, f.once("gap"))
	assert.Contains(t, f.tree.Warnings(), "may have been missed")
}

func TestATableIsWatchedFromBeforeItsFirstCommit(t *testing.T) {
	f := newFixture(t)
	f.Table = testtable.New(t, filepath.Join(f.warehouse, "db/new"), testtable.Options{})
	var err error
	f.options.Subject, err = Table(f.tree.Catalog(), "db/new")
	require.NoError(t, err)
	assert.Empty(t, f.once(snapshotID))
	want := []any{f.commit().Name(), f.commit().Name()}
	assert.Equal(t, want, f.once(snapshotID))
}

func TestAFailedVersionIsRepeatedAfterARestart(t *testing.T) {
	f := newFixture(t)
	f.once(snapshotID)
	ids := []string{f.commit().Name(), f.commit().Name(), f.commit().Name()}
	const script = `echo "$BERGFS_SNAPSHOT_ID"; test "$BERGFS_SNAPSHOT_ID" != "$0"`
	output, err := f.tryOnce("sh", "-c", script, ids[1])
	require.ErrorContains(t, err, "COMMAND failed for version "+ids[1])
	assert.Equal(t, ids[:2], strings.Fields(output))

	output, err = f.tryOnce("sh", "-c", script, "none")
	require.NoError(t, err)
	assert.Equal(t, ids[1:], strings.Fields(output))
}

// lineTaker ends a watch once it has taken so many lines.
type lineTaker struct {
	lines []string
	want  int
	end   context.CancelFunc
}

func (l *lineTaker) Write(p []byte) (int, error) {
	l.lines = append(l.lines, strings.Fields(string(p))...)
	if len(l.lines) >= l.want {
		l.end()
	}
	return len(p), nil
}

func TestARunningWatchRepeatsAFailureBeforeItGoesOn(t *testing.T) {
	f := newFixture(t)
	f.once(snapshotID)
	first := f.commit().Name()
	second := f.commit().Name()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	taker := &lineTaker{want: 3, end: cancel}
	options := f.options
	options.Output = taker
	options.Command = []string{"sh", "-c", `echo "$BERGFS_SNAPSHOT_ID"; test -e "$0" || { touch "$0"; false; }`, t.TempDir() + "/tried"}
	require.NoError(t, Run(ctx, options))
	assert.Equal(t, []string{first, first, second}, taker.lines)
}

func TestANameReachesTheCommandAsText(t *testing.T) {
	f := newFixture(t)
	const name = `$(echo x);'a b`
	table := testtable.New(t, filepath.Join(f.warehouse, "db", name), testtable.Options{})
	snapshot := table.Append(testtable.Row{"id": 1})
	var err error
	f.options.Subject, err = Table(f.tree.Catalog(), "db."+name)
	require.NoError(t, err)
	f.options.Initial = true
	output, err := f.tryOnce("printenv", "BERGFS_PATH", "BERGFS_PREVIOUS_SNAPSHOT_ID")
	require.NoError(t, err)
	assert.Equal(t, "db/"+name+"/rows/"+snapshot.Name()+"\nempty\n", output)
}

func TestAFeedShowsAWatchOnlyItsHistory(t *testing.T) {
	f := newFixture(t)
	tree := testtree.Open(t, f.warehouse, testtree.WithFeeds(t, "feeds: {partner: {table: db.t, key: id}}"))
	f.options.Subject = Feed(tree.Feeds, "partner")
	f.once(snapshotID)
	f.commit()
	lastOld := f.commit()
	recent := f.Commit(testtable.Change{Remove: testtable.All, Time: time.Now().Truncate(time.Second)})
	assert.Equal(t, []any{nil, "partner/changes/" + lastOld.Name() + ".." + recent.Name()}, f.once("changes"))

	f.options = Options{Subject: Feed(tree.Feeds, "partnr"), Monitor: tree.Monitor}
	_, err := f.tryOnce()
	assert.ErrorContains(t, err, `unknown feed "partnr"`)
}

func TestTheStateOfTheFirstReleaseStillOpens(t *testing.T) {
	f := newFixture(t)
	f.Commit(testtable.Change{ID: 42, Time: testtable.Epoch.Add(time.Hour), Remove: testtable.All})
	next := f.commit()
	state := `{"format": 1, "table": "db.t", "table-uuid": "` + f.UUID + `", "snapshot-id": "42", "made-current-at": "2026-03-01T10:00:00Z"}`
	for _, text := range []string{state, "\uFEFF" + state + "\r\n"} {
		require.NoError(t, os.WriteFile(f.options.StatePath, []byte(text), 0o644))
		assert.Equal(t, []any{next.Name()}, f.once(snapshotID))
	}
}

func TestAWrongStateIsRefusedAndLeftAlone(t *testing.T) {
	f := newFixture(t)
	for text, phrase := range map[string]string{
		"my notes":      "is not the state of a watch",
		`{"format": 2}`: "a later release",
		`{"format": 1, "feed": "other", "snapshot-id": "1"}`: "is the state of the feed other",
	} {
		require.NoError(t, os.WriteFile(f.options.StatePath, []byte(text), 0o644))
		_, err := f.tryOnce()
		assert.ErrorContains(t, err, phrase)
		kept, err := os.ReadFile(f.options.StatePath)
		require.NoError(t, err)
		assert.Equal(t, text, string(kept))
	}
	_, err := f.tryOnce("no-such-program")
	assert.ErrorContains(t, err, "COMMAND cannot be run")

	held, err := openState(f.options.StatePath, subjectName{})
	require.NoError(t, err)
	_, err = f.tryOnce()
	assert.ErrorContains(t, err, "another bergfs watch")
	assert.NoError(t, held.close())
}
