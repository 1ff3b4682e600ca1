// Package web serves the tree over HTTP, under /files/, to those who have logged in. It
// leaves all other paths to the pages.
package web

import (
	"cmp"
	"encoding/json"
	"fmt"
	"mime"
	"net/http"
	"strconv"
	"strings"

	"bergfs/internal/fault"
	"bergfs/internal/plaintext"
	"bergfs/internal/serve/access"
	"bergfs/internal/serve/httpserver"
)

const (
	healthPath = "/healthz"
	// policy lets a page use only this server's own files, and nothing inline.
	policy = "default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self'; connect-src 'self'; " +
		"form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
)

var errReadOnly error = fault.Invalid.Errorf("this server is read-only").WithRemedy("use GET or HEAD")

// Pages answers GET and HEAD for every path that is not the tree's, after the login.
type Pages interface {
	// ServePage may leave an error to the Handler, which answers it as text or JSON.
	ServePage(w *httpserver.Response, r *http.Request, view *access.View) error
}

// Handler implements httpserver.Handler.
type Handler struct {
	gate     *access.Gate
	pages    Pages
	sessions *sessions
}

// New returns a handler. Without pages, / leads to /files/.
func New(gate *access.Gate, pages Pages) *Handler {
	return &Handler{gate: gate, pages: pages, sessions: newSessions(gate)}
}

// Serve implements httpserver.Handler.
func (h *Handler) Serve(w *httpserver.Response, r *http.Request) {
	header := w.Header()
	header.Set("Content-Security-Policy", policy)
	header.Set("Referrer-Policy", "no-referrer")
	header.Set("Cross-Origin-Resource-Policy", "same-origin")
	header.Set("Cache-Control", "no-store")
	if r.Method != http.MethodGet && r.Method != http.MethodHead {
		header.Set("Allow", "GET, HEAD")
		h.fail(w, r, http.StatusMethodNotAllowed, errReadOnly)
		return
	}
	// A probe has no login, and calls the server by any name.
	if r.URL.Path == healthPath {
		header.Set("Content-Type", "text/plain; charset=utf-8")
		fmt.Fprintln(w, "ok")
		return
	}
	if err := w.CheckHost(r); err != nil {
		h.fail(w, r, http.StatusMisdirectedRequest, err)
		return
	}
	view, err := h.sessions.logIn(w, r)
	if fault.Is(err, fault.Denied) {
		header.Set("WWW-Authenticate", `Basic realm="bergfs", charset="UTF-8"`)
		h.fail(w, r, http.StatusUnauthorized, err)
		return
	}
	if err == nil {
		err = h.serveUser(w, r, view)
	}
	if err != nil {
		h.fail(w, r, httpserver.StatusOf(err), err)
	}
}

func (h *Handler) serveUser(w *httpserver.Response, r *http.Request, view *access.View) error {
	r, done := w.Admit(r, view)
	defer done()
	if h.sessions.startSession(w, r) {
		return nil
	}
	path := httpserver.EscapedPath(r)
	switch {
	case strings.HasPrefix(path+"/", filesPrefix):
		return serveTree(w, r, view)
	case path == stylePath:
		return serveStyle(w)
	case h.pages != nil:
		return h.pages.ServePage(w, r, view)
	case path == "/":
		redirect(w, filesPrefix, r.URL.RawQuery)
		return nil
	}
	return fault.NotFound.Errorf("there is no such page").WithRemedy("the tree is under %s", filesPrefix)
}

// problem is an error as JSON.
type problem struct {
	Error  string `json:"error"`
	Remedy string `json:"remedy,omitempty"`
}

func (h *Handler) fail(w *httpserver.Response, r *http.Request, status int, err error) {
	if !w.Reset() {
		return
	}
	if status == http.StatusTooManyRequests || status == http.StatusServiceUnavailable {
		w.Header().Set("Retry-After", "10")
	}
	w.WriteHeader(status)
	cause, remedy := h.gate.Explain(err)
	said := problem{Error: cause, Remedy: remedy}
	if accepts(r, "application/json") {
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(said) // It fails only if the client has left.
		return
	}
	w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	fmt.Fprintln(w, "bergfs:", plaintext.EscapeLines(said.Error))
	if said.Remedy != "" {
		fmt.Fprintln(w, "  remedy:", plaintext.Escape(said.Remedy))
	}
}

// accepts reports whether a client has asked for a type by name, and prefers it to the
// other one that is offered.
func accepts(r *http.Request, wanted string) bool {
	best := ""
	bestQuality := 0.0
	for offer := range strings.SplitSeq(r.Header.Get("Accept"), ",") {
		// What does not parse has no name, or a quality of 0.
		name, parameters, _ := mime.ParseMediaType(offer)
		quality, _ := strconv.ParseFloat(cmp.Or(parameters["q"], "1"), 64)
		if (name == "text/html" || name == "application/json") && quality > bestQuality {
			best = name
			bestQuality = quality
		}
	}
	return best == wanted
}

// redirect takes a path that is escaped already, which http.Redirect would clean.
func redirect(w *httpserver.Response, path, query string) {
	location := path
	if query != "" {
		location += "?" + query
	}
	w.Header().Set("Location", location)
	w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	w.WriteHeader(http.StatusFound)
	// To a client that follows no redirects, an empty body would look like an empty file.
	fmt.Fprintf(w, "bergfs: this leads to %s\n  remedy: follow redirects, as with curl -L\n", path)
}
