package s3_test

import (
	"encoding/base64"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"
	sdk "github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"bergfs/internal/testing/testcorpus"
	"bergfs/internal/testing/testserve"
)

const (
	countKey = "shop/orders/rows/current/where/order_id>0 and status!='a+b;c'/count.txt"
	unsigned = "UNSIGNED-PAYLOAD"
)

func serveUsers(t *testing.T) (*testserve.Server, *client) {
	users := "users:\n" + testserve.User("alice", "shop/orders") + testserve.User("bob", "shop/customers")
	server := testserve.Open(t, testcorpus.Warehouse, testserve.Options{Users: users})
	return server, connect(t, listen(server), "alice", testserve.S3Secret)
}

func TestSignatures(t *testing.T) {
	server, alice := serveUsers(t)
	assert.Len(t, testcorpus.AnswerFor(t, testcorpus.Orders).CurrentRows, 44)
	assert.Equal(t, "44\n", alice.read(countKey, ""))
	assert.Equal(t, []string{countKey}, alice.keys(listing{prefix: countKey}))

	for _, stranger := range []*client{connect(t, alice.url, "alice", "wrong"), connect(t, alice.url, "nobody", testserve.S3Secret)} {
		_, err := stranger.get(countKey, "")
		refused(t, err, http.StatusForbidden, "SignatureDoesNotMatch")
	}
	for header, want := range map[string]string{
		"":                  "AccessDenied",
		"AWS alice:c2ln":    "InvalidRequest",
		"AWS4-HMAC-SHA256 ": "InvalidRequest",
		"AWS4-HMAC-SHA256 Credential=alice, SignedHeaders=host, Signature=00": "AuthorizationHeaderMalformed",
	} {
		r := newGet(t, alice.url+"/bergfs/shop/orders/log.txt")
		r.Header.Set("Authorization", header)
		_, body := fetch(t, r)
		assert.Contains(t, body, "<Code>"+want+"</Code>", header)
	}

	require.NoError(t, server.SetUsers("users:\n"+testserve.User("bob", "/")))
	_, err := alice.get(countKey, "")
	refused(t, err, http.StatusForbidden, "SignatureDoesNotMatch")
}

func TestASignatureCoversItsRequestAndItsTime(t *testing.T) {
	_, alice := serveUsers(t)
	keys := aws.Credentials{AccessKeyID: "alice", SecretAccessKey: testserve.S3Secret}
	signed := func(when time.Time) *http.Request {
		r := newGet(t, alice.url+"/bergfs/shop/orders/log.txt")
		r.Header.Set("Range", "bytes=0-1")
		r.Header.Set("X-Amz-Content-Sha256", unsigned)
		require.NoError(t, v4.NewSigner().SignHTTP(t.Context(), keys, r, unsigned, "s3", "anywhere", when))
		return r
	}
	status, _ := fetch(t, signed(time.Now()))
	assert.Equal(t, http.StatusPartialContent, status)
	for _, change := range []func(*http.Request){
		func(r *http.Request) { r.URL.Path = "/bergfs/shop/orders/schema.json" },
		func(r *http.Request) { r.URL.RawQuery = "versionId=null" },
		func(r *http.Request) { r.Header.Set("Range", "bytes=0-2") },
		func(r *http.Request) { r.Host = "localhost" },
	} {
		r := signed(time.Now())
		change(r)
		_, body := fetch(t, r)
		assert.Contains(t, body, "SignatureDoesNotMatch")
	}
	for _, skew := range []time.Duration{-time.Hour, time.Hour} {
		_, body := fetch(t, signed(time.Now().Add(skew)))
		assert.Contains(t, body, "RequestTimeTooSkewed")
	}
}

