package hdfs

import (
	"context"
	"net"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/colinmarc/hdfs/v2"

	"bergfs/internal/storage/wire"
)

const (
	// idleTimeout is short, since the library pings the NameNode every second
	// on each open connection.
	idleTimeout = 10 * time.Second
	// silenceTimeout is when a node counts as dead, so that the library tries the
	// next replica while the caller is still waiting.
	silenceTimeout = 8 * time.Second
)

// cluster keeps the idle sessions of one file system. A session serves one call
// at a time: the library's client is not safe for more, and closing its
// connections is the only way to interrupt it.
type cluster struct {
	namenodes []string
	// options is called for each new session, and so sees a renewed ticket.
	options func() (hdfs.ClientOptions, error)

	mu   sync.Mutex
	idle []*session
	// first is the NameNode to try first.
	first int
}

type session struct {
	cluster *cluster
	client  *hdfs.Client
	expiry  *time.Timer
	// life ends the NameNode's connection, and transfers those of the DataNodes.
	life, transfers context.Context
	abort           context.CancelFunc
	// cutOff is the last network error, which the library flattens to text.
	cutOff atomic.Pointer[error]
}

// lease is one call's use of a session.
type lease struct {
	*session
	// detach frees the session from the call's context, unless that has ended.
	detach       func() bool
	endTransfers context.CancelFunc
	// reading is held while a body is being read.
	reading sync.Mutex
	isOver  atomic.Bool
}

func (c *cluster) lease(ctx context.Context) *lease {
	s := c.take()
	var cancel context.CancelFunc
	s.transfers, cancel = context.WithCancel(s.life)
	return &lease{session: s, detach: context.AfterFunc(ctx, s.abort), endTransfers: cancel}
}

// end returns the session to its cluster, if it is still sound.
func (l *lease) end() {
	if l.isOver.Swap(true) {
		return
	}
	isSound := l.detach() && l.life.Err() == nil && l.reading.TryLock()
	if !isSound {
		l.abort()
		return
	}
	defer l.reading.Unlock()
	l.endTransfers()
	if l.client == nil {
		l.abort()
		return
	}
	l.cluster.keep(l.session)
}

func (c *cluster) take() *session {
	c.mu.Lock()
	defer c.mu.Unlock()
	for len(c.idle) > 0 {
		s := c.idle[len(c.idle)-1]
		c.idle = slices.Delete(c.idle, len(c.idle)-1, len(c.idle))
		if s.expiry.Stop() {
			return s
		}
	}
	s := &session{cluster: c}
	s.life, s.abort = context.WithCancel(context.Background())
	return s
}

func (c *cluster) keep(s *session) {
	c.mu.Lock()
	defer c.mu.Unlock()
	s.expiry = time.AfterFunc(idleTimeout, s.abort)
	c.idle = append(slices.DeleteFunc(c.idle, func(s *session) bool { return s.life.Err() != nil }), s)
}

// startOver drops the idle sessions, which an outage has probably cut too, and
// moves on to the next NameNode.
func (c *cluster) startOver() {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, s := range c.idle {
		s.abort()
	}
	c.idle = nil
	c.first = (c.first + 1) % len(c.namenodes)
}

func (c *cluster) addresses() []string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Concat(c.namenodes[c.first:], c.namenodes[:c.first])
}

// call runs f, connecting first if need be, and returns when ctx ends at the latest.
func call[T any](ctx context.Context, l *lease, f func(*hdfs.Client) (T, error)) (T, error) {
	value, err := wire.Await(ctx, func() (value T, err error) {
		if l.client == nil {
			if err := l.connect(); err != nil {
				return value, err
			}
		}
		return f(l.client)
	})
	if ctx.Err() != nil {
		// f may still be running.
		l.abort()
	}
	if err != nil {
		err = l.classify(ctx, err)
	}
	return value, err
}

func (s *session) connect() error {
	options, err := s.cluster.options()
	if err != nil {
		return err
	}
	options.Addresses = s.cluster.addresses()
	options.NamenodeDialFunc = func(_ context.Context, _, address string) (net.Conn, error) { return s.dial(s.life, address) }
	options.DatanodeDialFunc = func(_ context.Context, _, address string) (net.Conn, error) { return s.dial(s.transfers, address) }
	client, err := hdfs.NewClient(options)
	switch cause := s.cutOff.Load(); {
	case err == nil:
		s.client = client
		context.AfterFunc(s.life, func() { _ = client.Close() })
	case cause != nil:
		return *cause
	case options.KerberosClient != nil:
		return explainLogin(err, options.KerberosServicePrincipleName)
	}
	return err
}

// dial opens a connection that is closed when ctx ends.
func (s *session) dial(ctx context.Context, address string) (net.Conn, error) {
	conn, err := (&net.Dialer{Timeout: silenceTimeout}).DialContext(ctx, "tcp", address)
	if err != nil {
		s.cutOff.Store(&err)
		return nil, err
	}
	context.AfterFunc(ctx, func() { _ = conn.Close() })
	return watchedConn{conn, s}, nil
}

type watchedConn struct {
	net.Conn
	session *session
}

func (c watchedConn) Read(p []byte) (int, error) {
	_ = c.SetReadDeadline(time.Now().Add(silenceTimeout))
	n, err := c.Conn.Read(p)
	if err != nil {
		c.session.cutOff.Store(new(err))
	}
	return n, err
}
