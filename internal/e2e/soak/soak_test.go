//go:build soak

// Package soak looks for what grows while a mount is in use. Run it with scripts/soak.
package soak

import (
	"context"
	"flag"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"bergfs/internal/e2e"
	"bergfs/internal/testing/testtable"
)

var (
	duration = flag.Duration("duration", 3*time.Minute, "how long the readers and the writer run")
	memory   = flag.Int("memory", 96, "the mount's --memory in MiB, which is small so that its caches fill early")
)

// samples are enough for a peak in each third of the run.
const samples = 36

func TestMain(m *testing.M) { e2e.Main(m) }

func mount(t *testing.T, source string, flags ...string) *e2e.Mounted {
	return e2e.Mount(t, source, append(flags, "--memory", fmt.Sprint(*memory, "M"), "--cache-size", "32M", "--metrics", "127.0.0.1:0")...)
}

func checkPeakMemory(t *testing.T, m *e2e.Mounted) {
	status := e2e.Shell(t, "", fmt.Sprintf("cat /proc/%d/status", m.Process.Pid))
	peak, err := strconv.Atoi(regexp.MustCompile(`VmHWM:\s*(\d+) kB`).FindStringSubmatch(status)[1])
	require.NoError(t, err)
	fmt.Printf("peak resident memory: %d MiB, with --memory %dM\n", peak>>10, *memory)
	assert.LessOrEqual(t, peak>>10, *memory)
}

func TestUseLevelsOff(t *testing.T) {
	warehouse := t.TempDir()
	writers := []*writer{newWriter(t, warehouse, "local"), newWriter(t, warehouse, "remote")}
	// To read one table's data files, a plain file server is enough of an S3.
	store := httptest.NewServer(http.StripPrefix("/lake", http.FileServer(http.Dir(warehouse))))
	t.Cleanup(store.Close)
	m := mount(t, warehouse, "--refresh", "200ms", "--remap", warehouse+"/remote/data=s3://lake/remote/data",
		"-p", "s3.endpoint="+store.URL, "-p", "s3.anonymous=true")

	ctx, stop := context.WithCancel(t.Context())
	var workers sync.WaitGroup
	defer workers.Wait()
	defer stop()
	reads := map[string]*atomic.Int64{}
	for name := range readers {
		reads[name] = new(atomic.Int64)
	}
	for _, w := range writers {
		workers.Go(func() { w.run(ctx) })
		for name, read := range readers {
			workers.Go(func() { keepReading(t, ctx, w, m.Path(filepath.Base(w.Dir)), read, reads[name]) })
		}
	}

	history := newHistory(t, m)
	for i := 0; i < samples && !t.Failed(); i++ {
		time.Sleep(*duration / samples)
		history.sample()
	}
	stop()
	workers.Wait()
	require.False(t, t.Failed())
	fmt.Println("commits:", writers[0].commits+writers[1].commits)
	for name, count := range reads {
		fmt.Printf("checked reads of %s: %d\n", name, count.Load())
		assert.Positive(t, count.Load(), name)
	}
	history.checkLevel()
	checkPeakMemory(t, m)
	assert.Positive(t, m.Counter("remote-fetched-bytes"))
	e2e.Eventually(t, "no file is left open", func() bool {
		open, served := history.scrape()["bergfs_open_files"]
		return served && open == 0
	})
}

func TestFindOverAThousandSnapshots(t *testing.T) {
	const snapshots, commitsPerMerge = 1000, 25
	table := testtable.New(t, t.TempDir(), testtable.Options{})
	table.Transaction(func() {
		for i := range snapshots {
			table.Commit(testtable.Change{Add: []testtable.Data{{Rows: []testtable.Row{{"id": i}}}}, RewriteManifests: i%commitsPerMerge == 0})
		}
	})
	m, started := mount(t, table.Dir), time.Now()
	// Not e2e.Shell, which is too impatient for half a million files. -size makes find stat each.
	output, err := exec.CommandContext(t.Context(), "find", m.Dir, "-name", "*.parquet", "-size", "+0", "-printf", ".").CombinedOutput()
	require.NoError(t, err, strings.Trim(string(output), "."))
	assert.Equal(t, snapshots*(snapshots+1)/2, len(output))
	fmt.Printf("find saw %d data files in %s\n", len(output), time.Since(started).Round(time.Second))
	checkPeakMemory(t, m)
}
