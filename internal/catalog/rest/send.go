package rest

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"bergfs/internal/catalog/internal/secret"
	"bergfs/internal/fault"
)

// send makes a GET, or a POST of a body, and follows redirects within the
// target's origin. It also returns the secrets that the answer might echo.
func (c *client) send(ctx context.Context, target *url.URL, header http.Header, body []byte, limit int64) (*response, []string, error) {
	origin, method := originOf(target), http.MethodGet
	if body != nil {
		method = http.MethodPost
	}
	_, token, _ := strings.Cut(header.Get("Authorization"), " ")
	for range maxRedirects {
		outgoing, err := http.NewRequestWithContext(ctx, method, target.String(), bytes.NewReader(body))
		if err != nil {
			return nil, nil, fault.Invalid.Errorf("%s is not a valid URL", showURL(target))
		}
		outgoing.Header, outgoing.Host = header.Clone(), cmp.Or(header.Get("Host"), outgoing.Host)
		if c.sigV4 != nil && origin == c.origin {
			if err := c.sigV4.sign(outgoing, body); err != nil {
				return nil, nil, err
			}
		}
		sent := slices.Concat(c.secrets, []string{token, outgoing.Header.Get("X-Amz-Security-Token")})
		answer, err := c.roundTrip(outgoing, limit)
		if err != nil {
			return nil, nil, unreachable(target, err, sent)
		}
		location := answer.header.Get("Location")
		if answer.status/100 != 3 || answer.status == http.StatusNotModified || location == "" {
			return answer, sent, nil
		}
		next, err := target.Parse(location)
		if err != nil {
			return nil, nil, fault.Damaged.Errorf("%s redirects to something that is not a URL", showURL(target))
		}
		if originOf(next) != origin {
			return nil, nil, fault.Denied.Errorf("%s redirects to %s", showURL(target), secret.Quote(showURL(next), sent...)).
				WithRemedy("credentials never follow a redirect to another server; if that is the catalog, use its URL")
		}
		target = next
	}
	return nil, nil, fault.Damaged.Errorf("%s keeps redirecting", origin)
}

func (c *client) roundTrip(outgoing *http.Request, limit int64) (*response, error) {
	incoming, err := c.http.Do(outgoing)
	if err != nil {
		return nil, err
	}
	defer incoming.Body.Close()
	succeeded := incoming.StatusCode/100 == 2
	if !succeeded {
		limit = maxErrorBytes
	}
	body, err := io.ReadAll(io.LimitReader(incoming.Body, limit+1))
	if succeeded && int64(len(body)) > limit {
		return nil, fault.Damaged.Errorf("the answer from %s is larger than %d MiB", showURL(outgoing.URL), limit>>20).
			WithRemedy("for a table, expire old snapshots")
	}
	return &response{incoming.StatusCode, incoming.Header, body}, err
}

// unreachable explains a request that got no whole answer.
func unreachable(target *url.URL, err error, secrets []string) error {
	if _, explained := errors.AsType[*fault.Error](err); explained {
		return err
	}
	if wrapper, ok := errors.AsType[*url.Error](err); ok {
		err = wrapper.Err // the wrapper quotes the query
	}
	origin, cause := originOf(target), secret.Hide(err, secrets...)
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return fault.Denied.Errorf("%s: %w", origin, cause).
			WithRemedy("if the server has a private authority, name its certificate with -p ssl.cabundle=FILE")
	}
	if network, ok := errors.AsType[*net.OpError](err); ok && network.Op == "remote error" {
		return fault.Denied.Errorf("%s refused the TLS connection: %w", origin, cause).
			WithRemedy("if it wants a client certificate, give -p ssl.client.cert=FILE -p ssl.client.key=FILE")
	}
	if _, ok := errors.AsType[tls.RecordHeaderError](err); ok || errors.Is(err, http.ErrSchemeMismatch) {
		return fault.Invalid.Errorf("%s does not speak TLS", origin).WithRemedy("start the URL with http://")
	}
	if errors.Is(err, context.DeadlineExceeded) {
		return fault.Unavailable.Errorf("%s did not answer in time: %w", origin, cause).
			WithRemedy("check the server and the network, or raise --timeout")
	}
	return fault.Unavailable.Errorf("cannot reach %s: %w", origin, cause).
		WithRemedy("check the host and port, and that the server is running")
}
