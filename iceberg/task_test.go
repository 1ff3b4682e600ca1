package iceberg

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var (
	here          = intPartition(specOn(1, "identity"), IntValue(1))
	elsewhere     = intPartition(specOn(1, "identity"), IntValue(2))
	otherSpec     = intPartition(specOn(2, "identity"), IntValue(1))
	onlyVoid      = intPartition(specOn(3, "void"), Value{})
	unpartitioned = newPartition(specOn(0), nil, nil)
)

func intPartition(spec *Spec, value Value) *Partition {
	return newPartition(spec, []Type{{Kind: Int}}, []Value{value})
}

const dataPath, dataSequence = "s3://b/data", 5

func positions(path string, sequence int64, p *Partition, target string) *Entry {
	return &Entry{Path: path, Sequence: sequence, FileSequence: 9, Partition: p, Content: PositionDeletes, Format: Parquet, Deletes: &DeleteDetails{DataFile: target}}
}

func vector(path string, sequence int64, p *Partition, target string) *Entry {
	entry := positions(path, sequence, p, target)
	entry.Format = Puffin
	return entry
}

func equalities(path string, sequence int64, p *Partition) *Entry {
	return &Entry{Path: path, Sequence: sequence, FileSequence: 9, Partition: p, Content: EqualityDeletes, Deletes: &DeleteDetails{EqualityIDs: []int{1}}}
}

// taskWith scopes deletes to a data file that a later commit has rewritten.
func taskWith(p *Partition, deletes ...*Entry) (*Task, error) {
	index, err := NewDeleteIndex(deletes)
	if err != nil {
		return nil, err
	}
	return index.Task(&Entry{Path: dataPath, Sequence: dataSequence, FileSequence: 8, Partition: p})
}

func TestDeletesAreScopedAsTheSpecSays(t *testing.T) {
	for name, c := range map[string]struct {
		data    *Partition
		deletes []*Entry
	}{
		"positions from the same commit on": {here, []*Entry{positions("no", 4, here, ""), positions("yes", 5, here, ""), positions("yes", 6, here, "")}},
		"equalities from the next commit":   {here, []*Entry{equalities("yes", 6, here), equalities("no", 5, here)}},
		"positions stay in their partition": {here, []*Entry{positions("no", 6, elsewhere, ""), positions("no", 6, otherSpec, ""), positions("no", 6, unpartitioned, "")}},
		"equalities stay in theirs":         {here, []*Entry{equalities("no", 6, elsewhere), equalities("no", 6, otherSpec)}},
		"unpartitioned equalities":          {here, []*Entry{equalities("yes", 6, unpartitioned), equalities("yes", 6, onlyVoid), equalities("no", 5, unpartitioned)}},
		"an unpartitioned table":            {unpartitioned, []*Entry{equalities("yes", 6, unpartitioned), positions("yes", 5, unpartitioned, ""), equalities("no", 6, here)}},
		"named by the recorded path":        {here, []*Entry{positions("yes", 5, here, dataPath), positions("no", 4, here, dataPath), positions("no", 6, here, "s3://c/data")}},
		"named in another spelling":         {here, []*Entry{positions("yes", 6, here, "s3a://b/data")}},
		"a vector replaces positions only": {here, []*Entry{vector("yes", 5, here, dataPath), positions("no", 6, here, dataPath), positions("no", 6, here, ""),
			equalities("yes", 6, here), vector("no", 6, here, "other")}},
		"an older vector replaces nothing": {here, []*Entry{vector("no", 4, here, dataPath), positions("yes", 6, here, "")}},
	} {
		task, err := taskWith(c.data, c.deletes...)
		require.NoError(t, err, name)
		want := slices.DeleteFunc(slices.Clone(c.deletes), func(e *Entry) bool { return e.Path == "no" })
		assert.ElementsMatch(t, want, slices.Concat(task.Own, filesOf(task.Position), filesOf(task.Equality), filesOf(task.Global)), name)
		assert.Equal(t, len(want) > 0, task.MayHaveDeletes(), name)
	}
}

func TestCorruptDeletesFail(t *testing.T) {
	nameless := equalities("e", 6, here)
	nameless.Deletes.EqualityIDs = nil
	for cause, deletes := range map[string][]*Entry{
		"two deletion vectors": {vector("a", 5, here, dataPath), vector("b", 6, here, dataPath)},
		"another partition":    {positions("a", 6, elsewhere, dataPath)},
		"lacks its data file":  {vector("a", 6, here, "")},
		"names no columns":     {nameless},
	} {
		_, err := taskWith(here, deletes...)
		assert.ErrorContains(t, err, cause)
	}
}

func TestDigestChangesOnlyWithTheDeletesThatApply(t *testing.T) {
	digest := func(deletes ...*Entry) Digest {
		task, err := taskWith(here, deletes...)
		require.NoError(t, err)
		return task.DeletesDigest()
	}
	a, b, old := positions("a", 6, here, ""), positions("b", 6, here, ""), positions("old", 1, here, "")
	assert.Equal(t, digest(a, b), digest(b, old, a))
	assert.Equal(t, digest(), digest(old))
	assert.NotEqual(t, digest(a), digest(a, b))

	first, second := vector("v", 6, here, dataPath), vector("v", 6, here, dataPath)
	second.Deletes.Offset = 44
	assert.NotEqual(t, digest(first), digest(second), "one Puffin file holds many vectors")
}

func filesOf(run DeleteRun) []*Entry {
	if run.Group == nil {
		return nil
	}
	return run.Group.Files[run.From:]
}
