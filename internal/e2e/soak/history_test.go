//go:build soak

package soak

import (
	"fmt"
	"io"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"bergfs/internal/e2e"
)

// growth is how far a late peak may be above an earlier one, before a figure's slack.
const growth = 1.15

// figures must level off. The slack is what busy readers add by chance.
var figures = []struct {
	title, metric string
	unit, slack   float64
}{
	{"resident MiB", "process_resident_memory_bytes", 1 << 20, 4},
	{"heap MiB", "go_memstats_heap_alloc_bytes", 1 << 20, 4},
	{"metadata MiB", "bergfs_memory_cache_bytes", 1 << 20, 1},
	{"goroutines", "go_goroutines", 1, 40},
	{"descriptors", "process_open_fds", 1, 20},
	{"inodes", "bergfs_inodes", 1, 500},
	{"cache MiB", "bergfs_disk_cache_bytes", 1 << 20, 1},
}

// history holds what --metrics has said, by figure.
type history struct {
	t       *testing.T
	url     string
	started time.Time
	values  map[string][]float64
}

func newHistory(t *testing.T, m *e2e.Mounted) *history {
	address := regexp.MustCompile(`metrics=(\S+)\n`)
	e2e.Eventually(t, "the log names the metrics", func() bool { return address.MatchString(m.Log()) })
	fmt.Printf("%8s", "time")
	for _, figure := range figures {
		fmt.Printf("%14s", figure.title)
	}
	fmt.Println()
	return &history{t, address.FindStringSubmatch(m.Log())[1], time.Now(), map[string][]float64{}}
}

func (h *history) scrape() map[string]float64 {
	response, err := http.Get(h.url)
	require.NoError(h.t, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	require.NoError(h.t, err)
	metrics := map[string]float64{}
	for _, line := range e2e.Lines(text) {
		name, value, _ := strings.Cut(line, " ")
		metrics[name], _ = strconv.ParseFloat(value, 64)
	}
	return metrics
}

func (h *history) sample() {
	metrics := h.scrape()
	fmt.Printf("%8s", time.Since(h.started).Round(time.Second))
	for _, figure := range figures {
		require.Contains(h.t, metrics, figure.metric)
		value := metrics[figure.metric] / figure.unit
		h.values[figure.title] = append(h.values[figure.title], value)
		fmt.Printf("%14.0f", value)
	}
	fmt.Println()
}

// checkLevel compares the last third of the run with the rest. Steady growth from
// nothing would put its peak half as high again.
func (h *history) checkLevel() {
	for _, figure := range figures {
		values := h.values[figure.title]
		cut := len(values) * 2 / 3
		early, late := slices.Max(values[:cut]), slices.Max(values[cut:])
		fmt.Printf("peak %s: %.0f, and in the last third %.0f\n", figure.title, early, late)
		assert.LessOrEqual(h.t, late, early*growth+figure.slack, "%s did not level off; if a cache is still filling, run for longer", figure.title)
	}
}
