package router

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"bergfs/internal/fault"
	"bergfs/internal/storage"
)

func TestAConnectionStringWithoutASecretIsAnEndpoint(t *testing.T) {
	mine := newMock(t, serveObject)
	theirs := newMock(t, serveObject)
	key := storage.Properties{"adls.account-name": "lake", "adls.account-key": "c2VjcmV0"}
	endpoint := storage.Properties{"adls.connection-string.lake.dfs.core.windows.net": theirs.URL + "/lake"}
	sas := storage.Properties{"adls.sas-token.lake": "sig=vended-secret"}
	anyCredential := func(secret string) storage.Properties {
		return storage.Properties{"adls.account-name": "lake", "adls.credential": secret}
	}
	for name, c := range map[string]struct {
		user, catalog storage.Properties
		grants        []storage.Grant
		server        *mock
		credential    string
	}{
		"user's key":              {user: key, catalog: endpoint, server: theirs, credential: "SharedKey lake:"},
		"user's token":            {user: storage.Properties{"adls.token": "bearer-secret"}, catalog: endpoint, server: theirs, credential: "Bearer"},
		"any credential: a token": {user: anyCredential("ey.bearer.secret"), catalog: endpoint, server: theirs, credential: "Bearer ey.bearer.secret"},
		"any credential: a key":   {user: anyCredential(strings.Repeat("c2Vj", 21) + "cg=="), catalog: endpoint, server: theirs, credential: "SharedKey lake:"},
		"any credential: a SAS":   {user: anyCredential("?sig=own-secret"), catalog: endpoint, server: theirs, credential: "sig=own-secret"},
		"in a grant":              {user: key, catalog: endpoint, grants: []storage.Grant{{Properties: endpoint}}, server: theirs, credential: "SharedKey lake:"},
		"vended SAS":              {user: key, catalog: endpoint, grants: []storage.Grant{{Properties: sas}}, server: theirs, credential: "sig=vended"},
		"both vended":             {grants: []storage.Grant{{Properties: overlay(sas, endpoint)}}, server: theirs, credential: "sig=vended"},
		"uncovered":               {user: key, catalog: endpoint, grants: []storage.Grant{{Prefix: "abfss://other", Properties: sas}}},
		"user's endpoint": {
			user:    storage.Properties{"adls.connection-string": "AccountName=lake;BlobEndpoint=" + mine.URL},
			catalog: endpoint, grants: []storage.Grant{{Properties: sas}}, server: mine, credential: "sig=vended",
		},
		"user's whole string": {
			user:    storage.Properties{"adls.connection-string": "AccountName=lake;AccountKey=c2VjcmV0;BlobEndpoint=" + mine.URL},
			catalog: endpoint, server: mine, credential: "SharedKey lake:",
		},
	} {
		t.Run(name, func(t *testing.T) {
			store := newRouter(t, Options{Properties: c.user}).Store(&storage.Access{Properties: c.catalog, Vend: vending(c.grants...)})
			_, err := read(t, store, "abfss://c@lake.dfs.core.windows.net/key")
			if c.server == nil {
				requireFault(t, fault.Denied, err)
			} else {
				require.NoError(t, err)
				request := c.server.seen()[0]
				assert.True(t, strings.HasPrefix(request.Header.Get("Authorization")+request.URL.RawQuery, c.credential))
			}
			assert.Empty(t, append(mine.seen(), theirs.seen()...))
		})
	}
}
