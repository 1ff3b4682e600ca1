package sftp

import (
	"context"
	"errors"
	"io"
	"net"
	"net/netip"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/crypto/ssh"

	"bergfs/internal/fault"
	"bergfs/internal/serve/access"
)

const (
	// maxSessions is as many as OpenSSH allows on one connection.
	maxSessions = 10
	// maxHandles is how many files and directories one connection may have open.
	maxHandles = 512
	// maxBuffers is how many of one connection's reads are answered at once.
	maxBuffers = 8
)

// connection is one client's, from its login on.
type connection struct {
	Options
	client    netip.Addr
	close     context.CancelFunc
	isOpenSSH bool
	view      *access.View
	buffers   chan struct{}
	// These count what is open or not yet answered, in all of its sessions.
	sessions, handles, requests atomic.Int64
}

func (c *connection) serve(ctx context.Context, conn net.Conn) (err error) {
	defer fault.Recover(&err)
	// Closing the socket is what ends all that waits on the client.
	hangUp := func() { _ = conn.Close() }
	context.AfterFunc(ctx, hangUp)
	channels, requests, err := c.logIn(ctx, conn)
	if err != nil {
		return err
	}
	go ssh.DiscardRequests(requests)
	var running sync.WaitGroup
	defer running.Wait()
	ctx, done := c.view.Bind(ctx)
	defer done()
	context.AfterFunc(ctx, hangUp)
	c.buffers = make(chan struct{}, maxBuffers)
	for offered := range channels {
		channel, requests, isAccepted := c.accept(offered)
		if isAccepted {
			running.Go(func() { c.serveChannel(ctx, channel, requests) })
		}
	}
	return nil
}

// accept leaves the errors of a broken connection to the loop, which ends with it.
func (c *connection) accept(offered ssh.NewChannel) (ssh.Channel, <-chan *ssh.Request, bool) {
	switch {
	case offered.ChannelType() != "session":
		c.log("forward", "", errOnlySFTP, 0, time.Now())
		_ = offered.Reject(ssh.Prohibited, errOnlySFTP.Error())
	case c.sessions.Load() >= maxSessions:
		_ = offered.Reject(ssh.ResourceShortage, "too many sessions on one connection")
	default:
		channel, requests, err := offered.Accept()
		if err == nil {
			c.sessions.Add(1)
			return channel, requests, true
		}
	}
	return nil, nil, false
}

// serveChannel refuses every request but the first for SFTP.
func (c *connection) serveChannel(ctx context.Context, channel ssh.Channel, requests <-chan *ssh.Request) {
	defer c.sessions.Add(-1)
	var running sync.WaitGroup
	defer running.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	hasStarted := false
	for request := range requests {
		var subsystem struct{ Name string }
		isStart := !hasStarted && request.Type == "subsystem" && ssh.Unmarshal(request.Payload, &subsystem) == nil && subsystem.Name == "sftp"
		if request.Type == "shell" || request.Type == "exec" {
			c.log(request.Type, "", errOnlySFTP, 0, time.Now())
		}
		_ = request.Reply(isStart, nil) // If the client has left, the loop ends.
		if isStart {
			hasStarted = true
			running.Go(func() { c.runSession(ctx, channel) })
		}
	}
}

func (c *connection) runSession(ctx context.Context, channel ssh.Channel) {
	defer channel.Close()
	var exit struct{ Status uint32 }
	err := newSession(c, channel).run(ctx)
	if !errors.Is(err, io.EOF) {
		c.Monitor.Debug("a session ended", "protocol", protocolName, "client", c.client.String(), "cause", err)
		exit.Status = 1
	}
	// Without a status, scp fails in silence after it has copied everything.
	_, _ = channel.SendRequest("exit-status", false, ssh.Marshal(exit))
}

// log writes a line of the access log.
func (c *connection) log(operation, path string, err error, bytes int64, began time.Time) {
	c.Gate.Log(access.Record{
		Protocol:  protocolName,
		Client:    c.client,
		User:      c.view.User(),
		Operation: operation,
		Path:      path,
		Result:    resultOf(err),
		Bytes:     bytes,
		Began:     began,
	})
}
