package tree

import (
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"bergfs/internal/e2e"
	"bergfs/internal/testing/testcorpus"
)

func TestWalkingFromTheTopRendersNoRows(t *testing.T) {
	t.Parallel()
	m := e2e.Mount(t, sample(t))
	e2e.Shell(t, m.Dir, `ls -lR >/dev/null; du -s; grep -rc grinder . >/dev/null`)
	assert.Empty(t, e2e.Shell(t, m.Dir, `find . -xtype l`), "no listed link dangles")
	assert.Empty(t, e2e.Shell(t, m.Dir, `find . \( -path '*/rows/*' -o -path '*/diff/*' \) ! -type l`))
	assert.Empty(t, e2e.Shell(t, m.Dir, `find . -path '*/snapshots/*' -type l`))

	e2e.Shell(t, m.Path(testcorpus.Orders), `\ls rows/main/ rows/main/{csv,jsonl,parquet} diff/main/`)
	assert.Zero(t, m.Counter("files-decoded"))
	assert.Zero(t, m.Counter("parts-rendered"))
	isQuiet(t, m)

	m.Read(testcorpus.Orders, "rows/main/all.csv")
	assert.Positive(t, m.Counter("files-decoded"))
}

func TestCopiesAreComplete(t *testing.T) {
	t.Parallel()
	for name, script := range map[string]string{
		"cp -r": `cp -r $from/{shop,partitions} .`,
		"cp -a": `cp -a $from/{shop,partitions} .`,
		"tar":   `tar -C $from -c shop partitions | tar -x`,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			m, scratch := e2e.Mount(t, e2e.Warehouse), t.TempDir()
			e2e.Shell(t, scratch, "from="+m.Dir+"; "+script+`; chmod -R u+w .; for d in *; do diff -r --no-dereference $from/$d $d; done`)
			for _, table := range []string{testcorpus.Orders, "partitions/awkward"} {
				answer := e2e.AnswerFor(t, table)
				answer.At = nil // a copy has only the times that are listed
				e2e.CheckFiles(t, scratch+"/"+table, answer)
			}
			isQuiet(t, m)
		})
	}
}

func TestTarOfTheControlFiles(t *testing.T) {
	t.Parallel()
	m := e2e.Mount(t, e2e.Warehouse)
	status := e2e.Parse(t, []byte(e2e.Shell(t, m.Dir, `tar -c .bergfs | tar -xO .bergfs/status.json`))).(testcorpus.Object)
	assert.Contains(t, status, "counters")
}

func TestDiffOfTwoSnapshots(t *testing.T) {
	t.Parallel()
	m := e2e.Mount(t, e2e.Warehouse)
	result := e2e.Exec(t, m.Path(testcorpus.Orders), "diff", "-r", "at/2026-03-04/data", "at/2026-03-05/data")
	assert.Equal(t, e2e.Result{Stdout: "Only in at/2026-03-05/data: ordered_at_day=2026-03-03\n", Status: 1}, result)
	assert.Zero(t, m.Counter("files-opened"), "diff skips the files that both have")
}

func TestDuCountsASharedFileOnce(t *testing.T) {
	t.Parallel()
	m := e2e.Mount(t, e2e.Warehouse)
	sizes := map[string]int64{}
	for _, snapshot := range e2e.AnswerFor(t, testcorpus.Orders).Snapshots {
		for _, file := range snapshot.Data {
			sizes[file.Path] = file.Size
		}
	}
	var bytes, sectors int64
	for _, size := range sizes {
		bytes, sectors = bytes+size, sectors+(size+511)/512
	}
	for flag, want := range map[string]int64{"--bytes": bytes, "--block-size=512": sectors} {
		total := e2e.Shell(t, m.Path(testcorpus.Orders), "du -c "+flag+" snapshots/*/data | tail -n 1 | cut -f 1")
		got, err := strconv.ParseInt(strings.TrimSpace(total), 10, 64)
		require.NoError(t, err)
		assert.Equal(t, want, got, flag)
	}
}

func TestTheSourceIsNeverWritten(t *testing.T) {
	t.Parallel()
	c := testcorpus.CopyOf(t, testcorpus.Orders, "layout/hadoop")
	const everything = `find . -printf '%p %i %s %m %T@ %C@\n' | sort`
	before := e2e.Shell(t, c.Warehouse, everything)
	m := e2e.Mount(t, c.Warehouse)
	e2e.Shell(t, m.Dir, `tar -c . shop/orders/{rows/main,diff/empty..main}/. | wc -c`)
	m.Unmount()
	assert.Equal(t, before, e2e.Shell(t, c.Warehouse, everything))
}
