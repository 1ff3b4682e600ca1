package hive

import (
	"context"
	"errors"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"bergfs/internal/catalog/internal/address"
	"bergfs/internal/catalog/internal/retry"
	"bergfs/internal/fault"
)

const (
	defaultPort = "9083"
	// maxConnections is few, as each holds one of the metastore's threads.
	maxConnections = 4
	// callTimeout ends a call whose context never would.
	callTimeout = 2 * time.Minute
	// maxIdle drops a connection before a firewall silently forgets it.
	maxIdle = time.Minute
)

// pool sends calls to the first metastore that works, and stays with it.
type pool struct {
	settings
	hosts []string
	slots *semaphore.Weighted

	mu        sync.Mutex
	preferred int
	idle      []*connection
	closed    bool
}

func newPool(uris string, s settings) (*pool, error) {
	p := &pool{settings: s, slots: semaphore.NewWeighted(maxConnections)}
	for uri := range strings.SplitSeq(uris, ",") {
		if uri = strings.TrimSpace(uri); !strings.Contains(uri, "://") {
			uri = "thrift://" + uri
		}
		a, err := address.Parse(uri)
		if err != nil || a.Scheme != "thrift" || a.Hosts == "" {
			return nil, fault.Invalid.Errorf("a metastore's URI cannot be read").
				WithRemedy("write it as thrift://host:9083, with commas between several")
		}
		p.hosts = append(p.hosts, address.WithPort(a.Hosts, defaultPort))
	}
	return p, nil
}

func (p *pool) close() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.closed = true
	p.dropIdle()
}

func (p *pool) dropIdle() {
	for _, c := range p.idle {
		_ = c.Close()
	}
	p.idle = nil
}

func (p *pool) call(ctx context.Context, m methodCall) error {
	if err := p.slots.Acquire(ctx, 1); err != nil {
		return fault.Unavailable.Errorf("waiting for the metastore: %w", err)
	}
	defer p.slots.Release(1)
	_, err := retry.Do(ctx, func() (struct{}, error) { return struct{}{}, p.tryEachHost(ctx, m) })
	return err
}

func (p *pool) tryEachHost(ctx context.Context, m methodCall) (err error) {
	p.mu.Lock()
	first := p.preferred
	p.mu.Unlock()
	for i := range p.hosts {
		// A metastore that hangs may use only its share of the time.
		timeout := callTimeout
		if deadline, ok := ctx.Deadline(); ok {
			timeout = min(timeout, time.Until(deadline)/time.Duration(len(p.hosts)-i))
		}
		index := (first + i) % len(p.hosts)
		verdict, broken := p.try(ctx, timeout, p.hosts[index], m)
		if broken == nil {
			return verdict
		}
		if err = explain(p.hosts[index], broken); errors.Is(ctx.Err(), context.Canceled) || errors.Is(broken, errTooLarge) {
			break
		}
		p.abandon(index)
	}
	return err
}

func (p *pool) try(ctx context.Context, timeout time.Duration, host string, m methodCall) (verdict, broken error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	c := p.take(host)
	needsUGI := false
	if c == nil {
		if c, broken = p.dial(ctx, host); broken != nil {
			return nil, broken
		}
		// With Kerberos, the metastore acts as whoever logged in.
		needsUGI = p.ugi != "" && p.sasl == nil
	}
	if needsUGI {
		verdict, broken = c.exchange(ctx, setUGI(p.ugi))
		if verdict != nil || broken != nil {
			_ = c.Close()
			return verdict, p.explainHangUp(ctx, c, broken)
		}
	}
	verdict, broken = c.exchange(ctx, m)
	if broken != nil || !p.put(c) {
		_ = c.Close()
		return verdict, p.explainHangUp(ctx, c, broken)
	}
	return verdict, nil
}

func (p *pool) take(host string) *connection {
	p.mu.Lock()
	defer p.mu.Unlock()
	for len(p.idle) > 0 {
		c := p.idle[len(p.idle)-1]
		if p.idle = p.idle[:len(p.idle)-1]; c.host == host && time.Since(c.lastUsed) < maxIdle {
			return c
		}
		_ = c.Close()
	}
	return nil
}

func (p *pool) put(c *connection) (kept bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if !p.closed {
		p.idle = append(p.idle, c)
	}
	return !p.closed
}

// abandon moves on from a host. Its idle connections are likely dead too.
func (p *pool) abandon(index int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.preferred == index {
		p.preferred = (index + 1) % len(p.hosts)
		p.dropIdle()
	}
}
