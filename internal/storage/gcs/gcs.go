// Package gcs reads Google Cloud Storage through its JSON API. The three calls
// it needs do not justify Google's client, which would double the binary.
package gcs

import (
	"context"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"bergfs/internal/storage"
	"bergfs/internal/storage/wire"
)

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
	if err := b.getJSON(ctx, l, url.Values{"fields": {"size,updated,generation"}}, &object); err != nil {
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
	header := b.download.Clone()
	header.Set("Range", span.Header())
	response, err := b.send(ctx, l, url.Values{"alt": {"media"}}, header)
	if err != nil {
		return nil, info, err
	}
	if response.StatusCode >= http.StatusMultipleChoices {
		defer response.Body.Close()
		if response.StatusCode == http.StatusRequestedRangeNotSatisfiable {
			return span.Empty(b.stat(ctx, l))
		}
		return nil, info, b.downloadError(response)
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
	if err := b.getJSON(ctx, storage.Location{Authority: l.Authority}, query, &page); err != nil {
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
