package storage

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestParseKeepsPathsLiteral(t *testing.T) {
	for location, want := range map[string]Location{
		"/wh/t":                        {"file", "", "/wh/t"},
		"file:/wh/t":                   {"file", "", "/wh/t"},
		"FILE:///wh/t":                 {"file", "", "/wh/t"},
		"file://localhost/wh/t":        {"file", "", "/wh/t"},
		"wh/t":                         {"file", "", "wh/t"},
		"./wh/t":                       {"file", "", "./wh/t"},
		"file://wh/t":                  {"file", "", "wh/t"},
		"/wh/t=12:00/x":                {"file", "", "/wh/t=12:00/x"},
		"wh/a:/b":                      {"file", "", "wh/a:/b"},
		"backup:2026":                  {"file", "", "backup:2026"},
		"s3://b":                       {"s3", "b", ""},
		"S3A://b/t=12%3A00/a+b?c#d":    {"s3a", "b", "t=12%3A00/a+b?c#d"},
		"s3://b//a//../c":              {"s3", "b", "/a//../c"},
		"hdfs://nn:9000/wh":            {"hdfs", "nn:9000", "wh"},
		"hdfs:/wh":                     {"hdfs", "", "wh"},
		"hdfs:///wh":                   {"hdfs", "", "wh"},
		"abfss://c@a.dfs.example/wh/t": {"abfss", "c@a.dfs.example", "wh/t"},
	} {
		assert.Equal(t, want, Parse(location), location)
	}
}

func TestSpellingsOfOneObject(t *testing.T) {
	for canonical, spellings := range map[string][]string{
		"s3://b/k%2F":  {"s3://b/k%2F", "s3a://b/k%2F", "s3n://b/k%2F"},
		"gs://b/k":     {"gs://b/k", "gcs://b/k"},
		"abfs://c@h/k": {"abfs://c@h/k", "abfss://c@h/k", "wasb://c@h/k", "wasbs://c@h/k"},
		"oss://b/k":    {"OSS://b/k"},
		"/wh/t":        {"/wh/t", "file:/wh/t", "file:///wh/t"},
	} {
		for _, spelling := range spellings {
			assert.Equal(t, canonical, Canonical(spelling))
		}
	}
}

func TestJoinAndSplit(t *testing.T) {
	for _, c := range []struct{ dir, name, joined string }{
		{"s3://b", "k", "s3://b/k"}, {"s3://b/a//b", "..", "s3://b/a//b/.."}, {"/", "wh", "/wh"}, {"file:/wh", "a%2Fb", "file:/wh/a%2Fb"},
	} {
		dir, name := Split(c.joined)
		assert.Equal(t, []string{c.joined, c.dir, c.name, c.name}, []string{Join(c.dir, c.name), dir, name, Base(c.joined)})
	}
	assert.Equal(t, "s3://b/x/y", Join("s3://b/", "x", "y"))
	assert.Equal(t, "bare", Base("bare"))
}
