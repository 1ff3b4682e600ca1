package resolver

import (
	"encoding/json"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"bergfs/iceberg"
	"bergfs/internal/fault"
)

var longRef = strings.Repeat("long", 100)

// historyTable has these commits, made a day apart in March 2026. 6 has expired, 9
// is its own parent, and the schema has changed since the last commit.
//
//	1 - 2 - 3 (main)     (6) - 7 - 8     9     -10
//	     \
//	      4 - 5 (audit)
func historyTable(tb testing.TB, tags ...string) *Table {
	type object = map[string]any
	march := func(day int) int64 { return time.Date(2026, 3, day, 0, 0, 0, 0, time.UTC).UnixMilli() }
	var snapshots, log []object
	for id, parent := range map[int]any{1: nil, 2: 1, 3: 2, 4: 2, 5: 4, 7: 6, 8: 7, 9: 9, -10: nil} {
		snapshots = append(snapshots, object{"snapshot-id": id, "parent-snapshot-id": parent, "timestamp-ms": march(id), "schema-id": 0})
		if id >= 1 && id <= 3 {
			log = append(log, object{"snapshot-id": id, "timestamp-ms": march(id)})
		}
	}
	refs := object{"audit": object{"snapshot-id": 5, "type": "branch"}, "dangling": object{"snapshot-id": 6, "type": "tag"}}
	for _, tag := range tags {
		refs[tag] = object{"snapshot-id": 4, "type": "tag"}
	}
	text, err := json.Marshal(object{"format-version": 2, "current-snapshot-id": 3, "snapshots": snapshots, "snapshot-log": log, "refs": refs,
		"current-schema-id": 1, "schemas": []object{{"schema-id": 0, "fields": []object{}}, {"schema-id": 1, "fields": []object{}}}})
	require.NoError(tb, err)
	metadata, err := iceberg.ParseMetadata(text)
	require.NoError(tb, err)
	return &Table{Metadata: metadata, resolver: &Resolver{options: Options{Zone: time.UTC}}}
}

func TestRevisionsLeadToIDForms(t *testing.T) {
	table := historyTable(t, "v1.0", "2", Current, "a/b", "main~1", longRef)
	for want, revisions := range map[string][]string{
		"3+schema1":     {"current", "main", "3+schema1"},
		"5+schema1":     {"audit"},
		"3":             {"3", "3+schema0", "@2026-03-03", "@now"},
		"2":             {"2", "3~1", "main~", "main~1", "current~1", "audit~2", "audit~1~1", "@2026-03-02T23%3A59", "@2026-03-09~1", RefName(longRef) + "~1"},
		"4":             {"v1.0", "%32", "%63urrent", "a%2Fb", "a%2fb", "main%7E1", RefName(longRef)},
		"empty":         {"empty", "1~1", "main~3"},
		"empty+schema0": {"empty+schema0"},
		"-10":           {"-10"},
	} {
		for _, revision := range revisions {
			version, err := table.Resolve(revision)
			require.NoError(t, err, revision)
			assert.Equal(t, want, version.Name(), revision)
			assert.True(t, IsPinned(want))
		}
	}
}

func TestRevisionsThatLeadNowhere(t *testing.T) {
	table := historyTable(t)
	for kind, revisions := range map[fault.Kind][]string{
		fault.NotFound: {"", "6", "03", "99999999999999999999", "Main", "~1", "main~4", "empty~1", "7~1", "9~999999999", "3+schema2", "main+schema2", "@2026-02-28"},
		fault.Invalid:  {"@", "@03-04-2026", "@03-04-2026~1"},
		fault.Damaged:  {"dangling"},
	} {
		for _, revision := range revisions {
			_, err := table.Resolve(revision)
			assert.True(t, fault.Is(err, kind), "%q: %v", revision, err)
			assert.NotEmpty(t, fault.Remedy(err), revision)
		}
	}
}

func TestOnlyRefsAreUnderRefs(t *testing.T) {
	table := historyTable(t, "2")
	for spelling, want := range map[string]string{"2": "4", "%32": "4", "main~2": "1"} {
		version, err := table.Ref(spelling)
		require.NoError(t, err)
		assert.Equal(t, want, version.SnapshotName())
	}
	for _, spelling := range []string{"3", "3~1", Current, Empty, "@now"} {
		_, err := table.Ref(spelling)
		assert.ErrorIs(t, err, fault.ErrNoEntry, spelling)
	}
}

func TestRefNamesAreEscapedOnlyWhereTheyClash(t *testing.T) {
	for name, want := range map[string]string{
		"v1.2-rc_1": "v1.2-rc_1", "a@b é": "a@b é", "Current": "Current", "a/b": "a%2Fb", "5%": "5%25", "a~1": "a%7E1", "a+b": "a%2Bb",
		"a..b": "a%2E%2Eb", ".": "%2E", "@now": "%40now", "2026": "%32026", "-1": "%2D1", "current": "%63urrent", "empty": "%65mpty",
	} {
		assert.Equal(t, want, RefName(name))
	}
}

func TestEveryRefIsReachedByItsListedName(t *testing.T) {
	table, r := historyTable(t), rand.New(rand.NewPCG(9, 10))
	for range 3000 {
		name := awkwardName(r) + strings.Repeat("/", 90*r.IntN(2))
		table.Refs = map[string]iceberg.Ref{name: {SnapshotID: 4}}
		listed := RefName(name)
		requireFileName(t, listed)
		require.False(t, IsPinned(listed), listed)
		require.Equal(t, len(listed)+1, strings.Index("x"+listed+".."+listed, ".."), "%s must be usable in a diff", listed)
		version, err := table.Resolve(listed)
		require.NoError(t, err)
		require.Equal(t, "4", version.Name(), listed)
	}
}

func FuzzRevision(f *testing.F) {
	for _, revision := range []string{"main~1~", "3+schema1", "@2026-03-02T09%3A00Z~1", "a%2Fb", "empty", "9~12"} {
		f.Add(revision)
	}
	table := historyTable(f, "a/b", longRef)
	f.Fuzz(func(t *testing.T, revision string) {
		version, err := table.Resolve(revision)
		if err != nil {
			require.NotEmpty(t, fault.Remedy(err))
			return
		}
		require.True(t, IsPinned(version.Name()))
		again, err := table.Resolve(version.Name())
		require.NoError(t, err)
		require.Equal(t, version, again)
	})
}
