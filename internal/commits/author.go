package commits

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	"bergfs/iceberg"
)

// Author is who made a commit, as far as its writer recorded that. Any part may be empty.
type Author struct {
	iceberg.Author
	// Properties are what people and their jobs added to the summary, sorted by key.
	Properties []Property
}

// Property is one entry of a snapshot's summary.
type Property struct{ Key, Value string }

// userKeys are the usual names for a user, in order of preference. Only Trino writes one unasked.
var userKeys = []string{
	"trino_user", "spark.user", "user", "author", "username", "user-name", "user_name", "user.name",
	"committer", "committed-by", "committed_by",
}

// hiveQueryKey is the name that Hive's configuration has for a query's id. Hive itself
// records only Iceberg's version, so the key is there if a job passes it on.
const hiveQueryKey = "hive.query.id"

// counterPrefixes begin the keys of the spec's counters, and those of Java's maintenance.
var counterPrefixes = []string{"added-", "deleted-", "removed-", "total-", "manifests-"}

// engineKeys are the other keys that libraries and engines write on their own.
var engineKeys = []string{
	"operation", "changed-partition-count", "partition-summaries-included", "entries-processed", "replace-partitions",
	"wap.id", "published-wap-id", "source-snapshot-id",
	"engine-name", "engine-version", "iceberg-version", "app-id", "app-name",
	"spark.app.id", "trino_query_id", "presto_query_id",
	hiveQueryKey, "flink.job-id", "flink.operator-id", "flink.max-committed-checkpoint-id",
}

// enginePrefixes begin the keys of partitions' counts, and those under which streaming
// engines keep their place.
var enginePrefixes = []string{"partitions.", "kafka.connect.", "spark.sql.streaming."}

// AuthorOf reads a snapshot's summary.
func AuthorOf(snapshot *iceberg.Snapshot) Author {
	summary := snapshot.Summary()
	author := Author{Author: summary.Author()}
	if summary[hiveQueryKey] != "" && author.Application == "" {
		author.Application = summary[hiveQueryKey]
		if summary["engine-name"] == "" {
			author.Engine = "hive"
		}
	}
	userKey := ""
	for _, key := range userKeys {
		if summary[key] != "" {
			userKey = key
			author.User = summary[key]
			break
		}
	}
	for _, key := range slices.Sorted(maps.Keys(summary)) {
		if key != userKey && !isWrittenByEngines(key, summary[key]) {
			author.Properties = append(author.Properties, Property{Key: key, Value: summary[key]})
		}
	}
	// Spark's id changes with each run, and the name is what people know the job by.
	name := summary["app-name"]
	if name != "" && name != author.Application {
		author.Properties = slices.Insert(author.Properties, 0, Property{Key: "app-name", Value: name})
	}
	return author
}

func isWrittenByEngines(key, value string) bool {
	begins := func(prefix string) bool { return strings.HasPrefix(key, prefix) }
	if slices.ContainsFunc(counterPrefixes, begins) {
		// A job's own "deleted-by" is no counter.
		_, err := strconv.ParseInt(value, 10, 64)
		return err == nil
	}
	return slices.Contains(engineKeys, key) || slices.ContainsFunc(enginePrefixes, begins)
}

// Author returns the last snapshot's author, with what it lacks taken from the others.
func (t Transaction) Author() Author {
	author := AuthorOf(t.Last())
	for _, snapshot := range slices.Backward(t[:len(t)-1]) {
		earlier := AuthorOf(snapshot)
		author.Engine = cmp.Or(author.Engine, earlier.Engine)
		author.Application = cmp.Or(author.Application, earlier.Application)
		author.User = cmp.Or(author.User, earlier.User)
	}
	return author
}
