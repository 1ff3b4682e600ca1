package cli

import (
	"context"
	"fmt"
	"io"
	"net"

	"bergfs/internal/plaintext"
	"bergfs/internal/serve/httpserver"
	"bergfs/internal/serve/pages"
	"bergfs/internal/serve/s3"
	"bergfs/internal/serve/web"
)

const (
	defaultHTTPAddress = "127.0.0.1:8484"
	// topOfTree is the example in the printed commands, unless a CSV file is known.
	topOfTree = "."
)

// protocol is one way of serving the tree.
type protocol struct {
	// name is also the flag that takes its address.
	name, help string
	// needsTLS is set unless the protocol encrypts by itself.
	needsTLS bool
	// open makes the server. It must not start it.
	open func(s *service) (protocolServer, error)
	// greet prints how to connect.
	greet func(w io.Writer, s *service, at endpoint)
}

// protocolServer serves one protocol.
type protocolServer interface {
	// Serve returns nil once Stop has been called.
	Serve(listener *net.TCPListener) error
	// Stop lets work finish until the context ends, and then breaks it off.
	Stop(ctx context.Context)
}

// protocols starts with the one that is served by default.
var protocols = []protocol{
	{name: "http", help: "serve HTTP at ADDR, such as " + defaultHTTPAddress, needsTLS: true, open: openHTTP, greet: greetHTTP},
	{name: "s3", help: "serve S3 at ADDR, as the bucket " + s3.Bucket, needsTLS: true, open: openS3, greet: greetS3},
	{name: "sftp", help: "serve SFTP at ADDR", open: openSFTP, greet: greetSFTP},
}

// httpOptions are those of any protocol that runs over HTTP.
func (s *service) httpOptions(protocol string) httpserver.Options {
	return httpserver.Options{
		Protocol:      protocol,
		Gate:          s.gate,
		Monitor:       s.tree.Monitor,
		Certificate:   s.certificate,
		IsBehindProxy: s.isBehindProxy,
		Hosts:         s.hosts,
	}
}

// url returns that of a protocol that runs over HTTP, without a final slash.
func (s *service) url(at endpoint) string {
	if s.certificate != nil {
		return "https://" + at.String()
	}
	return "http://" + at.String()
}

func openHTTP(s *service) (protocolServer, error) {
	shown := pages.New(pages.Options{IsPublic: s.isPublic, Patience: pages.DefaultPatience})
	return httpserver.New(s.httpOptions("http"), web.New(s.gate, shown)), nil
}

func greetHTTP(w io.Writer, s *service, at endpoint) {
	base := s.url(at)
	example := base + web.FileURL(s.example)
	secrets := s.gate.Secrets()
	switch {
	case secrets != nil:
		fmt.Fprintf(w, "HTTP: %s/?token=%s\n", base, secrets.Password)
		fmt.Fprintf(w, "  curl -fL -u %s:%s %s\n", secrets.Name, secrets.Password, plaintext.ShellWord(example))
		if s.example != topOfTree {
			fmt.Fprintf(w, "  pandas.read_csv(%q)\n", example+"?token="+secrets.Password)
		}
	case s.isPublic:
		fmt.Fprintf(w, "HTTP: %s/\n  curl -fL %s\n", base, plaintext.ShellWord(example))
	default:
		fmt.Fprintf(w, "HTTP: %s/\n  curl -fL -u NAME %s\n", base, plaintext.ShellWord(example))
	}
}

func openS3(s *service) (protocolServer, error) {
	return httpserver.New(s.httpOptions("s3"), s3.New(s.gate)), nil
}

func greetS3(w io.Writer, s *service, at endpoint) {
	endpointURL := plaintext.ShellWord(s.url(at))
	command := "aws --endpoint-url " + endpointURL
	fmt.Fprintf(w, "S3: %s, bucket %s, path style\n", s.url(at), s3.Bucket)
	secrets := s.gate.Secrets()
	switch {
	case secrets != nil:
		fmt.Fprintf(w, "  export AWS_ACCESS_KEY_ID=%s AWS_SECRET_ACCESS_KEY=%s AWS_REGION=%s\n", secrets.Name, secrets.S3Secret, s3.Region)
	case s.isPublic:
		command += " --no-sign-request"
	default:
		fmt.Fprintf(w, "  export AWS_ACCESS_KEY_ID=NAME AWS_SECRET_ACCESS_KEY=SECRET AWS_REGION=%s\n", s3.Region)
	}
	if s.example == topOfTree {
		fmt.Fprintf(w, "  %s s3 ls s3://%s/\n", command, s3.Bucket)
		return
	}
	fmt.Fprintf(w, "  %s s3 cp s3://%s/%s -\n", command, s3.Bucket, s.example)
}
