package s3_test

import (
	"errors"
	"io"
	"net/http"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/credentials"
	sdk "github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/smithy-go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"bergfs/internal/serve/s3"
	"bergfs/internal/testing/testnodes"
	"bergfs/internal/testing/testserve"
)

var bucket = new("bergfs")

// client is the AWS SDK, with no retries.
type client struct {
	*sdk.Client
	t   *testing.T
	url string
}

func connect(t *testing.T, url, user, secret string) *client {
	return &client{t: t, url: url, Client: sdk.New(sdk.Options{
		BaseEndpoint: &url,
		UsePathStyle: true,
		Region:       "eu-north-1",
		Credentials:  credentials.NewStaticCredentialsProvider(user, secret, ""),
		Retryer:      aws.NopRetryer{},
	})}
}

func listen(server *testserve.Server) string {
	return server.HTTP("s3", s3.New(server.Gate))
}

func serveNodes(t *testing.T, root *testnodes.Dir) *client {
	return connect(t, listen(testnodes.Serve(t, root)), "anybody", "anything")
}

// get takes "" for the whole key.
func (c *client) get(key, byteRange string) (string, error) {
	input := &sdk.GetObjectInput{Bucket: bucket, Key: &key}
	if byteRange != "" {
		input.Range = new("bytes=" + byteRange)
	}
	output, err := c.GetObject(c.t.Context(), input)
	if err != nil {
		return "", err
	}
	defer output.Body.Close()
	body, err := io.ReadAll(output.Body)
	return string(body), err
}

func (c *client) read(key, byteRange string) string {
	c.t.Helper()
	text, err := c.get(key, byteRange)
	require.NoError(c.t, err, key)
	return text
}

func (c *client) head(key string) *sdk.HeadObjectOutput {
	c.t.Helper()
	output, err := c.HeadObject(c.t.Context(), &sdk.HeadObjectInput{Bucket: bucket, Key: &key})
	require.NoError(c.t, err, key)
	return output
}

// refused checks an error's status and code.
func refused(t *testing.T, err error, status int, code string) {
	t.Helper()
	response, hasResponse := errors.AsType[*awshttp.ResponseError](err)
	require.True(t, hasResponse, "%v", err)
	assert.Equal(t, status, response.HTTPStatusCode(), "%v", err)
	api, hasCode := errors.AsType[smithy.APIError](err)
	require.True(t, hasCode, "%v", err)
	assert.Equal(t, code, api.ErrorCode(), "%v", err)
}

// fetch makes a request with no SDK.
func fetch(t *testing.T, r *http.Request) (status int, body string) {
	t.Helper()
	response, err := http.DefaultClient.Do(r)
	require.NoError(t, err)
	defer response.Body.Close()
	data, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	return response.StatusCode, string(data)
}

func newGet(t *testing.T, url string) *http.Request {
	r, err := http.NewRequestWithContext(t.Context(), http.MethodGet, url, nil)
	require.NoError(t, err)
	return r
}
