package cli

import (
	"errors"
	"net"
	"net/netip"
	"strconv"
	"strings"

	"bergfs/internal/fault"
)

// endpoint is where a client reaches a protocol.
type endpoint struct{ host, port string }

func (e endpoint) String() string { return net.JoinHostPort(e.host, e.port) }

// socket is a protocol with the address that it has taken.
type socket struct {
	protocol
	listener *net.TCPListener
	at       endpoint
}

// parseAddress takes a bare port as one on loopback.
func parseAddress(into *string) func(string) error {
	return func(text string) error {
		text = strings.TrimSpace(text)
		if !strings.Contains(text, ":") {
			text = "127.0.0.1:" + text
		}
		_, port, err := net.SplitHostPort(text)
		if err == nil {
			_, err = strconv.ParseUint(port, 10, 16)
		}
		if err != nil {
			return errors.New("write it like 127.0.0.1:8484, or :8484 for every interface; port 0 takes a free one")
		}
		*into = text
		return nil
	}
}

// listen takes the addresses before the source is opened, so that a busy one fails at once.
func (s *service) listen() error {
	addresses := s.addresses
	if !s.hasAddress() {
		addresses = []string{defaultHTTPAddress}
	}
	for i, address := range addresses {
		if address == "" {
			continue
		}
		if err := s.listenAt(protocols[i], address); err != nil {
			return err
		}
	}
	return nil
}

func (s *service) listenAt(p protocol, address string) error {
	resolved, err := net.ResolveTCPAddr("tcp", address)
	if err != nil {
		return fault.Invalid.Errorf("--%s: %w", p.name, err).WithRemedy("give an address of this host")
	}
	if p.needsTLS && !resolved.IP.IsLoopback() && s.certificate == nil && !s.isBehindProxy {
		return fault.Invalid.Errorf("--%s %s reaches beyond this host, where rows and logins must not travel unencrypted", p.name, address).
			WithRemedy("give --tls-cert and --tls-key, or --behind-proxy if a proxy ends TLS")
	}
	listener, err := net.ListenTCP("tcp", resolved)
	if err != nil {
		return fault.Invalid.Errorf("--%s: %w", p.name, err).WithRemedy("give --%s a free address; with 127.0.0.1:0 the system picks one", p.name)
	}
	// The address has been checked, so it splits.
	host, _, _ := net.SplitHostPort(address)
	at := endpoint{host: s.hostFor(host, resolved), port: strconv.Itoa(listener.Addr().(*net.TCPAddr).Port)}
	if _, err := netip.ParseAddr(host); err != nil && host != "" {
		s.hosts = append(s.hosts, host)
	}
	s.sockets = append(s.sockets, socket{protocol: p, listener: listener, at: at})
	return nil
}

// hostFor returns a name by which a client can reach an address, and trust its certificate.
func (s *service) hostFor(typed string, resolved *net.TCPAddr) string {
	if s.certificate != nil {
		if certified := s.certificate.HostFor(typed, resolved.IP); certified != "" {
			return certified
		}
	}
	if resolved.IP != nil && !resolved.IP.IsUnspecified() {
		return typed
	}
	return "127.0.0.1"
}

// closeSockets is for those that were never served; the rest are closed already.
func (s *service) closeSockets() {
	for _, taken := range s.sockets {
		_ = taken.listener.Close()
	}
}
