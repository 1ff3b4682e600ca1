// Package gcs reads Google Cloud Storage through its JSON API. The three calls
// it needs do not justify Google's client, which would double the binary.
package gcs

import (
	"cmp"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"bergfs/internal/fault"
	"bergfs/internal/storage"
	"bergfs/internal/storage/wire"
)

// maxAnswer is several times a page of 1,000 of the longest names, all escaped.
const maxAnswer = 32 << 20

// Settings are the properties that New reads.
var Settings = wire.Settings{
	Endpoint: wire.Names{"gcs.service.host"},
	Secrets:  wire.Names{"gcs.oauth2.token"},
	Identity: wire.Names{"gcs.credentials-file", "gcs.no-auth"},
	Options:  wire.Names{"gcs.user-project", "gcs.requester-pays", "gcs.project-id"},
}

type backend struct {
	endpoint string
	// token is nil for anonymous reads.
	token tokenFunc
	// payer is the project billed for a requester-pays bucket.
	payer string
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
	b.token, err = tokens(properties)
	return b, err
}

func (b *backend) Stat(ctx context.Context, location string) (info storage.Info, err error) {
	defer wire.Locate(&err, location)
	return b.stat(ctx, storage.Parse(location))
}

func (b *backend) stat(ctx context.Context, l storage.Location) (storage.Info, error) {
	if wire.IsDirKey(l.Path) {
		return storage.Info{}, wire.ErrMissing
	}
	var object struct {
		Size       int64     `json:"size,string"`
		Updated    time.Time `json:"updated"`
		Generation string    `json:"generation"`
	}
	if err := b.decode(ctx, l, url.Values{"fields": {"size,updated,generation"}}, &object); err != nil {
		return storage.Info{}, err
	}
	if object.Generation == "" {
		return storage.Info{}, errNotGCS
	}
	// A download gives the time in whole seconds, and the two should agree.
	return storage.Info{Size: object.Size, ModTime: object.Updated.Truncate(time.Second), Version: object.Generation}, nil
}

func (b *backend) Get(ctx context.Context, location string, offset, length int64) (body io.ReadCloser, info storage.Info, err error) {
	defer wire.Locate(&err, location)
	l, span := storage.Parse(location), wire.Span{Offset: offset, Length: length}
	if length == 0 || wire.IsDirKey(l.Path) {
		return span.Empty(b.stat(ctx, l))
	}
	// Unless gzip is accepted, the server unzips a gzip-encoded object.
	response, err := b.send(ctx, l, url.Values{"alt": {"media"}},
		http.Header{"Range": {span.Header()}, "Accept-Encoding": {"gzip"}})
	if err != nil {
		return nil, info, err
	}
	if response.StatusCode >= http.StatusMultipleChoices {
		defer response.Body.Close()
		if response.StatusCode == http.StatusRequestedRangeNotSatisfiable {
			return span.Empty(b.stat(ctx, l))
		}
		return nil, info, refusal(response)
	}
	info = storage.Info{Size: response.ContentLength, Version: response.Header.Get("X-Goog-Generation")}
	info.ModTime, _ = http.ParseTime(response.Header.Get("Last-Modified"))
	if stored, err := strconv.ParseInt(response.Header.Get("X-Goog-Stored-Content-Length"), 10, 64); err == nil && info.Size < 0 {
		info.Size = stored
	}
	return span.Body(location, response.Body, response.Header.Get("Content-Range"), info)
}

func (b *backend) List(ctx context.Context, dir, token string) (entries []storage.Entry, next string, err error) {
	defer wire.Locate(&err, dir)
	l := storage.Parse(dir)
	prefix := wire.Prefix(l.Path)
	query := url.Values{"prefix": {prefix}, "delimiter": {"/"}, "fields": {"kind,nextPageToken,prefixes,items(name)"}}
	if token != "" {
		query.Set("pageToken", token)
	}
	var page struct {
		Kind, NextPageToken string
		Prefixes            []string
		Items               []struct{ Name string }
	}
	if err := b.decode(ctx, storage.Location{Authority: l.Authority}, query, &page); err != nil {
		return nil, "", err
	}
	if page.Kind != "storage#objects" {
		return nil, "", errNotGCS
	}
	for _, child := range page.Prefixes {
		entries = wire.AppendEntry(entries, prefix, child)
	}
	for _, item := range page.Items {
		entries = wire.AppendEntry(entries, prefix, item.Name)
	}
	return entries, page.NextPageToken, nil
}

var errNotGCS error = fault.Damaged.Errorf("the server's answer is not Cloud Storage's").WithRemedy("check gcs.service.host")

func (b *backend) decode(ctx context.Context, l storage.Location, query url.Values, answer any) error {
	response, err := b.send(ctx, l, query, http.Header{})
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return refusal(response)
	}
	text, err := io.ReadAll(io.LimitReader(response.Body, maxAnswer))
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

func refusal(response *http.Response) error {
	var answer struct {
		Error struct{ Errors []struct{ Reason string } }
	}
	reason := ""
	if json.NewDecoder(io.LimitReader(response.Body, maxAnswer)).Decode(&answer) == nil && len(answer.Error.Errors) > 0 {
		reason = answer.Error.Errors[0].Reason
	}
	return wire.Status(response.StatusCode, reason)
}
