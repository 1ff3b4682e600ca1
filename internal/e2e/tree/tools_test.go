package tree

import (
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"bergfs/internal/e2e"
)

func TestLayout(t *testing.T) {
	t.Parallel()
	m := e2e.Mount(t, e2e.Warehouse)
	for dir, want := range map[string]string{
		"":                                   ".bergfs README.txt a deletes encodings evolve history layout partitions py shop types v3",
		".bergfs":                            "errors.log status.json",
		"a/b":                                "table",
		orders:                               "at current diff history.jsonl log.txt metadata.json refs refs.jsonl rows schema.json snapshots snapshots.jsonl source.json versions",
		orders + "/current":                  "data deletes metadata schema.json snapshot.json",
		orders + "/snapshots/" + deletion:    "WARNING.txt data deletes metadata schema.json snapshot.json",
		orders + "/current/metadata":         "files.jsonl manifest-list.json manifests partitions.jsonl raw",
		orders + "/rows":                     "audit before-coupons current main",
		"history/empty/snapshots":            "",
		"history/empty/at":                   "",
		"history/empty/current":              "data deletes metadata schema.json snapshot.json",
		"history/empty/current/data":         "",
		"history/empty/current/metadata/raw": "",
	} {
		assert.Equal(t, want, strings.Join(m.List(dir), " "), dir)
	}
	assert.Equal(t, "snapshots/empty", readlink(t, m.Path("history/empty/current")))
	assert.Contains(t, m.Read(orders, "snapshots", deletion, "WARNING.txt"), "rows/"+deletion)

	const screenLines, screenColumns = 24, 80
	readme := e2e.Lines(m.Read("README.txt"))
	assert.LessOrEqual(t, len(readme), screenLines)
	for _, line := range readme {
		assert.LessOrEqual(t, len(line), screenColumns, line)
	}
}

func TestWalkingFromTheTopRendersNoRows(t *testing.T) {
	t.Parallel()
	m := e2e.Mount(t, sample(t))
	e2e.Shell(t, m.Dir, `ls -lR >/dev/null; du -s; grep -rc grinder . >/dev/null`)
	assert.Empty(t, e2e.Shell(t, m.Dir, `find . -xtype l`), "no listed link dangles")
	assert.Empty(t, e2e.Shell(t, m.Dir, `find . \( -path '*/rows/*' -o -path '*/diff/*' \) ! -type l`))
	assert.Empty(t, e2e.Shell(t, m.Dir, `find . -path '*/snapshots/*' -type l`))

	e2e.Shell(t, m.Path(orders), `\ls rows/main/ rows/main/{csv,jsonl,parquet} diff/main/`)
	assert.Zero(t, m.Counter("files-decoded"))
	assert.Zero(t, m.Counter("parts-rendered"))
	isQuiet(t, m)

	m.Read(orders, "rows/main/all.csv")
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
			for _, table := range []string{orders, "partitions/awkward"} {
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
	status := e2e.Parse(t, []byte(e2e.Shell(t, m.Dir, `tar -c .bergfs | tar -xO .bergfs/status.json`))).(object)
	assert.Contains(t, status, "counters")
}

func TestDiffOfTwoSnapshots(t *testing.T) {
	t.Parallel()
	m := e2e.Mount(t, e2e.Warehouse)
	result := e2e.Exec(t, m.Path(orders), "diff", "-r", "at/2026-03-04/data", "at/2026-03-05/data")
	assert.Equal(t, e2e.Result{Stdout: "Only in at/2026-03-05/data: ordered_at_day=2026-03-03\n", Status: 1}, result)
	assert.Zero(t, m.Counter("files-opened"), "diff skips the files that both have")
}

func TestDuCountsASharedFileOnce(t *testing.T) {
	t.Parallel()
	m := e2e.Mount(t, e2e.Warehouse)
	sizes := map[string]int64{}
	for _, snapshot := range e2e.AnswerFor(t, orders).Snapshots {
		for _, file := range snapshot.Data {
			sizes[file.Path] = file.Size
		}
	}
	var bytes, sectors int64
	for _, size := range sizes {
		bytes, sectors = bytes+size, sectors+(size+511)/512
	}
	for flag, want := range map[string]int64{"--bytes": bytes, "--block-size=512": sectors} {
		total := e2e.Shell(t, m.Path(orders), "du -c "+flag+" snapshots/*/data | tail -n 1 | cut -f 1")
		got, err := strconv.ParseInt(strings.TrimSpace(total), 10, 64)
		require.NoError(t, err)
		assert.Equal(t, want, got, flag)
	}
}

func TestTheSourceIsNeverWritten(t *testing.T) {
	t.Parallel()
	c := copyOf(t, orders, "layout/hadoop")
	const everything = `find . -printf '%p %i %s %m %T@ %C@\n' | sort`
	before := e2e.Shell(t, c.warehouse, everything)
	m := e2e.Mount(t, c.warehouse)
	e2e.Shell(t, m.Dir, `tar -c . shop/orders/{rows/main,diff/empty..main}/. | wc -c`)
	m.Unmount()
	assert.Equal(t, before, e2e.Shell(t, c.warehouse, everything))
}
