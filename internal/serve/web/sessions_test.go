package web_test

import (
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"bergfs/internal/testing/testcorpus"
	"bergfs/internal/testing/testserve"
)

func TestALoginIsNeeded(t *testing.T) {
	t.Parallel()
	server, client := serve(t, testcorpus.Warehouse, testserve.Options{Users: "users:\n" + testserve.User("alice", "/")})
	for _, path := range []string{"/", "/files/", orders + "log.txt", orders + "nothing", "/files/?token=" + testserve.S3Secret} {
		answer := client.Get(path)
		assert.Equal(t, http.StatusUnauthorized, answer.Status, path)
		assert.Contains(t, answer.Header.Get("WWW-Authenticate"), "Basic")
	}
	assert.Equal(t, "ok\n", client.Read("/healthz"))
	assert.NotEmpty(t, client.As("alice").Read(orders+"log.txt"))
	server.AwaitLog("client=127.0.0.1 user=alice operation=GET path=" + orders + "log.txt result=200")

	unknown := client.As("hunter2").Get(orders)
	client.User = "alice"
	client.Password = "wrong"
	wrong := client.Get(orders)
	assert.Equal(t, http.StatusUnauthorized, wrong.Status)
	assert.Equal(t, wrong.Body, unknown.Body)
	server.AwaitLog("user=alice operation=GET path=" + orders + " result=401")
	for _, secret := range []string{"hunter2", testserve.Password, testserve.S3Secret} {
		assert.NotContains(t, server.Log(), secret)
	}
}

func TestTheSecretsOfARun(t *testing.T) {
	t.Parallel()
	server, client := serve(t, testcorpus.Warehouse, testserve.Options{})
	secrets := server.Gate.Secrets()
	assert.Equal(t, http.StatusUnauthorized, client.Get(orders).Status)
	assert.Equal(t, http.StatusUnauthorized, client.Get(orders+"?token=WRONG").Status)
	assert.Contains(t, client.Read(orders+"rows/main/all.csv?token="+secrets.Password), "order_id", "the token outlasts a redirect")

	client.StaysPut = true
	opened := client.Get("//other.example/?token="+secrets.Password, "Accept", "text/html", "Sec-Fetch-Mode", "navigate")
	assert.Equal(t, "/other.example/", opened.Header.Get("Location"), "a browser loses the token, and stays on this host")
	cookie, err := http.ParseSetCookie(opened.Header.Get("Set-Cookie"))
	require.NoError(t, err)
	assert.True(t, cookie.HttpOnly)
	assert.Equal(t, http.StatusOK, client.Get(orders, "Cookie", cookie.Name+"="+cookie.Value).Status)
	assert.Equal(t, http.StatusUnauthorized, client.Get(orders, "Cookie", cookie.Name+"=").Status)

	client.User = secrets.Name
	client.Password = secrets.Password
	assert.Equal(t, http.StatusOK, client.Get(orders).Status)
	assert.NotContains(t, server.Log(), secrets.Password)
}

func TestARemovedUserLosesTheirDownload(t *testing.T) {
	t.Parallel()
	start := strings.Repeat("1\n", 40_000)
	resume := make(chan struct{})
	bob := testserve.User("bob", "/")
	files := map[string]*scriptedFile{"a.csv": pausing(start, "2\n", resume)}
	server, client := serveFiles(t, testserve.Options{Users: "users:\n" + bob + testserve.User("alice", "/")}, files)
	removed := client.As("alice").Open("/files/a.csv")
	kept := client.As("bob").Open("/files/a.csv")

	require.NoError(t, server.SetUsers("users:\n"+bob))
	_, err := io.ReadAll(removed)
	assert.Error(t, err)
	assert.Equal(t, http.StatusUnauthorized, client.As("alice").Get("/files/").Status)
	close(resume)
	assert.Equal(t, start+"2\n", readRest(t, kept))
}
