package web

import (
	"crypto/rand"
	"net/http"
	"strings"

	"bergfs/internal/fault"
	"bergfs/internal/serve/access"
	"bergfs/internal/serve/httpserver"
)

// tokenParameter carries the password of the user that is made for one run. A password
// that lasts has no place in a URL.
const tokenParameter = "token"

var errNoLogin error = fault.Denied.Errorf("a login is needed").
	WithRemedy("give your name and password, as with curl -u, or open the URL that bergfs serve printed")

// sessions logs requests in.
type sessions struct {
	gate *access.Gate
	// cookie has a name of its own, as a browser shares cookies between a host's ports.
	cookie http.Cookie
}

func newSessions(gate *access.Gate) *sessions {
	name := "bergfs-" + strings.ToLower(rand.Text()[:8])
	return &sessions{gate: gate, cookie: http.Cookie{Name: name, Value: rand.Text(), Path: "/", HttpOnly: true, SameSite: http.SameSiteLaxMode}}
}

func (s *sessions) logIn(w *httpserver.Response, r *http.Request) (*access.View, error) {
	if public := s.gate.Public(); public != nil {
		return public, nil
	}
	name, password, isGiven := r.BasicAuth()
	if own := s.gate.Secrets(); own != nil {
		if token := r.URL.Query().Get(tokenParameter); token != "" {
			w.Record.User = own.Name
			return s.gate.Password(r.Context(), w.Record.Client, own.Name, token)
		}
		if s.hasCookie(r) {
			return s.gate.Password(r.Context(), w.Record.Client, own.Name, own.Password)
		}
	}
	if !isGiven {
		return nil, errNoLogin
	}
	w.Record.User = name
	return s.gate.Password(r.Context(), w.Record.Client, name, password)
}

func (s *sessions) hasCookie(r *http.Request) bool {
	cookie, err := r.Cookie(s.cookie.Name)
	return err == nil && access.IsSameSecret(cookie.Value, s.cookie.Value)
}

// startSession gives a browser that has logged in with the token a cookie, and takes the
// token out of its address bar. It reports whether it has answered.
func (s *sessions) startSession(w *httpserver.Response, r *http.Request) bool {
	query := r.URL.Query()
	if s.gate.Secrets() == nil || query.Get(tokenParameter) == "" {
		return false
	}
	cookie := s.cookie
	cookie.Secure = w.IsSecure(r)
	http.SetCookie(w, &cookie)
	// A script or a spreadsheet may keep no cookies, and is served at once.
	if r.URL.Path != "/" && r.Header.Get("Sec-Fetch-Mode") != "navigate" || !accepts(r, "text/html") {
		return false
	}
	query.Del(tokenParameter)
	// Two slashes, or a slash and a backslash, would lead to another host.
	redirect(w, "/"+strings.TrimLeft(httpserver.EscapedPath(r), `/\`), query.Encode())
	return true
}
