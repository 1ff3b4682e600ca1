package testserver

import (
	"context"
	"io"
	"net"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"bergfs/internal/storage"
)

// hangTimeout is when a call whose context has ended counts as hung.
const hangTimeout = time.Minute

// Relay is the network in front of a server. It can lose a connection as a
// firewall does: in the middle of an answer, and without a word to either side.
type Relay struct {
	address, upstream string

	mu sync.Mutex
	// lose is called, once, when halvesLeft halves of answers have passed.
	lose       func()
	halvesLeft int
}

// NewRelay forwards to the server until the test ends.
func (s *Server) NewRelay(t testing.TB) *Relay {
	t.Helper()
	listener, err := net.Listen("tcp", loopback(0))
	require.NoError(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	r := &Relay{address: listener.Addr().String(), upstream: s.Address}
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			go r.forward(t.Context(), client)
		}
	}()
	return r
}

// Reroute changes a URL and its properties to go through the relay.
func (r *Relay) Reroute(url string, properties storage.Properties) (string, storage.Properties) {
	return strings.ReplaceAll(url, r.upstream, r.address), Replace(properties, r.upstream, r.address)
}

// LoseEachAnswer repeats some work, and each time loses the connection half an
// answer later, until the work is through. The work's context ends at the loss,
// and the work must then return. Its error goes to check, while the network is sound.
func (r *Relay) LoseEachAnswer(t testing.TB, work func(context.Context) error, check func(context.Context, error)) {
	t.Helper()
	for halves := 0; ; halves++ {
		ctx, cancel := context.WithCancel(t.Context())
		// The delay lets the client start to wait, which is where it could hang.
		r.loseAfter(halves, func() { time.AfterFunc(10*time.Millisecond, cancel) })
		done := make(chan error, 1)
		go func() { done <- work(ctx) }()
		var err error
		select {
		case err = <-done:
		case <-time.After(hangTimeout):
			t.Fatalf("the call hangs when the server falls silent after %d half answers", halves)
		}
		cancel()
		if isIntact := r.loseAfter(0, nil); isIntact {
			require.NoError(t, err)
			require.Positive(t, halves, "the work did not use the relay")
			return
		}
		ctx, cancel = context.WithTimeout(t.Context(), hangTimeout)
		check(ctx, err)
		cancel()
	}
}

// loseAfter plans a loss, and reports whether the last one was still to come.
func (r *Relay) loseAfter(halves int, lose func()) (wasPending bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	wasPending = r.lose != nil
	r.halvesLeft, r.lose = halves, lose
	return wasPending
}

// admit returns how many bytes of an answer get through.
func (r *Relay) admit(size int) int {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.lose == nil || r.halvesLeft >= 2 {
		r.halvesLeft -= 2
		return size
	}
	r.lose()
	r.lose = nil
	return size * r.halvesLeft / 2
}

func (r *Relay) forward(ctx context.Context, client net.Conn) {
	defer client.Close()
	server, err := net.Dial("tcp", r.upstream)
	if err != nil {
		return
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	context.AfterFunc(ctx, func() { _ = server.Close() })
	go func() {
		defer cancel()
		_, _ = io.Copy(server, client)
	}()
	for answer := make([]byte, 64<<10); ; {
		size, err := server.Read(answer)
		if err != nil {
			return
		}
		admitted := r.admit(size)
		if _, err := client.Write(answer[:admitted]); err != nil || admitted < size {
			<-ctx.Done()
			return
		}
	}
}
