package testtree

import (
	"testing"

	"github.com/stretchr/testify/require"

	"bergfs/internal/fault"
	"bergfs/internal/testing/testcorpus"
)

// EachTable runs a check on each table of the corpus, which must be the tree's source.
func (tree *Tree) EachTable(t *testing.T, check func(t *testing.T, tree *Tree, dir string, want testcorpus.Answer)) {
	for _, table := range testcorpus.Tables(t) {
		t.Run(table, func(t *testing.T) { check(t, tree.For(t), table, testcorpus.AnswerFor(t, table)) })
	}
}

// FinalName implements testcorpus.Reader.
func (tree *Tree) FinalName(path string) *string {
	tree.t.Helper()
	item, err := tree.TryStat(path)
	if err != nil {
		require.Equal(tree.t, fault.NotFound, fault.KindOf(err), "%s: %v", path, err)
		return nil
	}
	return new(item.Name())
}

// ReadOptional implements testcorpus.Reader.
func (tree *Tree) ReadOptional(path string) string {
	tree.t.Helper()
	text, err := tree.TryRead(path)
	if err != nil {
		require.ErrorIs(tree.t, err, fault.ErrNoEntry, path)
	}
	return text
}

// ReadObject returns the JSON object in a file.
func (tree *Tree) ReadObject(path ...string) testcorpus.Object {
	tree.t.Helper()
	return testcorpus.Parse(tree.t, []byte(tree.Read(path...))).(testcorpus.Object)
}

// ReadObjects returns the objects in a file of JSON lines.
func (tree *Tree) ReadObjects(path ...string) []testcorpus.Object {
	tree.t.Helper()
	var objects []testcorpus.Object
	for _, line := range testcorpus.Lines(tree.Read(path...)) {
		objects = append(objects, testcorpus.Parse(tree.t, []byte(line)).(testcorpus.Object))
	}
	return objects
}
