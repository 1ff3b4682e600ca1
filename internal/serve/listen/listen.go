// Package listen accepts a bounded number of connections, for any protocol.
package listen

import (
	"net"
	"net/netip"
	"sync"
)

const (
	// MaxConnections is how many one listener holds open.
	MaxConnections = 1024
	// A subscriber has a whole IPv6 network of this many bits.
	subscriberBits = 64
)

// Limits bound a listener's connections.
type Limits struct {
	Total int
	// EachClient keeps one client from taking all. It does not apply to loopback.
	EachClient int
	// OnRefusal is told of a connection past a limit before it is closed, and must not wait.
	OnRefusal func(net.Conn)
}

// Limit returns a listener that closes at once the connections that are past the limits.
func Limit(listener *net.TCPListener, limits Limits) net.Listener {
	return &limited{TCPListener: listener, limits: limits, open: map[netip.Prefix]int{}}
}

type limited struct {
	*net.TCPListener
	limits Limits

	mu    sync.Mutex
	total int
	open  map[netip.Prefix]int
}

func (l *limited) Accept() (net.Conn, error) {
	for {
		conn, err := l.AcceptTCP()
		if err != nil {
			return nil, err
		}
		client := Client(conn.RemoteAddr().String())
		if l.admit(client) {
			return &counted{TCPConn: conn, release: sync.OnceFunc(func() { l.release(client) })}, nil
		}
		l.limits.OnRefusal(conn)
		_ = conn.Close() // Nothing was promised to it.
	}
}

func (l *limited) admit(client netip.Addr) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	network := Network(client)
	if l.total >= l.limits.Total || !client.IsLoopback() && l.open[network] >= l.limits.EachClient {
		return false
	}
	l.total++
	l.open[network]++
	return true
}

func (l *limited) release(client netip.Addr) {
	l.mu.Lock()
	defer l.mu.Unlock()
	network := Network(client)
	l.total--
	l.open[network]--
	if l.open[network] == 0 {
		delete(l.open, network)
	}
}

// counted keeps the methods of a TCP connection, which sendfile needs.
type counted struct {
	*net.TCPConn
	release func()
}

func (c *counted) Close() error {
	c.release()
	return c.TCPConn.Close()
}

// Client returns the address in a text such as 192.0.2.1:4711, or the zero Addr.
func Client(remote string) netip.Addr {
	address, _ := netip.ParseAddrPort(remote)
	return address.Addr().Unmap()
}

// Network returns the addresses that count as one client.
func Network(client netip.Addr) netip.Prefix {
	// The only error is for a length that the address does not have.
	network, _ := client.Prefix(min(client.BitLen(), subscriberBits))
	return network
}
