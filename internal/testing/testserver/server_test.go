//go:build servers

package testserver

import (
	"net"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// The stores' own suite covers the other kinds.
func TestCatalogsKeepTablesAcrossRestart(t *testing.T) {
	for _, kind := range []Kind{REST, Hive, Postgres, MariaDB, Moto} {
		t.Run(string(kind), func(t *testing.T) {
			t.Parallel()
			server := Start(t, kind)
			table := server.WriteTable(t, "shop", "visits")
			assert.Len(t, table.Rows, 4)

			server.Stop(t)
			_, err := net.Dial("tcp", server.Address)
			require.Error(t, err)
			if kind == Moto {
				return
			}
			server.Restart(t)
			rows := server.Python(t, `print(len(catalog.load_table("shop.visits").scan().to_arrow()))`)
			assert.Equal(t, "4", strings.TrimSpace(rows))
		})
	}
}

func TestSigV4ModeRefusesUnsignedRequests(t *testing.T) {
	t.Parallel()
	server := Start(t, REST)
	status := func() int {
		response, err := http.Get(server.URL + "/v1/namespaces")
		require.NoError(t, err)
		defer response.Body.Close()
		return response.StatusCode
	}
	assert.Equal(t, http.StatusOK, status())
	server.RestartAs(t, RESTSigV4)
	assert.Equal(t, http.StatusForbidden, status())
}
