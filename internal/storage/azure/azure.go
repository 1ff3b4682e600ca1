// Package azure reads Azure Blob Storage and Data Lake Storage, both through the
// Blob API.
package azure

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/blob"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/container"

	"bergfs/internal/fault"
	"bergfs/internal/storage"
	"bergfs/internal/storage/wire"
)

func (b *backend) Stat(ctx context.Context, location string) (info storage.Info, err error) {
	defer wire.Locate(&err, location)
	client, err := b.blob(location)
	if err != nil {
		return info, err
	}
	return stat(ctx, client)
}

func stat(ctx context.Context, client *blob.Client) (storage.Info, error) {
	out, err := client.GetProperties(ctx, nil)
	switch {
	case err != nil:
		return storage.Info{}, classify(err)
	case isFolder(out.Metadata):
		return storage.Info{}, wire.ErrMissing
	case out.ContentLength == nil:
		return storage.Info{}, errNotAzure
	}
	return describe(out.ContentLength, out.LastModified, out.ETag), nil
}

func (b *backend) Get(ctx context.Context, location string, offset, length int64) (body io.ReadCloser, info storage.Info, err error) {
	defer wire.Locate(&err, location)
	client, err := b.blob(location)
	if err != nil {
		return nil, info, err
	}
	span, wanted := wire.Span{Offset: offset, Length: length}, blob.HTTPRange{Offset: offset, Count: length}
	if length == 0 {
		return span.Empty(stat(ctx, client))
	}
	if span.IsOpen() {
		wanted.Count = blob.CountToEnd
	}
	out, err := client.DownloadStream(ctx, &blob.DownloadStreamOptions{Range: wanted})
	if answer, ok := errors.AsType[*azcore.ResponseError](err); ok && answer.StatusCode == http.StatusRequestedRangeNotSatisfiable {
		return span.Empty(stat(ctx, client))
	}
	switch {
	case err != nil:
		return nil, info, classify(err)
	case out.Body == nil:
		return nil, info, errNotAzure
	case isFolder(out.Metadata):
		_ = out.Body.Close()
		return nil, info, wire.ErrMissing
	}
	return span.Body(location, out.Body, value(out.ContentRange), describe(out.ContentLength, out.LastModified, out.ETag))
}

func (b *backend) List(ctx context.Context, dir, token string) (entries []storage.Entry, next string, err error) {
	defer wire.Locate(&err, dir)
	client, key, err := b.container(dir)
	if err != nil {
		return nil, "", err
	}
	prefix := wire.Prefix(key)
	options := &container.ListBlobsHierarchyOptions{Prefix: &prefix, Include: container.ListBlobsInclude{Metadata: true}}
	if token != "" {
		options.Marker = &token
	}
	page, err := client.NewListBlobsHierarchyPager("/", options).NextPage(ctx)
	if err != nil {
		return nil, "", classify(err)
	}
	if page.Segment == nil {
		return nil, "", errNotAzure
	}
	for _, child := range childKeys(page.Segment) {
		entries = wire.AppendEntry(entries, prefix, child)
	}
	return entries, value(page.NextMarker), nil
}

// childKeys ends each directory with a slash. One that is both a marker and a
// prefix is given once.
func childKeys(page *container.BlobHierarchyListSegment) (keys []string) {
	dirs := map[string]bool{}
	for _, dir := range page.BlobPrefixes {
		dirs[value(dir.Name)] = true
		keys = append(keys, value(dir.Name))
	}
	for _, item := range page.BlobItems {
		key := value(item.Name)
		if isFolder(item.Metadata) {
			key += "/"
		}
		if !dirs[key] {
			keys = append(keys, key)
		}
	}
	return keys
}

// isFolder knows the empty blob that stands for a directory, in a hierarchical
// namespace or as Hadoop writes it.
func isFolder(metadata map[string]*string) bool {
	for name, flag := range metadata {
		if strings.EqualFold(name, "hdi_isfolder") && strings.EqualFold(value(flag), "true") {
			return true
		}
	}
	return false
}

func describe(length *int64, modified *time.Time, tag *azcore.ETag) storage.Info {
	return storage.Info{Size: *cmp.Or(length, new(int64(-1))), ModTime: value(modified).UTC(), Version: string(value(tag))}
}

func value[T any](pointer *T) T { return *cmp.Or(pointer, new(T)) }

var errNotAzure error = fault.Damaged.Errorf("the server's answer is not Blob Storage's").WithRemedy("check the account's endpoint")

func classify(err error) error {
	if answer, ok := errors.AsType[*azcore.ResponseError](err); ok {
		return wire.Status(answer.StatusCode, answer.ErrorCode)
	}
	return wire.Failure(err)
}
