package tree

import (
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"

	"bergfs/internal/e2e"
	"bergfs/internal/testing/testcorpus"
)

// resolves checks times under each directory that takes them.
func resolves(t *testing.T, table string, spellings map[string][]string) {
	t.Helper()
	for id, times := range spellings {
		for _, text := range times {
			assert.Equal(t, "../snapshots/"+id, readlink(t, table+"/at/"+text), text)
			assert.Equal(t, id, readlink(t, table+"/rows/@"+text), text)
			assert.Equal(t, "empty.."+id, readlink(t, table+"/diff/empty..@"+text), text)
		}
	}
}

func TestTimezone(t *testing.T) {
	t.Parallel()
	for zone, spellings := range map[string]map[string][]string{
		"Europe/Berlin": {
			testcorpus.Load3:     {"2026-03-05T17:45:31.227", "2026-03-05T17:00"},
			testcorpus.Deletion:  {"2026-03-05T17:45:31.228", "2026-03-05T16:46Z", "2026-03-05 16:46 UTC", "1772729132"},
			testcorpus.Compacted: {"2026-10-25T02:30+01:00"},
		},
		"-10:00": {testcorpus.Load3: {"2026-03-04", "20260304"}, testcorpus.Deletion: {"2026-03-05T06:46"}},
	} {
		m := e2e.Mount(t, e2e.Warehouse, "--timezone", zone)
		resolves(t, m.Path(testcorpus.Orders), spellings)
		assert.Equal(t, "2026-03-02T09:00:00.000Z", m.List(testcorpus.Orders, "at")[0])
		if zone == "Europe/Berlin" {
			failsAloud(t, m, lookingUp(m.Path(testcorpus.Orders, "at/2026-10-25T02:30")), syscall.EINVAL, zone, "offset")
			failsAloud(t, m, lookingUp(m.Path(testcorpus.Orders, "at/2026-03-29T02:30")), syscall.EINVAL, zone, "offset")
		}
	}
}
