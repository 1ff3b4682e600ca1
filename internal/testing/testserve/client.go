package testserve

import (
	"crypto/tls"
	"encoding/json"
	"io"
	"net/http"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

// Client asks one HTTP server for paths, which it sends as they are written.
type Client struct {
	T testing.TB
	// URL has no final slash.
	URL string
	// User is "" for no login.
	User, Password string
	// StaysPut keeps the client from following redirects.
	StaysPut bool
	TLS      *tls.Config
}

// Answer is a whole response.
type Answer struct {
	Status int
	Header http.Header
	Body   string
	// Broken is why the body did not end cleanly, or nil.
	Broken error
}

// As returns the client with the login of a user that User wrote.
func (c Client) As(user string) Client {
	c.User = user
	c.Password = Password
	return c
}

// Send returns a response whose body the caller must close. Headers are names and values in turn.
func (c Client) Send(method, path string, headers ...string) (*http.Response, error) {
	request, err := http.NewRequestWithContext(c.T.Context(), method, c.URL+path, nil)
	if err != nil {
		return nil, err
	}
	for pair := range slices.Chunk(headers, 2) {
		request.Header.Set(pair[0], pair[1])
	}
	request.Host = request.Header.Get("Host")
	if c.User != "" {
		request.SetBasicAuth(c.User, c.Password)
	}
	client := &http.Client{Transport: &http.Transport{DisableKeepAlives: true, TLSClientConfig: c.TLS}, Timeout: Patience}
	if c.StaysPut {
		client.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	}
	return client.Do(request)
}

// Open is Send for a GET that must succeed. The body is closed when the test ends.
func (c Client) Open(path string) io.Reader {
	c.T.Helper()
	response, err := c.Send(http.MethodGet, path)
	require.NoError(c.T, err, path)
	c.T.Cleanup(func() { _ = response.Body.Close() })
	require.Equal(c.T, http.StatusOK, response.StatusCode, path)
	return response.Body
}

// Do reads a whole response. One that breaks before its headers has no Status.
func (c Client) Do(method, path string, headers ...string) Answer {
	response, err := c.Send(method, path, headers...)
	if err != nil {
		return Answer{Broken: err}
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	return Answer{Status: response.StatusCode, Header: response.Header, Body: string(body), Broken: err}
}

// Get is Do for a GET.
func (c Client) Get(path string, headers ...string) Answer {
	return c.Do(http.MethodGet, path, headers...)
}

// Read returns a body that must arrive whole.
func (c Client) Read(path string) string {
	c.T.Helper()
	answer := c.Get(path)
	require.NoError(c.T, answer.Broken, path)
	require.Equal(c.T, http.StatusOK, answer.Status, "%s: %s", path, answer.Body)
	return answer.Body
}

// Entry is one name in a JSON listing.
type Entry struct {
	Name, Type, URL, Target, Error string
	Size                           *int64
}

// List returns a listing that must arrive whole.
func (c Client) List(path string) []Entry {
	c.T.Helper()
	var listing struct{ Entries []Entry }
	require.NoError(c.T, json.Unmarshal([]byte(c.Read(path)), &listing), path)
	return listing.Entries
}

// Names returns the names in a listing.
func (c Client) Names(path string) []string {
	c.T.Helper()
	names := []string{}
	for _, entry := range c.List(path) {
		names = append(names, entry.Name)
	}
	return names
}
