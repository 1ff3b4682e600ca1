// Package httpserver is what the protocols that run over HTTP share: bounds on clients,
// TLS, the check of the Host header, the access log, and the sending of files.
package httpserver

import (
	"context"
	"crypto/tls"
	"errors"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/netip"
	"strings"
	"sync/atomic"
	"time"

	"bergfs/internal/monitor"
	"bergfs/internal/serve/access"
	"bergfs/internal/serve/listen"
)

const (
	// maxHeaderBytes holds the longest path with every byte escaped, and a browser's cookies.
	maxHeaderBytes = 32 << 10
	// headerSlack is what the library allows on top of its limit.
	headerSlack = 4 << 10
	// requestPatience is for a handshake and a whole request, and idlePatience for the next.
	requestPatience = 10 * time.Second
	idlePatience    = time.Minute
	// refusalPatience is for one small write, which an empty socket takes at once.
	refusalPatience = 100 * time.Millisecond
	// Requests that a stop has broken get logPatience to write their lines of the log.
	logPatience  = time.Second
	stopInterval = 10 * time.Millisecond

	crowdedAnswer = "HTTP/1.1 503 Service Unavailable\r\nConnection: close\r\nRetry-After: 5\r\nContent-Length: 21\r\n\r\ntoo many connections\n"
)

// Options configure a Server.
type Options struct {
	// Protocol names the server in the access log.
	Protocol string
	Gate     *access.Gate
	Monitor  *monitor.Monitor
	// Certificate is nil without TLS.
	Certificate *Certificate
	// IsBehindProxy says that a proxy ends TLS, and names the client in X-Forwarded-For.
	IsBehindProxy bool
	// Hosts are further names by which clients may call the server.
	Hosts []string
}

// Handler answers the requests of one protocol.
type Handler interface {
	Serve(w *Response, r *http.Request)
}

// Server serves a Handler over HTTP/1.1. HTTP/2 is left out, so that the bound on
// connections is one on requests too.
type Server struct {
	options Options
	handler Handler
	http    *http.Server
	// requests counts those that have not been logged yet.
	requests atomic.Int64
	// isBreaking is set once a stop has run out of patience.
	isBreaking atomic.Bool
}

// New starts nothing.
func New(options Options, handler Handler) *Server {
	s := &Server{options: options, handler: handler}
	s.http = &http.Server{
		Handler:        s,
		ReadTimeout:    requestPatience,
		IdleTimeout:    idlePatience,
		MaxHeaderBytes: maxHeaderBytes - headerSlack,
		ErrorLog:       slog.NewLogLogger(options.Monitor.Handler(), slog.LevelDebug),
	}
	return s
}

// Serve returns nil once Stop has been called.
func (s *Server) Serve(tcp *net.TCPListener) error {
	limits := listen.Limits{Total: listen.MaxConnections, EachClient: listen.MaxConnections / 2, OnRefusal: s.refuse}
	if s.options.IsBehindProxy {
		limits.EachClient = limits.Total
	}
	listener := listen.Limit(tcp, limits)
	if s.options.Certificate != nil {
		listener = tls.NewListener(listener, &tls.Config{GetCertificate: s.options.Certificate.get, MinVersion: tls.VersionTLS12})
	}
	if err := s.http.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

func (s *Server) refuse(conn net.Conn) {
	s.options.Monitor.Notice("a connection was refused, as too many are open", "protocol", s.options.Protocol, "limit", listen.MaxConnections)
	if s.options.Certificate == nil {
		// The client is turned away whether or not it hears why.
		_ = conn.SetWriteDeadline(time.Now().Add(refusalPatience))
		_, _ = io.WriteString(conn, crowdedAnswer)
	}
}

// Stop lets requests finish until the context ends, and then breaks their connections.
func (s *Server) Stop(ctx context.Context) {
	if s.http.Shutdown(ctx) == nil {
		return
	}
	s.isBreaking.Store(true)
	_ = s.http.Close() // Its only error is the listener's, which is closed already.
	for began := time.Now(); s.requests.Load() > 0 && time.Since(began) < logPatience; {
		time.Sleep(stopInterval)
	}
}

// ServeHTTP implements http.Handler.
func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	s.requests.Add(1)
	defer s.requests.Add(-1)
	path := EscapedPath(r)
	response := &Response{
		Record: access.Record{Protocol: s.options.Protocol, Client: s.clientOf(r), Operation: operationOf(r), Path: path, Began: time.Now()},
		writer: w,
		server: s,
	}
	defer response.finish(r)
	w.Header().Set("X-Content-Type-Options", "nosniff")
	s.handler.Serve(response, r)
}

// operationOf keeps the names that a client can put into the log and the metrics few.
func operationOf(r *http.Request) string {
	switch r.Method {
	case http.MethodGet, http.MethodHead, http.MethodPut, http.MethodPost, http.MethodDelete:
		return r.Method
	}
	return "other"
}

// clientOf trusts only the last address, which the proxy itself has added.
func (s *Server) clientOf(r *http.Request) netip.Addr {
	if s.options.IsBehindProxy {
		hops := strings.Split(strings.Join(r.Header.Values("X-Forwarded-For"), ","), ",")
		client, err := netip.ParseAddr(strings.TrimSpace(hops[len(hops)-1]))
		if err == nil {
			return client.Unmap().WithZone("")
		}
	}
	return listen.Client(r.RemoteAddr)
}

// EscapedPath returns a request's path as it was sent. The library's method of that name
// escapes a path anew if it has a character such as |, and so turns %2F into a slash.
func EscapedPath(r *http.Request) string {
	if r.URL.RawPath != "" {
		return r.URL.RawPath
	}
	return r.URL.EscapedPath()
}
