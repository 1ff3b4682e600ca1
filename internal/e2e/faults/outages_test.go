package faults

import (
	"io"
	"net/http"
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"bergfs/internal/e2e"
)

func TestPassingFaultsGoUnnoticed(t *testing.T) {
	t.Parallel()
	together(t, map[string]mishap{
		"reset": reset, "short body": cut(0.9),
		"429": status(http.StatusTooManyRequests), "500": status(http.StatusInternalServerError), "503": status(http.StatusServiceUnavailable),
	}, func(t *testing.T, m mishap) {
		c := newCatalog(t, policy{}, vectors)
		c.store.suffer(everyOther(m))
		c.suffer(everyOther(m))
		mounted := c.mount("--refresh", "1h")
		checkTable(t, mounted.Path(vectors), vectors)
		assert.NotContains(t, mounted.Log(), "level=ERROR")
	})
}

func TestAStalledRequestIsMadeAgain(t *testing.T) {
	t.Parallel()
	together(t, map[string]mishap{"no answer": stall, "half a body": freeze(0.5)}, func(t *testing.T, m mishap) {
		s := newStore(t, customers)
		mounted := mount(t, "s3://lake/", s.flags("--timeout", "10s")...)
		path, location := onlyDataFile(t, mounted, customers)
		s.suffer(everyOther(m))
		checkBytes(t, path, s.get(location))
		assert.Positive(t, mounted.Counter("remote-retries"))
	})
}

// recentErrors does not stat the file first, as failing read-ahead may still add to it.
func recentErrors(t *testing.T, m *e2e.Mounted) string {
	text, err := os.ReadFile(m.Path(".bergfs/errors.log"))
	require.NoError(t, err)
	return string(text)
}

// outage is a way for a server to stop serving. Without a mishap, it is not running.
type outage struct {
	mishap mishap
	errno  syscall.Errno
}

var outages = map[string]outage{
	"stall":   {stall, syscall.EIO},
	"reset":   {reset, syscall.EIO},
	"503":     {status(http.StatusServiceUnavailable), syscall.EIO},
	"restart": {nil, syscall.EIO},
	"denial":  {status(http.StatusForbidden), syscall.EACCES},
}

// check has probes fail during the outage, and waits for them to pass after it. In
// between it reads a cached snapshot, unless access to that has been refused.
func (o outage) check(t *testing.T, p *proxy, m *e2e.Mounted, probes map[string]func() error) {
	cached := map[string][]byte{}
	id := currentOf(t, vectors)
	for _, path := range append(e2e.FilesUnder(t, m.Path(vectors, "snapshots", id, "data")), m.Path(vectors, "rows", id, "all.csv")) {
		cached[path] = e2e.Read(t, path)
	}

	if o.mishap == nil {
		p.stop()
	} else {
		p.suffer(o.mishap)
	}
	together(t, probes, func(t *testing.T, probe func() error) { assert.ErrorIs(t, probe(), o.errno) })
	if o.errno == syscall.EIO {
		for path, data := range cached {
			checkBytes(t, path, data)
		}
		// These rows have not been rendered yet.
		assert.Equal(t, e2e.BagOf(t, e2e.AnswerFor(t, vectors).Snapshots[id].Rows), e2e.BagOf(t, e2e.Lines(e2e.Read(t, m.Path(vectors, "rows", id, "all.jsonl")))))
	}
	errors := recentErrors(t, m)
	assert.Regexp(t, `level=ERROR .*path=.* cause=.* remedy=`, errors)
	assert.NotContains(t, errors, secretMark)

	if p.heal(); o.mishap == nil {
		p.start()
	}
	for name, probe := range probes {
		e2e.Eventually(t, name+" works again", func() bool { return probe() == nil })
	}
	// The probes began a check of this table in the background, which may fail after them.
	e2e.Eventually(t, "the table is found again", func() bool { return list(m.Path(customers, "snapshots")) == nil })
	checkTable(t, m.Path(customers), customers)
}

func TestOutageOfAStore(t *testing.T) {
	t.Parallel()
	together(t, outages, func(t *testing.T, o outage) {
		s := newStore(t, customers, vectors, nested, "py/refs")
		m := mount(t, "s3://lake/", s.flags("--timeout", shortTimeout)...)
		dataFile, _ := onlyDataFile(t, m, customers)
		snapshot, rows := m.Path(nested, "snapshots", currentOf(t, nested)), m.Path(customers, "rows", currentOf(t, customers))
		require.DirExists(t, snapshot)
		require.DirExists(t, rows)
		o.check(t, s.proxy, m, map[string]func() error{
			"finding a table":   func() error { return stat(m.Path("py/refs/current")) },
			"listing data":      func() error { return list(snapshot + "/data") },
			"reading data":      func() error { return read(dataFile) },
			"reading rows":      func() error { return read(rows + "/all.csv") },
			"listing the mount": func() error { return list(m.Dir) },
		})
	})
}

