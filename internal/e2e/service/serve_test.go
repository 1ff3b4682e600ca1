package service

import (
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/crypto/bcrypt"

	"bergfs/internal/e2e"
	"bergfs/internal/testing/testcorpus"
	"bergfs/internal/testing/testserve"
)

func TestTheServedDemoPrintsACommandThatWorks(t *testing.T) {
	t.Parallel()
	e2e.NeedProgram(t, "curl")
	scratch := t.TempDir()
	command := exec.Command(e2e.Program, "demo", "--serve", "--http", "127.0.0.1:0")
	command.Env = append(os.Environ(), "TMPDIR="+scratch)
	demo := startServing(t, command)
	rows := e2e.Shell(t, "", demo.find(`  (curl .*)`)+" --silent --noproxy '*'")
	assert.Len(t, e2e.Lines(rows), 1+len(e2e.AnswerFor(t, testcorpus.Orders).CurrentRows))

	client := demo.client(nil)
	assert.Equal(t, http.StatusUnauthorized, client.Get("/").Status)
	assert.NotEmpty(t, client.Read(demo.find(`HTTP: http://[^/]+(\S+)`)))
	demo.stop()
	assert.Empty(t, e2e.List(t, scratch), "the demo removes all that it made")
}

func TestTheDemoEitherMountsOrServes(t *testing.T) {
	t.Parallel()
	for flags, want := range map[string]string{
		"--public":                   "--public goes with --serve",
		"--serve --daemon":           "--serve mounts nothing",
		"--serve --tls-cert one.pem": "go together",
	} {
		result := e2e.Run(t, append([]string{"demo"}, strings.Fields(flags)...)...)
		assert.NotZero(t, result.Status, flags)
		assert.Contains(t, result.Stderr, want, flags)
	}
}

func TestHangupReadsUsersFeedsAndTheCertificate(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	write := func(name, text string) { testcorpus.Write(t, filepath.Join(dir, name), []byte(text)) }
	write("users", "users:\n"+testserve.User("alice", "billing"))
	write("feeds", "feeds:\n  billing: {table: shop.orders, select: order_id}\n")
	trust := testserve.WriteCertificate(t, dir+"/cert", dir+"/key")
	server := serve(t, "serve", e2e.Warehouse, "--users", dir+"/users", "--feeds", dir+"/feeds", "--tls-cert", dir+"/cert", "--tls-key", dir+"/key")
	const file = "/files/billing/current/all.csv"
	assert.Regexp(t, "^order_id\n", server.client(trust).As("alice").Read(file))

	write("users", "users:\n"+testserve.User("bob", "billing"))
	write("feeds", "feeds:\n  billing: {table: shop.orders, select: status}\n")
	trust = testserve.WriteCertificate(t, dir+"/cert", dir+"/key")
	server.hangUp()
	assert.Regexp(t, "^status\n", server.client(trust).As("bob").Read(file))
	assert.Equal(t, http.StatusUnauthorized, server.client(trust).As("alice").Get(file).Status)

	for _, name := range []string{"users", "feeds", "cert"} {
		write(name, "wrong: 1\n")
	}
	server.hangUp()
	assert.Regexp(t, "^status\n", server.client(trust).As("bob").Read(file))
	assert.Equal(t, 3, strings.Count(server.said(), "level=ERROR"), server.said())
	server.stop()
	assert.Contains(t, server.said(), "user=bob operation=GET path="+file)
}

func TestMetricsOfAServer(t *testing.T) {
	t.Parallel()
	server := serve(t, "serve", e2e.Warehouse, "--public", "--metrics", "127.0.0.1:0")
	server.client(nil).Read("/files/shop/customers/rows/current/all.csv")
	got := scrape(t, server.find(`metrics=(\S+)`))
	assert.Subset(t, got, map[string]float64{"bergfs_metadata_files_read_total": 1, "bergfs_errors_total": 0})
	assert.Positive(t, got[`bergfs_request_duration_seconds_count{op="http GET"}`])
}

