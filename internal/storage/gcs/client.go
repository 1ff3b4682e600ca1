package gcs

import (
	"cmp"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"net/url"
	"strings"

	"bergfs/internal/fault"
	"bergfs/internal/storage"
	"bergfs/internal/storage/wire"
)

// maxAnswerBytes is several times a page of 1,000 of the longest names, all escaped.
const maxAnswerBytes = 32 << 20

// Settings are the properties that New reads.
var Settings = wire.Settings{
	Endpoint: wire.Names{"gcs.service.host"},
	Secrets:  wire.Names{"gcs.oauth2.token"},
	Identity: wire.Names{
		"gcs.credentials-file", "gcs.no-auth", "gcs.impersonate.service-account",
		"gcs.impersonate.delegates", "gcs.impersonate.scopes", "gcs.impersonate.lifetime-seconds",
	},
	Options: wire.Names{"gcs.user-project", "gcs.requester-pays", "gcs.project-id", "gcs.decryption-key"},
}

type backend struct {
	endpoint string
	// token is nil for anonymous reads.
	token tokenFunc
	// payer is the project billed for a requester-pays bucket.
	payer string
	// download holds the headers of every download.
	download http.Header
}

// New returns a backend for gs locations.
func New(properties storage.Properties) (storage.Backend, error) {
	endpoint, err := wire.Endpoint("gcs.service.host", cmp.Or(properties["gcs.service.host"], "storage.googleapis.com"))
	if err != nil {
		return nil, err
	}
	b := &backend{endpoint: endpoint.String(), payer: properties["gcs.user-project"]}
	pays, err := wire.Bool(properties, false, "gcs.requester-pays")
	if err != nil {
		return nil, err
	}
	if pays {
		b.payer = cmp.Or(b.payer, properties["gcs.project-id"])
	}
	b.download, err = downloadHeaders(properties)
	if err != nil {
		return nil, err
	}
	b.token, err = chooseTokenFunc(properties)
	return b, err
}

var errNotGCS error = fault.Damaged.Errorf("the server's answer is not Cloud Storage's").WithRemedy("check gcs.service.host")

func (b *backend) getJSON(ctx context.Context, l storage.Location, query url.Values, answer any) error {
	response, err := b.send(ctx, l, query, http.Header{})
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return statusError(response)
	}
	text, err := io.ReadAll(io.LimitReader(response.Body, maxAnswerBytes))
	if err != nil {
		return wire.Failure(err)
	}
	if json.Unmarshal(text, answer) != nil {
		return errNotGCS
	}
	return nil
}

// send asks for an object or, when the path is empty, for a bucket's objects.
func (b *backend) send(ctx context.Context, l storage.Location, query url.Values, header http.Header) (*http.Response, error) {
	if err := wire.CheckBucket(l.Authority); err != nil {
		return nil, err
	}
	target := b.endpoint + "/storage/v1/b/" + l.Authority + "/o"
	if l.Path != "" {
		target += "/" + escape(l.Path)
	}
	if b.payer != "" {
		query.Set("userProject", b.payer)
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, target+"?"+query.Encode(), nil)
	if err != nil {
		return nil, errNotGCS
	}
	request.Header = header
	if b.token != nil {
		token, err := b.token(ctx)
		if err != nil {
			return nil, err
		}
		header.Set("Authorization", "Bearer "+token)
	}
	response, err := wire.Client.Do(request)
	if err != nil {
		return nil, wire.Failure(err)
	}
	return response, nil
}

// escape makes a key one path segment. Some proxies take "+" for a space.
func escape(key string) string { return strings.ReplaceAll(url.QueryEscape(key), "+", "%20") }

func statusError(response *http.Response) *fault.Error {
	var answer struct {
		Error struct{ Errors []struct{ Reason string } }
	}
	reason := ""
	if json.NewDecoder(io.LimitReader(response.Body, maxAnswerBytes)).Decode(&answer) == nil && len(answer.Error.Errors) > 0 {
		reason = answer.Error.Errors[0].Reason
	}
	return wire.Status(response.StatusCode, reason)
}
