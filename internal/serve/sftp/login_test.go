package sftp_test

import (
	"crypto/sha256"
	"fmt"
	"io"
	"io/fs"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/crypto/ssh"

	"bergfs/internal/testing/testcorpus"
	"bergfs/internal/testing/testserve"
	"bergfs/internal/testing/testtree"
)

// impostor offers a public key of which it lacks the private half.
type impostor struct {
	ssh.Signer
	claimed ssh.PublicKey
}

func (i impostor) PublicKey() ssh.PublicKey { return i.claimed }

func TestLogins(t *testing.T) {
	key := newKey(t)
	users := "users:\n" + testserve.User("bob", "/") + testserve.User("alice", "shop/orders") + "    ssh-keys: " + string(ssh.MarshalAuthorizedKey(key.PublicKey()))
	s := listen(t, testserve.Open(t, testcorpus.Warehouse, testserve.Options{Users: users}))
	try := func(user string, methods ...ssh.AuthMethod) error {
		_, err := s.dial(ssh.ClientConfig{User: user, Auth: methods})
		return err
	}
	assert.NoError(t, try("alice", ssh.PublicKeys(newKey(t), key)))
	assert.NoError(t, try("alice", ssh.Password(testserve.Password)))
	s.logs("protocol=sftp client=127.0.0.1 user=alice operation=login path=\"\" result=ok")
	assert.Error(t, try("alice"))
	assert.Error(t, try("alice", ssh.Password("wrong")))
	s.logs("user=alice operation=login path=\"\" result=denied")
	assert.Error(t, try("alice", ssh.PublicKeys(impostor{Signer: newKey(t), claimed: key.PublicKey()})))
	assert.Error(t, try("bob", ssh.PublicKeys(key)))
	s.logs("user=bob operation=login path=\"\" result=denied")
}

func TestCiphers(t *testing.T) {
	s := serveNodes(t, versions())
	cipherOf := func(version string) string {
		preferred := ssh.Config{Ciphers: []string{ssh.CipherAES128CTR, ssh.CipherAES128GCM}}
		connection, err := s.dial(ssh.ClientConfig{Config: preferred, ClientVersion: version})
		require.NoError(t, err)
		return connection.Conn.(ssh.AlgorithmsConnMetadata).Algorithms().Read.Cipher
	}
	assert.Equal(t, ssh.CipherAES128GCM, cipherOf("SSH-2.0-OpenSSH_9.2"))
	assert.Equal(t, ssh.CipherAES128CTR, cipherOf("SSH-2.0-paramiko_2.12.0"))
}

func TestThereIsNothingButSFTP(t *testing.T) {
	s := serveNodes(t, versions())
	connection := s.logIn("anybody")
	_, err := connection.Dial("tcp", s.address)
	assert.ErrorContains(t, err, "only SFTP")
	_, err = connection.Listen("tcp", "127.0.0.1:0")
	assert.Error(t, err)
	for range 10 {
		session, err := connection.NewSession()
		require.NoError(t, err)
		assert.Error(t, session.Shell())
		assert.Error(t, session.Start("true"))
		assert.Error(t, session.RequestPty("xterm", 24, 80, nil))
		assert.Error(t, session.RequestSubsystem("other"))
	}
	_, err = connection.NewSession()
	assert.ErrorContains(t, err, "too many sessions")
}

func TestUsersSeeOnlyTheirPathsAndOnlyWhileTheyAreUsers(t *testing.T) {
	s := listen(t, testserve.Open(t, testcorpus.Warehouse, testserve.Options{Users: "users:\n" + testserve.User("alice", "shop/orders")}))
	c := s.connect("alice")
	assert.Equal(t, []string{"shop"}, c.names("/"))
	assert.Equal(t, []string{"orders"}, c.names("shop/orders/.."))
	for _, path := range []string{"shop/customers", "shop/orders/../customers", "shop/orders/current/../../../customers", "/.bergfs", "/README.txt"} {
		_, statErr := c.Lstat(path)
		_, listErr := c.ReadDir(path)
		_, realErr := c.RealPath(path)
		_, linkErr := c.ReadLink(path + "/current")
		_, openErr := c.Open(path + "/log.txt")
		for _, err := range []error{statErr, listErr, realErr, linkErr, openErr} {
			assert.ErrorIs(t, err, fs.ErrNotExist, path)
		}
	}
	for _, probe := range []string{"at/desktop.ini", "rows/current/where/Thumbs.db"} {
		_, err := c.Stat("shop/orders/" + probe)
		assert.ErrorIs(t, err, fs.ErrNotExist)
	}
	assert.Empty(t, s.Tree.Warnings())

	file, err := c.Open("shop/orders/rows/current/all.csv")
	require.NoError(t, err)
	require.NoError(t, s.SetUsers("users:\n"+testserve.User("bob", "/")))
	_ = c.Wait() // It returns once the server has hung up.
	_, err = io.ReadAll(file)
	assert.Error(t, err)
}

func TestAPartnersDrop(t *testing.T) {
	const feeds = "feeds:\n  billing: {table: shop.orders, select: order_id, split: status}\n  other: {table: shop.customers}\n"
	options := testserve.Options{Users: "users:\n" + testserve.User("partner", "billing"), Edit: testtree.WithFeeds(t, feeds)}
	c := listen(t, testserve.Open(t, testcorpus.Warehouse, options)).connect("partner")
	assert.Equal(t, []string{"billing"}, c.names("/"))
	sums := c.read("billing/current/SHA256SUMS")
	rows := 0
	for _, name := range c.names("billing/current") {
		if strings.HasSuffix(name, ".csv") {
			text := c.read("billing/current/" + name)
			assert.Contains(t, sums, fmt.Sprintf("%x  %s\n", sha256.Sum256([]byte(text)), name))
			rows += strings.Count(text, "\n") - 1
		}
	}
	assert.Len(t, testcorpus.AnswerFor(t, testcorpus.Orders).CurrentRows, rows)
}