func TestOutageOfACatalog(t *testing.T) {
	t.Parallel()
	together(t, outages, func(t *testing.T, o outage) {
		c := newCatalog(t, policy{vends: true}, customers, vectors, nested)
		m := c.mount("--timeout", shortTimeout)
		require.DirExists(t, m.Path(customers, "snapshots"))
		o.check(t, c.proxy, m, map[string]func() error{
			"finding a table":     func() error { return stat(m.Path(nested, "current")) },
			"listing a namespace": func() error { return list(m.Path("shop")) },
		})
	})
}

func TestAnOutageLeavesNoTraceInVersions(t *testing.T) {
	t.Parallel()
	s := newStore(t, customers)
	m := mount(t, "s3://lake/", s.flags("--timeout", shortTimeout, "--refresh", "1h")...)
	m.Read(customers, "metadata.json")
	s.suffer(only(".metadata.json", status(http.StatusServiceUnavailable)))
	require.ErrorIs(t, list(m.Path(customers, "versions")), syscall.EIO)
	s.heal()
	e2e.Eventually(t, "versions/ is listed", func() bool { return list(m.Path(customers, "versions")) == nil })
}

func TestOutageInTheMiddleOfAFile(t *testing.T) {
	t.Parallel()
	together(t, map[string]mishap{"stall": stall, "no body": cut(0), "silent body": freeze(0)}, func(t *testing.T, outage mishap) {
		s := newLargeStore(t)
		m := mount(t, "s3://lake/", s.flags("--timeout", shortTimeout)...)
		path, location := onlyDataFile(t, m, large)
		file, want := open(t, path), s.get(location)
		got := make([]byte, 1000)
		_, err := io.ReadFull(file, got)
		require.NoError(t, err)

		s.suffer(outage)
		more, err := io.ReadAll(file)
		require.ErrorIs(t, err, syscall.EIO)
		assert.Equal(t, 1, strings.Count(e2e.Lines(recentErrors(t, m))[0], location), "an error names its object once")

		s.heal()
		got = append(got, more...)
		e2e.Eventually(t, "the same handle reads on", func() bool {
			more, err := io.ReadAll(file)
			got = append(got, more...)
			return err == nil
		})
		assert.True(t, string(got) == string(want))
	})
}

func TestWrongSettingsFailTheMount(t *testing.T) {
	t.Parallel()
	c := newCatalog(t, policy{}, customers)
	frozen := newStore(t)
	frozen.suffer(stall)
	type attempt struct {
		source, message string
		flags           []string
	}
	together(t, map[string]attempt{
		"a wrong secret":    {c.URL, "invalid_client", []string{"-p", "credential=reader:" + secretMark + "wrong"}},
		"an expired token":  {c.URL, "has expired", []string{"-p", "token=" + secretMark + "old"}},
		"no login":          {c.URL, "HTTP 401", nil},
		"a store's URL":     {c.store.URL, "HTTP 400", nil},
		"an expired key":    {"s3://lake/", "ExpiredToken", c.store.flags("-p", "s3.session-token="+secretMark+"old")},
		"a catalog's URL":   {"s3://lake/", "nothing at s3://lake", c.store.flags("-p", "s3.endpoint="+c.URL)},
		"a silent store":    {"s3://lake/", "--timeout", frozen.flags("--timeout", "1s")},
		"a silent catalog":  {frozen.URL, "--timeout", []string{"--timeout", "1s"}},
		"a key in the path": {"s3://id:" + secretMark + "key@lake/", "lake", c.store.flags()},
	}, func(t *testing.T, a attempt) {
		e2e.NeedFUSE(t)
		dir := t.TempDir()
		result := e2e.Run(t, append([]string{"mount", a.source, dir, "--timeout", endlessTimeout}, a.flags...)...)
		assert.Equal(t, 1, result.Status)
		assert.Contains(t, result.Stderr, a.message)
		assert.Contains(t, result.Stderr, "remedy")
		assert.NotContains(t, result.Stderr, secretMark)
		assert.NoError(t, os.Remove(dir))
	})
}
