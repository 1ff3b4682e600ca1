package s3_test

import (
	"io"
	"net/http"
	"strings"
	"testing"

	sdk "github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"bergfs/internal/fault"
	"bergfs/internal/testing/testnodes"
)

func digits() *testnodes.Dir {
	root := testnodes.NewDir()
	root.Put("1/all.csv", testnodes.Text("0123456789"))
	root.Put("2/all.csv", testnodes.Text("abcdefghijklm"))
	root.Put("current", testnodes.Link("1"))
	return root
}

func TestTheBucket(t *testing.T) {
	c := serveNodes(t, digits())
	buckets, err := c.ListBuckets(t.Context(), nil)
	require.NoError(t, err)
	require.Len(t, buckets.Buckets, 1)
	assert.Equal(t, bucket, buckets.Buckets[0].Name)
	head, err := c.HeadBucket(t.Context(), &sdk.HeadBucketInput{Bucket: bucket})
	require.NoError(t, err)
	assert.Equal(t, "us-east-1", *head.BucketRegion)
	location, err := c.GetBucketLocation(t.Context(), &sdk.GetBucketLocationInput{Bucket: bucket})
	require.NoError(t, err)
	assert.Empty(t, location.LocationConstraint)

	_, err = c.ListObjectsV2(t.Context(), &sdk.ListObjectsV2Input{Bucket: new("other")})
	refused(t, err, http.StatusNotFound, "NoSuchBucket")
	_, err = c.ListObjectVersions(t.Context(), &sdk.ListObjectVersionsInput{Bucket: bucket})
	refused(t, err, http.StatusNotImplemented, "NotImplemented")
	_, err = c.PutObject(t.Context(), &sdk.PutObjectInput{Bucket: bucket, Key: new("new"), Body: strings.NewReader("x")})
	refused(t, err, http.StatusForbidden, "AccessDenied")
	_, err = c.DeleteObject(t.Context(), &sdk.DeleteObjectInput{Bucket: bucket, Key: new("1/all.csv")})
	refused(t, err, http.StatusForbidden, "AccessDenied")

	rebound := newGet(t, c.url+"/bergfs/1/all.csv")
	rebound.Host = "elsewhere.example"
	status, _ := fetch(t, rebound)
	assert.Equal(t, http.StatusMisdirectedRequest, status)
}

func TestRanges(t *testing.T) {
	c := serveNodes(t, digits())
	const whole = "0123456789"
	for byteRange, want := range map[string]string{
		"": whole, "0-": whole, "2-4": "234", "9-99": "9", "7-": "789", "-2": "89", "-99": whole,
		"4-2": whole, "0-1,4-5": whole, "x": whole, "-": whole,
	} {
		assert.Equal(t, want, c.read("1/all.csv", byteRange), byteRange)
	}
	for _, byteRange := range []string{"10-", "10-20", "-0"} {
		_, err := c.get("1/all.csv", byteRange)
		refused(t, err, http.StatusRequestedRangeNotSatisfiable, "InvalidRange")
	}
}

func TestConditions(t *testing.T) {
	root := digits()
	c := serveNodes(t, root)
	key := new("current/all.csv")
	head := c.head(*key)
	assert.EqualValues(t, 10, *head.ContentLength)
	assert.Equal(t, "1/all.csv", head.Metadata["bergfs-path"])
	assert.Regexp(t, `^".*-1"$`, *head.ETag, "it must not pass for an MD5 sum")

	_, err := c.GetObject(t.Context(), &sdk.GetObjectInput{Bucket: bucket, Key: key, IfNoneMatch: head.ETag})
	refused(t, err, http.StatusNotModified, "NotModified")
	matching := &sdk.GetObjectInput{Bucket: bucket, Key: key, IfMatch: head.ETag, Range: new("bytes=2-3")}
	output, err := c.GetObject(t.Context(), matching)
	require.NoError(t, err)
	require.NoError(t, output.Body.Close())

	root.Put("current", testnodes.Link("2"))
	_, err = c.GetObject(t.Context(), matching)
	refused(t, err, http.StatusPreconditionFailed, "PreconditionFailed")
}