func TestPresignedURLs(t *testing.T) {
	server, alice := serveUsers(t)
	presigned, err := sdk.NewPresignClient(alice.Client).PresignGetObject(t.Context(), &sdk.GetObjectInput{Bucket: bucket, Key: new(countKey)})
	require.NoError(t, err)
	_, body := fetch(t, newGet(t, presigned.URL))
	assert.Equal(t, "44\n", body)
	for from, to := range map[string]string{"count.txt": "all.csv", "X-Amz-Expires=900": "X-Amz-Expires=901", "alice": "bob"} {
		require.Contains(t, presigned.URL, from)
		_, body := fetch(t, newGet(t, strings.Replace(presigned.URL, from, to, 1)))
		assert.Contains(t, body, "SignatureDoesNotMatch", from)
	}

	keys := aws.Credentials{AccessKeyID: "alice", SecretAccessKey: testserve.S3Secret}
	for seconds, want := range map[string]string{"60": "has expired", "604801": "seven days", "-1": "seven days", "7200": "44\n"} {
		r := newGet(t, alice.url+"/bergfs/shop/orders/rows/current/count.txt?X-Amz-Expires="+seconds)
		url, _, err := v4.NewSigner().PresignHTTP(t.Context(), keys, r, unsigned, "s3", "us-east-1", time.Now().Add(-time.Hour))
		require.NoError(t, err)
		_, body := fetch(t, newGet(t, url))
		assert.Contains(t, body, want, seconds)
	}
	_, body = fetch(t, newGet(t, alice.url+"/bergfs/shop/orders/log.txt?AWSAccessKeyId=alice&Expires=1&Signature=AA"))
	assert.Contains(t, body, "has expired")
	assert.NotContains(t, server.Log(), "Signature=")
}

func TestUsersSeeOnlyTheirPaths(t *testing.T) {
	server, alice := serveUsers(t)
	assert.Equal(t, []string{"shop/"}, alice.keys(listing{delimiter: "/"}))
	for _, key := range alice.keys(listing{}) {
		require.True(t, strings.HasPrefix(key, "shop/orders/"), key)
	}
	for _, prefix := range []string{"shop/customers/", "shop/customers", "shop/c", "shop/orders/../customers/", ".bergfs/"} {
		assert.Empty(t, alice.keys(listing{prefix: prefix}), prefix)
	}
	for _, key := range []string{"shop/customers/log.txt", "shop/customers/", "shop/orders/../customers/log.txt", "README.txt"} {
		_, err := alice.get(key, "")
		refused(t, err, http.StatusNotFound, "NoSuchKey")
	}
	for _, dir := range []string{"shop/customers", "shop/none"} {
		token := base64.RawURLEncoding.EncodeToString([]byte("shop/orders/\x00" + dir + "\x00"))
		_, err := alice.ListObjectsV2(t.Context(), &sdk.ListObjectsV2Input{Bucket: bucket, Prefix: new("shop/orders/"), ContinuationToken: &token})
		refused(t, err, http.StatusConflict, "OperationAborted")
	}
	for _, line := range []string{"user=alice operation=GET path=/bergfs/README.txt result=404", "user=alice operation=LIST path=/bergfs/shop/c result=200"} {
		assert.Eventually(t, func() bool { return strings.Contains(server.Log(), line) }, time.Minute, time.Millisecond, line)
	}
}

func TestProbesAreQuietAndMistakesExplained(t *testing.T) {
	server, alice := serveUsers(t)
	for _, dir := range []string{"at/", "rows/", "diff/", "rows/current/where/", "rows/current/parquet/"} {
		for _, name := range []string{"desktop.ini", "Thumbs.db", "_spark_metadata", "_SUCCESS"} {
			_, err := alice.get("shop/orders/"+dir+name, "")
			refused(t, err, http.StatusNotFound, "NoSuchKey")
			assert.Empty(t, alice.keys(listing{prefix: "shop/orders/" + dir + name + "/"}))
		}
	}
	assert.Empty(t, server.Tree.Warnings())

	_, err := alice.list(listing{prefix: "shop/orders/rows/current/where/prize>5/parquet/"})
	refused(t, err, http.StatusBadRequest, "InvalidArgument")
	assert.ErrorContains(t, err, `unknown column "prize"`)
	assert.Equal(t, []string{"shop/orders/storage.txt"}, alice.keys(listing{prefix: "shop/orders/storage.txt"}))
}
