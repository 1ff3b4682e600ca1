package httpserver

import (
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"bergfs/internal/fault"
)

// CheckHost refuses a request that calls the server by a name which is not its own. A page
// from elsewhere could otherwise point its own name here, and read the answers.
func (w *Response) CheckHost(r *http.Request) error {
	host := bareHost(r.Host)
	if w.server.isCalled(host) {
		return nil
	}
	return fault.Denied.Errorf("this server does not answer to the name %q", host).WithRemedy("use its address, or start it with --allow-host")
}

// bareHost drops a port, and the dot that may end a name.
func bareHost(address string) string {
	return strings.TrimSuffix((&url.URL{Host: strings.TrimSpace(address)}).Hostname(), ".")
}

func (s *Server) isCalled(host string) bool {
	options := s.options
	_, err := netip.ParseAddr(host)
	isHost := func(name string) bool { return strings.EqualFold(bareHost(name), host) }
	switch {
	// Only HTTP/1.0 sends no name, and no browser speaks that.
	case err == nil, host == "", isHost("localhost"), slices.ContainsFunc(options.Hosts, isHost):
		return true
	case options.Certificate != nil && options.Certificate.current.Load().Leaf.VerifyHostname(host) == nil:
		return true
	}
	return options.IsBehindProxy && len(options.Hosts) == 0
}
