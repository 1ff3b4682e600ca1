package faults

import (
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"bergfs/internal/e2e"
	"bergfs/internal/testing/testserver"
)

// A mishap answers a request in place of the server, or passes it on. The channel is
// closed when the mishap is over.
type mishap func(w http.ResponseWriter, r *http.Request, server http.Handler, over <-chan struct{})

// proxy is the network in front of a server.
type proxy struct {
	URL string

	t        *testing.T
	address  string
	server   http.Handler
	listener *http.Server

	mu       sync.Mutex
	mishap   mishap
	over     chan struct{}
	requests []*http.Request
}

func newProxy(t *testing.T, server http.Handler) *proxy {
	p := &proxy{t: t, address: testserver.Reserve(t), server: server, mishap: pass, over: make(chan struct{})}
	p.URL = "http://" + p.address
	p.start()
	t.Cleanup(p.stop)
	return p
}

func (p *proxy) start() {
	var socket net.Listener
	var err error
	// A child that was forked before stop holds the old socket until it has exec'd.
	e2e.Eventually(p.t, "the port is free", func() bool {
		socket, err = net.Listen("tcp", p.address)
		return !errors.Is(err, syscall.EADDRINUSE)
	})
	require.NoError(p.t, err)
	listener := &http.Server{Handler: p, ErrorLog: log.New(io.Discard, "", 0)}
	p.listener = listener
	go func() { _ = listener.Serve(socket) }()
}

// stop cuts every connection, and refuses new ones until start.
func (p *proxy) stop() { _ = p.listener.Close() }

// suffer ends the last mishap, and applies another to all requests from now on.
func (p *proxy) suffer(m mishap) {
	p.mu.Lock()
	defer p.mu.Unlock()
	close(p.over)
	p.mishap, p.over = m, make(chan struct{})
}

func (p *proxy) heal() { p.suffer(pass) }

func (p *proxy) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	p.mu.Lock()
	p.requests = append(p.requests, r)
	m, over := p.mishap, p.over
	p.mu.Unlock()
	m(w, r, p.server, over)
}

// seen returns the requests so far that have a text in their path.
func (p *proxy) seen(text string) []*http.Request {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(p.requests), func(r *http.Request) bool { return !strings.Contains(r.URL.Path, text) })
}

func pass(w http.ResponseWriter, r *http.Request, server http.Handler, _ <-chan struct{}) {
	server.ServeHTTP(w, r)
}

func stall(w http.ResponseWriter, r *http.Request, server http.Handler, over <-chan struct{}) {
	select {
	case <-over:
		server.ServeHTTP(w, r)
	case <-r.Context().Done():
	}
}

func reset(w http.ResponseWriter, _ *http.Request, _ http.Handler, _ <-chan struct{}) {
	if connection, _, err := http.NewResponseController(w).Hijack(); err == nil {
		_ = connection.(*net.TCPConn).SetLinger(0)
		_ = connection.Close()
	}
}

// sendPart promises the server's whole answer, and sends a share of the body.
func sendPart(w http.ResponseWriter, r *http.Request, server http.Handler, share float64) {
	answer := httptest.NewRecorder()
	server.ServeHTTP(answer, r)
	w.Header().Set("Content-Length", fmt.Sprint(answer.Body.Len()))
	for name, values := range answer.Header() {
		w.Header()[name] = values
	}
	w.WriteHeader(answer.Code)
	_, _ = w.Write(answer.Body.Next(int(share * float64(answer.Body.Len()))))
	_ = http.NewResponseController(w).Flush()
}

// cut ends the connection after a share of the body.
func cut(share float64) mishap {
	return func(w http.ResponseWriter, r *http.Request, server http.Handler, _ <-chan struct{}) {
		sendPart(w, r, server, share)
		panic(http.ErrAbortHandler)
	}
}

// freeze falls silent after a share of the body.
func freeze(share float64) mishap {
	return func(w http.ResponseWriter, r *http.Request, server http.Handler, over <-chan struct{}) {
		sendPart(w, r, server, share)
		select {
		case <-over:
		case <-r.Context().Done():
		}
		panic(http.ErrAbortHandler)
	}
}

// status answers as a careless gateway does, which quotes the request, secrets and all.
func status(code int) mishap {
	return func(w http.ResponseWriter, r *http.Request, _ http.Handler, _ <-chan struct{}) {
		w.WriteHeader(code)
		fmt.Fprintf(w, `{"message": %q}`, fmt.Sprint(r.Header["Authorization"], r.Header["X-Amz-Security-Token"]))
	}
}

// everyOther spoils the first request for each URL, the third, and so on.
func everyOther(m mishap) mishap {
	var spoiled sync.Map
	return func(w http.ResponseWriter, r *http.Request, server http.Handler, over <-chan struct{}) {
		key := r.Method + r.URL.String()
		if _, wasSpoiled := spoiled.LoadAndDelete(key); wasSpoiled {
			server.ServeHTTP(w, r)
			return
		}
		spoiled.Store(key, true)
		m(w, r, server, over)
	}
}

// only spoils the requests that have a text in their path.
func only(text string, m mishap) mishap {
	return func(w http.ResponseWriter, r *http.Request, server http.Handler, over <-chan struct{}) {
		if strings.Contains(r.URL.Path, text) {
			m(w, r, server, over)
		} else {
			server.ServeHTTP(w, r)
		}
	}
}