func TestAServerThatMustNotStart(t *testing.T) {
	t.Parallel()
	taken, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer taken.Close()
	users := filepath.Join(t.TempDir(), "users.yaml")
	testcorpus.Write(t, users, []byte("users:\n  alice:\n    path: shop\n"))
	for flags, want := range map[string]string{
		"--http :0":                                            "--tls-cert",
		"--http 0.0.0.0:0 --public":                            "--behind-proxy",
		"--s3 :0":                                              "--tls-cert",
		"--http " + taken.Addr().String():                      "a free address",
		"--http 127.0.0.1":                                     "write it like",
		"--http 0 --users " + users:                            "users.yaml: line 3",
		"--http 0 --users " + users + ".gone":                  "the users file cannot be read",
		"--http 0 --users=":                                    "name a file",
		"--http 0 --public --users " + users:                   "cannot go with --users",
		"--http 0 --tls-cert " + users:                         "go together",
		"--http 0 --tls-cert " + users + " --tls-key " + users: "PEM",
	} {
		result := e2e.Run(t, append([]string{"serve", e2e.Warehouse}, strings.Fields(flags)...)...)
		assert.NotZero(t, result.Status, flags)
		assert.Contains(t, result.Stderr, want, flags)
		assert.Empty(t, result.Stdout, flags)
	}
}

func TestThePasswordCommand(t *testing.T) {
	t.Parallel()
	for _, input := range []string{`größe 1`, `\xef\xbb\xbfgröße 1\r\n`} {
		hash := strings.TrimSpace(e2e.Shell(t, "", "printf '"+input+"' | bergfs password"))
		assert.NoError(t, bcrypt.CompareHashAndPassword([]byte(hash), []byte("größe 1")), input)
	}
	for _, input := range []string{``, `two\nlines`, strings.Repeat("a", 73)} {
		result := e2e.Exec(t, "", "bash", "-c", "printf '"+input+"' | bergfs password")
		assert.Equal(t, 1, result.Status, input)
		assert.Contains(t, result.Stderr, "remedy", input)
	}
}

func TestTheServingUnitStartsAndStops(t *testing.T) {
	t.Parallel()
	socket, err := net.ListenUnixgram("unixgram", &net.UnixAddr{Name: filepath.Join(t.TempDir(), "notify")})
	require.NoError(t, err)
	defer socket.Close()
	systemd := &unit{t: t, socket: socket}
	state := t.TempDir()
	line := regexp.MustCompile(`(?m)^ExecStart=/usr/bin/(.*)$`).FindSubmatch(e2e.Read(t, e2e.Root("scripts/packaging/bergfs-serve@.service")))
	require.NotNil(t, line)
	command := exec.Command("sh", "-c", "exec "+string(line[1]))
	command.Env = append(os.Environ(), "SOURCE="+e2e.Warehouse, "OPTIONS=--http 0 --sftp 0", "CACHE_DIRECTORY="+t.TempDir(),
		"STATE_DIRECTORY="+state, "NOTIFY_SOCKET="+socket.LocalAddr().String())

	server := startServing(t, command)
	assert.Equal(t, "READY=1", systemd.notification())
	assert.Equal(t, "ok\n", server.client(nil).Read("/healthz"))
	assert.NotEmpty(t, e2e.List(t, state), "the host key is in the unit's own directory")
	server.stop()
	assert.Equal(t, "STOPPING=1", systemd.notification())
}

func TestThePageOnServingHasEveryFlag(t *testing.T) {
	t.Parallel()
	pages := string(e2e.Read(t, e2e.Root("docs/serving.md"))) + string(e2e.Read(t, e2e.Root("docs/operations.md")))
	flags := regexp.MustCompile(`(?m)^ {6}(--[\w-]+)`).FindAllStringSubmatch(e2e.Run(t, "serve", "--help").Stdout, -1)
	require.NotEmpty(t, flags)
	for _, flag := range flags {
		assert.Contains(t, pages, "`"+flag[1])
	}
}
