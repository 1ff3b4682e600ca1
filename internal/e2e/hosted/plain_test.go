package hosted

import (
	"fmt"
	"net/http"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"bergfs/internal/e2e"
	"bergfs/internal/testing/restmock"
)

// The catalogs of these tests cannot be recognized, so only their answers tell what they do.

func TestOtherFormatsWithoutWarning(t *testing.T) {
	const others = 200
	nesting := restmock.Unity.Unmarked()
	nesting.Name = "nesting"
	nesting.Nests = true
	for _, profile := range []restmock.Profile{restmock.Unity.Unmarked(), restmock.Glue.Unmarked(), nesting} {
		for _, first := range []string{"ls sales/*/log.txt", "find . > /dev/null"} {
			t.Run(profile.Name+"/"+first[:2], func(t *testing.T) {
				s := restmock.Start(t, profile)
				for i := range others {
					s.AddOtherFormats(fmt.Sprintf("other_%d", i))
				}
				m := mount(t, "--refresh", "1ms")
				require.Empty(t, s.Requests("other_"))
				e2e.Shell(t, m.Dir, first)
				assert.Equal(t, others, len(s.Requests("other_")))
				assert.Equal(t, "sales/orders/log.txt\nsales/returns/log.txt\n", e2e.Shell(t, m.Dir, "ls sales/*/log.txt"))
				assert.Equal(t, others, len(s.Requests("other_")), "a repeat is free")
				checkQuiet(t, m)
				assert.NotContains(t, verify(t), "other_")
			})
		}
	}
}

func refusedLoads(s *restmock.Server) []restmock.Request {
	return slices.DeleteFunc(s.Requests("/tables/"), func(r restmock.Request) bool {
		return r.Status != http.StatusBadRequest && r.Status != http.StatusForbidden
	})
}

func TestAnyRefusalToVendIsMetOnce(t *testing.T) {
	for _, status := range []int{http.StatusBadRequest, http.StatusForbidden} {
		t.Run(http.StatusText(status), func(t *testing.T) {
			s := restmock.Start(t, restmock.PolarisWithoutSTS.Unmarked())
			s.RefuseToVend(status, "sales.orders", "sales.returns", "sales.emea.leads")
			m := mount(t, "--refresh", "1ms")
			for name := range s.Tables {
				checkRows(t, m, s, name)
			}
			assert.Len(t, refusedLoads(s), 1)
			checkQuiet(t, m)
		})
	}
}

func TestTableThatNeedsCredentialsGetsThem(t *testing.T) {
	ownKeys := []string{"-p", "s3.access-key-id=own", "-p", "s3.secret-access-key=" + restmock.Secret}
	for name, flags := range map[string][]string{"keys that the store refuses": ownKeys, "no keys": nil} {
		t.Run(name, func(t *testing.T) {
			s := restmock.Start(t, restmock.Polaris.Unmarked())
			s.RefuseToVend(http.StatusForbidden, "sales.orders")
			m := mount(t, flags...)
			require.NotEmpty(t, m.List("sales/orders/snapshots"))
			checkRows(t, m, s, "sales.returns")
			s.Expire()
			checkRows(t, m, s, "sales.emea.leads")
			checkQuiet(t, m)

			result := e2e.Run(t, append([]string{"cat", restmock.Source, "sales/orders/rows/current/all.csv", "--cache-dir", t.TempDir()}, flags...)...)
			assert.Contains(t, result.Stderr, restmock.VendingRefusal)
		})
	}
}

func TestSignerThatMustBeAskedFor(t *testing.T) {
	s := restmock.Start(t, restmock.Nessie.Unmarked())
	m := mount(t)
	checkRows(t, m, s, "sales.orders")
	s.Expire()
	checkRows(t, m, s, "sales.returns")
	checkQuiet(t, m)
}

func TestMissingMetadataLogIsNoticed(t *testing.T) {
	s := restmock.Start(t, restmock.Glue.Unmarked())
	report := verify(t, "sales.orders")
	assert.Contains(t, report, "log of earlier metadata files")
	assert.NotContains(t, report, s.Tables["sales.orders"].Location+"/metadata/00000-", "an earlier metadata file is no orphan")
}

func TestOneLakeWithStaticTokens(t *testing.T) {
	s := restmock.Start(t, restmock.OneLake)
	t.Setenv("AZURE_CLIENT_SECRET", "")
	token := s.IssueToken()
	m := mount(t, "-p", "auth.type=", "-p", "token="+token, "-p", "adls.credential="+token)
	checkRows(t, m, s, "sales.orders")
	checkQuiet(t, m)
	assert.NotContains(t, m.Log(), "adls.credential")
}
