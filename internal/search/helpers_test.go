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

// line is one line of --json, and what only the report for people says about its match.
type line struct {
	Table, File, State string
	Position           *int
	Row                json.RawMessage
	Held               []string `json:"snapshot-ids"`

	Kind                                        search.Kind `json:"-"`
	Visible, Untested, Removal, Refs, Manifests []string    `json:"-"`
}

// recorder keeps the matches that it passes on.
type recorder struct {
	search.Printer
	lines []line
}

func (r *recorder) Match(m *search.Match) error {
	r.lines = append(r.lines, line{
		Kind:      m.Kind,
		Visible:   search.IDsOf(m.VisibleIn),
		Untested:  m.Untested,
		Removal:   m.Removal,
		Refs:      m.Refs,
		Manifests: m.Manifests,
	})
	return r.Printer.Match(m)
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
	}
	if tree.SingleTable {
		options.Table = "t"
	}
	for _, edit := range edits {
		edit(&options)
	}
	var output, report bytes.Buffer
	text := search.NewText(&report)
	printer := &recorder{Printer: search.NewJSON(&output, text)}
	summary, err := search.Run(t.Context(), options, printer)
	require.NoError(t, text.Finish(summary))
	found := result{Summary: summary, lines: printer.lines, report: report.String()}
	printed := testcorpus.Lines(output.String())
	require.Len(t, printed, len(found.lines))
	for i, text := range printed {
		require.NoError(t, json.Unmarshal([]byte(text), &found.lines[i]), text)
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
