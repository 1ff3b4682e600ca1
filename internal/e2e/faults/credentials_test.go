package faults

import (
	"io"
	"net/http"
	"os"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"bergfs/internal/e2e"
	"bergfs/internal/storage"
)

func TestAMountOutlivesItsTokens(t *testing.T) {
	t.Parallel()
	c := newCatalog(t, policy{vends: true}, customers, vectors)
	m := c.mount()
	checkTable(t, m.Path(customers), customers)
	c.expireTokens()
	checkTable(t, m.Path(vectors), vectors)
	assert.Len(t, c.seen("/oauth/tokens"), 2)
	assert.NotContains(t, m.Log(), "level=ERROR")
}

func TestVendedCredentialsAreRenewedUnderAnOpenFile(t *testing.T) {
	t.Parallel()
	c := newCatalog(t, policy{vends: true})
	c.store.addLarge()
	c.register(largeTable.metadata, strings.Split(large, "/")...)
	m := c.mount("--refresh", "1h")
	path, location := onlyDataFile(t, m, large)
	file, want := open(t, path), c.store.get(location)
	readAt := func(offset int) error {
		got := make([]byte, 100)
		_, err := file.ReadAt(got, int64(offset))
		assert.True(t, err != nil || string(got) == string(want[offset:offset+len(got)]))
		return err
	}
	require.NoError(t, readAt(0))

	c.store.expireKeys()
	c.expireTokens()
	require.NoError(t, readAt(len(want)/4))

	c.store.expireKeys()
	c.stop()
	assert.ErrorIs(t, readAt(len(want)/2), syscall.EIO, "nobody is there to renew them")
	c.start()
	c.suffer(status(http.StatusForbidden))
	e2e.Eventually(t, "the refusal shows", func() bool { return os.IsPermission(read(path)) })

	c.heal()
	e2e.Eventually(t, "it has recovered", func() bool { return readAt(len(want)/2) == nil })
	got, err := io.ReadAll(file)
	require.NoError(t, err)
	assert.True(t, string(got) == string(want))
}

func TestNoSecretIsShown(t *testing.T) {
	t.Parallel()
	c := newCatalog(t, policy{vends: true, config: fields{"s3.secret-access-key": secretMark + "config", "s3.access-key-id": "CONFIG"}}, customers, vectors)
	m := mount(t, c.URL+"?credential=reader:"+clientSecret, "-p", "header.X-Api-Key="+secretMark+"header", "-p", "tokn="+secretMark+"typo",
		"--cache-dir", t.TempDir())
	require.DirExists(t, m.Path(vectors, "snapshots"))
	e2e.Shell(t, m.Path(customers), "cat rows/current/all.csv")
	c.store.suffer(status(http.StatusForbidden))
	assert.ErrorIs(t, read(m.Path(vectors, "rows/current/all.csv")), syscall.EACCES)
	c.suffer(status(http.StatusBadRequest))
	assert.Error(t, list(m.Path("shop")))
	c.store.heal()
	c.heal()
	e2e.Eventually(t, "it has recovered", func() bool {
		return read(m.Path(vectors, "rows/current/all.csv")) == nil && list(m.Path("shop")) == nil
	})

	shown := e2e.Shell(t, m.Dir, `cat /proc/mounts; find . -printf '%p %l\n' -type f -exec cat {} +; cat */*/rows/current/*.*`)
	require.Contains(t, shown, "request failed")
	assert.Empty(t, regexp.MustCompile(".*"+secretMark+".*").FindAllString(shown, -1))
}

// stranger is a server that nobody told bergfs about. It must hear nothing.
func stranger(t *testing.T) *proxy {
	p := newProxy(t, http.NotFoundHandler())
	t.Cleanup(func() {
		for _, r := range p.seen("") {
			t.Errorf("another host was sent %s %s with %v", r.Method, r.URL, r.Header)
		}
	})
	return p
}

func TestMetadataCannotSendCredentialsElsewhere(t *testing.T) {
	t.Parallel()
	other, c := stranger(t), newCatalog(t, policy{}, customers)
	metadata := string(c.store.get(metadataOf(t, customers)))
	lists := map[string]string{
		"http": other.URL, "s3": "s3://" + other.address, "gs": "gs://" + other.address,
		"abfs": "abfs://lake@" + other.address, "wasb": "wasb://" + other.address + "/lake",
	}
	for name, place := range lists {
		location := "s3://lake/" + customers + "/metadata/" + name + ".metadata.json"
		c.store.put(location, regexp.MustCompile(`s3://[^"]*/snap-[^"]*`).ReplaceAll([]byte(metadata), []byte(place+"/list.avro")))
		c.register(location, "bad", name)
	}
	c.store.put(metadataOf(t, customers), []byte(strings.Replace(metadata, `"properties":{`, `"properties":{"s3.endpoint":"`+other.URL+`",`, 1)))

	m := c.mount(e2e.Properties(storage.Properties{
		"gcs.service.host": c.store.URL, "gcs.oauth2.token": secretMark + "google",
		"adls.account-host": c.store.URL, "adls.blob-storage-scheme": "http", "adls.account-name": "own", "adls.sas-token": "sig=" + secretMark + "azure",
	})...)
	for name := range lists {
		assert.Error(t, list(m.Path("bad", name, "current/data")), name)
		assert.Contains(t, m.Log(), lists[name]+"/list.avro")
	}
	require.Contains(t, m.Read(customers, "metadata.json"), other.URL)
	checkTable(t, m.Path(customers), customers)
}

func TestServersCannotSendCredentialsElsewhere(t *testing.T) {
	t.Parallel()
	other := stranger(t)
	elsewhere := fields{
		"uri": other.URL, "oauth2-server-uri": other.URL, "client.refresh-credentials-endpoint": other.URL,
		"s3.endpoint": other.URL, "s3.proxy-uri": other.URL,
	}
	redirect := func(w http.ResponseWriter, r *http.Request, _ http.Handler, _ <-chan struct{}) {
		http.Redirect(w, r, other.URL+r.URL.RequestURI(), http.StatusTemporaryRedirect)
	}
	for _, vends := range []bool{false, true} {
		c := newCatalog(t, policy{vends: vends, overrides: elsewhere, config: elsewhere}, customers, vectors, nested)
		m := c.mount()
		path, location := onlyDataFile(t, m, customers)
		c.expireTokens()
		if vends {
			c.store.expireKeys()
		}
		checkBytes(t, path, c.store.get(location))

		c.store.suffer(redirect)
		assert.ErrorIs(t, list(m.Path(vectors, "current/data")), syscall.EIO)
		c.suffer(redirect)
		assert.ErrorIs(t, stat(m.Path(nested)), syscall.EACCES)
	}
}
