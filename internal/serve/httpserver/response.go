package httpserver

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"runtime/debug"
	"strconv"
	"time"

	"bergfs/internal/fault"
	"bergfs/internal/serve/access"
)

// writePatience is how long a client may take for one write, of a MiB at most.
const writePatience = 2 * time.Minute

// Response is an http.ResponseWriter that holds the status back until the body begins, so
// that an error can still take its place. It drops a client that takes no bytes.
type Response struct {
	// Record becomes the line of the access log. A handler sets its User.
	Record access.Record

	writer   http.ResponseWriter
	server   *Server
	status   int
	hasBegun bool
	isBroken bool
}

// IsSecure reports whether the client's own connection has TLS.
func (w *Response) IsSecure(r *http.Request) bool {
	return r.TLS != nil || w.server.options.IsBehindProxy && r.Header.Get("X-Forwarded-Proto") != "http"
}

// Admit names the request's user, and returns the request with a context that ends if they
// lose access. The caller must call done.
func (w *Response) Admit(r *http.Request, view *access.View) (admitted *http.Request, done context.CancelFunc) {
	w.Record.User = view.User()
	ctx, done := view.Bind(r.Context())
	return r.WithContext(ctx), done
}

// Header implements http.ResponseWriter.
func (w *Response) Header() http.Header { return w.writer.Header() }

// WriteHeader implements http.ResponseWriter.
func (w *Response) WriteHeader(status int) {
	if !w.hasBegun {
		w.status = status
	}
}

func (w *Response) Write(p []byte) (int, error) {
	w.prepare()
	count, err := w.writer.Write(p)
	w.Record.Bytes += int64(count)
	return count, err
}

// Flush implements http.Flusher.
func (w *Response) Flush() {
	w.prepare()
	_ = http.NewResponseController(w.writer).Flush() // The next write meets the same error.
}

// prepare comes before each write.
func (w *Response) prepare() {
	// This fails only on a connection that is closed.
	_ = http.NewResponseController(w.writer).SetWriteDeadline(time.Now().Add(writePatience))
	if !w.hasBegun {
		w.hasBegun = true
		w.status = cmp.Or(w.status, http.StatusOK)
		w.writer.WriteHeader(w.status)
	}
}

// Reset prepares for an error's status and body. If the body has begun, it returns false,
// and the connection will be broken so that the body cannot pass for a whole one.
func (w *Response) Reset() bool {
	if w.hasBegun {
		w.isBroken = true
		return false
	}
	for _, name := range []string{"Accept-Ranges", "Content-Disposition", "Content-Length", "Content-Range", "Etag", "Last-Modified"} {
		w.Header().Del(name)
	}
	w.Header().Set("Cache-Control", "no-store")
	return true
}

// finish must be deferred, as it also meets a handler's panic.
func (w *Response) finish(r *http.Request) {
	if value := recover(); value != nil {
		w.server.options.Monitor.Failure(w.Record.Path, "500", &fault.Panic{Value: value, Stack: debug.Stack()})
		w.isBroken = true
	}
	if !w.isBroken {
		w.prepare()
	}
	w.Record.Result = strconv.Itoa(w.status)
	hasFailed := w.isBroken || w.status >= http.StatusInternalServerError
	isCutOff := hasFailed && r.Context().Err() != nil
	if isCutOff && !w.server.isBreaking.Load() {
		w.Record.Result = "left"
	} else if isCutOff || w.isBroken {
		w.Record.Result = "broken"
	}
	w.server.options.Gate.Log(w.Record)
	if w.isBroken {
		panic(http.ErrAbortHandler)
	}
}

// statuses is the one place where an error's kind becomes a status.
var statuses = map[fault.Kind]int{
	fault.Damaged:     http.StatusInternalServerError,
	fault.Unavailable: http.StatusServiceUnavailable,
	fault.NotFound:    http.StatusNotFound,
	fault.Invalid:     http.StatusBadRequest,
	fault.Denied:      http.StatusForbidden,
	fault.Unsupported: http.StatusNotImplemented,
	fault.TooLarge:    http.StatusRequestEntityTooLarge,
	fault.Stale:       http.StatusConflict,
}

// StatusOf returns the status for an error.
func StatusOf(err error) int {
	switch {
	case errors.Is(err, access.ErrBusy):
		return http.StatusTooManyRequests
	case errors.Is(err, access.ErrLongPath):
		return http.StatusRequestURITooLong
	}
	return statuses[fault.KindOf(err)]
}
