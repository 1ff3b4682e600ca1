// Package s3 reads Amazon S3 and the stores that speak its protocol.
package s3

import (
	"cmp"
	"context"
	"io"
	"net/http"
	"net/url"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"

	"bergfs/internal/fault"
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
	out, err := b.headObject(ctx, l)
	if b.hidesItsCause(err) {
		if cause := b.findCause(ctx, l); cause != nil {
			return storage.Info{}, cause
		}
		out, err = b.headObject(ctx, l)
	}
	switch {
	case err != nil:
		return storage.Info{}, classify(err)
	case out.ContentLength == nil:
		return storage.Info{}, fault.Damaged.Errorf("the server did not give the object's size")
	}
	return storage.Info{Size: *out.ContentLength, ModTime: aws.ToTime(out.LastModified), Version: aws.ToString(out.ETag)}, nil
}

// findCause asks for an object's first byte, and returns why that fails, or nil.
func (b *backend) findCause(ctx context.Context, l storage.Location) error {
	out, err := b.getObject(ctx, l, wire.Span{Length: 1})
	if err == nil {
		_ = out.Body.Close()
		return nil
	}
	if statusOf(err) == http.StatusRequestedRangeNotSatisfiable {
		return nil
	}
	return b.classifyRead(err)
}

func (b *backend) headObject(ctx context.Context, l storage.Location) (*s3.HeadObjectOutput, error) {
	return call(ctx, b, l.Authority, b.client.HeadObject, &s3.HeadObjectInput{
		Bucket: b.nameOf(l.Authority), Key: &l.Path, RequestPayer: b.payer,
		SSECustomerAlgorithm: b.key.algorithm, SSECustomerKey: b.key.key, SSECustomerKeyMD5: b.key.digest,
	})
}

func (b *backend) getObject(ctx context.Context, l storage.Location, span wire.Span) (*s3.GetObjectOutput, error) {
	return call(ctx, b, l.Authority, b.client.GetObject, &s3.GetObjectInput{
		Bucket: b.nameOf(l.Authority), Key: &l.Path, RequestPayer: b.payer, Range: new(span.Header()),
		SSECustomerAlgorithm: b.key.algorithm, SSECustomerKey: b.key.key, SSECustomerKeyMD5: b.key.digest,
	})
}

func (b *backend) Get(ctx context.Context, location string, offset, length int64) (body io.ReadCloser, info storage.Info, err error) {
	defer wire.Locate(&err, location)
	l, span := storage.Parse(location), wire.Span{Offset: offset, Length: length}
	if length == 0 || wire.IsDirKey(l.Path) {
		return span.Empty(b.stat(ctx, l))
	}
	out, err := b.getObject(ctx, l, span)
	switch {
	case statusOf(err) == http.StatusRequestedRangeNotSatisfiable:
		return span.Empty(b.stat(ctx, l))
	case err != nil:
		return nil, info, b.classifyRead(err)
	}
	return span.Body(location, out.Body, aws.ToString(out.ContentRange), storage.Info{
		Size:    *cmp.Or(out.ContentLength, new(int64(-1))),
		ModTime: aws.ToTime(out.LastModified),
		Version: aws.ToString(out.ETag),
	})
}

func (b *backend) List(ctx context.Context, dir, token string) (entries []storage.Entry, next string, err error) {
	defer wire.Locate(&err, dir)
	l := storage.Parse(dir)
	prefix := wire.Prefix(l.Path)
	// XML cannot carry control bytes, so keys are asked for in URL encoding.
	in := &s3.ListObjectsV2Input{
		Bucket: b.nameOf(l.Authority), Prefix: &prefix, Delimiter: new("/"),
		EncodingType: types.EncodingTypeUrl, RequestPayer: b.payer,
	}
	if token != "" {
		in.ContinuationToken = &token
	}
	out, err := call(ctx, b, l.Authority, b.client.ListObjectsV2, in)
	if err != nil {
		return nil, "", classify(err)
	}
	// A web page decodes as a listing with nothing set.
	if out.IsTruncated == nil || *out.IsTruncated && aws.ToString(out.NextContinuationToken) == "" {
		return nil, "", fault.Damaged.Errorf("the server's answer is not a whole S3 listing").WithRemedy("check s3.endpoint")
	}
	if *out.IsTruncated {
		next = *out.NextContinuationToken
	}
	for _, key := range keysOf(out) {
		if out.EncodingType == types.EncodingTypeUrl {
			if key, err = url.QueryUnescape(key); err != nil {
				return nil, "", fault.Damaged.Errorf("the listing holds a badly encoded key: %w", err)
			}
		}
		entries = wire.AppendEntry(entries, prefix, key)
	}
	return entries, next, nil
}

func keysOf(page *s3.ListObjectsV2Output) (keys []string) {
	for _, dir := range page.CommonPrefixes {
		keys = append(keys, aws.ToString(dir.Prefix))
	}
	for _, object := range page.Contents {
		keys = append(keys, aws.ToString(object.Key))
	}
	return keys
}
