package tree

import (
	"bytes"
	"io"
	"os"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"bergfs/internal/e2e"
	"bergfs/internal/testing/testcorpus"
)

// The resolver's own tests check what each damage spoils. These two check what tools see.
func TestLsListsATableWithADamagedMetadataFile(t *testing.T) {
	t.Parallel()
	c := testcorpus.CopyOf(t, testcorpus.Orders)
	sound := e2e.Read(t, c.MetadataFile())
	m := e2e.Mount(t, c.Warehouse, "--refresh", "0")
	for name, spoil := range testcorpus.MetadataDamage {
		spoil(t, c.MetadataFile())
		assert.ErrorIs(t, listing(m.Path(testcorpus.Orders))(), syscall.EIO, name)
		assert.Contains(t, e2e.Shell(t, m.Dir, "ls -l shop"), "orders", name)
		testcorpus.Write(t, c.MetadataFile(), sound)
		assert.Len(t, m.List(testcorpus.Orders, "snapshots"), len(c.Answer.Snapshots), name)
	}
}

func TestFindReportsDamagedManifests(t *testing.T) {
	t.Parallel()
	c := testcorpus.CopyOf(t, testcorpus.Orders)
	m := e2e.Mount(t, c.Dir)
	for _, file := range []string{c.ManifestList(testcorpus.Audit), c.Manifest(testcorpus.Compacted)} {
		testcorpus.EditAvro(t, file, func(testcorpus.Object) {})
		sound := e2e.Read(t, file)
		for name, spoil := range testcorpus.AvroDamage {
			spoil(t, file)
			assert.Contains(t, e2e.Exec(t, m.Path("snapshots", testcorpus.Audit), "find").Stderr, "Input/output error", name)
			testcorpus.Write(t, file, sound)
		}
	}
	e2e.CheckFiles(t, m.Dir, c.Answer)
}

func TestMissingDataFile(t *testing.T) {
	t.Parallel()
	for name, spoil := range map[string]testcorpus.Damage{"removed": testcorpus.Removed, "a pipe": testcorpus.Pipe} {
		t.Run(name, func(t *testing.T) {
			c := testcorpus.CopyOf(t, testcorpus.Orders)
			stored := c.DataFile(testcorpus.Load1)
			sound := e2e.Read(t, stored)
			spoil(t, stored)
			m := e2e.Mount(t, c.Warehouse)
			file := firstFile(t, m, testcorpus.Load2)
			assert.Positive(t, statOf(t, file).Size)
			failsAloud(t, m, reading(file), syscall.EIO, stored, "missing")
			failsAloud(t, m, reading(m.Path(testcorpus.Orders, "rows", testcorpus.Load2, "all.csv")), syscall.EIO, stored)
			for _, script := range []string{"cat data/*/* >/dev/null", "tar -c data | wc -c", "cp -r data " + t.TempDir()} {
				assert.Contains(t, e2e.Exec(t, m.Path(testcorpus.Orders, "snapshots", testcorpus.Load2), "bash", "-c", script).Stderr, "Input/output error", script)
			}
			e2e.CheckView(t, m.Path(testcorpus.Orders, "rows/current"), c.Answer.CurrentColumns, c.Answer.CurrentRows)

			testcorpus.Write(t, stored, sound)
			assert.Equal(t, sound, e2e.Read(t, file))
		})
	}
}

func TestDataFileChangesAfterItWasRead(t *testing.T) {
	t.Parallel()
	c := testcorpus.CopyOf(t, testcorpus.Orders)
	m, stored := e2e.Mount(t, c.Warehouse), c.DataFile(testcorpus.Load1)
	file := firstFile(t, m, testcorpus.Load1)
	sound := e2e.Read(t, file)
	held, err := os.Open(file)
	require.NoError(t, err)
	defer held.Close()

	for _, contents := range [][]byte{bytes.Repeat([]byte("x"), len(sound)), bytes.Repeat(sound, 9), []byte("short")} {
		testcorpus.Write(t, stored, contents)
		data, err := os.ReadFile(file)
		require.NoError(t, err)
		assert.Equal(t, digest(contents), digest(data))
		assert.EqualValues(t, len(contents), statOf(t, file).Size)
	}
	data, err := io.ReadAll(held)
	require.NoError(t, err)
	assert.Equal(t, digest(sound), digest(data), "an open file keeps its contents")

	testcorpus.Removed(t, stored)
	failsAloud(t, m, reading(file), syscall.EIO, stored, "missing")
}

func TestStrictData(t *testing.T) {
	t.Parallel()
	m := e2e.Mount(t, e2e.Warehouse, "--strict-data")
	second := func(snapshot string) string {
		return testcorpus.Only(t, m.Path(testcorpus.Orders, "snapshots", snapshot, "data/*-02/*"))
	}
	assert.NotEmpty(t, e2e.Read(t, second(testcorpus.Load3)))
	failsAloud(t, m, reading(second(testcorpus.Deletion)), syscall.EACCES, "--strict-data", "rows/"+testcorpus.Deletion)
	assert.NotEmpty(t, e2e.Read(t, second(testcorpus.Load3)))
	assert.NotEmpty(t, e2e.Read(t, firstFile(t, m, testcorpus.Deletion)), "no delete is against it")
}
