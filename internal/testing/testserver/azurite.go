package testserver

import (
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/sas"
	"github.com/stretchr/testify/require"

	"bergfs/internal/storage"
)

// azuriteVersion is a service version that Azurite knows. It refuses the newer ones
// that Microsoft's libraries ask for.
const azuriteVersion = "2021-08-06"

// Azure returns a client that may write to Azurite.
func (s *Server) Azure(t testing.TB) *azblob.Client {
	t.Helper()
	key, err := azblob.NewSharedKeyCredential(User, s.Properties["adls.account-key"])
	require.NoError(t, err)
	options := &azblob.ClientOptions{}
	options.PerCallPolicies = []policy.Policy{setAzuriteVersion{}}
	client, err := azblob.NewClientWithSharedKeyCredential(s.URL, key, options)
	require.NoError(t, err)
	return client
}

type setAzuriteVersion struct{}

func (setAzuriteVersion) Do(request *policy.Request) (*http.Response, error) {
	request.Raw().Header["x-ms-version"] = []string{azuriteVersion}
	return request.Next()
}

// PyArrowProperties are the server's Properties, as PyArrow needs them to reach it.
func (s *Server) PyArrowProperties(t testing.TB) storage.Properties {
	t.Helper()
	if s.kind != Azurite {
		return s.Properties
	}
	return Replace(s.Properties, s.Address, s.azuriteForPyArrow(t))
}

// azuriteForPyArrow returns the address of a proxy that lowers the service version,
// which PyArrow has no setting for. That breaks PyArrow's signature, so the proxy
// sends a SAS token in its place.
func (s *Server) azuriteForPyArrow(t testing.TB) string {
	t.Helper()
	signed, err := s.Azure(t).ServiceClient().GetSASURL(
		sas.AccountResourceTypes{Service: true, Container: true, Object: true},
		sas.AccountPermissions{Read: true, Write: true, Delete: true, List: true, Add: true, Create: true},
		time.Now().Add(clientTimeout), nil)
	require.NoError(t, err)
	_, token, _ := strings.Cut(signed, "?")
	proxy := httptest.NewServer(&httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) {
		r.SetURL(&url.URL{Scheme: "http", Host: s.Address, RawQuery: token})
		r.Out.Header.Set("X-Ms-Version", azuriteVersion)
		r.Out.Header.Del("Authorization")
	}})
	t.Cleanup(proxy.Close)
	return proxy.Listener.Addr().String()
}
