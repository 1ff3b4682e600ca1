package sftp

import (
	"bufio"
	"context"
	"errors"
	"net"
	"time"

	"golang.org/x/crypto/ssh"

	"bergfs/internal/fault"
	"bergfs/internal/serve/access"
)

const (
	// loginPatience lets a person check the host key and type a password.
	loginPatience = time.Minute
	// maxLoginTries leaves room for an agent that offers many keys.
	maxLoginTries = 12
	// versionPatience is lost only on a client that lets the server speak first.
	versionPatience = 500 * time.Millisecond
	openSSHVersion  = "SSH-2.0-OpenSSH"
)

// fastCiphers are all that OpenSSH is offered, as it would pick one that is half as fast.
// Other clients may know no AES-GCM, and get the library's whole list.
var fastCiphers = []string{ssh.CipherAES128GCM, ssh.CipherAES256GCM}

// viewKey finds the user's view in the permissions of a login.
type viewKey struct{}

// peekedConn is a connection whose first bytes have been looked at.
type peekedConn struct {
	net.Conn
	reader *bufio.Reader
}

func (c peekedConn) Read(p []byte) (int, error) { return c.reader.Read(p) }

// startsWith waits for no more bytes than it needs, as a client's whole version may be shorter.
func (c peekedConn) startsWith(text string) bool {
	for i := range len(text) {
		start, err := c.reader.Peek(i + 1)
		if err != nil || start[i] != text[i] {
			return false
		}
	}
	return true
}

// logIn sets the connection's view.
func (c *connection) logIn(ctx context.Context, conn net.Conn) (<-chan ssh.NewChannel, <-chan *ssh.Request, error) {
	peeked := peekedConn{Conn: conn, reader: bufio.NewReader(conn)}
	// A deadline fails only on a closed connection, as the handshake then does.
	_ = conn.SetDeadline(time.Now().Add(versionPatience))
	c.isOpenSSH = peeked.startsWith(openSSHVersion)
	began := time.Now()
	_ = conn.SetDeadline(began.Add(loginPatience))

	attempt := &login{connection: c, ctx: ctx}
	secured, channels, requests, err := ssh.NewServerConn(peeked, attempt.config())
	if err != nil {
		if attempt.hasRefusedKey {
			attempt.log(attempt.name, "denied", began)
		}
		return nil, nil, err
	}
	_ = conn.SetDeadline(time.Time{})
	c.view = secured.Permissions.ExtraData[viewKey{}].(*access.View)
	attempt.log(c.view.User(), "ok", began)
	return channels, requests, nil
}

// login is one connection's attempts to log in.
type login struct {
	*connection
	ctx context.Context
	// Clients offer keys until one fits, so a refused one is logged only if none does.
	hasRefusedKey bool
	name          string
}

func (l *login) config() *ssh.ServerConfig {
	config := &ssh.ServerConfig{
		ServerVersion:     "SSH-2.0-bergfs",
		MaxAuthTries:      maxLoginTries,
		PasswordCallback:  l.password,
		PublicKeyCallback: l.key,
		NoClientAuth:      l.Gate.Public() != nil,
		NoClientAuthCallback: func(ssh.ConnMetadata) (*ssh.Permissions, error) {
			return permit(l.Gate.Public()), nil
		},
	}
	if l.isOpenSSH {
		config.Ciphers = fastCiphers
	}
	config.AddHostKey(l.HostKey)
	return config
}

func permit(view *access.View) *ssh.Permissions {
	return &ssh.Permissions{ExtraData: map[any]any{viewKey{}: view}}
}

func (l *login) password(client ssh.ConnMetadata, password []byte) (*ssh.Permissions, error) {
	began := time.Now()
	view, err := l.Gate.Password(l.ctx, l.client, client.User(), string(password))
	if err == nil {
		return permit(view), nil
	}
	l.log(client.User(), resultOf(err), began)
	if errors.Is(err, access.ErrBusy) {
		return nil, &ssh.BannerError{Err: err, Message: "bergfs: " + err.Error() + "; " + fault.Advice(err) + "\r\n"}
	}
	return nil, err
}

// key is also asked about keys that the client has not proved to have. The library returns
// the permissions only of one that it has.
func (l *login) key(client ssh.ConnMetadata, key ssh.PublicKey) (*ssh.Permissions, error) {
	view, err := l.Gate.Key(client.User(), key)
	if err != nil {
		l.hasRefusedKey = true
		l.name = client.User()
		return nil, err
	}
	return permit(view), nil
}

func (l *login) log(user, result string, began time.Time) {
	l.Gate.Log(access.Record{Protocol: protocolName, Client: l.client, User: user, Operation: "login", Result: result, Began: began})
}