func TestOnlyAMissingNameIsNoSuchKey(t *testing.T) {
	root := digits()
	root.Put("down", testnodes.FailingDir(fault.Unavailable.Errorf("the store is down")))
	root.Put("empty", testnodes.NewDir())
	damaged := testnodes.Text(strings.Repeat("x", 4<<20))
	damaged.ReadErr = io.ErrUnexpectedEOF
	root.Put("damaged", damaged)
	c := serveNodes(t, root)

	for _, key := range []string{"none", "none/", "1", "current", "1/all.csv/", "1//all.csv", "2/../1/all.csv", "./1/all.csv"} {
		_, err := c.get(key, "")
		refused(t, err, http.StatusNotFound, "NoSuchKey")
	}
	assert.Equal(t, "application/x-directory", *c.head("empty/").ContentType)
	_, err := c.get("down/all.csv", "")
	refused(t, err, http.StatusServiceUnavailable, "ServiceUnavailable")
	_, err = c.get("damaged", "")
	assert.ErrorIs(t, err, io.ErrUnexpectedEOF)
	_, err = c.get("damaged", "-10")
	refused(t, err, http.StatusInternalServerError, "InternalError")
}

func TestRangesThroughALinkAreOfOneVersion(t *testing.T) {
	const key = "current/all.csv"
	t.Run("after asking for the size", func(t *testing.T) {
		root := digits()
		c := serveNodes(t, root)
		c.head(key)
		root.Put("current", testnodes.Link("2"))
		assert.Equal(t, "01234", c.read(key, "0-4"))
		assert.Equal(t, "56789", c.read(key, "5-9"))
		assert.EqualValues(t, 13, *c.head(key).ContentLength)
		assert.Equal(t, "fghij", c.read(key, "5-9"))
	})
	t.Run("after a first range, until that is asked for again", func(t *testing.T) {
		root := digits()
		c := serveNodes(t, root)
		assert.Equal(t, "89", c.read(key, "-2"))
		root.Put("current", testnodes.Link("2"))
		assert.Equal(t, "23", c.read(key, "2-3"))
		assert.Equal(t, "lm", c.read(key, "-2"))
	})
	t.Run("after a listing, until the client is told of another", func(t *testing.T) {
		root := digits()
		c := serveNodes(t, root)
		c.keys(listing{prefix: "current/"})
		root.Put("current", testnodes.Link("2"))
		assert.Equal(t, "0123456789", c.read(key, "0-9"))
		assert.Equal(t, "0123456789", c.read(key, "0-9"))
		assert.Equal(t, "abcdefghijklm", c.read(key, ""))
		assert.Equal(t, "abcde", c.read(key, "0-4"))
	})
	t.Run("and a later listing is for a read that begins anew", func(t *testing.T) {
		for first, want := range map[string]string{"0-1": "ab", "11-12": "lm"} {
			root := digits()
			c := serveNodes(t, root)
			c.head(key)
			root.Put("current", testnodes.Link("2"))
			c.keys(listing{prefix: "current/"})
			assert.Equal(t, "56789", c.read(key, "5-9"))
			assert.Equal(t, want, c.read(key, first))
			assert.Equal(t, "fghij", c.read(key, "5-9"))
		}
	})
	t.Run("but a whole key is always the latest", func(t *testing.T) {
		root := digits()
		c := serveNodes(t, root)
		c.head(key)
		root.Put("current", testnodes.Link("2"))
		assert.Equal(t, "abcdefghijklm", c.read(key, ""))
	})
	t.Run("or fail, if that version is gone", func(t *testing.T) {
		root := digits()
		c := serveNodes(t, root)
		c.head(key)
		c.head("2/all.csv")
		root.Put("1", nil)
		root.Put("2/all.csv", testnodes.Text("nopqrstuvwxyz"))
		for _, key := range []string{key, "2/all.csv"} {
			_, err := c.get(key, "5-9")
			refused(t, err, http.StatusPreconditionFailed, "PreconditionFailed")
		}
	})
}
