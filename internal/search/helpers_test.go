package search_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"bergfs/internal/search"
	"bergfs/internal/testing/testcorpus"
	"bergfs/internal/testing/testtable"
	"bergfs/internal/testing/testtree"
)

type row = testtable.Row

// line is one line of --json.
type line struct {
	Table, File, State, Kind, Place string
	Position                        *int
	Row                             json.RawMessage
	Held                            []string `json:"snapshot-ids"`
	Visible                         []string `json:"visible-in"`
	Untested                        []string `json:"untested-columns"`
	Removal                         []string `json:"to-remove"`
	Refs, Manifests                 []string
}

type result struct {
	search.Summary
	lines  []line
	report string
}

func withOrphans(options *search.Options) { options.Orphans = true }

func try(t *testing.T, tree *testtree.Tree, filter string, edits ...func(*search.Options)) (result, error) {
	t.Helper()
	options := search.Options{
		Resolver: tree.Resolver,
		Rows:     tree.Rows,
		Filter:   filter,
		Memory:   1 << 30,
		Mask:     func(text string) string { return text },
		Nearest:  func(string, []string) string { return "" },
	}
	if tree.SingleTable {
		options.Table = "t"
	}
	for _, edit := range edits {
		edit(&options)
	}
	var output, report bytes.Buffer
	text := search.NewText(&report)
	summary, err := search.Run(t.Context(), options, search.NewJSON(&output, text))
	require.NoError(t, text.Finish(summary))
	found := result{Summary: summary, report: report.String()}
	for _, text := range testcorpus.Lines(output.String()) {
		var l line
		require.NoError(t, json.Unmarshal([]byte(text), &l), text)
		found.lines = append(found.lines, l)
	}
	return found, err
}

// find runs a search that must read everything.
func find(t *testing.T, tree *testtree.Tree, filter string, edits ...func(*search.Options)) result {
	t.Helper()
	found, err := try(t, tree, filter, edits...)
	require.NoError(t, err)
	require.Zero(t, found.Incomplete, found.report)
	return found
}

// brief spells each match as its state, its kind and its row.
func (r result) brief() (all []string) {
	for _, l := range r.lines {
		all = append(all, fmt.Sprintf("%s %s %s", l.State, l.Kind, l.Row))
	}
	return all
}

func hasID(id int64) func(row) bool { return func(r row) bool { return r["id"] == id } }
